"""The manifest stored with a trained causal model's weights."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from sidestep.errors import SidestepError
from sidestep.io.format_version import check_format_version
from sidestep.scoring.model_files import MANIFEST_FILENAME

FORMAT = 1

_Probability = Annotated[float, Field(gt=0, le=1)]


class _Versioned(BaseModel):
    format: int = FORMAT


class CausalManifest(_Versioned):
    """The `sidestep.json` of a trained causal model."""

    kind: Literal["causal"] = "causal"
    name: str
    prompt: str
    """The prompt template used in training, which is the default for scoring."""
    prior: tuple[_Probability, _Probability, _Probability]
    """Each label's fraction of the rows in the last training stage."""
    fingerprint: str
    """A hash of the training settings and rows, by which a resumed run recognizes a completed stage."""
    pairs: int
    losses: list[float]
    """The mean loss per reply token at each step."""

    @classmethod
    def read_optional(cls, directory: Path) -> Self | None:
        """Return the manifest in `directory`, or None if it has none, as for a model not trained by Sidestep."""
        path = directory / MANIFEST_FILENAME
        if not path.is_file():
            return None
        try:
            stored = path.read_bytes()
            check_format_version(directory, _Versioned.model_validate_json(stored).format, FORMAT)
            return cls.model_validate_json(stored)
        except (OSError, ValidationError) as error:
            raise SidestepError(f"{path}: is damaged, or does not describe a causal model.") from error

    def write_json(self, directory: Path) -> None:
        (directory / MANIFEST_FILENAME).write_text(self.model_dump_json(indent=2), encoding="utf-8")
