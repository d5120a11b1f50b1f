import pytest

from sidestep.records import Label, Verdict
from sidestep.reports.terminal import MAX_EXCHANGES, print_verdicts
from tests.follow_up_call import build_call
from tests.verdicts import REFERENCE, make_call, make_verdict


@pytest.fixture
def render_text(capsys):
    def capture_output(verdicts, **options):
        print_verdicts(verdicts, **options)
        return " ".join(capsys.readouterr().out.split())

    return capture_output


def test_a_call_has_a_summary_and_then_the_least_answered_first(render_text):
    text = render_text(make_call("diedsdx", company="Acme Anvils"), reference=REFERENCE)
    assert text.startswith("Acme Anvils ACME · Q1 2025 5 questions: 3 direct, 1 intermediate, 1 fully evasive")
    assert "(1 skipped, 1 failed). Evasion 0.31, more evasive than 74% of calls. ○ ◐ ● ○ · ○ ·" in text
    assert "Declines to say · evasion 0.90 · #3 Q Otto Vance, Birch Bank: What was growth in region 3?" in text
    assert "A Cleo Hart or Finn Adair: We do not disclose that." in text
    assert text.index("We do not disclose that.") < text.index("It is moving the right way.")
    assert "four percent" not in text and "not deception" in text


def test_open_asks_come_least_answered_first_with_their_repetitions(render_text):
    text = render_text(build_call())
    expected = [
        "4 of 7 asks remain open",
        "Unanswered · capital return · ask 3 of 3 · #1",
        "A not taken up",
        "Asked again: Unanswered · pricing · Puts it off · #4",
        "Partial · demand",
        "Answered on a follow-up Unanswered · margins",
        "A Finn Adair: We do not guide on margins.",
        "Asked again: Answered · margins · #2",
    ]
    offsets = [text.index(part) for part in expected]
    assert offsets == sorted(offsets)


def test_without_a_reference_nothing_is_compared(render_text):
    assert "of calls" not in render_text(make_call("diedd"))


def test_long_list_is_truncated(render_text):
    text = render_text(make_call("e" * (MAX_EXCHANGES + 3)))
    assert text.count("Declines to say") == MAX_EXCHANGES and "And 3 more" in text


def test_several_calls_are_ranked(render_text):
    text = render_text(make_call("dddi") + make_call("eeid", ticker="BOLT"))
    assert text.index("1 BOLT Q1 2025") < text.index("2 ACME Q1 2025") < text.index("BOLT Q1 2025 #1")


def test_pairs_without_a_call_show_ids_and_no_comparison(render_text):
    text = render_text(
        [make_verdict(kind, id=f"row-{index}") for index, kind in enumerate("dddde")], reference=REFERENCE
    )
    assert "id row-4" in text and "of calls" not in text


def test_one_pair_is_shown_in_full_even_if_direct(render_text):
    text = render_text([make_verdict("c")])
    assert "Direct 50% (close call with intermediate)" in text
    assert text.endswith("direct 50%, intermediate 45%, fully evasive 5%")


def test_skipped_pair_shows_the_reason(render_text):
    assert render_text([make_verdict("s")]) == "Not scored: no question."


def test_verdict_without_sentences_shows_the_full_text(render_text):
    assert "Intermediate · evasion 0.50 Q Good morning." in render_text(
        [Verdict(make_verdict("d").pair, "llm", Label.INTERMEDIATE)]
    )


def test_control_characters_are_removed(render_text):
    control_text = "[bold]\x1b]0;title\x07"
    text = render_text(make_call("ee", company=control_text, analyst=control_text, respondents=control_text))
    assert text.count("[bold]") == 5 and "\x1b" not in text and "\x07" not in text
