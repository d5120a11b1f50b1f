"""Pair a call, and run every check on the result."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Literal

from sidestep.records import Call, DroppedText, Pair, ReadWarning, Role, Turn
from sidestep.transcripts.audit import conservation, participation, text_damage
from sidestep.transcripts.audit.findings import Finding, Severity
from sidestep.transcripts.dialogue.operator_phrases import iter_introductions
from sidestep.transcripts.dialogue.pairing import Session, build_pairs, find_session

MAX_WARNINGS = 5
"""The number of warnings reported for one call. One more counts the rest."""


@dataclass(frozen=True, slots=True)
class SessionAudit:
    """The Q&A that one sequence of turns gives, and the evidence against it."""

    session: Session
    spans: dict[int, list[conservation.Span]]
    dropped: list[DroppedText]
    findings: list[Finding]


@dataclass(frozen=True, slots=True)
class CallAudit:
    """A call's pairs, the Q&A text that is in none of them, and what is reported to the user."""

    pairs: list[Pair]
    dropped: list[DroppedText]
    warnings: list[ReadWarning]
    failures: list[ReadWarning]


def audit_call(
    call: Call, *, roles: Mapping[str, Role] | None = None, answers: Literal["all", "first"] = "all"
) -> CallAudit:
    """Return the pairs of `call` with the audit's results. `roles` and `answers` are those of `pair_call`."""
    audit = audit_turns(tuple(call.turns), tuple((roles or {}).items()))
    pairs = build_pairs(call, audit.session.exchanges, answers)
    call_id = pairs[0].call_id if pairs else call.call_id
    findings = [*audit.findings, *conservation.check_unlabelled_text(call.dropped, audit.session)]
    reports = {
        severity: [
            ReadWarning(call.source, call_id, *_locate_finding(finding, audit.spans))
            for finding in sorted(findings, key=attrgetter("turn_index"))
            if finding.severity is severity
        ]
        for severity in (Severity.WARNING, Severity.FAILURE)
    }
    warnings = reports[Severity.WARNING]
    if len(warnings) > MAX_WARNINGS + 1:
        message = (
            f"{len(warnings) - MAX_WARNINGS:,} more signs of misreading were found; check the pairs against the file."
        )
        warnings[MAX_WARNINGS:] = [ReadWarning(call.source, call_id, None, message)]
    unlabelled = [each for each in call.dropped if each.turn_index >= audit.session.qa_indices.start]
    dropped = sorted([*audit.dropped, *unlabelled], key=attrgetter("turn_index"))
    return CallAudit(pairs, dropped, warnings, reports[Severity.FAILURE])


@lru_cache(maxsize=8)
def audit_turns(turns: tuple[Turn, ...], roles: tuple[tuple[str, Role], ...]) -> SessionAudit:
    """Return the audit of pairing `turns`, with `roles` as (speaker name, role) overrides.

    The cache lets `audit_call` reuse the audit that selected the reading.
    """
    session = find_session(turns, dict(roles))
    spans = conservation.locate_pairs(session)
    dropped = conservation.list_dropped_text(session, spans)
    introductions = [each for turn in turns for each in iter_introductions(turn.text)]
    findings = [
        *participation.check_gaps(session),
        *text_damage.check_turn_text(session, introductions),
        *participation.check_introductions(session, spans),
        *participation.check_roles(session),
        *conservation.check_conservation(dropped, spans),
    ]
    return SessionAudit(session, spans, dropped, findings)


def _locate_finding(finding: Finding, spans: Mapping[int, Sequence[conservation.Span]]) -> tuple[int | None, str]:
    """Return the position of the pair in `spans` that contains the turn of `finding`, and the message.

    If no pair contains that turn, the position is None and the message names the adjacent pair, if there is one.
    """
    if finding.turn_index in spans:
        return spans[finding.turn_index][0][2], f"{finding.message}."
    indices = sorted(spans)
    if count := bisect_left(indices, finding.turn_index):
        return None, f"after pair {spans[indices[count - 1]][-1][2]}: {finding.message}."
    return None, f"{'before pair 1: ' if spans else ''}{finding.message}."
