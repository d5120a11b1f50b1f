"""The Python API: the counterparts of the commands, and the tables that they return."""

from sidestep.api.evaluation import evaluate
from sidestep.api.record_lists import Pairs, Verdicts
from sidestep.api.scoring import extract, load, score
from sidestep.api.summary import summarize

__all__ = ["Pairs", "Verdicts", "evaluate", "extract", "load", "score", "summarize"]
