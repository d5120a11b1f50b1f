"""The file names in a model directory, and the location of the bundled model."""

from pathlib import Path

BUNDLED_MODEL_DIRECTORY = Path(__file__).parent / "bundled"
MANIFEST_FILENAME = "sidestep.json"
WEIGHTS_FILENAME = "model.onnx"
