import pytest

from tests.tiny_causal import SHORT_PROMPT, make_model, write_splits


@pytest.fixture(scope="session")
def splits(tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("data") / "splits")


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """Write a recipe file for a tiny Qwen3 that learns the splits in about a second."""
    pytest.importorskip("torch")
    directory = tmp_path_factory.mktemp("recipe")
    (directory / "prompt.txt").write_text(SHORT_PROMPT)
    (directory / "tiny.toml").write_text(
        f"kind = 'causal'\nmodel = '{make_model(directory / 'base')}'\nprompt = '{directory / 'prompt.txt'}'\n"
        "checkpoint_steps = 2\nstage1 = {learning_rate = 1e-2}\nstage2 = {learning_rate = 3e-3}\n"
    )
    return directory / "tiny.toml"
