import json
import os
import subprocess

import pytest

# A stub of the MS-SWIFT command: it prints its arguments and creates the same checkpoint directories.
FAKE_SWIFT = """#!/usr/bin/env bash
echo "$@"
while (($#)); do
  if [[ $1 == --output_dir ]]; then mkdir -p "$2"/checkpoint-{9,10}; fi
  if [[ $1 == --adapters ]]; then mkdir "$2-merged"; fi
  shift
done
"""


@pytest.fixture
def run_exported_script(cli, splits, tmp_path):
    (tmp_path / "swift").write_text(FAKE_SWIFT)
    (tmp_path / "swift").chmod(0o755)

    def run_script(recipe, gpus):
        assert cli("train", recipe, "--data", splits, "-o", tmp_path / "out", "--export-swift").code == 0
        environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "NPROC_PER_NODE": str(gpus)}
        return subprocess.run([tmp_path / "out" / "train.sh"], env=environment, capture_output=True, text=True)

    return run_script


def test_the_script_trains_the_three_variants_with_the_papers_settings(run_exported_script, tmp_path):
    words = [line.split()[1:] for line in run_exported_script("paper", gpus=2).stdout.splitlines()]
    first, single, full = (dict(zip(line[::2], line[1::2], strict=True)) for line in words)
    assert first["--model"] == "Qwen/Qwen3-4B-Instruct-2507"
    assert (first["--tuner_type"], first["--gradient_accumulation_steps"], first["--max_length"]) == (
        "full",
        "2",
        "2500",
    )
    assert single["--model"] == full["--model"] == "consensus/checkpoint-10"

    rows = (tmp_path / "out" / full["--dataset"]).read_text().splitlines()
    user, assistant = json.loads(rows[0])["messages"]
    assert len(rows) == 40
    assert "It was 41 percent" in user["content"]
    assert assistant == {"role": "assistant", "content": '```json\n{"label": "direct"}\n```'}


def test_with_lora_stage_2_starts_from_the_merged_weights(run_exported_script):
    assert "--model consensus/checkpoint-10-merged" in run_exported_script("paper-lora", gpus=1).stdout


def test_gpu_count_that_changes_the_batch_is_rejected(run_exported_script):
    result = run_exported_script("paper", gpus=3)
    assert (result.returncode, result.stdout) == (2, "")


def test_non_empty_output_directory_is_rejected(cli, splits):
    assert cli("train", "paper", "--data", splits, "-o", splits, "--export-swift").code == 2
