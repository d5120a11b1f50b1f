"""Synthetic exports, in every layout and format, must yield exactly their expected pairs."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.capital_iq.generator import SyntheticExport, create_example_export
from sidestep import tables
from sidestep.inputs.capital_iq import connection, reader, sorting
from sidestep.inputs.capital_iq.reader import ExportReader


@pytest.fixture(scope="module")
def synthetic_export():
    return SyntheticExport(60, companies=7, questions=8)


def create_reader(paths, **options):
    return ExportReader([(path.name, path) for path in paths], **options)


def assert_rows_equal(rows, expected):
    assert [{name: row[name] for name in expected[0]} for row in rows] == expected


@pytest.mark.parametrize("layout", ["joined", "three"])
@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".csv.gz"])
def test_output_equals_expected_rows(synthetic_export, tmp_path, layout, suffix):
    export = create_reader(synthetic_export.write_files(tmp_path, layout, suffix))

    assert_rows_equal(map(tables.build_pair_row, export), synthetic_export.build_expected_rows())
    assert export.funnel.read_count == len(synthetic_export.details)
    assert export.funnel.dropped_counts["other_event"] == synthetic_export.other_event_count
    assert not export.failures


def test_extract_reads_calls_split_across_files(synthetic_export, tmp_path, cli):
    joined = pa.concat_tables(synthetic_export.build_tables()["joined"])
    directory = tmp_path / "it's [all] here"
    directory.mkdir()
    for number, name in enumerate(["a.parquet", "b.parquet", "c.csv", "d.csv.gz"]):
        tables.write_batches(joined.take(list(range(number, len(joined), 4))), directory / name)

    run = cli("extract", directory, "--answers", "first", "-o", tmp_path / "pairs.parquet")

    assert run.code == 0, run.err
    pairs = pq.read_table(tmp_path / "pairs.parquet")
    assert_rows_equal(pairs.to_pylist(), synthetic_export.build_expected_rows(answers="first"))
    assert len(pairs["id"].unique()) == len(pairs)
    assert "other_event" in run.err


def test_output_is_independent_of_worker_count_and_batch_size(synthetic_export, tmp_path, monkeypatch):
    paths = synthetic_export.write_files(tmp_path)
    serial_pairs = list(create_reader(paths, cores=1))
    monkeypatch.setattr(reader, "MIN_CALLS_PER_WORKER", 1)
    monkeypatch.setattr(sorting, "BATCH_ROW_COUNT", 13)

    assert list(create_reader(paths, cores=2)) == serial_pairs


@pytest.mark.slow
def test_an_export_larger_than_the_memory_limit(tmp_path, monkeypatch):
    long_exchanges = [
        (f"How large is item {n}?" + " Tell us more." * 150, f"It is {n}." + " It grew." * 400) for n in range(99)
    ]
    synthetic_export = SyntheticExport(4000, exchanges=long_exchanges)
    monkeypatch.setattr(connection, "MEMORY_LIMIT", "500MB")

    assert_rows_equal(
        map(tables.build_pair_row, create_reader(synthetic_export.write_files(tmp_path, "three"), cores=1)),
        synthetic_export.build_expected_rows(),
    )


def test_calls_that_are_skipped_are_counted(synthetic_export, tmp_path):
    export = create_reader(
        synthetic_export.write_files(tmp_path), skip=lambda call: None if call.extra["gvkey"] == "001002" else "other"
    )

    assert_rows_equal(
        map(tables.build_pair_row, export),
        [row for row in synthetic_export.build_expected_rows() if row["gvkey"] == "001002"],
    )
    assert export.funnel.dropped_counts["other"] > 0
    assert export.funnel.read_count == len(synthetic_export.details)


def test_example_file_matches_generator(example_call):
    export = create_reader([example_call.with_name("capital_iq.csv")])

    assert_rows_equal(map(tables.build_pair_row, export), create_example_export().build_expected_rows())
