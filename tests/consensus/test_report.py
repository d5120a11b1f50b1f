import random

import pytest

from sidestep.consensus.position_bias import PositionBias
from tests.providers import MockReply, make_marked_pairs, reply_by_marker

DISPUTE = "direct intermediate intermediate"
RUN = make_marked_pairs(
    *["direct"] * 6, "intermediate", "no_question", DISPUTE, "fully_evasive intermediate fully_evasive"
)


def find_line(report, start):
    return next(" ".join(text.split()) for text in report.splitlines() if text.startswith(start))


def test_the_terminal_report_has_the_run_metrics(annotate):
    metrics = pytest.importorskip("sklearn.metrics")
    result = annotate(RUN, judges=("anthropic:claude-opus-5-6", "j2", "j3"))
    kappa = metrics.cohen_kappa_score(result.get_column("annotator_1"), result.get_column("annotator_2"))
    assert "10 pairs: 8 by consensus, 2 by the judges." in result.out
    assert find_line(result.out, "Agreement").startswith("Agreement 80.0%") and f"{kappa:.3f}" in result.out
    assert find_line(result.out, "Calls a pair") == "Calls a pair 2.60 (26 in all)"
    assert find_line(result.out, "Cost a pair") == "Cost a pair $0.00048 ($0.0048 in all, without 24 unpriced calls)"
    assert (
        find_line(result.out.partition("Label tendencies")[2], "Annotator 1")
        == "Annotator 1 10 70.0% 10.0% 10.0% 10.0%"
    )
    assert find_line(result.out.partition("Win rates")[2], "Annotator 2") == "Annotator 2 2 50.0%"


def test_the_experiment_detects_bias_without_changing_labels(annotate, providers):
    providers.responder = lambda request: MockReply('{"choice": "A"}') if request.labels else reply_by_marker(request)
    pairs = make_marked_pairs(*[DISPUTE] * 30)
    plain = annotate(pairs, judges=("j1",))
    before = len(providers.requests)
    tested = annotate(pairs, "--position-bias", judges=("j1",))
    swapped = plain.get_column("shown_first").count("annotator_2")
    assert tested.rows == plain.rows and len(providers.requests) - before == swapped
    for report in (plain.out, tested.out):
        assert "favour the label that they see first" in report and "100.0%" in find_line(report, "Always shown first")
        assert f"+{100 * swapped / 30:.1f}" in find_line(report, "Difference")


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_of_the_difference_has_nominal_coverage(paired):
    rng, covered = random.Random(1), 0
    for _ in range(300):
        bias = PositionBias()
        for _ in range(120):
            merit, was_first = rng.random(), rng.random() < 0.5
            bias.add_dispute(was_first, merit < (0.7 if was_first else 0.5), merit < 0.7 if paired else None)
        difference = bias.compare_orders().difference
        covered += difference.low <= 0.1 <= difference.high
    assert 0.91 < covered / 300 < 0.99


def test_the_page_draws_its_charts_and_escapes_server_messages(annotate, providers, tmp_path, request):
    providers.responder = lambda request: (
        MockReply("<img src=x onerror=alert(1)>") if request.model == "j3" else reply_by_marker(request)
    )
    annotate(RUN, "--position-bias", "--report", tmp_path / "report.html")
    page = request.getfixturevalue("page")  # Playwright's event loop cannot run beside the command's.
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".chart > svg").count() == 2
    assert "<img src=x onerror=alert(1)>" in page.locator("#failures").inner_text()
