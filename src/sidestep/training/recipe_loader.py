"""Loading and validating a recipe, with its `--set` overrides."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from sidestep.errors import SidestepError, UsageError
from sidestep.training.causal.recipe import CausalRecipe

if TYPE_CHECKING:
    from sidestep.training.encoder.recipe import EncoderRecipe

RECIPE_DIRECTORY = Path(__file__).parent / "recipes"


def load_recipe(recipe: str | Path, overrides: Sequence[str] = ()) -> CausalRecipe | EncoderRecipe:
    """Return the validated `recipe`, a built-in name or a TOML file path, with `overrides` applied.

    Each override has the form `key=value`, with a dotted key and a TOML value.
    """
    settings = _read_settings(recipe)
    for override in overrides:
        _apply_override(override, settings)
    try:
        if settings.get("kind") == "causal":
            return CausalRecipe.model_validate(settings)
        if settings.get("kind") == "encoder":
            from sidestep.training.encoder.recipe import EncoderRecipe

            return EncoderRecipe.model_validate(settings)
    except ValidationError as error:
        messages = (f"{'.'.join(map(str, detail['loc']))}: {_describe_error(detail)}" for detail in error.errors())
        raise UsageError(f"{recipe}: {'; '.join(messages)}") from error
    raise UsageError(f'{recipe}: a recipe needs kind = "causal" or kind = "encoder".')


def _describe_error(detail: Mapping[str, Any]) -> str:
    if detail["type"] == "extra_forbidden":
        return "no such setting (--dry-run lists them)"
    return str(detail["msg"]).removeprefix("Value error, ")


def _read_settings(recipe: str | Path) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(RECIPE_DIRECTORY.glob("*.toml"))}
    path = built_in.get(str(recipe).lower(), Path(recipe))
    if not path.is_file():
        raise UsageError(f"{recipe} is neither a file nor a built-in recipe ({', '.join(built_in)}).")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SidestepError(f"{recipe}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{recipe}: is not TOML: {error}") from error


def _apply_override(override: str, settings: dict[str, Any]) -> None:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise UsageError(f"--set takes key=value, such as stage1.epochs=1, not {override!r}.")
    *tables, name = key.split(".")
    for table in tables:
        settings = settings.setdefault(table, {})
        if not isinstance(settings, dict):
            raise UsageError(f"--set {key}: {table} has no settings under it.")
    try:
        settings[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        settings[name] = text  # The shell removed the quotes of a string.
