"""The reply format that a causal model is trained on and scored with. This module does not import torch."""

from sidestep.llm.prompts import LABEL_FIELD_PATTERN, Prompt


def format_reply(prompt: Prompt, label: str) -> str:
    """Return `label` in Eva-4B's fenced JSON format, under the key that the example in `prompt` uses, if it has one."""
    field = LABEL_FIELD_PATTERN.search(prompt.template)
    prefix = field[0] if field else '"label": "'
    return f'```json\n{{{prefix}{label}"}}\n```'
