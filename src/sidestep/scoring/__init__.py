"""Scorers, one module a kind of model, all named by the same `--model` string."""

from sidestep.records import Prior
from sidestep.scoring.loader import load
from sidestep.scoring.scorer import Scorer, ScorerOptions, get_scorer_info

__all__ = ["Prior", "Scorer", "ScorerOptions", "get_scorer_info", "load"]
