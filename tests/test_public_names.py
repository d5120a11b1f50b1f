"""Every name that release 0.1.0 documented still works. New names may be added; none may be removed.

The tests use documented imports, the command line and files, so that they do not depend on the module layout.
`test_stored_formats.py` covers reading stored files, and `test_stable_hashes.py` the ids and cache keys.
"""

import dataclasses
import itertools
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path

import httpx
import pyarrow.parquet as pq
import pytest

import sidestep
from tests.comparison import read_rows, run_for_rows
from tests.providers import MockReply
from tests.providers.fixtures import PROVIDERS, providers
from tests.tiny_causal import write_splits

__all__ = ["providers"]

ROOT = Path(__file__).parent.parent
FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures" / "v1"
COMMAND_OPTIONS = dict(
    line.split(": ") for line in (FIXTURE_DIRECTORY / "command_options.txt").read_text().splitlines()
)
OUTPUT_COLUMNS = dict(line.split(": ") for line in (FIXTURE_DIRECTORY / "output_columns.txt").read_text().splitlines())
PAIR = {"question": "What was the backlog?", "answer": "It was $4 million."}
PAIR_OPTIONS = ("--question", PAIR["question"], "--answer", PAIR["answer"])
LABELLED = ROOT / "examples" / "labelled.csv"


@pytest.fixture(autouse=True)
def fixture_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "v1"))


def assert_has_names(available, expected):
    """Assert that `available` contains each of the space-separated names in `expected`."""
    assert set(expected.split()) - set(available) == set()


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def list_file_names(directory):
    return [path.name for path in Path(directory).iterdir()]


def list_dotted_keys(table):
    keys = list(table)
    for key, value in table.items():
        if isinstance(value, dict):
            keys += [f"{key}.{child}" for child in list_dotted_keys(value)]
    return keys


# Python


def test_package_exports():
    expected = "score extract load Pair Verdict Pairs Verdicts Label Tactic Role Scorer SidestepError UsageError"
    assert_has_names([name for name in sidestep.__all__ if getattr(sidestep, name)], expected)
    assert issubclass(sidestep.UsageError, sidestep.SidestepError)


def test_function_keywords():
    Path("calls.csv").write_text("file,ticker\nquillmere-q3.txt,FICT\n")
    input_keywords = {"source": "inputs/quillmere-q3.txt", "roles": {}, "calls": "calls.csv", "date_order": "dmy"}
    input_keywords |= {"question_column": None, "answer_column": None, "answers": "first", "all_events": True}
    model_keywords = {"model": "encoder", "prior": "balanced", "device": "cpu", "threads": 1, "prompt": None}
    pair, verdict = sidestep.extract(**input_keywords)[0], sidestep.score(**input_keywords, **model_keywords)[0]
    assert pair.ticker == verdict.pair.ticker == "FICT"
    assert verdict.model == sidestep.load(**model_keywords).name


def test_enum_values():
    assert list(sidestep.Label) == ["direct", "intermediate", "fully_evasive"]
    assert_has_names(sidestep.Tactic, "refusal deferral unknown no_figure partial vague topic_shift")
    assert_has_names(sidestep.Role, "management analyst operator host")


def test_each_column_is_a_record_attribute():
    (verdict,) = sidestep.score([PAIR | {"gvkey": "001004"}], model="encoder")
    pair_columns = OUTPUT_COLUMNS["extract inputs/quillmere-q3.txt"]
    score_columns = OUTPUT_COLUMNS["score inputs/quillmere-q3.txt -m encoder"]
    assert_has_names([field.name for field in dataclasses.fields(verdict.pair)], pair_columns)
    assert_has_names([*dir(verdict), *pair_columns.split()], score_columns)
    assert verdict.pair.extra == {"gvkey": "001004"}


def test_result_list_members():
    pairs, verdicts = sidestep.extract([PAIR]), sidestep.score([PAIR], model="encoder")
    for records in (pairs, verdicts, sidestep.Pairs(pairs[:1]), sidestep.Verdicts(verdicts[:1])):
        records.write("records.jsonl")
        assert read_rows(Path("records.jsonl"))[0]["answer"] == PAIR["answer"]
        assert [len(table) for table in (records.to_arrow(), records.to_pandas(), records.to_polars())] == [1, 1, 1]
        assert list(records.failures) == []


def test_scorer_members():
    scorer = sidestep.load("bundled", prior="balanced", device="cpu", threads=1)
    (verdict,) = scorer.score([sidestep.Pair(**PAIR)])
    assert (verdict.model, verdict.label) == (scorer.name, scorer.score_one(*PAIR.values()).label)


def test_a_custom_scorer_needs_only_name_and_score():
    class ConstantScorer:
        name = "constant"

        def score(self, pairs):
            return (sidestep.Verdict(pair, self.name, sidestep.Label.INTERMEDIATE) for pair in pairs)

    (row,) = sidestep.score([PAIR], model=ConstantScorer()).to_arrow().to_pylist()
    assert (row["model"], row["evasion"]) == ("constant", 0.5)


def test_documented_report_and_summary_imports():
    from sidestep.corpus.summary.by import By
    from sidestep.corpus.summary.panel import Summary
    from sidestep.corpus.summary.scores import Source
    from sidestep.reports.html import write_scores

    write_scores(sidestep.score("inputs/quillmere-q3.txt", model="encoder"), "report.html")
    assert "Quillmere" in Path("report.html").read_text(encoding="utf-8")
    table = Summary([Source.file("outputs/scores.parquet")]).panel(By.COMPANY).table
    assert sorted(table["ticker"].to_pylist()) == ["HGCS", "QMFD"]


def test_documented_evaluation_imports():
    from sidestep.evaluation import bootstrap, macro_f1
    from sidestep.evaluation.run import evaluate

    best = evaluate(str(LABELLED), predictions=["expected/encoder_balanced.jsonl"]).board.standings[0]
    assert best.name.startswith("tiny-encoder") and "macro_f1" in best.figures and not best.tied_with
    assert bootstrap(["direct", "intermediate", "direct"], ["direct", "direct", None], macro_f1)


def test_extras_and_entry_point():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert_has_names(project["optional-dependencies"], "web llm stata torch train ray dev")
    assert "sidestep" in project["scripts"]


# Commands


@pytest.mark.parametrize("command", COMMAND_OPTIONS)
def test_command_options_and_choices(cli, monkeypatch, command):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 1000)  # Narrow help truncates long option names.
    result = cli(command, "--help")
    assert result.code == 0
    assert_has_names(re.findall(r"[\w-]+", re.sub(r"\x1b\[[\d;]*m", "", result.out)), COMMAND_OPTIONS[command])


def test_exit_codes(cli, monkeypatch):
    assert cli("extract", "inputs/pairs.csv", "--format", "csv").code == 0
    assert cli("extract", "inputs/pairs.csv", "missing.txt", "--format", "csv").code == 1
    assert cli("extract", "inputs/pairs.csv", "-o", "pairs.unknown").code == 2

    def raise_interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    monkeypatch.setattr("onnxruntime.InferenceSession.__init__", raise_interrupt)
    assert cli("score", *PAIR_OPTIONS, "-m", "encoder").code == 130


@pytest.mark.parametrize("command", OUTPUT_COLUMNS)
def test_output_columns(cli, command):
    assert_has_names(run_for_rows(cli, *shlex.split(command))[-1], OUTPUT_COLUMNS[command])


def test_input_prefix_and_failure_prefix(cli):
    path = write_rows("long.jsonl", [PAIR | {"answer": "word " * 50_000, "label": "direct"}])
    assert cli("score", path, "-m", "encoder", "-o", "scores.jsonl").code == 1
    (row,) = read_rows(Path("scores.jsonl"))
    assert (row["label"], row["input_label"]) == (None, "direct")
    assert row["skipped"].startswith("failed: ")


@pytest.mark.parametrize(
    ("column", "value", "aliases"),
    [
        ("question", "Why?", "questions question_text analyst_question query prompt"),
        ("answer", "Costs.", "answers answer_text management_answer management_response response reply"),
        ("id", "a1", "uid pair_id qa_id"),
        ("call_id", "c1", "keydevid transcript_id"),
        ("company", "Quillmere", "company_name conm"),
        ("ticker", "QMFD", "symbol ticker_symbol tic"),
        ("date", "2025-10-28", "call_date event_date earnings_date"),
        ("year", 2025, "fiscal_year fyear fyearq fy"),
        ("quarter", 3, "fiscal_quarter fqtr qtr"),
        ("analyst", "Ada Fenn", "analyst_name"),
        ("respondents", "Bo Wick", "respondent executive executive_name"),
    ],
)
def test_pair_header_aliases(column, value, aliases):
    for alias in aliases.split():
        row = {name: text for name, text in PAIR.items() if name != column} | {alias: value}
        (pair,) = sidestep.extract(write_rows("aliases.jsonl", [row]))
        assert str(getattr(pair, column)) == str(value), alias


def test_label_header_aliases(cli):
    gold_columns = ["gold_label", "true_label", "human_label", "gold", "label", "input_label", "eva4b_label"]
    prediction_columns = ["prediction", "predicted_label", "predicted", "pred_label", "pred", "label", "eva4b_label"]
    for gold_column, prediction_column in zip(gold_columns, prediction_columns, strict=True):
        write_rows("gold.jsonl", [{"uid": str(label), gold_column: label} for label in sidestep.Label])
        write_rows("mine.jsonl", [{"id": str(label), prediction_column: label} for label in sidestep.Label])
        (row,) = run_for_rows(cli, "evaluate", "gold.jsonl", "-p", "mine.jsonl", "--resamples", 100)
        assert (row["gold_column"], row["accuracy"]) == (gold_column, 1)


def test_dropped_reasons(cli):
    rows = {
        "1_empty": PAIR | {"answer": ""},
        "1_operator": PAIR | {"analyst": "Operator"},
        "1_pleasantry": PAIR | {"question": "Thank you."},
        "2_no_question_mark": PAIR | {"question": "Talk about the backlog in the marine segment."},
        "2_short_answer": PAIR,
        "2_transcription_marker": PAIR | {"answer": "It was [inaudible] at the end of the quarter."},
        "3_short_pair": PAIR | {"answer": "It was $4 million at the end of the quarter."},
        "kept": PAIR | {"answer": "It was $4 million. " * 30},
    }
    path = write_rows("pairs.jsonl", [row | {"id": reason} for reason, row in rows.items()])
    (kept,) = run_for_rows(cli, "extract", path, "--filter", "paper", "--dropped", "dropped.jsonl")
    assert [row["dropped"] for row in read_rows(Path("dropped.jsonl"))] + [kept["id"]] == list(rows)
    funnel = cli("extract", ROOT / "examples" / "capital_iq.csv", "-o", "export.parquet").err
    assert_has_names(funnel.split(), "other_event other_version no_questions")


# Language models


@pytest.mark.parametrize("model", PROVIDERS)
@pytest.mark.parametrize("prompt", ["rubric", "paper"])
def test_provider_prefixes_prompts_and_environment_variables(providers, model, prompt):
    """The `providers` fixture sets each provider's documented key and base URL variables."""
    scorer = sidestep.load(model, prompt=prompt)
    assert scorer.score_one(*PAIR.values()).label == "direct"
    assert scorer.calls == 1 and scorer.cost > 0


def test_gemini_key_variable(providers, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.setenv("GEMINI_API_KEY", "fictional-gemini-key")
    sidestep.load("google:fiction").score_one(*PAIR.values())
    assert "fictional-gemini-key" in providers.headers[0]


def test_server_address_prompt_placeholders_and_reply_keys(providers, monkeypatch):
    monkeypatch.setenv("SIDESTEP_API_KEY", "fictional-server-key")
    monkeypatch.setenv("SIDESTEP_CONCURRENCY", "1")
    reply = {"label": "intermediate", "reason": "No total.", "tactic": "partial", "quote": PAIR["answer"]}
    providers.responder = lambda request: MockReply(json.dumps(reply))
    Path("prompt.txt").write_text('{{question}} | {{answer}} | Give "label", "reason", "tactic" and "quote".')
    (verdict,) = sidestep.score([PAIR], model=providers.format_model_spec("fiction"), prompt="prompt.txt")
    assert (verdict.label, verdict.tactic, verdict.evidence) == ("intermediate", "partial", PAIR["answer"])
    assert providers.requests[0].prompt.startswith(" | ".join(PAIR.values()))
    assert "fictional-server-key" in providers.headers[0]
    monkeypatch.setenv("SIDESTEP_CONCURRENCY", "0")
    with pytest.raises(sidestep.UsageError, match="SIDESTEP_CONCURRENCY"):
        sidestep.score([PAIR], model=providers.format_model_spec("fiction"))


@pytest.mark.parametrize("panel", ["paper", "current"])
def test_built_in_panels(cli, providers, panel):
    assert cli("annotate", "annotation/pairs.jsonl", "--panel", panel, "--dry-run").code == 0
    assert providers.requests == []


def test_panel_keys_judge_placeholders_and_store_schema(cli, providers, monkeypatch):
    monkeypatch.setenv("FICTION_KEY", "fictional-panel-key")
    first, second = providers.format_model_spec("fiction-1"), providers.format_model_spec("fiction-2")
    Path("judge.txt").write_text("{{question}}\n{{answer}}\nA: {{label_a}}\nB: {{label_b}}\nGive a choice.")
    Path("panel.toml").write_text(
        f"version = 1\nannotators = ['{first}', '{second}']\njudges = ['{first}']\n"
        f"prompt = 'rubric'\njudge_prompt = 'judge.txt'\nseed = 1\n[models.'{first}']\n"
        "key_env = 'FICTION_KEY'\ninput_price = 1\noutput_price = 2\nmax_tokens = 100\ntemperature = 0\n"
        "thinking = 'low'\nconcurrency = 2\nrate = 60000\ntimeout = 30\nretries = 1\nprior = 'balanced'\n"
    )
    result = cli("annotate", "annotation/pairs.jsonl", "--panel", "panel.toml", "-o", "labels.jsonl")
    assert result.code == 0, result.err
    assert {row["decided_by"] for row in read_rows(Path("labels.jsonl"))} == {"consensus", "judges"}
    assert_schema_extends("labels.replies.sqlite", "annotation/labels.replies.sqlite", b"SdSt")


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (MockReply("{", finish_reason="length"), "output cap reached"),
        (MockReply(finish_reason="refusal"), "refused"),
        (MockReply("No JSON."), "unreadable reply"),
        (MockReply(status=400), "request rejected"),
        (MockReply(status=429), "rate limited"),
        (MockReply(status=500), "server error"),
    ],
)
def test_failure_values(providers, reply, failure):
    providers.responder = lambda request: reply
    verdict = sidestep.load(providers.format_model_spec("fiction")).score_one(*PAIR.values())
    assert verdict.skipped.startswith(f"failed: {failure}")


# Training

CAUSAL_RECIPE_KEYS = """kind model prompt variants seed precision batch device_batch recompute warmup schedule
    weight_decay betas max_grad_norm checkpoint_steps stage1.epochs stage1.learning_rate stage1.max_tokens
    stage2.epochs stage2.learning_rate stage2.max_tokens lora.rank lora.alpha lora.dropout"""
ENCODER_RECIPE_KEYS = """kind name base labels unlabelled reference reference_calls calibration exclude holdout seed
    device compile checkpoint_seconds work fit.epochs fit.learning_rate fit.head_learning_rate fit.batch fit.warmup
    fit.weight_decay fit.frozen_layers"""


@pytest.mark.parametrize("recipe", ["paper", "paper-lora", "miniature", "finetune", "bundled"])
def test_recipe_names_and_keys(cli, recipe):
    is_encoder = recipe in ("finetune", "bundled")
    unset_paths = ("labels", "unlabelled", "reference", "calibration", "work") if is_encoder else ()
    settings = [f"{key}='{key}.parquet'" for key in unset_paths] + ["fit.batch=8"] * is_encoder
    result = cli("train", recipe, "--dry-run", *(f"--set={setting}" for setting in settings))
    assert result.code == 0, result.err
    keys = list_dotted_keys(tomllib.loads(result.out))
    assert_has_names(keys, ENCODER_RECIPE_KEYS if is_encoder else CAUSAL_RECIPE_KEYS)


def test_split_and_swift_file_names(cli):
    assert cli("split", LABELLED, "--stage1", 9, "--stage2", 6, "--gold", 3).code == 0
    assert_has_names(list_file_names("splits"), "stage1.parquet stage2.parquet gold.parquet")
    assert "label_single" in pq.read_schema("splits/stage2.parquet").names
    assert cli("train", "paper", "--data", write_splits(Path("data")), "-o", "swift", "--export-swift").code == 0
    assert Path("swift/train.sh").is_file()


def test_causal_run_file_names_and_manifest_keys(cli):
    pytest.importorskip("torch")
    write_splits(Path("splits"), 6, 6)
    settings = ("model='causal'", "stage1.epochs=1", "stage2.epochs=1", "precision='float32'")
    result = cli("train", "miniature", "--data", "splits", "-o", "run", *(f"--set={item}" for item in settings))
    assert result.code == 0, result.err
    assert_has_names(list_file_names("run"), "consensus single full report.html ablation.csv loss.csv sidestep.json")
    manifest = json.loads(Path("run/full/sidestep.json").read_text())
    assert_has_names(manifest, "format kind name prompt prior fingerprint pairs losses")
    table = "splits/stage1.parquet"
    assert cli("train", "miniature", "--data", table, "-o", "one", *(f"--set={item}" for item in settings)).code == 0
    assert "tuned" in list_file_names("one")


def test_encoder_run_file_names_and_manifest_keys(cli):
    pytest.importorskip("torch")
    settings = ("base='encoder'", "fit.epochs=1", "fit.frozen_layers=1", "device='cpu'")
    result = cli("train", "finetune", "--data", LABELLED, "-o", "run", *(f"--set={item}" for item in settings))
    assert result.code == 0, result.err
    assert_has_names(list_file_names("run"), "model.onnx tokenizer.json sidestep.json")
    expected = "format name config checksums calibration.temperature calibration.biases calibration.prior reference"
    assert_has_names(list_dotted_keys(json.loads(Path("run/sidestep.json").read_text())), expected)


def test_encoder_work_directory_and_checkpoint_keys(cli, monkeypatch):
    torch = pytest.importorskip("torch")
    step_numbers = itertools.count(1)

    def interrupt_second_step(*arguments, **keywords):
        if next(step_numbers) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", interrupt_second_step)
    settings = ("base='encoder'", "fit.frozen_layers=1", "device='cpu'", "checkpoint_seconds=0")
    result = cli("train", "finetune", "--data", LABELLED, "-o", "run", *(f"--set={item}" for item in settings))
    assert result.code == 130, result.err
    (checkpoint,) = map(torch.load, Path("run.sidestep-work/format-2").glob("*.checkpoint"))
    assert_has_names(checkpoint, "step model optimizers")


# Stored files


def read_schema(path):
    """Return a SQLite file's application id, and its columns as `table.column`."""
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        columns = {column for (column,) in connection.execute(query)}
        return connection.execute("PRAGMA application_id").fetchone()[0].to_bytes(4), columns


def assert_schema_extends(path, version_1_path, expected_id):
    application_id, columns = read_schema(path)
    assert application_id == expected_id
    assert columns >= read_schema(version_1_path)[1]


def test_every_stored_failure_value_is_read_and_retried(cli, providers):
    failures = """output cap reached, refused, unreadable reply, request rejected, rate limited, server error,
        cannot connect, no reply, batch expired, key refused, out of credit, model not found, pair too long,
        not scored, not asked"""
    values = [(failure.strip(), call_id) for call_id, failure in enumerate(failures.split(","), 1)]
    store = "annotation/labels.replies.sqlite"
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.executemany("UPDATE calls SET failure = ? WHERE id = ?", values)
    run_for_rows(cli, "annotate", "annotation/pairs.jsonl", "--panel", "annotation/panel.toml", "--store", store)
    assert len(providers.requests) == len(values)


def test_format_version_key_and_continuation_sheet(cli):
    path = write_rows("long.jsonl", [PAIR | {"answer": "word " * 8_000}])
    for output in ("pairs.parquet", "pairs.xlsx"):
        assert cli("extract", path, "-o", output).code == 0
    assert b"sidestep.format" in pq.read_metadata("pairs.parquet").metadata
    with zipfile.ZipFile("pairs.xlsx") as workbook:
        assert b'name="continued"' in workbook.read("xl/workbook.xml")
        assert b"sidestep.format" in workbook.read("docProps/custom.xml")


def test_keep_directory_and_error_table(cli):
    run_for_rows(cli, "evaluate", LABELLED, "-m", "encoder", "--keep", "kept", "--errors", "errors.jsonl")
    assert list_file_names("kept") == ["encoder.parquet"]
    assert_has_names(read_rows(Path("errors.jsonl"))[0], "id question answer")


# HTTP


def test_http_routes_and_keys():
    pytest.importorskip("fastapi")
    token = "fictional-token"
    command = [sys.executable, "-m", "sidestep", "serve", "--port", "0", "--model", "encoder"]
    environment = os.environ | {"SIDESTEP_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(match[0] for line in process.stderr if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            with httpx.Client(base_url=url, timeout=60, trust_env=False, follow_redirects=True) as client:
                assert client.get("/health").json().items() >= {"status": "ok", "waiting": 0}.items()
                unauthorised = client.get("/docs")
                assert unauthorised.status_code == 401 and "detail" in unauthorised.json()
                assert client.get("/", params={"token": token}).status_code == 200
                client.headers["Authorization"] = f"Bearer {token}"
                assert_api_names(client)
        finally:
            process.kill()


def assert_api_names(client):
    assert client.get("/docs").status_code == 200
    assert_has_names(client.get("/openapi.json").json()["paths"], "/api/pairs /api/files /health")
    body = client.post("/api/pairs", json={"pairs": [PAIR]}).json()
    assert_has_names(body, "verdicts failures notes")
    assert_has_names(body["verdicts"][0], OUTPUT_COLUMNS["score inputs/quillmere-q3.txt -m encoder"])
    files = [("files", ("call.txt", Path("inputs/quillmere-q3.txt").read_bytes())), ("files", ("empty.txt", b""))]
    for output_format in ("jsonl", "csv", "xlsx", "parquet", "html"):
        response = client.post("/api/files", params={"format": output_format}, files=files)
        assert (response.status_code, response.headers["Sidestep-Failures"]) == (200, "1")
