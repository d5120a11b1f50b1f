"""From the logits of a chunk of pairs to their verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from sidestep import sentences
from sidestep.records import NO_QUESTION, NON_ANSWER_TACTICS, Ask, AskStatus, Label, Pair, Prior, Tactic, Topic, Verdict
from sidestep.scoring.encoder.architecture import CORE, FORWARD_LOOKING, GRADE_COUNT, STATUS, TOPIC
from sidestep.scoring.encoder.asks import AskLogits, find_asks
from sidestep.scoring.encoder.calibration import Calibration, Floats, softmax
from sidestep.scoring.encoder.curt_replies import PROBE_THRESHOLD, copy_ask_logits
from sidestep.scoring.encoder.long_pairs import FittedPairs
from sidestep.scoring.encoder.onnx_runner import ArrayLogits
from sidestep.scoring.encoder.packed import Integers, Packed, argmax_ranges, compute_bounds, concatenate_ranges
from sidestep.scoring.encoder.vocabulary import Exchange

SKIP_THRESHOLD = 2 / 3
"""The probability of "no question" above which a pair is skipped. Hiding a question is worse than scoring thanks."""
MAX_CHARACTERS = 200_000
"""The longest pair that is scored: about three whole calls."""
NO_ANSWER = "no answer"

_LABELS, _TACTICS, _STATUSES, _TOPICS = tuple(Label), tuple(Tactic), tuple(AskStatus), tuple(Topic)

type _Quotes = tuple[str, str | None, tuple[Ask, ...]]
"""A verdict's `ask`, `evidence` and `asks`."""


class Chunk(NamedTuple):
    """Pairs that are scored together."""

    pairs: Sequence[Pair]
    exchanges: Sequence[Exchange]
    """The sentences of each pair, followed by the probes."""
    probed_indices: Integers
    """The pair of each neutral probe (see `curt_replies`)."""
    dismissed_indices: Integers
    """The pair of each refusal probe. These come last."""


def is_too_long(pair: Pair) -> bool:
    """Return whether the question and answer of `pair` together exceed `MAX_CHARACTERS`."""
    return len(pair.question) + len(pair.answer) > MAX_CHARACTERS


@dataclass(frozen=True, slots=True)
class VerdictBuilder:
    """Decodes one model's logits. All arithmetic is vectorized; only the records are created one by one."""

    model_name: str
    calibration: Calibration
    prior: Prior
    supports_asks: bool

    def build_verdicts(self, chunk: Chunk, fitted: FittedPairs, logits: ArrayLogits) -> list[Verdict]:
        """Return a verdict for each of `chunk.pairs`, from the `logits` of the windows in `fitted`."""
        windows, count = fitted.windows, len(chunk.pairs)
        no_question, labels = self.calibration.predict_labels(logits.pair, self.prior)
        tactics = softmax(logits.pair[:, GRADE_COUNT:])
        probes, refusals = np.split(np.arange(count, len(chunk.exchanges)), [len(chunk.probed_indices)])
        labels[chunk.dismissed_indices], tactics[chunk.dismissed_indices] = labels[refusals], tactics[refusals]
        non_answer = (1 - labels[:, 0]) * tactics[:, : len(NON_ANSWER_TACTICS)].sum(axis=1)
        is_question = no_question <= SKIP_THRESHOLD
        holds_ask = no_question[probes] < PROBE_THRESHOLD
        is_question[chunk.probed_indices[holds_ask]] = True
        scored = np.flatnonzero((is_question & (windows.question_counts > 0) & (windows.answer_counts > 0))[:count])
        if self.supports_asks:
            copy_ask_logits(fitted, logits.sentence, chunk.probed_indices[holds_ask], probes[holds_ask])
            quotes = self._build_asks(chunk, find_asks(windows, logits, fitted.pair_indices), labels[scored], scored)
        else:
            quotes = _find_core_sentences(chunk, windows, logits, scored)
        columns = (windows.question_counts, windows.answer_counts, labels, tactics.argmax(axis=1), non_answer)
        values = (column[:count].tolist() for column in columns)
        rows = zip(chunk.pairs, map(quotes.get, range(count)), *values, strict=True)
        return list(starmap(self._build_verdict, rows))

    def _build_verdict(
        self,
        pair: Pair,
        quotes: _Quotes | None,
        question_count: int,
        answer_count: int,
        probabilities: list[float],
        tactic_index: int,
        non_answer: float,
    ) -> Verdict:
        name, supports_asks = self.model_name, self.supports_asks
        if quotes is not None:
            label = _LABELS[probabilities.index(max(probabilities))]
            tactic = None if label is Label.DIRECT else _TACTICS[tactic_index]
            return Verdict(
                pair,
                name,
                label,
                p_direct=probabilities[0],
                p_intermediate=probabilities[1],
                p_fully_evasive=probabilities[2],
                tactic=tactic,
                ask=quotes[0],
                evidence=quotes[1],
                p_non_answer=non_answer,
                asks=quotes[2],
                supports_asks=supports_asks,
            )
        if is_too_long(pair):
            failure = Verdict.from_failure(pair, name, f"the pair is longer than {MAX_CHARACTERS:,} characters")
            return replace(failure, supports_asks=supports_asks)
        if not answer_count:
            return Verdict(pair, name, skipped=NO_ANSWER, supports_asks=supports_asks)
        # An answer without a question has no label, but it can still be an explicit refusal.
        p_non_answer = None if question_count else non_answer
        return Verdict(pair, name, skipped=NO_QUESTION, p_non_answer=p_non_answer, supports_asks=supports_asks)

    def _build_asks(self, chunk: Chunk, found: AskLogits, labels: Floats, pair_indices: Integers) -> dict[int, _Quotes]:
        counts = found.counts[pair_indices]
        rows = concatenate_ranges(compute_bounds(found.counts)[pair_indices], counts)
        ask_logits = found.logits[rows]
        probabilities = self.calibration.predict_statuses(ask_logits[:, STATUS], labels, counts)
        statuses = probabilities.argmax(axis=1)
        is_core_candidate = (statuses > 0) | np.repeat(labels.argmax(axis=1) == 0, counts)
        core_rows = argmax_ranges(np.where(is_core_candidate, ask_logits[:, CORE], -np.inf), counts)
        # An answered or partial ask is addressed by some sentence, by definition.
        has_evidence = found.has_evidence[rows] | (statuses != _STATUSES.index(AskStatus.UNANSWERED))

        asks = []
        columns = (
            np.repeat(pair_indices, counts),
            found.sentence_indices[rows],
            np.where(has_evidence, found.evidence_indices[rows], -1),
            statuses,
            probabilities,
            ask_logits[:, TOPIC].argmax(axis=1),
            ask_logits[:, FORWARD_LOOKING] > 0,
        )
        offsets: dict[int, list[int]] = {}
        for index, sentence, evidence, status, (answered, partial, unanswered), topic, is_forward in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            pair, (question, answer) = chunk.pairs[index], chunk.exchanges[index]
            evidence_text = respondent = None
            if evidence >= 0:
                if pair.answer_turns and index not in offsets:  # The offset matters only with `answer_turns`.
                    offsets[index] = sentences.find_offsets(pair.answer, answer)
                evidence_text = answer[evidence]
                respondent = pair.find_respondent(offsets[index][evidence] if pair.answer_turns else 0)
            fields = (_STATUSES[status], answered, partial, unanswered, _TOPICS[topic], is_forward)
            asks.append(Ask(question[sentence], *fields, evidence_text, respondent))
        spans = pairwise(compute_bounds(counts).tolist())
        return {
            index: (asks[core].text, asks[core].evidence, tuple(asks[start:stop]))
            for index, core, (start, stop) in zip(pair_indices.tolist(), core_rows.tolist(), spans, strict=True)
        }


def _find_core_sentences(
    chunk: Chunk, windows: Packed, logits: ArrayLogits, pair_indices: Integers
) -> dict[int, _Quotes]:
    """Map each of `pair_indices` to its question and answer sentences in `chunk` with the highest `CORE` logit.

    Used for models without ask heads. `logits` are the outputs for `windows`.
    """

    def find_best(starts: Integers, counts: Integers) -> list[int]:
        segments = concatenate_ranges(starts[pair_indices], counts[pair_indices])
        best = segments[argmax_ranges(logits.sentence[segments, CORE], counts[pair_indices])]
        indices: list[int] = windows.sentence_indices[best].tolist()
        return indices

    asks = find_best(windows.question_starts, windows.question_counts)
    evidence = find_best(windows.answer_starts, windows.answer_counts)
    return {
        index: (chunk.exchanges[index][0][ask_index], chunk.exchanges[index][1][evidence_index], ())
        for index, ask_index, evidence_index in zip(pair_indices.tolist(), asks, evidence, strict=True)
    }
