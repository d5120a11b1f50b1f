"""Evaluation of models and label sets against a gold set. The entry point is `run.evaluate`."""

from sidestep.stats.metrics import macro_f1
from sidestep.stats.resampling import bootstrap

__all__ = ["bootstrap", "macro_f1"]
