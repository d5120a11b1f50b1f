import json

import pytest

from sidestep.consensus.panel import BUILT_IN_PANELS, Panel
from sidestep.errors import UsageError
from sidestep.llm import prices
from sidestep.llm.model_spec import ModelSpec
from sidestep.llm.settings import ModelConfig
from sidestep.records import Pair
from tests.providers import MockReply, make_marked_pairs

TWO_ANNOTATORS = 'annotators = ["bundled", "bundled"]\n'


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("name", BUILT_IN_PANELS)
def test_the_built_in_panels_have_three_providers_with_prices_and_run(annotate, name):
    panel = Panel.from_file(name)
    assert [ModelSpec.from_string(model).provider for model in panel.judges] == ["anthropic", "google", "openai"]
    assert all(prices.find_price(ModelSpec.from_string(model), ModelConfig()) for model in panel.judges)
    assert annotate(make_marked_pairs("direct"), "--panel", name, "--max-cost", 1).get_column("label") == ["direct"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('annotators = ["bundled"]', "exactly two models, got 1"),
        (TWO_ANNOTATORS + 'judge = ["bundled"]', "judge: Extra inputs"),
        (TWO_ANNOTATORS + "version = 2", "newer Sidestep"),
        (TWO_ANNOTATORS + "[models.other]", "other, which is not on the panel"),
        (TWO_ANNOTATORS + "[models.bundled]\ninput_price = 1", "must be set together"),
        (TWO_ANNOTATORS + "[models.bundled]\nkey_env = 'sk-fictional'", "key_env"),
        ("annotators = [", "not valid TOML"),
    ],
)
def test_panel_file_error_omits_the_value(tmp_path, text, cause):
    (tmp_path / "panel.toml").write_text(text)
    with pytest.raises(UsageError, match=f"panel.toml.*{cause}") as error:
        Panel.from_file(tmp_path / "panel.toml")
    assert "sk-fictional" not in str(error.value)


def test_a_panel_file_names_its_prompts_keys_and_settings(annotate, providers, monkeypatch, tmp_path):
    first, second = providers.format_model_spec("a1"), providers.format_model_spec("a2")
    directory = tmp_path / "study"
    directory.mkdir()
    (directory / "ask.txt").write_text("Mine: {{question}} {{answer}}")
    settings = f"[models.'{first}']\nkey_env = 'LAB_KEY'\ntemperature = 0"
    (directory / "panel.toml").write_text(f"annotators = {[first, second]}\nprompt = 'ask.txt'\n{settings}")
    monkeypatch.setenv("LAB_KEY", "fictional-lab-key")
    result = annotate(
        make_marked_pairs("direct intermediate direct"), "--panel", directory / "panel.toml", "--judge", second
    )
    assert result.get_column("decided_by") == ["judges"]
    annotators = {request.model: request for request in providers.requests if request.prompt.startswith("Mine: How")}
    assert annotators["a1"].body["temperature"] == 0 and "temperature" not in annotators["a2"].body
    assert sum("fictional-lab-key" in headers for headers in providers.headers) == 1


def test_a_judge_prompt_comes_from_a_file(annotate, providers, tmp_path):
    (tmp_path / "judge.txt").write_text("Mine: {{question}} {{answer}}\nA: {{label_a}}\nB: {{label_b}}")
    result = annotate(make_marked_pairs("direct intermediate direct"), "--judge-prompt", tmp_path / "judge.txt")
    assert result.get_column("label") == ["direct"] and providers.requests[-1].prompt.startswith("Mine")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "An output is required"),
        (["-o", "pairs.jsonl"], "also an input"),
        (["-o", "labels.html"], "the extension picks the format"),
        (["-o", "labels.csv", "--store", "labels.csv"], "other than -o and --report"),
        (["-o", "labels.csv", "--report", "report.pdf"], "end in .html"),
        (["-o", "labels.csv", "--choose-candidates"], "needs --until-per-class"),
        (["-o", "labels.csv", "--annotator", "bundled"], "exactly two"),
        (["-o", "labels.csv", "--judge", "nonsense"], "is not a model"),
    ],
)
def test_usage_error_makes_no_request(
    cli, build_panel_options, providers, write_pairs, monkeypatch, tmp_path, options, cause
):
    monkeypatch.chdir(tmp_path)
    result = cli("annotate", write_pairs(make_marked_pairs("direct")), *build_panel_options(), *options)
    assert (result.code, providers.requests) == (2, []) and cause in result.err


def test_a_duplicate_id_at_the_end_of_the_input_makes_no_request(annotate, providers):
    result = annotate([*make_marked_pairs(*["direct"] * 5), Pair("Again?", "Yes.", id="p1")])
    assert (result.code, providers.requests) == (1, []) and "'p1' is a duplicate" in result.err


def test_standard_output_holds_nothing_but_the_rows(cli, build_panel_options, providers, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    providers.responder = lambda _: MockReply('```json\n{"label": "Fully Evasive"}\n```')
    result = cli(
        "annotate", "-", *build_panel_options(), "--format", "jsonl", stdin=b"Question;Answer\nSales?;No comment.\n"
    )
    assert json.loads(result.out)["label"] == "fully_evasive" and "Agreement" in result.err
    assert (tmp_path / "labels.replies.sqlite").is_file()
