"""The records passed between stages: a Call has Turns and is cut into Pairs, and each Pair gets a Verdict."""

import re
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from hashlib import blake2b
from itertools import repeat
from operator import attrgetter
from typing import Any, Self


class Label(StrEnum):
    """The degree to which an answer supplies the requested information, in order of increasing evasion."""

    DIRECT = "direct"
    INTERMEDIATE = "intermediate"
    FULLY_EVASIVE = "fully_evasive"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        """Return the label equal to `value` ignoring case and punctuation (`Fully Evasive`, `**Direct**`), or None."""
        normalized = re.sub(r"[\W_]+", "", str(value).lower())
        return next((label for label in cls if label.replace("_", "") == normalized), None)

    @property
    def evasion(self) -> float:
        """The label's evasion score: 0, 0.5 or 1."""
        return list(Label).index(self) / 2


class Tactic(StrEnum):
    """The main way in which an answer fails to resolve the ask. The first three are explicit non-answers."""

    REFUSAL = "refusal"
    DEFERRAL = "deferral"
    UNKNOWN = "unknown"
    NO_FIGURE = "no_figure"
    PARTIAL = "partial"
    VAGUE = "vague"
    TOPIC_SHIFT = "topic_shift"


NON_ANSWER_TACTICS = (Tactic.REFUSAL, Tactic.DEFERRAL, Tactic.UNKNOWN)


class AskStatus(StrEnum):
    """The degree to which the answer resolves one ask. The members are in the order of `Label`."""

    ANSWERED = "answered"
    PARTIAL = "partial"
    UNANSWERED = "unanswered"


class Topic(StrEnum):
    """The subject of an ask. The members are in the order of the model's topic outputs."""

    DEMAND = "demand"
    PRICING = "pricing"
    MARGINS = "margins"
    CAPITAL_RETURN = "capital_return"
    BALANCE_SHEET = "balance_sheet"
    INVESTMENT = "investment"
    DEALS = "deals"
    PRODUCTS = "products"
    CUSTOMERS = "customers"
    COMPETITION = "competition"
    LEGAL_REGULATORY = "legal_regulatory"
    OPERATIONS = "operations"
    MACRO = "macro"
    CREDIT_RISK = "credit_risk"
    ACCOUNTING = "accounting"
    STRATEGY = "strategy"


class Level(StrEnum):
    """The unit of one row in a table of scores."""

    PAIR = "pair"
    ASK = "ask"


class Prior(StrEnum):
    """The label distribution that probabilities assume: that of real calls, or a uniform one."""

    NATURAL = "natural"
    BALANCED = "balanced"


class Role(StrEnum):
    """A speaker's role in a call. A host works for the company and may read out other people's questions."""

    MANAGEMENT = "management"
    ANALYST = "analyst"
    OPERATOR = "operator"
    HOST = "host"


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's uninterrupted speech. `role` and `in_qa` are None if the source does not specify them."""

    speaker: str | None
    text: str
    title: str | None = None
    firm: str | None = None
    role: Role | None = None
    in_qa: bool | None = None


@dataclass(frozen=True, slots=True)
class DroppedText:
    """Text of a transcript that is in no pair, and the reason. It is in or follows the turn at `turn_index`."""

    turn_index: int
    speaker: str | None
    text: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CallMetadata:
    """The fields that identify a call. `date` is ISO 8601; `year` and `quarter` are the fiscal period reported on."""

    source: str | None = None
    call_id: str | None = None
    company: str | None = None
    ticker: str | None = None
    date: str | None = None
    year: int | None = None
    quarter: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Additional input columns, such as `gvkey`, which are copied to the output."""


@dataclass(frozen=True, slots=True)
class Call(CallMetadata):
    """A transcript: its metadata and its ordered `turns`."""

    turns: Sequence[Turn] = ()
    file_name_fields: Mapping[str, Any] = field(default_factory=dict, compare=False, kw_only=True)
    """The metadata that the content lacks and the file name supplied."""
    dropped: Sequence[DroppedText] = ()
    """The document's prose that is in no turn."""


@dataclass(frozen=True, slots=True)
class AnswerTurn:
    """The part of a pair's answer that one speaker said: `answer[start:end]`."""

    speaker: str | None
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Pair(CallMetadata):
    """An analyst's turn and management's complete reply. `position` is its 1-based index in the call."""

    question: str
    answer: str
    id: str = ""
    position: int | None = None
    analyst: str | None = None
    analyst_firm: str | None = None
    respondents: str | None = None
    """The names of the answer's speakers, in order, joined by "; "."""
    follows: str | None = None
    """The `id` of the same analyst's previous pair in a consecutive run of turns."""
    answer_turns: tuple[AnswerTurn, ...] = ()
    """The speaker of each span of `answer`, in order. Empty if the source does not specify them."""
    index_label: Hashable = field(default=None, kw_only=True, repr=False, compare=False)
    """The index label of the pandas row that the pair was read from. `to_pandas` restores it; it is not a column."""

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", compute_id(self.call_id or "", self.position, self.question, self.answer))

    def find_respondent(self, offset: int) -> str | None:
        """Return the speaker of the character at `offset` in `answer`, or None if that is not known."""
        if self.answer_turns:
            return next((turn.speaker for turn in self.answer_turns if turn.start <= offset < turn.end), None)
        return self.respondents if self.respondents and ";" not in self.respondents else None


@dataclass(frozen=True, slots=True)
class ReadWarning:
    """Evidence that a transcript was misread. `str()` gives the message with its file and location."""

    source: str | None
    call_id: str | None
    position: int | None
    """The `position` of the affected pair in the call, or None if the warning is about the whole call."""
    message: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, f"pair {self.position}" if self.position else None, self.message)))


def compute_id(*parts: object) -> str:
    """Return a hash of `parts` that is stable across runs and machines. Stored ids depend on it."""
    return blake2b("\x1f".join(map(str, parts)).encode(errors="replace"), digest_size=10).hexdigest()


NO_QUESTION = "no question"
FAILURE_PREFIX = "failed: "


@dataclass(frozen=True, slots=True)
class Ask:
    """One request in an analyst's turn, and how far the answer resolves it."""

    text: str
    """The question's sentence, verbatim."""
    status: AskStatus
    p_answered: float | None = None
    p_partial: float | None = None
    p_unanswered: float | None = None
    topic: Topic | None = None
    forward_looking: bool | None = None
    evidence: str | None = None
    """The answer's sentence that decides `status`, verbatim. None if no sentence addresses the ask."""
    respondent: str | None = None
    """The speaker of `evidence`, if known."""

    @property
    def is_open(self) -> bool:
        """Whether `status` is `partial` or `unanswered`."""
        return self.status != AskStatus.ANSWERED


@dataclass(frozen=True, slots=True)
class Verdict:
    """One scorer's result for one pair: a `label`, or in `skipped` the reason that there is none."""

    pair: Pair = field(repr=False)
    model: str
    label: Label | None = None
    skipped: str | None = None
    p_direct: float | None = None
    p_intermediate: float | None = None
    p_fully_evasive: float | None = None
    tactic: Tactic | None = None
    ask: str | None = None
    evidence: str | None = None
    p_non_answer: float | None = None
    asks: tuple[Ask, ...] = ()
    """Every ask of the question, in the order spoken. Empty for a skipped pair, and from a scorer without asks."""
    supports_asks: bool = field(default=False, repr=False)
    """Whether the scorer finds asks. If not, the ask columns of a table are null instead of empty or 0."""

    @classmethod
    def from_failure(cls, pair: Pair, model: str, cause: str) -> Self:
        """Return an unlabelled verdict recording that `model` failed on `pair` with `cause`."""
        return cls(pair, model, skipped=FAILURE_PREFIX + cause)

    @property
    def failed(self) -> bool:
        """Whether scoring failed. A turn without a question is skipped, which is not a failure."""
        return self.skipped is not None and self.skipped.startswith(FAILURE_PREFIX)

    @property
    def probabilities(self) -> tuple[float, float, float] | None:
        """The three probabilities in the order of `Label`, or None if the scorer provides none."""
        if self.p_direct is None or self.p_intermediate is None or self.p_fully_evasive is None:
            return None
        return self.p_direct, self.p_intermediate, self.p_fully_evasive

    @property
    def evasion(self) -> float | None:
        """The score from 0 (answered) to 1 (evaded): `0.5 * p_intermediate + p_fully_evasive`, or `label.evasion`."""
        if self.label is None:
            return None
        if (p := self.probabilities) is None:
            return self.label.evasion
        return 0.5 * p[1] + p[2]

    @property
    def core_ask(self) -> Ask | None:
        """The member of `asks` whose text is `ask`, preferring one with the same `evidence`. None if there is none."""
        core = None
        for ask in self.asks:  # A question can repeat a sentence, so the text alone is not enough.
            if ask.text == self.ask and (
                core is None or (ask.evidence == self.evidence and (ask.is_open or core.evidence != self.evidence))
            ):
                core = ask
        return core

    @property
    def ask_count(self) -> int | None:
        """The number of asks, or None from a scorer without asks."""
        return len(self.asks) if self.asks or self.supports_asks else None

    @property
    def open_ask_count(self) -> int | None:
        """The number of asks that are `partial` or `unanswered`, or None from a scorer without asks."""
        return None if self.ask_count is None else len([ask for ask in self.asks if ask.is_open])

    @property
    def topic(self) -> Topic | None:
        """The `topic` of `core_ask`, or None if there is no core ask."""
        return core.topic if (core := self.core_ask) else None

    @property
    def forward_looking(self) -> bool | None:
        """The `forward_looking` flag of `core_ask`, or None if there is no core ask."""
        return core.forward_looking if (core := self.core_ask) else None


type Record = Turn | AnswerTurn | Pair | Ask | Verdict


def to_columns(records: Sequence[Record], names: Iterable[str]) -> dict[str, list[Any]]:
    """Return a list for each attribute in `names`, with one value for each of `records`."""
    return {name: list(map(attrgetter(name), records)) for name in names}


def from_columns[R: Record](record_type: type[R], row_count: int, columns: Mapping[str, Iterable[Any]]) -> list[R]:
    """Return `row_count` instances of `record_type`, with field values from `columns`.

    A missing column takes its field's default; pairs need an `id` column. Setting one slot on all records at a time is
    several times faster than a frozen dataclass's `__init__`.
    """
    records = [object.__new__(record_type) for _ in range(row_count)]
    for record_field in fields(record_type):
        values = (
            columns[record_field.name]
            if record_field.default is MISSING
            else columns.get(record_field.name, repeat(record_field.default))
        )
        deque(map(getattr(record_type, record_field.name).__set__, records, values, strict=False), maxlen=0)
    return records


CALL_COLUMNS = ("source", "call_id", "company", "ticker", "date", "year", "quarter")
PAIR_COLUMNS = ("id", *CALL_COLUMNS, "position", "analyst", "analyst_firm", "respondents", "question", "answer")
VERDICT_COLUMNS = (
    "label",
    "skipped",
    "p_direct",
    "p_intermediate",
    "p_fully_evasive",
    "evasion",
    "tactic",
    "ask",
    "evidence",
    "p_non_answer",
    "model",
)
ASK_SUMMARY_COLUMNS = ("asks", "ask_count", "open_ask_count", "topic", "forward_looking")
"""A verdict's asks, and the values derived from them."""
TURN_COLUMNS = ("follows", "answer_turns")
"""A pair's turn structure. These are the last built-in columns of a table of pairs or of scores."""
ASK_COLUMNS = tuple(record_field.name for record_field in fields(Ask))
