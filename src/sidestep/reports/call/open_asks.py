"""The open asks of some verdicts, each grouped with its repetitions, least answered first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sidestep.corpus.follow_ups import NO_REPEAT, link_verdicts
from sidestep.records import Ask, AskStatus, Label, Tactic, Verdict
from sidestep.reports import formatting
from sidestep.reports.call.quotes import Quote, quote_ask, quote_evidence

_STATUS_BY_LABEL = dict(zip(Label, AskStatus, strict=True))


@dataclass(frozen=True)
class Attempt:
    """One occurrence of an ask: `verdict.asks[ask_index]`. `exchange_index` is the verdict's 0-based index."""

    verdict: Verdict
    exchange_index: int
    ask_index: int
    previous_ask: Ask | None = None
    """The last ask of the pair that this one follows. None in a repetition, which is shown after that pair."""

    @property
    def ask(self) -> Ask:
        return self.verdict.asks[self.ask_index]

    @property
    def position(self) -> int:
        """The displayed exchange number: `verdict.pair.position`, or `exchange_index + 1` if that is unset."""
        return self.verdict.pair.position or self.exchange_index + 1

    @property
    def tactic(self) -> Tactic | None:
        """The value of `verdict.tactic` if `ask` is open and is the core ask of `verdict`, else None."""
        return self.verdict.tactic if self.ask.is_open and self.ask is self.verdict.core_ask else None

    @cached_property
    def question(self) -> Quote:
        return quote_ask(self.verdict.pair, self.ask, self.previous_ask)

    @cached_property
    def answer(self) -> Quote | None:
        """The quotation of `ask.evidence` with its context, or None if `ask` has no evidence."""
        return quote_evidence(self.verdict.pair, self.ask)


type Thread = tuple[Attempt, ...]
"""An open ask, followed by its repetitions."""


@dataclass(frozen=True, slots=True)
class OpenAsks:
    """The threads that remain open, and those that a follow-up answered. The counts include repetitions."""

    open: list[Thread]
    answered_later: list[Thread]
    ask_count: int
    open_count: int

    @classmethod
    def from_verdicts(cls, verdicts: Sequence[Verdict]) -> Self:
        """Return the threads of open and later-answered asks in `verdicts`, with the ask counts.

        A labelled verdict without asks counts as one ask.
        """
        verdicts = list(map(_ensure_asks, verdicts))
        last_asks: dict[str | None, Ask] = {verdict.pair.id: verdict.asks[-1] for verdict in verdicts if verdict.asks}
        attempts = [
            Attempt(verdict, exchange_index, ask_index, last_asks.get(verdict.pair.follows))
            for exchange_index, verdict in enumerate(verdicts)
            for ask_index in range(len(verdict.asks))
        ]
        links = link_verdicts(verdicts)
        threads = [
            (attempts[first], *(replace(attempts[index], previous_ask=None) for index in repetitions))
            for first, *repetitions in _list_chains(attempts, links.repeat.tolist())
        ]
        return cls(
            sorted((thread for thread in threads if thread[-1].ask.is_open), key=_get_rank, reverse=True),
            [thread for thread in threads if not thread[-1].ask.is_open],
            len(attempts),
            int(links.is_open.sum()),
        )

    @property
    def summary(self) -> str:
        """The ask counts as text, as in "3 of 14 asks remain open. 1 more was answered on a follow-up."."""
        total = formatting.format_count(self.ask_count, "ask")
        text = f"{self.open_count:,} of {total} {'remains' if self.open_count == 1 else 'remain'} open"
        if repeat_count := self.open_count - len(self.open):
            text += f", including {formatting.format_count(repeat_count, 'repetition')}"
        if later_count := len(self.answered_later):
            text += f". {later_count:,} more {'was' if later_count == 1 else 'were'} answered on a follow-up"
        return f"{text}."


def _ensure_asks(verdict: Verdict) -> Verdict:
    """Return `verdict`, with one ask derived from its label if it is labelled and has none."""
    if verdict.asks or verdict.label is None:
        return verdict
    text = verdict.ask or verdict.pair.question
    evidence = verdict.evidence or verdict.pair.answer
    status = _STATUS_BY_LABEL[verdict.label]
    ask = Ask(text, status, verdict.p_direct, verdict.p_intermediate, verdict.p_fully_evasive, evidence=evidence)
    return replace(verdict, ask=text, evidence=evidence, asks=(ask,))


def _list_chains(attempts: Sequence[Attempt], repeat: Sequence[int]) -> list[list[int]]:
    """Return lists of indices into `attempts`: an open ask that is not a repetition, then its repetitions.

    `repeat[i]` is the index of the attempt that repeats attempt `i`, or `NO_REPEAT`.
    """
    repetitions = set(repeat)
    open_indices = (index for index, attempt in enumerate(attempts) if attempt.ask.is_open)
    chains: list[list[int]] = []
    visited: set[int] = set()
    for start in sorted(open_indices, key=repetitions.__contains__):  # Only a cycle starts at a repetition.
        if start not in visited:
            chain = [start]
            while (following := repeat[chain[-1]]) != NO_REPEAT and following not in chain:
                chain.append(following)
            visited.update(chain)
            chains.append(chain)
    return chains


def _get_rank(thread: Thread) -> tuple[bool, float]:
    """Return the sort key of `thread`: whether its last ask is unanswered, then that ask's evasion score."""
    ask = thread[-1].ask
    return ask.status == AskStatus.UNANSWERED, (ask.p_partial or 0) / 2 + (ask.p_unanswered or 0)
