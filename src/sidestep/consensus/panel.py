"""The panel: the annotator and judge models and their settings, from options or a TOML file."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from sidestep.errors import UsageError
from sidestep.llm import prompts
from sidestep.llm.settings import ModelConfig

BUILT_IN_PANELS = ("paper", "current")
FORMAT_VERSION = 1

_PANEL_DIRECTORY = Path(__file__).parent / "panels"


class Panel(BaseModel):
    """Models are named as for `--model`. A model that is listed twice in one role is queried twice, independently."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = FORMAT_VERSION
    annotators: tuple[str, ...]
    judges: tuple[str, ...] = ()
    prompt: str | None = None
    judge_prompt: str | None = None
    seed: int = 42
    models: dict[str, ModelConfig] = {}

    @field_validator("version")
    @classmethod
    def _validate_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"must be at most {FORMAT_VERSION}; this panel needs a newer Sidestep")
        return version

    @field_validator("annotators")
    @classmethod
    def _validate_annotator_count(cls, annotators: tuple[str, ...]) -> tuple[str, ...]:
        if len(annotators) != 2:
            raise ValueError(f"must list exactly two models, got {len(annotators)}")
        return annotators

    @model_validator(mode="after")
    def _validate_model_names(self) -> Self:
        if unknown_models := self.models.keys() - {*self.annotators, *self.judges}:
            raise ValueError(f"[models] has settings for {min(unknown_models)}, which is not on the panel")
        return self

    @classmethod
    def from_fields(cls, fields: dict[str, Any], source: str = "The panel") -> Self:
        """Return the panel validated from `fields`, or raise a `UsageError` that names `source`.

        The message never quotes a value, because the file could contain an API key.
        """
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            details = ((".".join(map(str, item["loc"])), item["msg"]) for item in error.errors())
            problems = (f"{field and f'{field}: '}{text.removeprefix('Value error, ')}" for field, text in details)
            raise UsageError(f"{source}: {'; '.join(problems)}.") from None

    @classmethod
    def from_file(cls, source: str | Path) -> Self:
        """Return the panel for `source`, a built-in name or a TOML path. Prompt paths are relative to that file."""
        path = _PANEL_DIRECTORY / f"{source}.toml" if source in BUILT_IN_PANELS else Path(source)
        try:
            fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"{source}: expected 'paper', 'current' or a TOML file: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{source}: is not valid TOML: {error}.") from error
        for name in ("prompt", "judge_prompt"):
            if isinstance(fields.get(name), str) and fields[name] not in prompts.BUILT_IN_PROMPTS:
                fields[name] = str(path.parent / fields[name])
        return cls.from_fields(fields, str(source))

    def replace_fields(self, changes: dict[str, Any]) -> Self:
        """Return a copy with `changes` applied, without the settings of models that are no longer listed."""
        fields = dict(self) | changes
        panel_models = {*fields["annotators"], *fields["judges"]}
        fields["models"] = {name: config for name, config in self.models.items() if name in panel_models}
        return self.from_fields(fields)

    def get_settings(self, model: str) -> ModelConfig:
        """Return the settings of `model`, or the defaults if it has none."""
        return self.models.get(model) or ModelConfig()

    @property
    def voter_models(self) -> dict[str, str]:
        """Each voter's model by voter name ("Annotator 1", "Judge 2"), annotators first."""
        roles = {"Annotator": self.annotators, "Judge": self.judges}
        return {f"{role} {number}": model for role, models in roles.items() for number, model in enumerate(models, 1)}

    @property
    def effective_judge_prompt(self) -> str | None:
        """`judge_prompt` if set, otherwise `prompt` if it is built in, so that both roles use the same definitions."""
        return self.judge_prompt or (self.prompt if self.prompt in prompts.BUILT_IN_PROMPTS else None)
