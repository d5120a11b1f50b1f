"""Assignment of candidates to the stage 1, stage 2 and gold splits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sidestep.corpus.splits.candidates import Candidate, hash_with_seed
from sidestep.records import Label

_REDUCED_GOLD_DIVISOR = 10
"""A reduced gold set has, per label, the row count of the smallest class divided by this."""


@dataclass(frozen=True, slots=True)
class SplitSizes:
    """The row count of each split. The defaults are the paper's."""

    stage1: int = 60_000
    stage2: int = 24_000
    gold: int = 1_000

    def __str__(self) -> str:
        return f"--stage1 {self.stage1} --stage2 {self.stage2} --gold {self.gold}"


@dataclass(slots=True)
class LabelCounts:
    """Row counts by label. `agreed` counts only unanimous rows, the only ones that are eligible for stage 1."""

    rows: Counter[Label]
    agreed: Counter[Label]

    @classmethod
    def from_candidates(cls, candidates: Sequence[Candidate]) -> LabelCounts:
        """Return the counts by label of all `candidates`, and of those that were not arbitrated."""
        agreed = (candidate.label for candidate in candidates if not candidate.arbitrated)
        return cls(Counter(candidate.label for candidate in candidates), Counter(agreed))

    @classmethod
    def from_training_sizes(cls, sizes: SplitSizes) -> LabelCounts:
        """Return the counts that stage 1 and stage 2 of `sizes` require."""
        stage1 = divide_among_labels(sizes.stage1)
        return cls(stage1 + divide_among_labels(sizes.stage2), stage1)

    def __sub__(self, other: LabelCounts) -> LabelCounts:
        return LabelCounts(self.rows - other.rows, self.agreed - other.agreed)

    def is_superset(self, other: LabelCounts) -> bool:
        """Return whether every count is at least the corresponding count in `other`."""
        return self.rows >= other.rows and self.agreed >= other.agreed


def divide_among_labels(size: int) -> Counter[Label]:
    """Return a row count per label that divides `size` equally. The first labels receive the remainder."""
    return Counter({label: size // 3 + (index < size % 3) for index, label in enumerate(Label)})


class SplitAssigner:
    """Assigns `candidates`, given in seeded order. Gold takes whole companies, whose other rows are in no split."""

    def __init__(self, candidates: Sequence[Candidate], seed: int) -> None:
        self._candidates = candidates
        self._available = LabelCounts.from_candidates(candidates)
        companies: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            companies.setdefault(candidate.company or candidate.rank.hex(), []).append(candidate)
        self._companies = [companies[name] for name in sorted(companies, key=lambda name: hash_with_seed(seed, name))]

    def assign_splits(self, sizes: SplitSizes) -> dict[str, list[Candidate]] | None:
        """Return the candidates by split name, or None if `sizes` is infeasible.

        The key `withheld` has the rows of gold companies that are not in `gold`.
        """
        held_out = self._hold_out_companies(sizes)
        if held_out is None:
            return None
        held_out_rows = {candidate.row for candidate in held_out}
        training = [candidate for candidate in self._candidates if candidate.row not in held_out_rows]
        stage1, rest = _take_balanced((candidate for candidate in training if not candidate.arbitrated), sizes.stage1)
        arbitrated = [candidate for candidate in training if candidate.arbitrated]
        stage2, _ = _take_balanced(arbitrated + rest, sizes.stage2)
        gold, withheld = _take_balanced(sorted(held_out, key=lambda candidate: candidate.rank), sizes.gold)
        return {"stage1": stage1, "stage2": stage2, "gold": gold, "withheld": withheld}

    def fit_sizes(self, requested: SplitSizes) -> SplitSizes:
        """Return `requested` reduced to feasible sizes, reducing the training stages proportionally before gold."""
        smallest_count = min(self._available.rows[label] for label in Label)
        gold_sizes = [requested.gold] if requested.gold <= 3 * smallest_count / 2 else []
        for gold in (*gold_sizes, 3 * max(1, smallest_count // _REDUCED_GOLD_DIVISOR)):
            if gold <= requested.gold and (held_out := self._hold_out_companies(SplitSizes(0, 0, gold))) is not None:
                remaining = self._available - LabelCounts.from_candidates(held_out)
                sizes = _shrink_stages(remaining, replace(requested, gold=gold))
                if sizes.stage1 or sizes.stage2:
                    return sizes
        return _shrink_stages(self._available, replace(requested, gold=0))

    def describe_shortage(self, sizes: SplitSizes) -> str:
        """Return a message that names the labels with too few rows for `sizes`."""
        training = LabelCounts.from_training_sizes(sizes)
        rows, agreed = self._available.rows, self._available.agreed
        required = training.rows + divide_among_labels(sizes.gold)
        shortages = [
            f"{label} has {rows[label]:,} usable rows, and needs {required[label]:,}" for label in required - rows
        ] or [
            f"{label} has {agreed[label]:,} rows by consensus, and stage 1 needs {training.agreed[label]:,}"
            for label in training.agreed - agreed
        ]
        scarcest_label = min(Label, key=lambda label: rows[label] - required[label])
        return "; ".join(shortages) or (
            f"{scarcest_label} has {rows[scarcest_label]:,} usable rows, too few once whole companies "
            f"(of {len(self._companies):,}) are held out for gold"
        )

    def _hold_out_companies(self, sizes: SplitSizes) -> list[Candidate] | None:
        """Return all rows of enough companies to fill `sizes.gold`, or None if `sizes` is infeasible.

        A company is skipped if the training stages would have too few rows without it.
        """
        training = LabelCounts.from_training_sizes(sizes)
        if not self._available.is_superset(training):
            return None
        for companies in (self._companies, sorted(self._companies, key=len)):
            remaining, missing, held_out = self._available, +divide_among_labels(sizes.gold), []
            for rows in companies:
                if not missing:
                    break
                company = LabelCounts.from_candidates(rows)
                if missing & company.rows and (remaining - company).is_superset(training):
                    remaining, missing = remaining - company, missing - company.rows
                    held_out += rows
            if not missing:
                return held_out
        return None


def _take_balanced(candidates: Iterable[Candidate], size: int) -> tuple[list[Candidate], list[Candidate]]:
    """Return the first `size` of `candidates` with balanced labels, and the remaining candidates."""
    capacity = divide_among_labels(size)
    taken: list[Candidate] = []
    rest: list[Candidate] = []
    for candidate in candidates:
        capacity[candidate.label] -= 1
        (taken if capacity[candidate.label] >= 0 else rest).append(candidate)
    return taken, rest


def _shrink_stages(available: LabelCounts, requested: SplitSizes) -> SplitSizes:
    if available.is_superset(LabelCounts.from_training_sizes(requested)):
        return requested
    rows, agreed = (min(counts[label] for label in Label) for counts in (available.rows, available.agreed))
    stage1 = min(requested.stage1 // 3, agreed, rows * requested.stage1 // (requested.stage1 + requested.stage2))
    return replace(requested, stage1=3 * stage1, stage2=3 * min(requested.stage2 // 3, rows - stage1))
