import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from typer.testing import CliRunner

from sidestep import Label
from sidestep.cli.app import app
from sidestep.tables import Provenance, write_batches
from sidestep.tables.asks import ASK_LEVEL_COLUMNS
from sidestep.tables.output_columns import SCORE_COLUMNS
from sidestep.tables.variable_labels import VARIABLE_LABELS

TABLE = pa.table({"ticker": ["ACME"], "evasion": [0.25], "my note": ["x" * 100]})
PROVENANCE = Provenance("summarize", "tiny 1", {"watchlist": Path("é.txt"), "topic": None}, {"evasion": "Mean evasion"})
EXPECTED_LABELS = ["Ticker symbol", "Mean evasion", "my note"]


def test_every_output_column_has_a_label_that_fits_stata():
    assert set(VARIABLE_LABELS) >= {*SCORE_COLUMNS, *ASK_LEVEL_COLUMNS}
    assert max(map(len, VARIABLE_LABELS.values())) <= 80


def test_parquet_stores_labels_and_provenance_after_a_schema_change(tmp_path):
    batches = [*TABLE.select([0]).to_batches(), *TABLE.to_batches()]
    write_batches(batches, path := tmp_path / "panel.parquet", provenance=PROVENANCE)
    schema = pq.read_schema(path)
    assert [field.metadata[b"label"].decode() for field in schema] == EXPECTED_LABELS
    assert json.loads(schema.metadata[b"sidestep.provenance"]) == {
        "version": version("sidestep"),
        "command": "summarize",
        "model": "tiny 1",
        "options": {"watchlist": "é.txt"},
    }


def test_stata_stores_labels_and_notes(tmp_path):
    write_batches(TABLE, path := tmp_path / "panel.dta", provenance=PROVENANCE)
    _, metadata = pyreadstat.read_dta(path)
    assert metadata.column_labels == EXPECTED_LABELS
    assert metadata.notes[-4:] == [
        f"sidestep version: {version('sidestep')}",
        "sidestep command: summarize",
        "sidestep model: tiny 1",
        'sidestep options: {"watchlist": "é.txt"}',
    ]
    assert pd.read_stata(path).to_numpy().tolist() == [["ACME", 0.25, "x" * 100]]


@pytest.mark.parametrize(
    "url", ["ray://user:secret@host/v1", "ray://user:se/c@r?et@host/v1", "ray://host/v1?key=secret#secret"]
)
def test_urls_lose_credentials_and_queries(url):
    fields = Provenance("score", f"model@{url}", {"ray": [url]}).to_dict()
    assert (fields["model"], fields["options"]) == ("model@ray://host/v1", {"ray": ["ray://host/v1"]})


@pytest.mark.parametrize(
    "command", [["evaluate", "labels.csv", "-p", "labels.csv"], ["agree", "labels.csv", "copy.csv"]]
)
def test_evaluation_tables_label_every_column(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{label},Why?,{label},{label},{label}\n" for label in Label)
    for name in ("labels.csv", "copy.csv"):
        Path(name).write_text("id,question,answer,gold_label,label\n" + rows)
    assert CliRunner().invoke(app, [*command, "--resamples", "100", "-o", "out.parquet"]).exit_code == 0
    assert [
        field.name for field in pq.read_schema("out.parquet") if field.metadata[b"label"] == field.name.encode()
    ] == []


def test_command_records_its_options(tmp_path):
    (source := tmp_path / "pairs.csv").write_text("question,answer\nWhy?,Because.\n")
    output = tmp_path / "pairs.parquet"
    assert CliRunner().invoke(app, ["extract", str(source), "--date-order", "dmy", "-o", str(output)]).exit_code == 0
    fields = json.loads(pq.read_schema(output).metadata[b"sidestep.provenance"])
    assert (fields["command"], fields["options"]["date_order"]) == ("extract", "dmy")
    assert "output" not in fields["options"]
