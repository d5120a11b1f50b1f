"""Random edits of real pairs. The results have no label: the teacher grades each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from sidestep.scoring.encoder.vocabulary import Exchange

PAIRS_PER_EDIT = 5
"""The edited pair, and the other pairs of its call that an edit may copy from."""

LEAD_INS = ("", "", "", "And ", "And then, ", "Also, ", "Separately, ", "And second, ", "And as a follow-up, ")
DISCLAIMERS = (
    "We don't normally break that out, but ",
    "We don't usually give that number, but I can tell you ",
    "We haven't guided to that before. But since you ask, ",
    "I wasn't going to get into that today, but ",
    "I won't make a habit of sharing this. That said, ",
    "We generally don't comment on that, although I will say ",
    "I don't have it in front of me. Hold on, here it is: ",
    "It'll be in the filing, but ",
    "Our policy has been not to provide that. This time, though, ",
    "We're not going to guide on that, but ",
)
REFUSAL_PATTERN = re.compile(
    r"(not going to|won't|don't|do not|can't|not) (\w+ ){0,2}(comment|disclose|guid|break|speculate|get into)"
    r"|too early|get back to you|in front of me"
)


@dataclass(frozen=True, slots=True)
class EditContext:
    """The sentences of the pair to edit, and the material that an edit may add."""

    question: Sequence[str]
    answer: Sequence[str]
    others: Sequence[Exchange]
    refusals: Sequence[str]
    random: Random


def add_prefix(prefix: str, sentence: str) -> str:
    """Return `prefix` + `sentence`, lowercasing the latter's first letter unless it starts an acronym or is "I"."""
    keep_case = not prefix or sentence[1:2].isupper() or sentence[:2] in ("I ", "I'")
    return prefix + (sentence if keep_case else sentence[0].lower() + sentence[1:])


def sample_ask(question: Sequence[str], random: Random) -> str:
    """Return a random sentence of `question` that ends in "?" and exceeds 25 characters, or else the longest one."""
    asks = [sentence for sentence in question if sentence.endswith("?") and len(sentence) > 25]
    return random.choice(asks) if asks else max(question, key=len)


def _drop_sentences(context: EditContext) -> Exchange:
    answer, random = context.answer, context.random
    start = random.randrange(len(answer))
    half = [sentence for sentence in answer if random.random() < 0.5]
    variants = [half, answer[:start], answer[start + 1 :], [*answer[:start], *answer[start + 2 :]]]
    return context.question, random.choice(variants)


def _shorten_pair(context: EditContext) -> Exchange:
    random = context.random
    start = random.choice([0, 0, 1, 1, random.randrange(len(context.answer))])
    question = [sample_ask(context.question, random)] if random.random() < 0.8 else context.question
    answer = [sentence for sentence in context.answer[start:] if len(sentence) > 15]
    return question, answer[: random.choice([1, 1, 1, 2, 3])]


def _add_ask(context: EditContext) -> Exchange:
    question, answer, random = context.question, context.answer, context.random
    if random.random() < 0.4:
        question, answer = [sample_ask(question, random)], answer[: random.choice([2, 3, 5])]
    extra_ask = sample_ask(context.others[0][0], random)
    if random.random() < 0.3:
        return [extra_ask, *question], answer
    return [*question, add_prefix(random.choice(LEAD_INS), extra_ask)], answer


def _merge_pairs(context: EditContext) -> Exchange:
    question, answer, random = context.question, context.answer, context.random
    for other_question, other_answer in context.others[: random.choice([1, 1, 1, 2, 3])]:
        question = [*question, add_prefix(random.choice(LEAD_INS), other_question[0]), *other_question[1:]]
        answer = [*answer, *other_answer] if random.random() < 0.7 else [*other_answer, *answer]
    return question, answer


def _swap_answer(context: EditContext) -> Exchange:
    other_answer, random = context.others[0][1], context.random
    if random.random() < 0.5:
        return [sample_ask(context.question, random)], other_answer[1 : random.choice([2, 3, 4])]
    return context.question, other_answer


def _prepend_filler(context: EditContext) -> Exchange:
    filler = [sentence for _, answer in context.others[: context.random.randint(1, 4)] for sentence in answer[1:]]
    return context.question, [*filler, *context.answer[: context.random.choice([2, 4, 20])]]


def _prepend_disclaimer(context: EditContext) -> Exchange:
    for index, sentence in enumerate(context.answer):
        if re.search(r"\d", sentence):
            opening = add_prefix(context.random.choice(DISCLAIMERS), sentence)
            return context.question, [opening, *context.answer[index + 1 : index + 4]]
    return context.question, []


def _insert_refusal(context: EditContext) -> Exchange:
    answer, random = context.answer, context.random
    start = random.randrange(min(3, len(answer)))
    end = start + random.choice([0, 1, 3, 50])
    return context.question, [*answer[:start], random.choice(context.refusals), *answer[end:]]


def _remove_question_marks(context: EditContext) -> Exchange:
    return [sentence.replace("?", ".") for sentence in context.question], context.answer


EDIT_WEIGHTS: dict[Callable[[EditContext], Exchange], int] = {
    _drop_sentences: 24,
    _shorten_pair: 22,
    _add_ask: 14,
    _merge_pairs: 8,
    _swap_answer: 10,
    _prepend_filler: 5,
    _prepend_disclaimer: 6,
    _insert_refusal: 8,
    _remove_question_marks: 3,
}


def edit_pair(call: Sequence[Exchange], refusals: Sequence[str], random: Random) -> tuple[str, str] | None:
    """Return the question and answer of a randomly edited pair of `call`, or None if the edit does not apply."""
    if len(call) < PAIRS_PER_EDIT:
        return None
    (question, answer), *others = random.sample(call, PAIRS_PER_EDIT)
    (edit,) = random.choices(list(EDIT_WEIGHTS), list(EDIT_WEIGHTS.values()))
    question, answer = edit(EditContext(question, answer, others, refusals, random))
    return (" ".join(question), " ".join(answer)) if answer else None
