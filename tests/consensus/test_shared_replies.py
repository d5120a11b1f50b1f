"""Identical requests are made, and counted, once."""

from dataclasses import replace

import pytest

from tests.providers import make_marked_pairs
from tests.providers.fixtures import PROVIDERS

PAIRS = make_marked_pairs("direct")


@pytest.fixture
def write_panel(tmp_path):
    def write_file(first, second, settings):
        path = tmp_path / "panel.toml"
        path.write_text(f"annotators = ['{first}', '{second}']\njudges = []\n[models.'{first}']\n{settings}")
        return path

    return write_file


@pytest.mark.parametrize("model", PROVIDERS)
@pytest.mark.parametrize("temperatures", [(None, 0.3), (0.7, None, 0)])
def test_an_unsent_temperature_buys_no_new_reply(annotate, providers, write_panel, model, temperatures):
    for temperature in temperatures:
        settings = "" if temperature is None else f"temperature = {temperature}"
        assert annotate(PAIRS, "--panel", write_panel(model, providers.format_model_spec("a2"), settings)).code == 0
    assert len(providers.requests) == 2
    assert not any("temperature" in str(request.body) for request in providers.requests)


def test_a_sent_temperature_buys_a_new_reply(annotate, providers, write_panel):
    for settings in ("", "temperature = 0.3", "temperature = 0.3"):
        annotate(PAIRS, "--panel", write_panel("openai:gpt-4.1", providers.format_model_spec("a2"), settings))
    assert [request.body.get("temperature") for request in providers.requests if request.model != "a2"] == [None, 0.3]


def test_an_open_batch_is_collected_after_an_unsent_temperature_is_removed(
    annotate, providers, write_panel, monkeypatch
):
    second = providers.format_model_spec("a2")
    with monkeypatch.context() as patch:
        patch.setattr("sidestep.consensus.voters.batches.Batcher._poll_open_batches", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            annotate(PAIRS, "--batch", "--panel", write_panel(PROVIDERS[0], second, "temperature = 0.5"))
    assert annotate(PAIRS, "--panel", write_panel(PROVIDERS[0], second, "")).get_column("label") == ["direct"]
    assert len(providers.requests) == 2


def test_identical_pairs_are_counted_once_in_the_estimate_and_the_report(annotate, providers, write_panel):
    first, second = map(providers.format_model_spec, ("a1", "a2"))
    options = ("--panel", write_panel(first, second, "input_price = 2000\noutput_price = 0"))
    copies = [replace(PAIRS[0], id=f"copy{index}") for index in range(3)]
    estimates = [annotate(pairs, *options, "--dry-run").out for pairs in (PAIRS, copies)]
    assert len({estimate[estimate.index("$") :] for estimate in estimates}) == 1
    report = annotate(copies, *options).out
    assert "$1.00 in all" in report and "2 in all" in report
