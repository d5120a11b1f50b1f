"""Build calls with known pairs from the fictional example call, with random names and a random subset of analysts."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from random import Random

EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "call.txt"
COMPANY = "Harrowgate Cold Systems"
HEADING = (f"{COMPANY}, Inc. (NASDAQ: HGCS)", "Q3 2025 Earnings Call", "October 28, 2025")
SESSION_HEADING = "Question-and-Answer Session"

_GIVEN_NAMES = "Maren Odile Ansel Ilse Ruben Kavya Wei Mark Grant Hope Jean-Luc Sofía Devraj Bill Noor Chase"
_SURNAMES = (
    "Sillitoe Varnham Droitwich Marchetti Achterberg Venkataraman Zhou O'Dowling McAllery Banks Fairlow Núñez "
    "Quellen Ashby-Cole Strand Young"
)
_ACKNOWLEDGEMENTS = ("Okay.", "Got it. Thank you both.")


@dataclass(frozen=True, slots=True)
class Speaker:
    """A participant. `role` is `operator`, `analyst` or `executive`."""

    name: str
    role: str
    title: str = ""
    firm: str = ""


@dataclass(frozen=True, slots=True)
class SourceTurn:
    speaker: Speaker
    text: str


@dataclass(frozen=True, slots=True)
class ExpectedPair:
    analyst: str
    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class SourceCall:
    """A call's turns, the index of the first turn of its Q&A session, and its pairs."""

    turns: list[SourceTurn]
    session_index: int
    pairs: list[ExpectedPair]


OPERATOR = Speaker("Operator", "operator")


def build_call(random: Random) -> SourceCall:
    """Return the example call with renamed speakers, and three to five of its analysts."""
    text = _rename_speakers(EXAMPLE_PATH.read_text(encoding="utf-8"), random)
    _, _, executives, analysts, *blocks = text.strip().split("\n\n")
    speakers = {OPERATOR.name: OPERATOR}
    for name, title in (line.split(" - ") for line in executives.splitlines()[1:]):
        speakers[name] = Speaker(name, "executive", title, COMPANY)
    for name, firm in (line.split(" - ") for line in analysts.splitlines()[1:]):
        speakers[name] = Speaker(name, "analyst", "Analyst", firm)
    session_index = blocks.index(SESSION_HEADING)
    blocks.remove(SESSION_HEADING)
    turns = [SourceTurn(speakers[name], speech) for name, speech in (block.split("\n") for block in blocks)]
    segments: list[list[SourceTurn]] = []
    for turn in turns[session_index:-3]:
        if turn.speaker is OPERATOR:
            segments.append([])
        segments[-1].append(turn)
    segments[1:-1] = random.sample(segments[1:-1], random.randint(1, 3))
    session = [turn for segment in segments for turn in segment]
    return SourceCall([*turns[:session_index], *session, *turns[-3:]], session_index, _list_pairs(session))


@cache
def _list_example_names() -> list[tuple[str, str]]:
    return re.findall(r"^([A-Z]\w+) ([\w-]+) - ", EXAMPLE_PATH.read_text(encoding="utf-8"), re.MULTILINE)


def _rename_speakers(text: str, random: Random) -> str:
    replacements: dict[str, str] = {}
    for names, pool in zip(zip(*_list_example_names(), strict=True), (_GIVEN_NAMES, _SURNAMES), strict=True):
        replacements.update(zip(names, random.sample(pool.split(), len(names)), strict=True))
    return re.sub("|".join(replacements), lambda match: replacements[match[0]], text)


def _list_pairs(session: list[SourceTurn]) -> list[ExpectedPair]:
    speech = (turn for turn in session if turn.speaker is not OPERATOR and turn.text not in _ACKNOWLEDGEMENTS)
    runs = [list(run) for _, run in groupby(speech, key=lambda turn: turn.speaker.role)]
    return [
        ExpectedPair(question.speaker.name, question.text, " ".join(turn.text for turn in answer))
        for (question,), answer in zip(runs[::2], runs[1::2], strict=True)
    ]
