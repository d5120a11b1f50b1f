"""A model directory: the weights, the tokenizer, and the manifest that describes them."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from pathlib import Path
from typing import Self
from zlib import crc32

from sidestep.errors import SidestepError
from sidestep.io.format_version import check_format_version
from sidestep.scoring.encoder.architecture import NetworkConfig
from sidestep.scoring.encoder.calibration import Calibration
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY, MANIFEST_FILENAME
from sidestep.scoring.reference_distribution import ReferenceDistribution

FORMAT = 2
TOKENIZER = "tokenizer.json"
MIN_WINDOW_SIZE = 1024
"""A smaller window could not hold enough full-length segments for a long pair to be condensed."""

_FORMAT_1_VALUES = {"window_size": 1024, "supports_asks": False}


def compute_checksum(content: bytes) -> str:
    """Return the hexadecimal CRC-32 of `content`, which detects corruption and is fast enough for every load."""
    return f"{crc32(content):08x}"


@dataclass(frozen=True, slots=True)
class Manifest:
    """Everything that a scorer needs to know about an encoder except its weights."""

    name: str
    """The name and version written in the `model` column."""
    config: NetworkConfig
    checksums: Mapping[str, str]
    calibration: Calibration
    reference: ReferenceDistribution | None = None
    _: KW_ONLY
    window_size: int
    """The maximum number of tokens in one forward pass, special tokens included."""
    supports_asks: bool
    """Whether the ask heads are trained."""

    def __post_init__(self) -> None:
        if not MIN_WINDOW_SIZE <= self.window_size <= (limit := self.config.max_position_embeddings):
            raise ValueError(f"window_size must be between {MIN_WINDOW_SIZE} and {limit}, got {self.window_size}")

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Read the manifest of the model in `directory`, in any format up to `FORMAT`."""
        path = directory / MANIFEST_FILENAME
        try:
            stored = json.loads(path.read_bytes())
            check_format_version(path, int(stored["format"]), FORMAT)
            if stored["format"] == 1:
                stored |= _FORMAT_1_VALUES
            return cls(
                stored["name"],
                NetworkConfig.from_mapping(stored["config"]),
                stored["checksums"],
                Calibration(**stored["calibration"]),
                ReferenceDistribution.from_json(stored["reference"]) if stored["reference"] else None,
                window_size=stored["window_size"],
                supports_asks=stored["supports_asks"],
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SidestepError(f"{path}: the model's manifest is missing or damaged ({error})") from error

    def write(self, directory: Path) -> None:
        """Write the manifest as JSON to `MANIFEST_FILENAME` in `directory`."""
        stored = {"format": FORMAT, **asdict(self), "reference": self.reference.to_json() if self.reference else None}
        (directory / MANIFEST_FILENAME).write_text(json.dumps(stored, indent=1) + "\n")

    def read_file(self, path: Path) -> bytes:
        """Return the bytes of the model file at `path`, or raise `SidestepError` if it is unreadable or corrupt.

        The checksum is verified because corrupt weights would silently produce wrong verdicts.
        """
        try:
            content = path.read_bytes()
        except OSError as error:
            raise SidestepError(f"{path}: the model's file cannot be read: {error.strerror}") from error
        if compute_checksum(content) != self.checksums.get(path.name):
            raise SidestepError(f"{path}: the model's file is damaged (wrong checksum); install or copy it again")
        return content


def get_bundled_reference(name: str | None) -> ReferenceDistribution | None:
    """Return the bundled model's reference if `name`, from a `model` column, is the bundled model's name."""
    manifest = Manifest.read(BUNDLED_MODEL_DIRECTORY)
    return manifest.reference if manifest.name == name else None
