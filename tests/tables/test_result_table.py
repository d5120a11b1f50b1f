import polars as pl
import pyarrow as pa
import pytest

from sidestep import ResultTable, UsageError

TABLE = pa.table({"ticker": ["ACME", "<b>$1 & $2</b>"], "questions": [12, None], "evasion": [0.25, 1 / 3]})


def test_converts_to_data_frames():
    result = ResultTable(TABLE)
    assert len(result) == 2
    assert result.to_arrow().equals(TABLE)
    assert pa.table(result).equals(TABLE)
    assert str(result.to_pandas()["questions"].dtype) == "Int64"
    assert result.to_polars().equals(pl.DataFrame(TABLE))


def test_write_dispatches_on_extension(tmp_path):
    result = ResultTable(TABLE, report_writers={".md": lambda path: path.write_text("note")})
    result.write(tmp_path / "panel.parquet")
    result.write(tmp_path / "note.MD")
    assert pl.read_parquet(tmp_path / "panel.parquet").equals(result.to_polars())
    assert (tmp_path / "note.MD").read_text() == "note"
    with pytest.raises(UsageError, match="extension"):
        result.write(tmp_path / "panel.html")


def test_write_refuses_to_overwrite_an_input(tmp_path):
    (path := tmp_path / "scores.csv").write_text("original")
    with pytest.raises(UsageError, match="also an input"):
        ResultTable(TABLE, input_files=[path]).write(path)
    assert path.read_text() == "original"


def test_html_preview_escapes_text():
    html = ResultTable(TABLE)._repr_html_()
    assert "&lt;b&gt;$1 &amp; $2&lt;/b&gt;" in html
    assert ">0.333<" in html


def test_preview_of_a_long_table_has_its_first_and_last_rows():
    lines = repr(ResultTable(pa.table({"index": range(1000), "blank": pa.nulls(1000)}))).splitlines()
    assert lines == ["index", *"01234", "…", "995", "996", "997", "998", "999", "[1,000 rows]"]
    assert repr(ResultTable(TABLE.slice(0, 0))) == "[0 rows]"
