"""Find the questions that management did not answer on earnings calls."""

from sidestep.api import Pairs, Verdicts, evaluate, extract, load, score, summarize
from sidestep.errors import SidestepError, UsageError
from sidestep.records import AnswerTurn, Ask, AskStatus, Label, Pair, Role, Tactic, Topic, Verdict
from sidestep.scoring import Scorer
from sidestep.tables import ResultTable

__all__ = [
    "AnswerTurn",
    "Ask",
    "AskStatus",
    "Label",
    "Pair",
    "Pairs",
    "ResultTable",
    "Role",
    "Scorer",
    "SidestepError",
    "Tactic",
    "Topic",
    "UsageError",
    "Verdict",
    "Verdicts",
    "evaluate",
    "extract",
    "load",
    "score",
    "summarize",
]
