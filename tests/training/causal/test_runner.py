"""End-to-end runs of `sidestep train` on a tiny Qwen3."""

import csv
import os
import shutil
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidestep.llm.prompts import Prompt
from sidestep.scoring import load
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.training.causal import trainer
from sidestep.training.causal.run_directory import RunDirectory
from sidestep.training.causal.runner import run_recipe
from sidestep.training.recipe_loader import load_recipe
from tests.tiny_causal import make_labelled_rows, make_pairs

STAGE1_ONLY = 'variants=["consensus"]'


def load_weights(directory):
    return load_file(directory / "model.safetensors")


def read_csv(path):
    with path.open(encoding="utf-8-sig") as rows:
        return list(csv.DictReader(rows))


@pytest.fixture(scope="module")
def reference_run(recipe, splits, tmp_path_factory):
    """Return the directory of a short, uninterrupted run."""
    directory = tmp_path_factory.mktemp("reference")
    run_recipe(load_recipe(recipe), splits, directory)
    return directory


@pytest.fixture
def run_training(cli, recipe, splits, tmp_path):
    def run_command(*changes, extra=()):
        settings = (word for change in changes for word in ("--set", change))
        return cli("train", recipe, "--data", splits, "-o", tmp_path / "run", *settings, *extra)

    return run_command


def test_the_variants_learn_their_labels_and_one_pass_gives_what_they_generate(run_training, tmp_path):
    pq.write_table(pa.Table.from_pylist(make_labelled_rows(30, seed=9)), tmp_path / "gold.parquet")
    longer = ("batch=8", "stage1.epochs=20", "stage2.epochs=8", "checkpoint_steps=999")
    result = run_training(*longer, extra=["--gold", tmp_path / "gold.parquet"])
    assert result.code == 0, result.err

    directory = tmp_path / "run"
    f1 = {row["variant"]: float(row["macro_f1"]) for row in read_csv(directory / "ablation.csv")}
    assert min(f1["consensus"], f1["full"]) > 0.9 > f1["single"] > f1["untuned"]
    assert "untuned" in result.out
    assert len(read_csv(directory / "loss.csv")) == 9 * 20 + 2 * 5 * 8
    assert "Stage 2" in (directory / "report.html").read_text()
    assert "| full | 14 | 13 | 13 | 8 |" in (directory / "README.md").read_text()
    assert not (directory / "checkpoints").exists()

    model, tokenizer = AutoModelForCausalLM.from_pretrained(directory), AutoTokenizer.from_pretrained(directory)
    scorer = load(directory, prior="balanced")
    assert scorer.name.startswith("base-full-")
    for verdict in scorer.score(make_pairs(9, seed=8)):
        prompt_tokens = torch.tensor([tokenizer.encode(scorer.chat_encoder.render_prompt(verdict.pair))])
        reply = model.generate(prompt_tokens, do_sample=False, max_new_tokens=30)[0, prompt_tokens.shape[1] :]
        assert tokenizer.decode(reply) == f'```json\n{{"label": "{verdict.label}"}}\n```<|im_end|>'


def test_loss_equals_transformers_loss_on_reply_tokens(recipe, splits, tmp_path):
    settings = load_recipe(recipe, [STAGE1_ONLY, "batch=70", "stage1.epochs=1"])
    (loss,) = run_recipe(settings, splits, tmp_path).variants["consensus"].losses

    model, scorer = AutoModelForCausalLM.from_pretrained(settings.model), load(settings.model, prompt=settings.prompt)
    total = tokens = 0
    for prompt_tokens, row in zip(
        scorer.chat_encoder.encode_prompts(make_pairs(70, seed=1)), make_labelled_rows(70, seed=1), strict=True
    ):
        reply = scorer.chat_encoder.replies[row["label"]].tolist()
        ids, labels = (
            torch.tensor([prompt_tokens.tolist() + reply]),
            torch.tensor([[-100] * len(prompt_tokens) + reply]),
        )
        total, tokens = total + model(ids, labels=labels).loss.item() * len(reply), tokens + len(reply)
    assert loss == pytest.approx(total / tokens, rel=1e-5)
    assert CausalManifest.read_optional(tmp_path).prompt == Prompt.load_annotator_prompt(settings.prompt).template


def test_stage_2_starts_from_stage_1(reference_run):
    first, full = (
        CausalManifest.read_optional(reference_run / "consensus"),
        CausalManifest.read_optional(reference_run / "full"),
    )
    assert abs(full.losses[0] - first.losses[-1]) < (first.losses[0] - first.losses[-1]) / 4


def test_memory_settings_change_no_result(run_training, reference_run, tmp_path):
    assert run_training(STAGE1_ONLY, "device_batch=5", "recompute=true").code == 0
    assert CausalManifest.read_optional(tmp_path / "run").losses == pytest.approx(
        CausalManifest.read_optional(reference_run / "consensus").losses, 1e-4
    )


@pytest.mark.parametrize("lora", [(), ("lora.rank=2", "lora.dropout=0.1")], ids=["all weights", "lora"])
def test_a_run_stopped_while_saving_resumes_to_the_same_weights(run_training, tmp_path, monkeypatch, lora):
    assert run_training(STAGE1_ONLY, *lora).code == 0
    uninterrupted = (tmp_path / "run").rename(tmp_path / "undisturbed")

    def fail_second_checkpoint(checkpoint, mark=trainer.mark_complete):
        if checkpoint.name == "checkpoint-4":
            (checkpoint / "optimizer.pt").write_bytes(b"half")
            raise OSError(28, "No space left on device")
        mark(checkpoint)

    with monkeypatch.context() as patched:
        patched.setattr(trainer, "mark_complete", fail_second_checkpoint)
        assert "cannot be written: No space left" in run_training(STAGE1_ONLY, *lora).err
    assert "other settings or data" in run_training(STAGE1_ONLY, "seed=1", *lora).err
    assert "checkpoint-2" in run_training(STAGE1_ONLY, *lora).err
    torch.testing.assert_close(load_weights(tmp_path / "run"), load_weights(uninterrupted), rtol=0, atol=0)
    assert CausalManifest.read_optional(tmp_path / "run") == CausalManifest.read_optional(uninterrupted)


@pytest.mark.parametrize("max_file_bytes", [50_000, 250_000], ids=["weights", "optimizer"])
def test_run_resumes_after_a_full_disk(run_training, reference_run, tmp_path, max_file_bytes):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, limits[1]))
    try:
        stopped = run_training(STAGE1_ONLY)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert stopped.code == 1
    assert "the disk is full" in stopped.err
    assert run_training(STAGE1_ONLY).code == 0
    torch.testing.assert_close(load_weights(tmp_path / "run"), load_weights(reference_run / "consensus"))


def test_lora_is_merged_into_a_plain_model(run_training, recipe, tmp_path):
    assert run_training("lora.rank=2", 'variants=["full"]').code == 0
    before, after = load_weights(recipe.parent / "base"), load_weights(tmp_path / "run")
    assert {name for name in before if not before[name].equal(after[name])} == {n for n in before if "proj" in n}
    assert load(tmp_path / "run").score_one("Why?", "Mix.").label


def test_finished_stages_are_kept_and_never_overwritten(run_training, reference_run, splits, tmp_path):
    shutil.copytree(reference_run, tmp_path / "run")
    again = run_training(extra=["--gold", splits / "stage2.parquet"])
    assert again.err.count("already trained") == 3
    assert "warning: 40 pairs" in again.err
    assert "both the model to start from and the output" in run_training(f"model={tmp_path / 'run'}").err
    rejected = run_training("stage2.epochs=1")
    assert rejected.code == 2
    assert "other settings or data" in rejected.err
    torch.testing.assert_close(load_weights(tmp_path / "run" / "full"), load_weights(reference_run / "full"))


def test_unrelated_output_directory_is_rejected(run_training, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "README.md").write_text("mine")
    assert run_training().code == 2
    assert os.listdir(tmp_path / "run") == ["README.md"]  # noqa: PTH208


def test_concurrent_run_in_one_directory_is_rejected(run_training, tmp_path):
    with RunDirectory(tmp_path / "run").acquire_lock([]):
        assert "in use by another run" in run_training().err


def test_a_run_that_diverges_saves_no_model(run_training, tmp_path):
    assert "diverged" in run_training("stage1.learning_rate=1e30").err
    assert not (tmp_path / "run" / "consensus").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(run_training, recipe, splits, tmp_path):
    assert run_training("stage1.epochs=20").code == 0
    killed = tmp_path / "killed"
    run_command = [sys.executable, "-m", "sidestep", "train", recipe, "--data", splits, "-o", killed]
    for pattern in ("checkpoints/consensus/*/checkpoint-1?", "checkpoints/single"):
        with subprocess.Popen([*run_command, "--set", "stage1.epochs=20"]) as process:
            while process.poll() is None and not any(killed.glob(pattern)):
                time.sleep(0.002)
            process.kill()
        assert process.returncode != 0
    subprocess.run([*run_command, "--set", "stage1.epochs=20"], check=True)
    for variant in ("consensus", "single", "full"):
        torch.testing.assert_close(
            load_weights(killed / variant), load_weights(tmp_path / "run" / variant), rtol=0, atol=0
        )


@pytest.mark.slow
@pytest.mark.parametrize("processes", [2, 3])
def test_multi_process_losses_equal_single_process_losses(recipe, splits, reference_run, tmp_path, processes):
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    run_command = [sys.executable, *launch, "-m", "sidestep", "train", recipe, "--data", splits, "-o", tmp_path]
    result = subprocess.run(run_command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    assert f"on {processes} processes: 32 pairs per step" in result.stderr
    for variant in ("consensus", "single", "full"):
        assert CausalManifest.read_optional(tmp_path / variant).losses == pytest.approx(
            CausalManifest.read_optional(reference_run / variant).losses, 1e-4
        )
