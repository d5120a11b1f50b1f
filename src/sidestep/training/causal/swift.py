"""Export of the training rows and settings for MS-SWIFT, the framework that the paper's authors used."""

import json
import shlex
from pathlib import Path

from sidestep.errors import UsageError
from sidestep.io.atomic_write import write_atomically
from sidestep.llm.prompts import Prompt
from sidestep.scoring.causal.reply_format import format_reply
from sidestep.training.causal.recipe import CausalRecipe
from sidestep.training.causal.stages import Stage, plan_stages

_SCRIPT_HEADER = """\
#!/usr/bin/env bash
# Run this where MS-SWIFT 4 is installed. NPROC_PER_NODE is the number of GPUs.
set -euo pipefail
cd "$(dirname "$0")"
export NPROC_PER_NODE="${{NPROC_PER_NODE:-1}}"

at_once=$(({device_batch} * NPROC_PER_NODE))
if (({batch} % at_once)); then
  echo "A batch of {batch} cannot be made from $NPROC_PER_NODE GPUs of {device_batch} rows each." >&2
  exit 2
fi
newest() {{ printf '%s\\n' "$1"/checkpoint-* | sort -V | tail -n 1; }}
"""


def export_swift(recipe: CausalRecipe, data: Path, output: Path) -> None:
    """Export the stages of `recipe` on `data` to the directory `output`, for training with MS-SWIFT.

    Writes each variant's rows as `VARIANT.jsonl`, `prompt.txt`, and `train.sh`, which trains the variants in order.
    """
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise UsageError(f"{output}: already exists. Name a new directory with -o.")
    prompt = Prompt.load_annotator_prompt(recipe.prompt)
    stages = plan_stages(recipe, prompt, data)
    with write_atomically(output) as temp_path:
        temp_path.mkdir()
        for stage in stages:
            with (temp_path / f"{stage.name}.jsonl").open("w", encoding="utf-8") as rows:
                for pair, label in zip(stage.pairs, stage.labels, strict=True):
                    messages = [
                        {"role": "user", "content": prompt.render_pair(pair)},
                        {"role": "assistant", "content": format_reply(prompt, label)},
                    ]
                    rows.write(json.dumps({"messages": messages}) + "\n")
        (temp_path / "prompt.txt").write_text(prompt.template, encoding="utf-8")
        header = _SCRIPT_HEADER.format(batch=recipe.batch, device_batch=recipe.device_batch)
        script = "\n".join([header, *(_format_commands(recipe, stage) for stage in stages)])
        (temp_path / "train.sh").write_text(script, encoding="utf-8", newline="\n")
        (temp_path / "train.sh").chmod(0o755)


def _format_commands(recipe: CausalRecipe, stage: Stage) -> str:
    base = str(Path(recipe.model).resolve()) if Path(recipe.model).is_dir() else recipe.model
    flags: dict[str, object] = {
        "model": f'"$(newest {stage.parent.name})"' if stage.parent else shlex.quote(base),
        "use_hf": "true",
        "dataset": f"{stage.name}.jsonl",
        "output_dir": stage.name,
        "add_version": "false",
        "tuner_type": "lora" if recipe.lora.rank else "full",
        "torch_dtype": "bfloat16" if recipe.precision == "bfloat16" else "float32",
        "bf16": str(recipe.precision != "float32").lower(),
        "fp16": "false",
        "num_train_epochs": stage.settings.epochs,
        "learning_rate": stage.settings.learning_rate,
        "max_length": stage.settings.max_tokens,
        "truncation_strategy": "left",  # Right truncation would remove the label.
        "per_device_train_batch_size": recipe.device_batch,
        "gradient_accumulation_steps": f"$(({recipe.batch} / at_once))",
        "warmup_ratio": recipe.warmup,
        "lr_scheduler_type": recipe.schedule,
        "weight_decay": recipe.weight_decay,
        "adam_beta1": recipe.betas[0],
        "adam_beta2": recipe.betas[1],
        "max_grad_norm": recipe.max_grad_norm,
        "seed": recipe.seed,
        "save_steps": recipe.checkpoint_steps,
        "save_total_limit": 1,
    }
    merge = ""
    if recipe.lora.rank:
        flags |= {f"lora_{name}": f"{value:g}" for name, value in recipe.lora.model_dump().items()}
        merge = f'swift export --adapters "$(newest {stage.name})" --merge_lora true --use_hf true\n'
    return " \\\n  ".join(["swift sft", *(f"--{flag} {value}" for flag, value in flags.items())]) + "\n" + merge
