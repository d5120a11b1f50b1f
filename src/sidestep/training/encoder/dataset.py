"""Loading the tables that a recipe names, and splitting them into training and evaluation sets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from sidestep import tables
from sidestep.errors import SidestepError, UsageError
from sidestep.evaluation.label_file import LabelFile
from sidestep.records import Pair
from sidestep.training.encoder.examples import Example, get_call_key, has_text, parse_examples
from sidestep.training.encoder.overlap import remove_overlap
from sidestep.training.encoder.recipe import EncoderRecipe


@dataclass(frozen=True, slots=True)
class Dataset:
    """The examples of one run."""

    train: list[Example]
    holdout: list[Example]
    calibration: list[Example]
    unlabelled: list[Example]
    """Pairs for the teacher to label, without the holdout's companies."""


def load_dataset(recipe: EncoderRecipe, data_path: Path) -> Dataset:
    """Read the tables of `recipe`, and return them as training, holdout, calibration and unlabelled examples.

    `data_path` is the labelled table, or the directory that contains all tables.
    """
    if data_path.is_dir() and recipe.labels is None:
        raise UsageError(f"{data_path} is a directory: give --data a table with question, answer and label.")
    if (recipe.teacher or recipe.further_labels) and not recipe.unlabelled:
        raise UsageError("`teacher` and `further_labels` require unlabelled pairs: set `unlabelled` in the recipe.")
    calibration = read_examples(resolve_path(data_path, recipe.calibration)) if recipe.calibration else []
    evaluation_answers = [example.answer for example in calibration]
    for path in recipe.exclude:
        evaluation_answers += _read_answers(resolve_path(data_path, path))
    labelled = read_examples(resolve_path(data_path, recipe.labels) if recipe.labels else data_path)
    pairs = [pair for path in recipe.unlabelled for pair in tables.read_pairs(resolve_path(data_path, path))]
    unlabelled = [
        Example(pair.question, pair.answer, company=pair.ticker or pair.company, call=get_call_key(pair))
        for pair in filter(has_text, pairs)
    ]
    unlabelled_companies = {example.company for example in unlabelled}
    train, holdout = split_holdout(remove_overlap(labelled, evaluation_answers), recipe.holdout, unlabelled_companies)
    evaluation_answers += [example.answer for example in holdout]
    holdout_companies = {example.company for example in holdout} - {example.company for example in train} - {None}

    def remove_evaluation_rows(examples: Iterable[Example]) -> list[Example]:
        others = [example for example in examples if example.company not in holdout_companies]
        return remove_overlap(others, evaluation_answers)

    if recipe.further_labels:
        train += remove_evaluation_rows(_read_labels_by_id(resolve_path(data_path, recipe.further_labels), pairs))
    return Dataset(train, holdout, calibration or holdout, remove_evaluation_rows(unlabelled) if recipe.teacher else [])


def resolve_path(data_path: Path, path: Path) -> Path:
    """Return a recipe's `path` resolved against `data_path` if that is a directory, or else against its parent."""
    return (data_path if data_path.is_dir() else data_path.parent) / path


def read_examples(path: Path) -> list[Example]:
    """Return the labelled rows of the table at `path`, which must have question and answer columns."""
    file = LabelFile(path)
    file.require_text()
    return parse_examples(file, file.pairs)


def split_holdout(
    examples: Sequence[Example], fraction: float, preferred_train_companies: Collection[str | None] = ()
) -> tuple[list[Example], list[Example]]:
    """Split `examples` and return the training set and the holdout set, which has about `fraction` of them.

    Examples are grouped by company, or by answer if one company exceeds the holdout size. `preferred_train_companies`
    are held out only after all other companies.
    """
    remaining = max(1, round(fraction * len(examples)))
    company_sizes = Counter(example.company for example in examples if example.company)
    by_company = max(company_sizes.values(), default=0) <= remaining
    keys = [example.company if by_company and example.company else example.answer for example in examples]
    key_sizes = Counter(keys)
    holdout_keys = set()
    for key in sorted(key_sizes, key=lambda k: (k not in company_sizes, k in preferred_train_companies, _hash_key(k))):
        if remaining <= 0:
            break
        holdout_keys.add(key)
        remaining -= key_sizes[key]
    train = [example for example, key in zip(examples, keys, strict=True) if key not in holdout_keys]
    if not train:
        raise SidestepError("No labelled pair is left to train on: all are excluded or have the same answer.")
    return train, [example for example, key in zip(examples, keys, strict=True) if key in holdout_keys]


def sample_calls(pairs: Iterable[Pair], call_count: int) -> list[Pair]:
    """Return the `pairs` of `call_count` calls, selected by hash so that a larger sample contains every smaller one."""
    calls = defaultdict(list)
    for pair in pairs:
        calls[get_call_key(pair)].append(pair)
    return [pair for call in sorted(calls, key=_hash_key)[:call_count] for pair in calls[call]]


def _hash_key(key: str) -> int:
    return crc32(ascii(key).encode())


def _read_answers(path: Path) -> list[str]:
    table = tables.read_table(path)
    if (column := tables.find_column(table.column_names, "answer")) is None:
        raise SidestepError(f"{path}: has no `answer` column, which `exclude` requires")
    return [str(answer) for answer in table[column].drop_null().to_pylist()]


def _read_labels_by_id(path: Path, pairs: Iterable[Pair]) -> list[Example]:
    file, pairs_by_id = LabelFile(path), {pair.id: pair for pair in pairs}
    if unknown := [pair_id for pair_id in file.ids if pair_id not in pairs_by_id]:
        raise SidestepError(f"{path}: {len(unknown):,} ids, such as {unknown[0]}, are not among the unlabelled pairs")
    return parse_examples(file, [pairs_by_id[pair_id] for pair_id in file.ids])
