"""`sidestep.extract`, `sidestep.score` and `sidestep.load`."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from sidestep.api.messages import replace_options, translate_options
from sidestep.api.record_lists import Pairs, Verdicts
from sidestep.errors import SidestepError, UsageError, parse_choice
from sidestep.records import Pair, Prior, Role, Verdict
from sidestep.scoring import Scorer, ScorerOptions, loader


class ReadOptions(TypedDict, total=False):
    """The keyword arguments for reading input. Each matches the command-line option of the same name."""

    question_column: str | None
    answer_column: str | None
    date_order: Literal["dmy", "mdy"] | None
    roles: Mapping[str, Role | str] | None
    answers: Literal["all", "first"]
    calls: str | os.PathLike[str] | None
    all_events: bool


_READ_KEYWORDS = {name: name for name in ReadOptions.__annotations__} | {"role": "roles"}
_MODEL_KEYWORDS = ("model", "prior", "device", "threads", "prompt")
_PACKAGE_DIRECTORY = str(Path(__file__).parent.parent)


def extract(source: object, **options: Unpack[ReadOptions]) -> Pairs:
    """Return the question-answer pairs in `source`.

    `source` is a path, a glob or an open file; a pandas, Polars or Arrow table, or a dict of columns; or a list of
    paths, `Pair`s, dicts or `(question, answer)` tuples. Raises `SidestepError` if no pair can be read. If only some
    inputs fail, warns and returns the other pairs, with the error messages in `.failures`.
    """
    from sidestep.inputs import InputReader
    from sidestep.inputs.python_inputs import convert_to_inputs, list_source_items
    from sidestep.tables.pairs import ColumnMapping

    reader_options = _parse_read_options(options)
    mapping = ColumnMapping(question_column=options.get("question_column"), answer_column=options.get("answer_column"))
    items = list_source_items(source, mapping)
    if all(isinstance(item, Pair) for item in items):
        if items and any(options.values()):
            raise UsageError(f"`{min(options)}` does not apply to Pair objects. Pass it to `extract` instead.")
        return Pairs(items).copy_origin(source)
    with translate_options(**_READ_KEYWORDS):
        reader = InputReader(convert_to_inputs(items, mapping), **reader_options)
        pairs = Pairs(reader)
        if not pairs:
            raise SidestepError("\n".join(reader.failures or reader.funnel or reader.notes) or "`source` has no pairs.")
    pairs.failures = [replace_options(message, _READ_KEYWORDS) for message in reader.failures]
    pairs.input_files = reader.files + ([str(reader_options["calls"])] if reader_options["calls"] else [])
    pairs.warnings, pairs.options = reader.warnings, dict(options)
    if messages := [*(replace_options(note, _READ_KEYWORDS) for note in reader.notes), *pairs.failures]:
        warnings.warn("\n".join(messages), skip_file_prefixes=(_PACKAGE_DIRECTORY,))
    return pairs


class LoadedScorer(Scorer):
    """The scorer that `load` returns. It accepts any `source`, and has the attributes of the underlying `scorer`."""

    def __init__(self, scorer: Scorer, options: ScorerOptions) -> None:
        self.name, self.options, self._scorer = scorer.name, options, scorer

    def score(self, pairs: object, **options: Unpack[ReadOptions]) -> Iterator[Verdict]:
        """Yield a verdict for each of `pairs`, which is any `source` of `extract`. `Pair` objects are read lazily."""
        with translate_options(*_MODEL_KEYWORDS):
            yield from self._scorer.score(extract(pairs, **options) if options else _iter_pairs(pairs))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_scorer"), name)


def _iter_pairs(source: object) -> Iterable[Pair]:
    from sidestep.inputs.python_inputs import is_file_or_table

    if is_file_or_table(source) or hasattr(source, "keys") or not isinstance(source, Iterable):
        return extract(source)
    head = list(islice(remaining := iter(source), 1))
    items = chain(head, remaining)
    if all(isinstance(item, Pair) for item in head):
        return map(_require_pair, items)
    return extract(items if remaining is source else source)


def _require_pair(item: object) -> Pair:
    if not isinstance(item, Pair):
        raise UsageError(f"`pairs` starts with a Pair and must contain only Pairs, got {type(item).__name__}.")
    return item


def load(
    model: str | Path | None = None,
    *,
    prior: Prior | str = Prior.NATURAL,
    device: str = "cpu",
    threads: int | None = None,
    prompt: str | Path | None = None,
) -> LoadedScorer:
    """Return a scorer for `model`: a trained directory, a causal model on the hub, `provider:MODEL` or `MODEL@URL`.

    None selects the bundled model. `prior`, `device`, `threads` and `prompt` match the command-line options.
    """
    options = ScorerOptions(prior=parse_choice(Prior, prior, "prior"), device=device, threads=threads, prompt=prompt)
    with translate_options(*_MODEL_KEYWORDS):
        return LoadedScorer(loader.load(model, **asdict(options)), options)


def score(
    source: object,
    *,
    model: str | Path | Scorer | None = None,
    prior: Prior | str = Prior.NATURAL,
    device: str = "cpu",
    threads: int | None = None,
    prompt: str | Path | None = None,
    **options: Unpack[ReadOptions],
) -> Verdicts:
    """Return one verdict for each pair in `source`, in order. `source` and `options` are those of `extract`.

    `model` is a `--model` string, or a scorer from `load`, which avoids reloading the model on every call.
    """
    pairs = extract(source, **options)
    if model is None or isinstance(model, str | Path):
        model = load(model, prior=prior, device=device, threads=threads, prompt=prompt)
    elif (prior, device, threads, prompt) != (Prior.NATURAL, "cpu", None, None):
        raise UsageError("`model` is already loaded: pass `prior`, `device`, `threads` and `prompt` to `load`.")
    verdicts = Verdicts(model.score(pairs)).copy_origin(pairs)
    if isinstance(model, LoadedScorer):
        verdicts.options = pairs.options | asdict(model.options)
    return verdicts


def _parse_read_options(options: ReadOptions) -> dict[str, Any]:
    """Validate `options`, and return them as the keyword arguments of `InputReader`."""
    from sidestep.tables.dates import DateOrder

    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    roles, order, calls = options.get("roles"), options.get("date_order"), options.get("calls")
    return {
        **options,
        "roles": roles and {name: parse_choice(Role, role.lower(), "roles") for name, role in roles.items()},
        "date_order": order and parse_choice(DateOrder, order, "date_order"),
        "calls": calls and Path(calls).expanduser(),
    }
