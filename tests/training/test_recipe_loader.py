import subprocess
import sys
import tomllib

import pytest

from sidestep.training.recipe_loader import RECIPE_DIRECTORY, load_recipe


def test_the_paper_recipe_has_the_papers_settings(cli):
    settings = tomllib.loads(cli("train", "paper", "--dry-run").out)
    assert settings["model"] == "Qwen/Qwen3-4B-Instruct-2507"
    assert (settings["precision"], settings["batch"], settings["device_batch"]) == ("bfloat16", 32, 8)
    assert (settings["warmup"], settings["lora"]["rank"]) == (0.03, 0)
    assert settings["stage1"] == {"epochs": 2, "learning_rate": 2e-5, "max_tokens": 2500}
    assert settings["stage2"] == {"epochs": 2, "learning_rate": 2e-5, "max_tokens": 2048}


def test_a_causal_recipe_defaults_to_the_paper(tmp_path):
    (tmp_path / "bare.toml").write_text('kind = "causal"\n[stage2]\nepochs = 2')
    assert load_recipe(tmp_path / "bare.toml") == load_recipe("paper")


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPE_DIRECTORY.glob("*.toml")))
def test_what_a_dry_run_prints_is_the_same_recipe(cli, tmp_path, name):
    (tmp_path / "copy.toml").write_text(cli("train", name, "--dry-run").out)
    assert load_recipe(tmp_path / "copy.toml") == load_recipe(name)


def test_a_dry_run_loads_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "sidestep", "train", "paper", "--dry-run"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"torch", "transformers", "huggingface_hub"} & set(imported)


def test_set_takes_toml_values_and_bare_strings():
    recipe = load_recipe("paper", ["stage2.epochs=1", "model=a/b", 'variants = ["full"]', "lora.rank=8"])
    assert (recipe.stage2.epochs, recipe.model, recipe.variants, recipe.lora.rank) == (1, "a/b", ("full",), 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nope"], "neither a file nor a built-in recipe"),
        (["paper"], "--data"),
        (["paper", "--set", "epochs"], "key=value"),
        (["paper", "--set", "stage1.epoch=1"], "stage1.epoch: no such setting"),
        (["paper", "--set", "batch=0"], "batch: Input should be greater than 0"),
        (["paper", "--set", "batch.size=1"], "batch has no settings under it"),
        (["paper", "--set", "kind=other"], "needs kind"),
        ([__file__], "is not TOML"),
        (["bundled", "--set", "teacher.adapt.epochs=1"], "teacher.adapt was removed"),
        (["bundled", "--set", "further_labels=bundled"], "train.parquet includes those rows"),
    ],
)
def test_wrong_usage_is_explained(cli, arguments, message):
    run = cli("train", *arguments)
    assert run.code == 2
    assert message in run.err
