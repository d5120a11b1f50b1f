"""The rows of a labelled table that are eligible for a split, and the exclusion reason of every other row."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from sidestep.entities.company_groups import CompanyGroups, is_company
from sidestep.entities.normalization import normalize_text
from sidestep.errors import SidestepError
from sidestep.records import Label, Pair
from sidestep.tables import cell_parsing, find_column
from sidestep.tables.column_names import normalize_name

LABEL_ALIASES = ("label", "gold_label", "gold", "eva4b_label")


@dataclass(slots=True)
class Candidate:
    """An eligible row. `rank` is a seeded hash of its text, so assignment is independent of the row order."""

    row: int
    id: str
    label: Label
    arbitrated: bool
    rank: bytes
    company: str | None


def hash_with_seed(seed: int, text: str) -> bytes:
    """Return the sort key of `text` in the pseudorandom order that `seed` defines."""
    return blake2b(f"{seed}\x1f{text}".encode(errors="replace"), digest_size=12).digest()


def get_extra_value(pair: Pair, *names: str) -> Any:
    """Return the value of the first of the columns `names` that `pair.extra` has, or None."""
    return pair.extra.get(_find_column_cached(tuple(pair.extra), names) or "")


@lru_cache(maxsize=256)
def _find_column_cached(columns: tuple[str, ...], names: tuple[str, ...]) -> str | None:
    return find_column(columns, *names)


def parse_label(value: object) -> Label | None:
    """Return the label in `value`, or None if it is empty or "no question". Raise `ValueError` for other values."""
    return cell_parsing.parse_label(cell_parsing.convert_to_text(value) or "")


class CandidatePool:
    """One candidate per distinct text. `excluded_counts` counts all other rows by exclusion reason."""

    def __init__(self, pairs: Iterable[Pair], source: str, seed: int, label_column: str | None = None) -> None:
        self.excluded_counts: Counter[str] = Counter()
        self._label_columns = (label_column,) if label_column else LABEL_ALIASES
        self._source = source
        companies = CompanyGroups()
        candidates_by_text: dict[bytes, list[Candidate]] = defaultdict(list)
        for row, pair in enumerate(pairs):
            company = companies.add_pair(pair)
            if (label := self._read_label(pair)) is None:
                self.excluded_counts["no label"] += 1
            elif not (pair.question.strip() and pair.answer.strip()):
                self.excluded_counts["no question or no answer"] += 1
            else:
                rank = hash_with_seed(seed, f"{normalize_text(pair.question)} {normalize_text(pair.answer)}")
                candidates_by_text[rank].append(Candidate(row, pair.id, label, _is_arbitrated(pair), rank, company))
        if not candidates_by_text:
            column = self._label_columns[0]
            raise SidestepError(f"{source}: no pair has a label in a column named {column}. See --label-column.")
        unique = (self._deduplicate_copies(copies) for _, copies in sorted(candidates_by_text.items()))
        self.candidates = list(filter(None, unique))
        self._check_unique_ids()
        for candidate in self.candidates:
            candidate.company = candidate.company and companies.find_root(candidate.company)
        self.has_companies = any(is_company(candidate.company) for candidate in self.candidates)

    def drop_unknown_companies(self) -> None:
        """Exclude rows without a company, which could belong to a gold company, unless no row has a company."""
        if self.has_companies:
            identified = [candidate for candidate in self.candidates if is_company(candidate.company)]
            self.excluded_counts["company unknown"] += len(self.candidates) - len(identified)
            self.candidates = identified

    def _check_unique_ids(self) -> None:
        """Raise `SidestepError` if two different texts share an id, which `review` and `evaluate` would reject."""
        rows_by_id: dict[str, int] = {}
        for candidate in sorted(self.candidates, key=lambda candidate: candidate.row):
            if (first_row := rows_by_id.setdefault(candidate.id.strip(), candidate.row)) != candidate.row:
                raise SidestepError(
                    f"{self._source}: duplicate id {candidate.id!r}, in rows {first_row + 1} and {candidate.row + 1}, "
                    "which have different text. Make the ids unique, or remove the id column."
                )

    def _read_label(self, pair: Pair) -> Label | None:
        value = get_extra_value(pair, *self._label_columns)
        try:
            return parse_label(value)
        except ValueError:
            raise SidestepError(
                f"{self._source}: the row with id {pair.id} has the label {str(value)[:40]!r}, "
                f"expected one of {', '.join(Label)}."
            ) from None

    def _deduplicate_copies(self, copies: list[Candidate]) -> Candidate | None:
        if len({copy.label for copy in copies}) > 1:
            self.excluded_counts["same text, different labels"] += len(copies)
            return None
        self.excluded_counts["duplicate text"] += len(copies) - 1
        return min(copies, key=lambda copy: (copy.company is None, copy.id))


def _is_arbitrated(pair: Pair) -> bool:
    """Return whether judges or an adjudicator decided the label of `pair`, by its `decided_by` or else `judge_1`."""
    if (decided_by := get_extra_value(pair, "decided_by")) is not None:
        return normalize_name(str(decided_by)) in ("judges", "adjudication")
    return not cell_parsing.is_missing(cell_parsing.convert_to_text(get_extra_value(pair, "judge_1")) or "")
