"""Distinguishing a dismissed question from a turn that holds no question.

The model's "no question" also covers replies without content, so "Next question, please." can hide a real ask. A pair
with a curt reply is therefore also scored as a probe, with `PROBE_REPLY` as its answer. The probe decides only whether
the turn holds asks. The label comes from the real reply, unless that is nothing but an idiom for declining, which the
model can take for a terse "no". Such a pair gets the label of a second probe, with `REFUSAL_REPLY` as its answer.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sidestep.records import Pair
from sidestep.scoring.encoder.architecture import IS_ASK
from sidestep.scoring.encoder.long_pairs import FittedPairs
from sidestep.scoring.encoder.packed import Integers, concatenate_ranges

PROBE_REPLY = "We expect that to be about the same."
"""A neutral reply. After a refusal the model would take even a greeting for a question."""
REFUSAL_REPLY = "No comment."
PROBE_THRESHOLD = 0.1
"""The turn holds an ask if its probe's probability of "no question" is below this."""
MAX_CURT_CHARACTERS = 60
MAX_CURT_WORDS = 3
"""A reply of more words is curt only if it matches `_DISMISSAL`: most are requests for clarification or hand-offs."""

_NEXT_QUESTION = r"\b(?:next|other|another|more|further) (?:question|caller|one)s?\b"
_DISMISSAL = re.compile(
    rf"{_NEXT_QUESTION}|\b(?:pass(?! (?:it|that|this))|skip|mov\w+ (?:on|along)|nice try|no comment|rather not"
    r"|nothing to|leave (?:it|that)|(?:good|great|fair|interesting) question|thanks?|appreciate)\b",
    re.IGNORECASE,
)
_BARE_DISMISSAL = re.compile(
    r"(?:\W*\b(?:okay|well|sorry|thanks|thank you|please|operator))*"
    r"(?:\W*\b(?:(?:i|we)\W\w* ?|let\W?s )?"
    r"(?:pass|skip|mov\w+ (?:on|along)|(?:nice|good) try|rather not|next(?: question| caller| one)?)"
    r"(?: (?:on )?(?:that|this|it)(?: one)?|,? please)?)+\W*",
    re.IGNORECASE,
)
# Replies after which the answer is still to come.
_PENDING_REPLY = re.compile(
    rf"^(?!.*{_NEXT_QUESTION}).*\?"  # A request for clarification.
    r"|(?:[-–—…,]|\.\.)\W*$|[\[(]|\d"  # An interruption, a transcriber's note, or a figure read back.
    r"|\b(?:repeat|rephrase|restate|clarify|again|pardon|excuse|one more time|hear|catch|missed|understand|mute)\b"
    r"|^(?:\w+\W+){0,2}(?:sorry|apologi\w+)\W*(?:\w+\W*)?$"
    r"|\b(?:hi|hey|hello|morning|afternoon|evening|go ahead|hold on|take (?:that|this|it)|let me|this is)\b",
    re.IGNORECASE | re.DOTALL,
)
_PERMISSION_REQUEST = re.compile(r"\b(?:can|could|may|if) (?:I|we)\b[^.?]*\?\W*$", re.IGNORECASE)
_PERMISSION = re.compile(r"\W*(?:sure|yes|yeah|okay|of course|absolutely|please|you can)\b", re.IGNORECASE)


def find_curt_replies(pairs: Sequence[Pair]) -> Integers:
    """Return the indices of the `pairs` with a curt answer of at most `MAX_CURT_CHARACTERS`, which need a probe."""
    short_indices = (index for index, pair in enumerate(pairs) if len(pair.answer) <= MAX_CURT_CHARACTERS)
    return np.array([index for index in short_indices if _has_curt_reply(pairs[index])], np.int64)


def find_bare_dismissals(pairs: Sequence[Pair], curt_indices: Integers) -> Integers:
    """Return the `curt_indices` into `pairs` whose entire answer matches `_BARE_DISMISSAL`, such as "Pass."."""
    return curt_indices[[bool(_BARE_DISMISSAL.fullmatch(pairs[index].answer)) for index in curt_indices]]


def _has_curt_reply(pair: Pair) -> bool:
    reply = pair.answer
    if (len(reply.split()) > MAX_CURT_WORDS and not _DISMISSAL.search(reply)) or _PENDING_REPLY.search(reply):
        return False
    return not (_PERMISSION.match(reply) and _PERMISSION_REQUEST.search(pair.question[-MAX_CURT_CHARACTERS:]))


def copy_ask_logits(fitted: FittedPairs, sentence: NDArray[np.floating], pairs: Integers, probes: Integers) -> None:
    """Overwrite the `IS_ASK` logits of `pairs` in `sentence` with those of their `probes`, whose questions match.

    A pair is skipped if it or its probe has several windows in `fitted`.
    """
    windows = fitted.windows
    split_pairs = fitted.pair_indices[fitted.pair_indices != np.arange(len(windows))]
    is_whole = ~np.isin(pairs, split_pairs) & ~np.isin(probes, split_pairs)
    counts = windows.question_counts[pairs] * is_whole
    target, source = (concatenate_ranges(windows.question_starts[indices], counts) for indices in (pairs, probes))
    sentence[target, IS_ASK] = sentence[source, IS_ASK]
