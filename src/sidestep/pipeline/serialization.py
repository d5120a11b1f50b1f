"""Binary serialization of verdicts without their pairs, for checkpoints and Ray workers. Field names are stored."""

import json
import math
import struct
from collections.abc import Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from sidestep.records import ASK_COLUMNS, Ask, AskStatus, Label, Pair, Tactic, Topic, Verdict, from_columns, to_columns

_PROBABILITY_FIELDS = [field.name for field in fields(Verdict) if field.name.startswith("p_")]
_JSON_FIELDS = [field.name for field in fields(Verdict) if field.name not in ("pair", "asks", *_PROBABILITY_FIELDS)]


def serialize_verdicts(verdicts: Sequence[Verdict]) -> bytes:
    """Return `verdicts` as bytes: probability columns as little-endian doubles (NaN for None), then the rest as JSON.

    In the JSON, `asks` has a column for each field of all the verdicts' asks, and `lengths`, each verdict's count.
    That key is absent if there are no asks.
    """
    numbers = [
        math.nan if p is None else p for column in to_columns(verdicts, _PROBABILITY_FIELDS).values() for p in column
    ]
    json_columns: dict[str, Any] = to_columns(verdicts, _JSON_FIELDS)
    if asks := [ask for verdict in verdicts for ask in verdict.asks]:
        json_columns["asks"] = to_columns(asks, ASK_COLUMNS) | {"lengths": [len(verdict.asks) for verdict in verdicts]}
    return struct.pack(f"<{len(numbers)}d", *numbers) + _encode_json(json_columns)


def _encode_json(value: object) -> bytes:
    """Return `value` as JSON bytes. Use the faster pydantic-core, or `json` if it rejects a lone surrogate."""
    try:
        return to_json(value)
    except PydanticSerializationError, UnicodeError:
        return json.dumps(value).encode()


def deserialize_verdicts(payload: bytes, pairs: Sequence[Pair]) -> list[Verdict]:
    """Return the verdicts that `serialize_verdicts` encoded in `payload`, each attached to its member of `pairs`."""
    column = struct.Struct(f"<{len(pairs)}d")
    columns = json.loads(payload[column.size * len(_PROBABILITY_FIELDS) :])
    for index, name in enumerate(_PROBABILITY_FIELDS):
        columns[name] = [None if math.isnan(p) else p for p in column.unpack_from(payload, index * column.size)]
    columns["label"] = [label and Label(label) for label in columns["label"]]
    columns["tactic"] = [tactic and Tactic(tactic) for tactic in columns["tactic"]]
    if "asks" in columns:
        columns["asks"] = _deserialize_asks(columns["asks"])
    return from_columns(Verdict, len(pairs), columns | {"pair": pairs})


def _deserialize_asks(columns: dict[str, list[Any]]) -> list[tuple[Ask, ...]]:
    columns["status"] = list(map(AskStatus, columns["status"]))
    columns["topic"] = [topic and Topic(topic) for topic in columns["topic"]]
    asks = iter(from_columns(Ask, len(columns["text"]), columns))
    return [tuple(islice(asks, length)) for length in columns["lengths"]]
