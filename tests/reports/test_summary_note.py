"""The note that `summarize -o note.md` writes."""

from sidestep.corpus.summary.panel import Summary
from sidestep.reports.summary import note
from sidestep.tables import write_verdicts
from tests.reports.topic_calls import TOPIC_CALLS, TOPIC_REFERENCE
from tests.verdicts import make_call


def test_note_has_new_topics_counts_and_quotes():
    text = note.render_summary_note(Summary.from_verdicts(TOPIC_CALLS, TOPIC_REFERENCE))
    acme, bolt = text.split("# Open asks: ")[1:]
    assert acme.startswith("ACME · Q3 2025\n\n4 of 5 asks remain open.")
    assert "- Deals: 1 of 1 ask open; not asked on the previous 2 calls" in acme
    assert "- Pricing: 2 of 4 asks open (50% not answered; 40% in reference calls)" in acme
    assert "1. Pricing: unanswered" in acme and "4. Margins: unanswered" in acme
    assert "A (Finn Adair): “It is moving the right way." in acme
    assert bolt.startswith("BOLT") and "New this quarter" not in bolt


def test_note_counts_omitted_companies_and_escapes_markdown(monkeypatch):
    monkeypatch.setattr(note, "MAX_COMPANIES", 1)
    verdicts = make_call("d", "BOLT") + make_call("ee", company="[Acme](x) <b>")
    text = note.render_summary_note(Summary.from_verdicts(verdicts))
    assert r"# Open asks: [Acme]\(x) \<b>" in text
    assert "BOLT" not in text and "Not listed: 1 company" in text


def test_command_writes_a_note_on_one_topic_from_csv(cli, tmp_path):
    write_verdicts(TOPIC_CALLS, tmp_path / "scores.csv")
    assert cli("summarize", tmp_path / "scores.csv", "--topic", "deals", "-o", tmp_path / "note.md").code == 0
    text = (tmp_path / "note.md").read_text(encoding="utf-8")
    assert "Open on the selected topics: 1 of 1 ask." in text
    assert "outlook for deals" in text and "pricing" not in text
