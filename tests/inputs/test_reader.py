import gzip
import json
import os
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from sidestep import Role, SidestepError, tables
from sidestep.inputs import InputReader, input_files
from sidestep.inputs.capital_iq.reader import ExportReader
from tests.pair_tables import ROWS, WordScorer, build_call_text, build_csv, build_zip, convert_pairs_to_rows


@pytest.fixture(autouse=True)
def create_calls_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("calls/older").mkdir(parents=True)
    Path("calls/a.txt").write_text(build_call_text("freezers"))
    Path("calls/older/b.pdf").write_bytes(gzip.compress(build_call_text("chillers").encode()))


def list_sources(pairs):
    return list(dict.fromkeys(pair.source for pair in pairs))


@pytest.mark.parametrize("inputs", [["calls"], ["calls/**/*"], ["calls/a.txt", Path("calls"), "./calls/a.txt"]])
def test_directories_and_globs_are_read_in_order_without_duplicates(inputs):
    reader = InputReader(inputs)
    assert [pair.source for pair in reader] == ["calls/a.txt"] * 2 + ["calls/older/b.pdf"] * 2
    assert (reader.failures, reader.notes, reader.progress) == ([], [], 1)


def test_hidden_files_fifos_and_symlink_cycles_are_skipped():
    Path("calls/.DS_Store").write_bytes(b"\0")
    Path("calls/_SUCCESS").touch()
    Path("calls/~$a.docx").write_bytes(b"\0")
    Path("calls/older/up").symlink_to("..")
    os.mkfifo("calls/pipe")
    reader = InputReader(["calls"])
    assert (len(list(reader)), reader.failures) == (4, [])


def test_existing_path_with_glob_characters_is_literal():
    Path("call [final].txt").write_text(build_call_text())
    assert list_sources(InputReader(["call [final].txt"])) == ["call [final].txt"]


def test_each_invalid_input_is_reported_and_reading_continues():
    Path("calls/answers.csv").write_text("answer,fold\nMix.,1\n")
    Path("calls/cut.gz").write_bytes(gzip.compress(build_call_text().encode())[:-30])
    Path("calls/empty.txt").touch()
    Path("calls/gone.txt").symlink_to("nowhere")
    Path("calls/other.csv").write_text("asked,said\nWhy?,Mix.\n")
    Path("calls/photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    Path("nothing").mkdir()
    reader = InputReader(["missing.pdf", "*.docx", "nothing", "https://example.com/call", "calls"])
    assert list_sources(reader) == ["calls/a.txt", "calls/older/b.pdf"]
    causes = {
        "missing.pdf": "no such file",
        "*.docx": "no file matches",
        "nothing": "contains no files",
        "https://example.com/call": "nothing is downloaded",
        "calls/answers.csv": "answers but no questions",
        "calls/cut.gz": "truncated",
        "calls/empty.txt": "is empty",
        "calls/gone.txt": "No such file",
        "calls/other.csv": "--question-column",
        "calls/photo.png": "",
    }
    for message, (name, cause) in zip(reader.failures, causes.items(), strict=True):
        assert message.startswith(f"{name}: ") and cause in message


def test_invalid_rows_are_reported_and_reading_continues():
    reader = InputReader([("pairs.csv", b"question,answer\nWhy?,Mix.\n" + b"a,b,c\n" * 25 + b"When?,Soon.\n")])
    assert [pair.answer for pair in reader] == ["Mix.", "Soon."]
    assert "line 3 has 3 cells" in reader.failures[0] and "5 more rows" in reader.failures[-1]


def test_a_call_with_no_questions_is_a_failure():
    speech = "Thank you all for joining us today. Revenue was up and we are pleased with the quarter that we had."
    text = "\n\n".join(f"{name}: {speech}" for name in ("Operator", "Tobias Renwick", "Priyanka Oyelaran") * 2)
    reader = InputReader([("speech.txt", text.encode())])
    assert list(reader) == []
    assert "speech.txt: the call has no question-and-answer session" in reader.failures[0]


@pytest.mark.parametrize("max_bytes", [input_files.MAX_BUFFERED_BYTES, 10], ids=["buffered", "streamed"])
def test_archive_with_mixed_formats(monkeypatch, max_bytes):
    monkeypatch.setattr(input_files, "MAX_BUFFERED_BYTES", max_bytes)
    turns = [line.split(": ", 1) for line in build_call_text("ovens").split("\n\n")]
    files = {
        "1 call": build_call_text(),
        "2 pairs": gzip.compress(build_csv().encode()),
        "3 turns": build_csv([["speaker", "text"], *turns]),
        "4 calls": "\n".join(json.dumps({"symbol": name, "content": build_call_text(name)}) for name in ("AB", "CD")),
    }
    reader = InputReader([("all.zip", build_zip(files))])
    pairs = list(reader)
    assert reader.failures == []
    assert [pair.source[8] for pair in pairs] == list("11222334444")
    assert convert_pairs_to_rows(pairs[2:5]) == ROWS
    assert [pair.ticker for pair in pairs[7:]] == ["AB", "AB", "CD", "CD"]


def test_a_capital_iq_export_is_read_from_an_archive_as_from_disk(example_call):
    export = example_call.with_name("capital_iq.csv")
    reader = InputReader([("export.zip", build_zip({"export.csv": export.read_bytes()}))])
    assert [pair.id for pair in reader] == [pair.id for pair in InputReader([export])] != []
    assert "Capital IQ" in reader.funnel[0]


def test_export_failure_after_first_pair_raises(example_call, monkeypatch):
    def iter_then_fail(export, original=ExportReader.__iter__):
        with closing(original(export)) as pairs:
            yield next(pairs)
        raise SidestepError("the disk is full")

    monkeypatch.setattr(ExportReader, "__iter__", iter_then_fail)
    with pytest.raises(SidestepError, match="disk is full"):
        list(InputReader([example_call.with_name("capital_iq.csv")]))


def test_ids_stay_unique_when_a_call_is_read_twice():
    Path("calls/copy.txt").write_text(build_call_text("freezers"))
    reader = InputReader(["calls"])
    ids = [pair.id for pair in reader]
    assert len(set(ids)) == 6 and ids[:2] == [pair.id for pair in InputReader(["calls/copy.txt"])]
    assert "copy.txt: 2 of its pairs were read before" in reader.notes[0]


def test_user_supplied_ids_are_unchanged():
    reader = InputReader([("pairs.csv", b"id,question,answer\n1,Why?,Mix.\n1,When?,Soon.\n")])
    assert [pair.id for pair in reader] == ["1", "1"]
    assert "duplicate id" in reader.notes[0]


def test_earlier_scores_are_read_only_from_explicit_path():
    tables.write_verdicts(WordScorer().score(InputReader(["calls"])), Path("calls/scores.csv"))
    reader = InputReader(["calls"])
    assert len(list(reader)) == 4 and "earlier scores" in reader.notes[0]
    assert len(list(InputReader(["calls/scores.csv"]))) == 4


def test_role_override_applies_and_unmatched_name_warns():
    reader = InputReader(["calls/a.txt"], roles={"okonkwo": Role.OPERATOR, "Nobody": Role.ANALYST})
    assert [pair.analyst for pair in InputReader(["calls/a.txt"])] == ["Delphine Okonkwo"] * 2
    assert [pair.analyst for pair in reader] == [None]
    assert reader.notes == ["--role: no speaker is named Nobody."]


def test_calls_table_overrides_metadata_by_file():
    Path("calls/calls.csv").write_text(
        "File;Ticker;Date;Quarter;gvkey\nA.TXT;HGCS;28/10/2025;Q3 2025;001004\nolder\\b;BRLW;;;\ntypo.pdf;X;;;\n"
    )
    reader = InputReader(["calls"], calls=Path("calls/calls.csv"))
    first, _, third, _ = reader
    assert (first.ticker, first.date, first.year, first.quarter) == ("HGCS", "2025-10-28", 2025, 3)
    assert (first.extra, third.ticker, third.date) == ({"gvkey": "001004"}, "BRLW", None)
    assert (reader.failures, reader.notes) == ([], ["calls/calls.csv: no input is named typo.pdf."])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ticker,date\nA,2024-01-02\n", "needs a `file` column"),
        ("file,date\na.txt,01/02/2024\n", "day or the month first"),
        ("file,ticker\na.txt,A\na.txt,B\n", "two different rows"),
    ],
)
def test_ambiguous_calls_table_is_rejected(content, cause):
    Path("calls.csv").write_text(content)
    with pytest.raises(SidestepError, match=cause):
        InputReader(["calls"], calls=Path("calls.csv"))


def test_parallel_output_matches_serial_and_crash_fails_one_file(monkeypatch):
    for number in range(6):
        Path(f"calls/{number}.txt").write_text(build_call_text(f"model {number}"))
    serial_pairs = list(InputReader(["calls"], cores=1))
    read_events = input_files._read_events

    def read_or_crash(settings, file):
        return os._exit(1) if "5" in file.name else read_events(settings, file)

    monkeypatch.setattr(input_files, "SERIAL_SECONDS", 0)
    monkeypatch.setattr(input_files, "_read_events", read_or_crash)
    reader = InputReader(["calls"], cores=2)
    assert list(reader) == [pair for pair in serial_pairs if pair.source != "calls/5.txt"]
    assert reader.failures == [
        "calls/5.txt: its worker process crashed. The file is corrupt, or too large for the memory."
    ]


@pytest.mark.parametrize("max_bytes", [input_files.MAX_BUFFERED_BYTES, 10], ids=["buffered", "streamed"])
@pytest.mark.parametrize("name", ["pairs.csv", "pairs.parquet"])
def test_progress_increases_within_one_file(monkeypatch, max_bytes, name):
    monkeypatch.setattr(input_files, "MAX_BUFFERED_BYTES", max_bytes)
    rows = [{"question": f"Why {index}?", "answer": "Mix. " * 50} for index in range(8000)]
    tables.write_rows(rows, (), Path(name))
    reader = InputReader([name])
    fractions = [reader.progress for _ in reader]
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[4000] < fractions[-1] <= 1


@pytest.mark.parametrize("codec", ["bz2", "lzma", "zstd"])
def test_compressed_export_matches_uncompressed(example_call, codec):
    export = example_call.with_name("capital_iq.csv")
    Path("export").write_bytes(import_module(f"compression.{codec}").compress(export.read_bytes()))
    assert [pair.id for pair in InputReader(["export"])] == [pair.id for pair in InputReader([export])] != []
