"""Reads a table of scores back into verdicts, for round-trip tests and benchmarks."""

from dataclasses import replace
from pathlib import Path

from sidestep import Tactic, Verdict
from sidestep.records import ASK_SUMMARY_COLUMNS, VERDICT_COLUMNS
from sidestep.tables import read_pairs
from sidestep.tables.cell_parsing import convert_to_text, parse_label, parse_number
from sidestep.tables.nested import parse_records
from sidestep.tables.pairs import ColumnMapping, parse_pairs
from sidestep.tables.readers.dataframes import read_dataframe


def read_verdicts(source):
    """Yield a verdict for each row of `source`: the path of a table that `score` wrote, or its DataFrame."""
    is_path = isinstance(source, str | Path)
    for pair in read_pairs(source) if is_path else parse_pairs(read_dataframe(source), ColumnMapping(), None):
        extra = dict(pair.extra)
        cells = {name: extra.pop(name, None) for name in (*VERDICT_COLUMNS, *ASK_SUMMARY_COLUMNS)}
        texts = {name: convert_to_text(cells[name]) or None for name in VERDICT_COLUMNS}
        asks = parse_records("asks", cells["asks"])
        yield Verdict(
            replace(pair, extra=extra),
            label=parse_label(texts["label"] or ""),
            tactic=texts["tactic"] and Tactic(texts["tactic"]),
            asks=asks or (),
            supports_asks=asks is not None,
            **{name: texts[name] for name in ("model", "skipped", "ask", "evidence")},
            **{name: parse_number(texts[name] or "") for name in VERDICT_COLUMNS if name.startswith("p_")},
        )
