"""Writing the three split files from a labelled table, with the paper's statistics on each."""

import pickle
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

from sidestep import tables
from sidestep.corpus.splits.assignment import SplitAssigner, SplitSizes
from sidestep.corpus.splits.candidates import Candidate, CandidatePool, get_extra_value, hash_with_seed, parse_label
from sidestep.entities.company_list import ID_COLUMNS
from sidestep.errors import SidestepError
from sidestep.records import PAIR_COLUMNS, Label, Pair
from sidestep.tables.column_names import normalize_name

SPLIT_NAMES = ("stage1", "stage2", "gold")
_TRAINING_COLUMNS = ("label", "label_single")


@dataclass(slots=True)
class SplitStatistics:
    """One split's column of the paper's statistics table. `companies` is None if the input has no company column."""

    labels: Counter[Label]
    arbitrated: int
    companies: int | None
    question_words: int = 0
    answer_words: int = 0


@dataclass(slots=True)
class SplitResult:
    """The sizes and statistics of the written splits, and the count of unassigned rows by exclusion reason."""

    sizes: SplitSizes
    excluded_counts: Counter[str]
    has_companies: bool
    statistics: dict[str, SplitStatistics]


def write_splits(
    labels: str | Path,
    output_directory: Path,
    sizes: SplitSizes,
    *,
    seed: int = 42,
    fit: bool = False,
    label_column: str | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> SplitResult:
    """Split the labelled table at `labels` into `stage1.parquet`, `stage2.parquet` and `gold.parquet`.

    Write the files to `output_directory`, and return their sizes and statistics. `seed` determines the assignment. If
    `sizes` is infeasible, reduce it if `fit` is set, and otherwise raise `SidestepError`.
    """
    for name in SPLIT_NAMES:
        tables.check_output(output_directory / f"{name}.parquet", [labels])
    try:
        with tempfile.TemporaryFile() as temp_file:
            spool = _PairSpool(temp_file)
            pairs = tables.read_pairs(labels, question_column=question_column, answer_column=answer_column)
            pool = CandidatePool(spool.store_pairs(pairs), str(labels), seed, label_column)
            if sizes.gold:
                pool.drop_unknown_companies()
            sizes, assignment = _assign_with_fallback(SplitAssigner(pool.candidates, seed), sizes, fit, str(labels))
            pool.excluded_counts["of a gold company"] = len(assignment["withheld"])
            pool.excluded_counts["not needed"] = len(pool.candidates) - sum(map(len, assignment.values()))
            statistics = {name: _compute_statistics(assignment[name], pool.has_companies) for name in SPLIT_NAMES}
            rows = {name: _iter_split_rows(name, assignment[name], spool, statistics[name]) for name in SPLIT_NAMES}
            options = {**asdict(sizes), "seed": seed, "label_column": label_column}
            _replace_split_files(output_directory, rows, tables.Provenance("split", options=options))
    except OSError as error:
        raise SidestepError(f"{error.filename or output_directory}: cannot be written: {error.strerror}") from error
    return SplitResult(sizes, +pool.excluded_counts, pool.has_companies, statistics)


class _PairSpool:
    """Stores pairs in a temporary file, to bound memory use while the splits are assigned."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = array("q", [0])

    def store_pairs(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            self._offsets.append(self._offsets[-1] + self._file.write(pickle.dumps(pair)))
            yield pair

    def read_pair(self, row: int) -> Pair:
        self._file.seek(self._offsets[row])
        pair: Pair = pickle.load(self._file)
        return pair


def _assign_with_fallback(
    assigner: SplitAssigner, sizes: SplitSizes, fit: bool, source: str
) -> tuple[SplitSizes, dict[str, list[Candidate]]]:
    if assignment := assigner.assign_splits(sizes):
        return sizes, assignment
    feasible, shortage = assigner.fit_sizes(sizes), assigner.describe_shortage(sizes)
    if feasible == SplitSizes(0, 0, 0):
        raise SidestepError(f"{source}: {shortage}. No balanced split is possible.")
    if fit and (assignment := assigner.assign_splits(feasible)):
        return feasible, assignment
    raise SidestepError(f"{source}: {shortage}. These sizes are possible: {feasible} (or add --fit).")


def _compute_statistics(candidates: Sequence[Candidate], has_companies: bool) -> SplitStatistics:
    companies = len({candidate.company for candidate in candidates} - {None}) if has_companies else None
    arbitrated = sum(candidate.arbitrated for candidate in candidates)
    return SplitStatistics(Counter(candidate.label for candidate in candidates), arbitrated, companies)


def _iter_split_rows(
    name: str, candidates: Sequence[Candidate], spool: _PairSpool, statistics: SplitStatistics
) -> Iterator[dict[str, Any]]:
    """Yield the rows of split `name` for `candidates`, read from `spool`, and add their word counts to `statistics`.

    The rows are reshuffled, because assignment order ends with the rarest label and would leak it.
    """
    for candidate in sorted(candidates, key=lambda candidate: hash_with_seed(0, candidate.rank.hex())):
        pair = spool.read_pair(candidate.row)
        statistics.question_words += len(pair.question.split())
        statistics.answer_words += len(pair.answer.split())
        yield _build_gold_row(pair) if name == "gold" else _build_training_row(pair, candidate.label)


def _build_training_row(pair: Pair, label: Label) -> dict[str, Any]:
    single_label = None
    with suppress(ValueError):
        single_label = parse_label(get_extra_value(pair, "label_single", "annotator_1", "label_a"))
    labels = {"label": label.value, "label_single": single_label and single_label.value}
    extra = {name: value for name, value in pair.extra.items() if normalize_name(name) not in ("label", "labelsingle")}
    return tables.build_pair_row(replace(pair, extra=extra)) | labels


def _build_gold_row(pair: Pair) -> dict[str, Any]:
    """Return the row for `pair` with only company ids as extra columns, since others could leak a model's label."""
    extra = {name: value for name, value in pair.extra.items() if normalize_name(name) in ID_COLUMNS}
    return tables.build_pair_row(replace(pair, extra=extra))


def _replace_split_files(
    output_directory: Path, rows: dict[str, Iterator[dict[str, Any]]], provenance: tables.Provenance
) -> None:
    """Write each split's `rows` with `provenance` to temporary files, then move them into `output_directory`.

    All old split files are deleted before the first move, since old and new splits could share rows.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory, prefix=".split-") as temp_directory:
        temp_paths = {name: Path(temp_directory) / f"{name}.parquet" for name in rows}
        for name, temp_path in temp_paths.items():
            tables.write_rows(
                rows[name],
                PAIR_COLUMNS + (() if name == "gold" else _TRAINING_COLUMNS),
                temp_path,
                provenance=provenance,
            )
        for temp_path in temp_paths.values():
            (output_directory / temp_path.name).unlink(missing_ok=True)
        for temp_path in temp_paths.values():
            temp_path.replace(output_directory / temp_path.name)
