"""The API's request and response models. Their names and docstrings appear in the OpenAPI document."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from sidestep.records import AskStatus, Label, Tactic, Topic

_FOLLOWS = "The `id` of the same analyst's previous pair in an unbroken run of turns."


class PairIn(BaseModel):
    """A question and its answer. Other fields, such as `id`, `ticker` or `gvkey`, come back with the verdict."""

    model_config = ConfigDict(extra="allow")

    question: str = Field(examples=["What gross margin do you expect next year?"])
    answer: str = Field(examples=["We are not giving guidance today."])


class PairsIn(BaseModel):
    """The pairs to score."""

    pairs: list[PairIn] = Field(min_length=1)


class AskOut(BaseModel):
    """One request in an analyst's turn, and how far the answer resolves it."""

    text: str = Field(description="The question's sentence, verbatim.")
    status: AskStatus
    p_answered: float | None
    p_partial: float | None
    p_unanswered: float | None
    topic: Topic | None
    forward_looking: bool | None = Field(description="Whether it asks about the future.")
    evidence: str | None = Field(description="The answer's sentence that decides the status. Null if none does.")
    respondent: str | None = Field(description="The speaker of the evidence, if known.")


class AnswerTurnOut(BaseModel):
    """The part of an answer that one speaker said."""

    speaker: str | None
    start: int = Field(description="The offset in `answer`, in Unicode code points.")
    end: int = Field(description="The end offset, exclusive.")


class _PairMetadata(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    source: str | None
    call_id: str | None
    company: str | None
    ticker: str | None
    date: str | None = Field(description="ISO 8601.")
    year: int | None = Field(description="The fiscal year reported on.")
    quarter: int | None
    position: int | None = Field(description="The pair's index in its call, from 1.")
    analyst: str | None
    analyst_firm: str | None
    respondents: str | None


class VerdictOut(_PairMetadata):
    """One pair and its verdict: the same columns as `sidestep score` writes."""

    question: str
    answer: str
    label: Label | None = Field(description="Null, with the reason in `skipped`, for no question or a failure.")
    skipped: str | None
    p_direct: float | None
    p_intermediate: float | None
    p_fully_evasive: float | None
    evasion: float | None = Field(description="From 0, answered, to 1, evaded.")
    tactic: Tactic | None = Field(description="How the ask goes unmet, if it does.")
    ask: str | None = Field(description="The question's sentence that asks.")
    evidence: str | None = Field(description="The answer's sentence that decides the label. Null if none does.")
    p_non_answer: float | None = Field(description="The probability that management says it will not or cannot answer.")
    model: str
    asks: list[AskOut] | None = Field(description="Every ask, in the order spoken. Null from a model without asks.")
    ask_count: int | None
    open_ask_count: int | None = Field(description="The number of asks that are partial or unanswered.")
    topic: Topic | None = Field(description="The topic of the core ask, which is `ask`.")
    forward_looking: bool | None = Field(description="Whether the core ask is about the future.")
    follows: str | None = Field(description=_FOLLOWS)
    answer_turns: list[AnswerTurnOut] | None = Field(description="Who said which part of `answer`, if known.")


class AskRowOut(AskOut, _PairMetadata):
    """One ask and its pair's metadata: the same columns as `sidestep score --level ask` writes."""

    follows: str | None = Field(description=_FOLLOWS)
    ask_number: int = Field(description="The ask's index in its pair, from 1.")
    model: str


class Scored(BaseModel):
    """The JSON response."""

    verdicts: list[VerdictOut] = Field(description="One for each pair, in order.")
    failures: list[str] = Field(description="A message for each file that could not be read. The rest are scored.")
    notes: list[str] = Field(description="Warnings about the input.")


class ScoredAsks(BaseModel):
    """The JSON response with `level=ask`."""

    asks: list[AskRowOut] = Field(description="One for each ask, in order. A skipped or failed pair has none.")
    failures: list[str] = Field(description="A message for each unreadable file, and each cause of failed pairs.")
    notes: list[str] = Field(description="Warnings about the input.")


class Health(BaseModel):
    """The server is up, and its model is loaded."""

    status: Literal["ok"] = "ok"
    waiting: int = Field(description="The number of pairs waiting to be scored.")


class Problem(BaseModel):
    """The reason that a request was rejected."""

    detail: str
