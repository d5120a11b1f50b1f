"""The provenance and the variable labels that Parquet and Stata outputs store."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sidestep.tables.variable_labels import VARIABLE_LABELS

PROVENANCE_KEY = "sidestep.provenance"

_URL_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_URL_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S*")


@dataclass(frozen=True, slots=True)
class Provenance:
    """The `command` that made a table, with its `model` and its `options` by keyword name.

    `variable_labels` adds to, and overrides, `VARIABLE_LABELS`. Stata keeps the first 80 characters of a label.
    """

    command: str | None = None
    model: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    variable_labels: Mapping[str, str] = field(default_factory=dict)

    def get_variable_label(self, column_name: str) -> str:
        """Return the variable label of `column_name`, or `column_name` itself if no label is defined."""
        return self.variable_labels.get(column_name) or VARIABLE_LABELS.get(column_name, column_name)

    def to_dict(self) -> dict[str, Any]:
        """Return `version`, `command`, `model` and `options` as JSON values, without credentials or URL queries."""
        from importlib.metadata import version

        options = {name: value for name, value in self.options.items() if value is not None}
        fields = {"version": version("sidestep"), "command": self.command, "model": self.model, "options": options}
        return {name: _convert_to_json_value(value) for name, value in fields.items()}

    def to_json(self) -> str:
        """Return the result of `to_dict` serialized as a JSON string."""
        return json.dumps(self.to_dict())


def _convert_to_json_value(value: object) -> Any:
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_value(item) for item in value]
    return _URL_QUERY.sub(r"\1", _URL_CREDENTIALS.sub("", str(value)))
