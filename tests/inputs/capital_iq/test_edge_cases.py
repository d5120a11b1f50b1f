"""Irregular exports, one defect per test. The company and the people are fiction."""

import csv
import gzip
import subprocess
import sys
import tempfile
from dataclasses import replace
from unittest.mock import Mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sidestep
from sidestep import tables
from sidestep.errors import SidestepError
from sidestep.inputs.capital_iq.call_metadata import parse_headline_period
from sidestep.inputs.capital_iq.columns import is_export
from sidestep.inputs.capital_iq.reader import ExportReader

Q1, A1 = "What was the gross margin on pumps this quarter?", "It was 41%, up two points on the year."
Q2, A2 = "And when does the second plant start to ship?", "The plant ships its first units in March."
CALL = {
    "companyid": 7,
    "keydevid": 50,
    "transcriptid": 900,
    "companyname": "Alderwick Pumps",
    "headline": "Alderwick Pumps, Q2 2020 Earnings Call, Apr 29, 2020",
    "mostimportantdateutc": "2020-04-29",
    "keydeveventtypeid": 48,
}


def build_components(*turns, **call):
    return [
        {
            **CALL,
            **call,
            "componentorder": order,
            "transcriptcomponenttypeid": kind,
            "transcriptpersonname": "Wenna Brassey" if kind == 3 else "Tobiah Varnholt",
            "componenttext": text,
        }
        for order, (kind, text) in enumerate(turns or [(3, Q1), (4, A1), (3, Q2), (4, A2)])
    ]


def drop_columns(rows, *names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in rows]


def write_csv(path, rows, encoding="utf-8", title="", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def create_reader(tmp_path):
    def create(*files, **options):
        paths = [
            write_csv(tmp_path / f"{index}.csv", rows) if isinstance(rows, list) else rows
            for index, rows in enumerate(files)
        ]
        return ExportReader([(path.name, path) for path in paths], **options)

    return create


def list_texts(pairs):
    return [(pair.question, pair.answer) for pair in pairs]


@pytest.mark.parametrize("cells", [{"companyid": None}, {"companyid": "n/a"}, {"companyname": " Alderwick Pumps "}])
def test_blank_or_padded_company_in_one_row_changes_no_pair(create_reader, cells):
    first, *others = rows = build_components()
    expected = list(create_reader(rows))
    assert list(create_reader([first | cells, *others])) == expected


def test_spaces_after_delimiters_are_not_part_of_cells(create_reader, tmp_path):
    rows = build_components(headline="Q2 2020 Earnings Call", gvkey="001004")
    lines = [rows[0], *({**row, "componenttext": f'"{row["componenttext"]}"'}.values() for row in rows)]
    (path := tmp_path / "export.csv").write_text("\n".join(", ".join(map(str, cells)) for cells in lines))
    assert [(pair.answer, pair.extra["gvkey"]) for pair in create_reader(path)] == [(A1, "001004"), (A2, "001004")]


@settings(max_examples=8, deadline=None)
@given(
    name=st.sampled_from(["note", "day", "rows", "my column", 'a"b', "gvkey", "year", "label", "file_index", "_rank"]),
    values=st.lists(st.sampled_from([None, "x", 7]), min_size=2, max_size=2),
    extension=st.sampled_from(["csv", "parquet", "jsonl"]),
)
@example(name="note", values=[None, None], extension="csv")
@example(name="note", values=[None, None], extension="parquet")
@example(name="file_index", values=["x", None], extension="csv")
@example(name="_rank", values=[7, 7], extension="csv")
@example(name="_date", values=["x", "x"], extension="csv")
def test_blank_or_constant_column_changes_no_pair(tmp_path_factory, name, values, extension):
    def read_pairs(first_call, second_call):
        path = tmp_path_factory.getbasetemp() / f"export.{extension}"
        rows = build_components(**first_call) + build_components(keydevid=51, transcriptid=901, **second_call)
        tables.write_rows(rows, (), path)
        return [replace(pair, extra={}) for pair in ExportReader([("export", path)])]

    pairs = read_pairs({name: values[0]}, {name: values[1]})
    assert list_texts(pairs) == [(Q1, A1), (Q2, A2)] * 2
    assert pairs == read_pairs({}, {})


@pytest.mark.parametrize(
    "csv_options",
    [
        {"delimiter": ";"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252"},
        {"title": "Capital IQ transcripts\n\n"},
    ],
    ids=str,
)
def test_csv_dialects_and_encodings_give_same_pairs(create_reader, tmp_path, csv_options):
    answer = 'Our café trade – the "small" one – grew 4%;\nit is now 9% of sales.'
    rows = [{name.upper(): cell for name, cell in row.items()} for row in build_components((3, Q1), (4, answer))]

    (pair,) = create_reader(write_csv(tmp_path / "export.csv", [*rows, dict.fromkeys(rows[0])], **csv_options))

    assert (pair.question, pair.answer, pair.date, pair.extra["companyid"]) == (Q1, answer, "2020-04-29", 7)


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl"])
def test_other_formats(tmp_path, suffix):
    tables.write_rows(build_components(), (), tmp_path / f"export{suffix}")

    assert list_texts(sidestep.extract(tmp_path / f"export{suffix}")) == [(Q1, A1), (Q2, A2)]


@pytest.mark.parametrize("day", ["20200429", "04/29/2020", "29APR2020", "2020-04-29 00:00:00", "29apr2020 13:00:00"])
def test_date_formats(create_reader, day):
    assert {pair.date for pair in create_reader(build_components(mostimportantdateutc=day))} == {"2020-04-29"}


def test_ambiguous_date_requires_date_order(create_reader):
    rows = build_components(mostimportantdateutc="04/05/2020")

    with pytest.raises(SidestepError, match="day or the month first"):
        list(create_reader(rows))
    assert {pair.date for pair in create_reader(rows, date_order="mdy")} == {"2020-04-05"}


def test_types_by_name_and_not_by_number(create_reader):
    names = {3: "Question", 4: "Answer"}
    rows = [
        row | {"transcriptcomponenttypename": names[row["transcriptcomponenttypeid"]], "keydeveventtypename": event}
        for event, call in (("Earnings Calls", {}), ("Company Conference Presentations", {"transcriptid": 1}))
        for row in build_components(**call)
    ]
    reader = create_reader(drop_columns(rows, "transcriptcomponenttypeid", "keydeveventtypeid"))

    assert list_texts(reader) == [(Q1, A1), (Q2, A2)]
    assert reader.funnel.dropped_counts["other_event"] == 1


def test_all_events_includes_other_event_types(create_reader):
    assert not list(create_reader(build_components(keydeveventtypeid=51)))
    assert len(list(create_reader(build_components(keydeveventtypeid=51), all_events=True))) == 2


@pytest.mark.parametrize(
    ("turns", "pairs"),
    [
        ([(3, Q1), (4, A1), (3, None), (4, A2)], [(Q1, A1)]),
        ([(3, Q1), (4, "NA"), (3, Q2), (4, A2)], [(Q2, A2)]),
        ([(3, Q1), (4, None), (3, None), (4, A2)], []),
        ([(3, Q1), (3, " "), (4, None), (4, A1)], [(Q1, A1)]),
        ([(3, Q1), (4, A1), (2, "Our thanks to the staff for a fine year.")], [(Q1, A1)]),
    ],
)
def test_no_pair_spans_missing_text(create_reader, turns, pairs):
    assert list_texts(create_reader(build_components(*turns))) == pairs


def test_rows_duplicated_by_link_table_are_deduplicated(create_reader):
    pairs = list(
        create_reader(build_components(gvkey="009999", tic="OLD") + build_components(gvkey="001690", tic="PMP"))
    )

    assert list_texts(pairs) == [(Q1, A1), (Q2, A2)]
    assert (pairs[0].extra["gvkey"], pairs[0].ticker) == ("001690", "PMP")


def test_extra_columns_come_from_call_or_question_row(create_reader):
    rows = [row | {'my "tone"': f"t{row['componentorder']}"} for row in build_components(sector="Pumps")]

    assert [(pair.extra["sector"], pair.extra['my "tone"']) for pair in create_reader(rows)] == [
        ("Pumps", "t0"),
        ("Pumps", "t2"),
    ]


def test_newer_version_without_components_is_skipped(create_reader):
    details = [CALL, CALL | {"transcriptid": 901}]
    text = drop_columns(build_components() + build_components(transcriptid=5), *CALL.keys() - {"transcriptid"})
    reader = create_reader(details, text)

    assert {pair.extra["transcriptid"] for pair in reader} == {900}
    assert {reason for reason, count in reader.funnel.dropped_counts.items() if count} == {
        "no_components",
        "no_detail_row",
    }


def test_rows_with_invalid_keys_are_reported(create_reader):
    reader = create_reader([*build_components(), build_components()[0] | {"componentorder": "?"}])

    assert len(list(reader)) == 2
    assert reader.failures == ["0.csv: 1 of its rows have no readable transcriptid or componentorder."]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [row | {"componenttextpreview": Q1} for row in drop_columns(build_components(), "componenttext")],
            "255 characters",
        ),
        (drop_columns(build_components(), *CALL.keys() - {"transcriptid"}), "wrds_transcript_detail"),
        (drop_columns(build_components(), "componentorder"), "no componentorder column"),
        ([CALL], "no componenttext column"),
        (build_components(mostimportantdateutc="2020-13-45"), "cannot be read as a date"),
    ],
)
def test_incomplete_export_is_rejected(cli, tmp_path, rows, cause):
    run = cli("extract", write_csv(tmp_path / "export.csv", rows), "-o", tmp_path / "pairs.csv")

    assert run.code == 1
    assert "export.csv" in run.err and cause in run.err
    assert not (tmp_path / "pairs.csv").exists()


def test_truncated_file_is_rejected(create_reader, tmp_path):
    whole = write_csv(tmp_path / "whole.csv", build_components() * 3000).read_bytes()
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(whole)[:-30])
    (tmp_path / "cut.csv").write_bytes(whole[: whole.rindex(b"2020-04-29") - 9])

    for name in ("cut.csv.gz", "cut.csv"):
        with pytest.raises(SidestepError, match=name):
            list(create_reader(tmp_path / name))


def test_only_stale_temp_directories_are_removed(create_reader, tmp_path, monkeypatch):
    temp_directory = tmp_path / "temp_directory"
    temp_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temp_directory))
    monkeypatch.setattr(tempfile, "tempdir", None)
    crash_script = "import os, sidestep.inputs.capital_iq.connection as w\nwith w.open_connection('', 1): os._exit(0)"
    subprocess.run([sys.executable, "-c", crash_script], check=True)
    (stale_directory,) = temp_directory.iterdir()

    running = iter(create_reader(build_components()))
    next(running)
    list(create_reader(build_components()))

    assert not stale_directory.exists()
    assert len(list(temp_directory.iterdir())) == 1
    list(running)
    assert not list(temp_directory.iterdir())


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("connection.acquire_lock", OSError(28, "No space left on device")),
        ("reader.stage_file", SidestepError("0.parquet: cannot be written: No space left on device")),
    ],
)
def test_disk_full_error_names_temp_directory(create_reader, monkeypatch, step, error):
    monkeypatch.setattr(f"sidestep.inputs.capital_iq.{step}", Mock(side_effect=error))

    with pytest.raises(SidestepError, match=r"0\.csv: .* is full\. Set TMPDIR"):
        list(create_reader(build_components()))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("transcriptId componentOrder componentText", True),
        ("companyid keydevid transcriptid headline", True),
        ("id question answer companyid keydevid transcriptid", False),
        ("transcriptid keydevid question_text response", False),
        ("transcript_id keydevid speaker text", False),
    ],
)
def test_export_header_detection(header, expected):
    assert is_export(header.split()) is expected


@pytest.mark.parametrize(
    ("headline", "period"),
    [
        ("Q2 Pumps 2000 Inc., Q4 2019 Earnings Call, Feb 06, 2020", (2019, 4)),
        ("Alderwick plc, H1 2021 Earnings Call, Aug 03, 2021", (2021, 2)),
        ("Alderwick AG, Nine Months 2021 Earnings Call, Nov 03, 2021", (2021, 3)),
        ("Alderwick plc, 2020 Earnings Call, Mar 03, 2021", (2020, 4)),
        ("Alderwick plc Presents index a Conference, Mar 03, 2021", (None, None)),
    ],
)
def test_the_fiscal_period_is_read_from_the_headline(headline, period):
    assert parse_headline_period(headline) == period
