"""The `Scorer` protocol, its options and its optional attributes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from sidestep.records import Pair, Prior, Verdict

if TYPE_CHECKING:
    from sidestep.scoring.reference_distribution import ReferenceDistribution


@dataclass(frozen=True, slots=True, kw_only=True)
class ScorerOptions:
    """The keyword arguments of `load`. Each model type ignores those that do not apply to it."""

    prior: Prior = Prior.NATURAL
    device: str = "cpu"
    threads: int | None = None
    prompt: str | Path | None = None
    """For language models: the name of a built-in prompt, or the path of a prompt file."""


class Scorer(Protocol):
    """The interface of a model: `name` and `score` are required. Subclass it to inherit `score_one`."""

    name: str
    """The model's name and version, as written in the `model` column."""

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield one verdict for each of `pairs`, in order, with bounded read-ahead."""

    def score_one(self, question: str, answer: str) -> Verdict:
        """Return the verdict for one `question` and its `answer`."""
        (verdict,) = self.score([Pair(question, answer)])
        return verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class ScorerInfo:
    """A snapshot of a scorer's `name` and optional attributes. The defaults apply where it lacks the attribute."""

    name: str
    supports_asks: bool | None = None
    """Whether its verdicts have `asks`, or None if the scorer does not declare it."""
    reference: ReferenceDistribution | None = None
    """The distribution against which reports rank a call."""
    cost: float | None = 0.0
    """The cost so far in US dollars, or None for a remote model with an unknown price."""


def get_scorer_info(scorer: Scorer) -> ScorerInfo:
    """Return the current values of the attributes of `scorer` that `ScorerInfo` lists."""
    names = (field.name for field in fields(ScorerInfo))
    return ScorerInfo(**{name: getattr(scorer, name) for name in names if hasattr(scorer, name)})
