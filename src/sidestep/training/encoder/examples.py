"""Training examples, and reading them from a labelled table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sidestep import sentences
from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.evaluation.asks.columns import find_gold_ask_column
from sidestep.evaluation.asks.matching import PairAsks, Sentence
from sidestep.evaluation.asks.parsing import parse_ask_column
from sidestep.evaluation.label_file import LabelFile
from sidestep.records import AskStatus, Pair, Tactic, Topic
from sidestep.scoring.encoder.calibration import GRADE_GROUPS
from sidestep.stats.metrics import NO_LABEL

logger = get_logger(__name__)

MIN_LABELS = 20
NO_EVIDENCE = -1
"""The evidence index of an ask that no sentence addresses."""

_OPTIONAL_COLUMNS = ("grade", "tactic", "origin", "ask_start", "ask_end", "evidence_start", "evidence_end")


@dataclass(frozen=True, slots=True)
class AskLabel:
    """The labels of one ask. `sentence` and `evidence` are sentence indices; None means unknown."""

    sentence: int
    evidence: int | None = None
    status: AskStatus | None = None
    topic: Topic | None = None
    forward_looking: bool | None = None

    @property
    def is_complete(self) -> bool:
        """Return whether `evidence`, `status`, `topic` and `forward_looking` are all labelled."""
        return None not in (self.evidence, self.status, self.topic, self.forward_looking)


@dataclass(frozen=True, slots=True)
class Annotation:
    """The labels of one pair. None means unknown."""

    grades: tuple[int, ...] = ()
    """The grades that the label allows. Empty for an unlabelled pair."""
    tactic: Tactic | None = None
    core_ask: int | None = None
    core_evidence: int | None = None
    asks: tuple[AskLabel, ...] | None = None
    """Every ask of the question."""


@dataclass(frozen=True, slots=True)
class Example:
    """A question, its answer and their labels."""

    question: str
    answer: str
    annotation: Annotation = Annotation()
    company: str | None = None
    call: str | None = None
    is_invented: bool = False

    @property
    def group(self) -> int:
        """Return the grade group of a labelled example: 0 for no question, or 1 to 3 for the labels."""
        return GRADE_GROUPS[self.annotation.grades[0]]


def get_call_key(pair: Pair) -> str:
    """Return a key for the call of `pair`: its `call_id`, or else its ticker or company, year and quarter."""
    return pair.call_id or f"{pair.ticker or pair.company} {pair.year} {pair.quarter}"


def get_grades(group: int) -> tuple[int, ...]:
    """Return the grades that `GRADE_GROUPS` maps to `group`."""
    return tuple(grade for grade, grade_group in enumerate(GRADE_GROUPS) if grade_group == group)


def has_text(pair: Pair) -> bool:
    """Return whether `pair` has both a question and an answer."""
    return bool(pair.question.strip() and pair.answer.strip())


def can_train_ask_heads(examples: Sequence[Example]) -> bool:
    """Return whether at least `MIN_LABELS` `examples` have only fully labelled asks, as untrained ask heads require."""
    ask_lists = (example.annotation.asks for example in examples)
    return sum(all(ask.is_complete for ask in asks) for asks in ask_lists if asks) >= MIN_LABELS


def parse_examples(file: LabelFile, pairs: Sequence[Pair]) -> list[Example]:
    """Return the rows of `file` that have a label or grade 0. `pairs` holds the text of each row."""
    label_column = file.find_column("input_label", "label")  # In a scored table, `label` and `tactic` are the model's.
    labels = file.read_labels(label_column).tolist() if label_column else [NO_LABEL] * len(pairs)
    columns = {name: file.read_texts(name) for name in _OPTIONAL_COLUMNS}
    if file.find_column("input_label"):
        columns["tactic"] = file.read_texts("input_tactic")
    ask_column = find_gold_ask_column(file, label_column or "label")
    asks = parse_ask_column(file.get_cells(ask_column), pairs, file.name) if ask_column else [None] * len(pairs)
    has_evidence_column = file.find_column("evidence_start") is not None

    examples = []
    for index, pair in enumerate(pairs):
        row = {name: cells[index] for name, cells in columns.items()}
        if not (has_text(pair) and (grades := _parse_grades(labels[index], row["grade"]))):
            continue
        try:
            annotation = _parse_annotation(pair, grades, row, asks[index], has_evidence_column)
        except ValueError as error:
            raise SidestepError(f"{file.name}: row {index + 1}: {error}") from error
        metadata = (pair.ticker or pair.company, get_call_key(pair), row["origin"] == "invented")
        examples.append(Example(pair.question, pair.answer, annotation, *metadata))
    if len(examples) < MIN_LABELS:
        raise SidestepError(
            f"{file.name}: {len(examples)} of {len(pairs)} rows have a question, an answer and a label; "
            f"training needs at least {MIN_LABELS}, and does better with several hundred"
        )
    if skipped_count := len(pairs) - len(examples):
        logger.info(
            f"{file.name}: skipped {skipped_count:,} of {len(pairs):,} rows that lack a question, answer or label."
        )
    return examples


def _parse_grades(label: int, grade: str | None) -> tuple[int, ...]:
    """Return the grades of `label`, narrowed to `grade` unless a corrected label contradicts it."""
    allowed = get_grades(0 if label == NO_LABEL else 1 + label)
    matching = tuple(number for number in allowed if grade in (str(number), f"{number}.0"))
    return matching if matching or label == NO_LABEL else allowed


def _parse_annotation(
    pair: Pair, grades: tuple[int, ...], row: Mapping[str, str | None], asks: PairAsks, has_evidence_column: bool
) -> Annotation:
    group = GRADE_GROUPS[grades[0]]
    tactic = Tactic(row["tactic"].strip().lower()) if row["tactic"] and group > 1 else None
    question, answer = _SentenceIndex(pair.question, "question"), _SentenceIndex(pair.answer, "answer")
    core_ask = question.find_span(row["ask_start"], row["ask_end"])
    core_evidence = answer.find_span(row["evidence_start"], row["evidence_end"])
    if core_evidence is None and core_ask is not None and has_evidence_column:
        core_evidence = NO_EVIDENCE
    if asks is None or (group and not asks):  # `score` lists no asks for a pair that it skipped.
        return Annotation(grades, tactic, core_ask, core_evidence)
    ask_labels = []
    for ask in asks if group else ():
        missing_evidence = NO_EVIDENCE if ask.has_evidence_field else None
        evidence = answer.find_sentence(ask.evidence) if ask.evidence else missing_evidence
        sentence = question.find_sentence(ask.sentence)
        ask_labels.append(AskLabel(sentence, evidence, ask.status, ask.topic, ask.forward_looking))
    return Annotation(grades, tactic, core_ask, core_evidence, tuple(ask_labels))


class _SentenceIndex:
    """Maps character spans of a text to the indices of its sentences."""

    def __init__(self, text: str, column: str) -> None:
        parts = sentences.split_sentences(text)
        starts = sentences.find_offsets(text, parts)
        self._spans = [(start, start + len(part)) for start, part in zip(starts, parts, strict=True)]
        self._column = column

    def find_span(self, start: str | None, end: str | None) -> int | None:
        return None if start is None or end is None else self._find_largest_overlap(float(start), float(end))

    def find_sentence(self, sentence: Sentence) -> int:
        if not sentence.spans:
            raise ValueError(f"`asks` quotes {str(sentence.text)[:60]!r}, which is not in the {self._column}")
        whole_span = next((span for span in sentence.spans if span in self._spans), sentence.spans[0])
        return self._find_largest_overlap(*whole_span)

    def _find_largest_overlap(self, start: float, end: float) -> int:
        overlaps = [min(end, last) - max(start, first) for first, last in self._spans]
        return overlaps.index(max(overlaps))
