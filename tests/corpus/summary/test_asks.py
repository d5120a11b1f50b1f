"""Asks in summaries. All names are fictional."""

import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from scripts.update_reference import update_reference
from sidestep import Ask, AskStatus, Topic, tables
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.columns import MISSING_CODE, STATUSES, TOPICS
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.reference_builder import build_reference
from sidestep.corpus.summary.scores import Source
from sidestep.errors import SidestepError
from sidestep.scoring.encoder.manifest import Manifest
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY
from sidestep.scoring.reference_distribution import ReferenceDistribution
from tests.asks import build_pair, build_verdict
from tests.comparison import run_for_rows
from tests.verdicts import EVASION, REFERENCE, make_call


def write_verdicts(path, verdicts):
    tables.write_batches(tables.build_verdict_batches(verdicts), path)
    return path


@pytest.mark.parametrize("extension", ["parquet", "csv", "tsv", "json", "jsonl", "xlsx", "dta"])
def test_asks_are_read_from_every_format(tmp_path, extension):
    if extension == "dta":
        pytest.importorskip("pyreadstat")
    first, second = (build_verdict(build_pair(name, question=name, call_id="call")) for name in "ab")
    verdicts = [*make_call("d", ticker="BOLT", model="asks-1"), first, first, second]
    summary = Summary([Source.file(write_verdicts(tmp_path / f"scores.{extension}", verdicts))])
    asks, names = summary.asks, [*summary.selection.scores.names, None]
    assert summary.rows["has_asks"].tolist() == [False, True, True]
    assert (asks["row"].tolist(), asks["index"].tolist()) == ([1, 1, 1, 2, 2, 2], [0, 1, 2] * 2)
    assert [TOPICS[code] for code in asks["topic"][:3]] == ["operations", "margins", "capital_return"]
    assert [STATUSES[code] for code in asks["status"][:3]] == ["answered", "unanswered", "unanswered"]
    assert asks["p_unanswered"][:3].tolist() == [0.125, 0.7, 1]
    assert asks["forward_looking"][:3].tolist() == [0, 1, MISSING_CODE]
    assert [names[code] for code in asks["respondent"][:3]] == ["Cleo Hart", "Finn Adair", None]


def test_scores_without_asks_give_empty_arrays():
    summary = Summary.from_verdicts(make_call("die"))
    assert not summary.has_asks and {len(column) for column in summary.asks.values()} == {0}


def test_a_malformed_asks_cell_names_its_row(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("ticker,label,asks,ask_count,open_ask_count\nACME,direct,[],0,0\nACME,direct,[{,1,0\n")
    with pytest.raises(SidestepError, match=r"scores\.csv: row 2: asks is not a list of asks"):
        Summary([Source.file(path)])


_STATUSES = {"d": AskStatus.ANSWERED, "i": AskStatus.PARTIAL, "e": AskStatus.UNANSWERED}


def make_ask(kind, topic, respondent=None, forward_looking=False, text=None):
    text = text or f"What about {topic}?"
    return Ask(text, _STATUSES[kind], topic=Topic(topic), forward_looking=forward_looking, respondent=respondent)


def make_question(kind, *asks, position=1, **fields):
    """Return a verdict of `kind` whose core ask is the last of `asks`."""
    (verdict,) = make_call(kind, start=position, **fields)
    return replace(verdict, asks=asks, ask=asks[-1].text)


def index_panel_rows(verdicts, by, **options):
    source = Source.from_batches("scores", tables.build_verdict_batches(verdicts))
    return {row.get(by, row.get("ticker")): row for row in Summary([source], **options).panel(by).table.to_pylist()}


def select_cells(row, *names):
    return tuple(row[name] for name in names)


SHARED_ANSWER = make_question(
    "i", make_ask("d", "margins", "Finn Adair"), make_ask("e", "deals", "Cleo Hart", True), position=3
)


def make_reference_calls(model="fiction-1"):
    """Return calls in which every forward-looking ask on deals is evaded, and every other ask is answered."""
    kinds = [("e", "deals", True), ("d", "deals", False), ("d", "margins", True), ("d", "margins", False)] * 25
    return [
        make_question(kind, make_ask(kind, topic, None, is_forward), position=position, quarter=quarter, model=model)
        for quarter in range(1, 5)
        for position, (kind, topic, is_forward) in enumerate(kinds, start=1)
    ]


@pytest.fixture(scope="module")
def reference():
    return build_reference(Summary.from_verdicts(make_reference_calls()))


def test_the_panel_counts_asks_and_their_topics():
    verdicts = [make_question("d", make_ask("d", "margins"), position=2), SHARED_ANSWER, *make_call("d", "BOLT")]
    rows = index_panel_rows(verdicts, By.CALL)
    assert select_cells(rows["ACME"], "asks", "open_asks", "analysts", "question_words") == (3, 1, 2, 8)
    shares = select_cells(rows["ACME"], "share_open", "share_forward_looking", "share_topic_margins")
    assert shares == pytest.approx((1 / 3, 1 / 3, 2 / 3))
    assert select_cells(rows["BOLT"], "asks", "share_open", "share_topic_margins") == (None, None, None)


def test_an_ask_counts_for_the_executive_who_spoke_its_evidence():
    rows = index_panel_rows([SHARED_ANSWER], By.EXECUTIVE)
    names = ("asks", "evasion", "n_direct", "n_fully_evasive", "n_no_figure")
    assert select_cells(rows["Finn Adair"], *names) == (1, 0, 1, 0, 0)
    assert select_cells(rows["Cleo Hart"], *names) == (1, 1, 0, 1, 1)


def test_a_respondent_who_spoke_no_evidence_is_not_counted():
    rows = index_panel_rows([make_question("e", make_ask("e", "deals", "Cleo Hart"), position=3)], By.EXECUTIVE)
    assert {name: row["evasion"] for name, row in rows.items()} == {"Cleo Hart": pytest.approx(EVASION["e"])}


def test_an_ask_that_nobody_took_up_counts_for_every_respondent():
    verdict = make_question("i", make_ask("d", "margins", "Finn Adair"), make_ask("e", "deals"), position=3)
    rows = index_panel_rows([verdict], By.EXECUTIVE)
    assert {name: (row["asks"], row["open_asks"]) for name, row in rows.items()} == {
        "Cleo Hart": (1, 1),
        "Finn Adair": (2, 1),
    }


def test_an_ask_answered_on_a_follow_up_is_not_left_open():
    text = "What was the freight surcharge on export pallets?"
    first = make_question("e", make_ask("e", "pricing", text=text))
    second = make_question("d", make_ask("d", "pricing", text=text), position=2, follows=first.pair.id)
    row = index_panel_rows([second, first], By.TOPIC)["pricing"]
    assert select_cells(row, "asks", "open_asks", "answered_later", "share_not_answered") == (2, 0, 1, 0.5)


def test_a_topic_filter_ignores_the_other_asks_of_a_question(reference):
    verdicts = [SHARED_ANSWER, make_question("e", make_ask("e", "deals"))]
    row = index_panel_rows(verdicts, By.CALL, topics=[Topic.MARGINS], reference=reference)["ACME"]
    assert select_cells(row, "questions", "asks", "evasion", "non_answer_rate") == (1, 1, 0, 0)
    assert "percentile" not in row


def test_each_topic_is_beside_its_reference_rate(reference):
    rows = index_panel_rows([SHARED_ANSWER, make_question("d", make_ask("d", "macro"))], By.TOPIC, reference=reference)
    rates = {
        name: select_cells(row, "share_not_answered", "reference_share_not_answered") for name, row in rows.items()
    }
    assert rates == {"deals": (1, 0.5), "margins": (0, 0), "macro": (0, None)}
    assert rows["margins"]["share_not_answered_high"] == pytest.approx(0.7935, abs=1e-4)  # Wilson's bound for 0 of 1.


def test_adjusted_evasion_removes_the_mix_of_asks(reference):
    verdicts = [
        make_question("e", make_ask("e", "deals", forward_looking=True), ticker="USUAL"),
        make_question("e", make_ask("e", "deals"), ticker="RARE"),
    ]
    rows = index_panel_rows(verdicts, By.CALL, reference=reference)
    assert rows["USUAL"]["evasion_adjusted"] == pytest.approx(0, abs=0.04)
    assert rows["RARE"]["evasion_adjusted"] == pytest.approx(EVASION["e"] - EVASION["d"], abs=0.04)
    assert "evasion_adjusted" not in index_panel_rows(verdicts, By.CALL, reference=REFERENCE)["RARE"]


def test_a_reference_loads_with_and_without_topics(reference):
    stored = json.loads(json.dumps(reference.to_json()))
    assert ReferenceDistribution.from_json(stored) == reference
    del stored["topics"]
    assert ReferenceDistribution.from_json(stored) == replace(reference, topics={})


def test_update_reference_uses_only_the_models_own_scores(tmp_path, reference):
    manifest = Manifest.read(BUNDLED_MODEL_DIRECTORY)
    manifest.write(tmp_path)
    other = write_verdicts(tmp_path / "other.parquet", make_call("eeeee", "BOLT"))
    update_reference(tmp_path, [write_verdicts(tmp_path / "own.parquet", make_reference_calls(manifest.name)), other])
    assert Manifest.read(tmp_path) == replace(manifest, reference=reference)


def test_topic_options_on_the_command_line(cli, tmp_path):
    scores = write_verdicts(tmp_path / "scores.csv", [SHARED_ANSWER])
    assert "Not answered" in cli("summarize", scores, "--by", "topic").out
    rows = run_for_rows(cli, "summarize", scores, "--by", "executive", "--topic", "Deals")
    assert [row["executive"] for row in rows] == ["Cleo Hart"]
    assert "has no ask on macro" in cli("summarize", scores, "--topic", "macro").err
    result = cli("summarize", write_verdicts(tmp_path / "old.csv", make_call("d")), "--by", "topic")
    assert result.code == 1 and "old.csv: has no asks" in result.err


@pytest.mark.parametrize("by", By)
def test_every_variable_has_a_label_that_fits_stata(tmp_path, cli, monkeypatch, reference, by):
    monkeypatch.setattr("sidestep.corpus.summary.panel.get_bundled_reference", lambda _: reference)
    scores = write_verdicts(tmp_path / "scores.parquet", [SHARED_ANSWER])
    assert cli("summarize", scores, "--by", by, "-o", tmp_path / "panel.parquet").code == 0
    for field in pq.read_schema(tmp_path / "panel.parquet"):
        (label,) = field.metadata.values()
        assert field.name != label.decode() and len(label) <= 80 and len(field.name) <= 32
