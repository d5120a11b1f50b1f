"""Formatting of a recipe as TOML, for `--dry-run` and model cards."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


def format_toml(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield one TOML line per entry of `settings`, with `prefix` and the dotted key that `--set` takes.

    The lines form a valid recipe.
    """
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from format_toml(value, f"{prefix}{key}.")
        elif value is None:
            yield f"# {prefix}{key} is not set"
        else:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}"
