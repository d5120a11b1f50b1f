"""The paper's balanced splits: two training stages, and gold candidates that share no company with them."""

from sidestep.corpus.splits.assignment import SplitSizes
from sidestep.corpus.splits.writer import SplitResult, SplitStatistics, write_splits

__all__ = ["SplitResult", "SplitSizes", "SplitStatistics", "write_splits"]
