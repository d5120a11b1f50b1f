"""Conversion of the `asks` column of a score table to numpy arrays with one element per ask, without text."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sidestep.corpus.follow_ups import encode_asks
from sidestep.corpus.summary.columns import MISSING_CODE, STATUSES, TOPICS, RowArrays, ScoreBatch
from sidestep.records import AskStatus, Topic
from sidestep.tables.arrow import build_record_batch
from sidestep.tables.column_names import find_ask_summary_columns
from sidestep.tables.nested import parse_records

_BOOLEAN_TEXTS = ("false", "true")
_ASKS_TYPE = build_record_batch({"asks": [None]}, ("asks",))["asks"].type


def read_ask_lists(score_batch: ScoreBatch) -> pa.Array:
    """Return the `asks` column of `score_batch` as lists of structs, parsing JSON text, or nulls if it is absent."""
    batch = score_batch.batch
    if not (names := find_ask_summary_columns(batch.schema.names)):
        return pa.nulls(len(batch), _ASKS_TYPE)
    column = batch[names[0]]
    if _has_ask_fields(column.type):
        return column
    cells = []
    for index, cell in enumerate(column.to_pylist()):
        try:
            cells.append(parse_records("asks", cell))
        except ValueError as error:
            raise score_batch.build_row_error(index, f"asks is not a list of asks ({error})") from None
    return build_record_batch({"asks": cells}, ("asks",))["asks"]


def read_ask_arrays(score_batch: ScoreBatch, encode_name: Callable[[str], int]) -> tuple[NDArray[np.bool_], RowArrays]:
    """Return a mask of the rows of `score_batch` whose `asks` cell is not null, and these arrays, indexed by ask:

    - `row`: the index of its pair in `score_batch`. `index`: its 0-based index in that pair's `asks`.
    - `status`, `topic`: indices into `STATUSES` and `TOPICS`. `forward_looking`: 0 or 1.
    - `p_partial`, `p_unanswered`: its probabilities, or 0 and 1 from `status` if the scorer has none.
    - `evasion`: `p_partial / 2 + p_unanswered`. `is_core`: whether it is the pair's `ask`.
    - `respondent`: `encode_name` of the speaker of its evidence. `follow_up_key`: its key from `encode_asks`.

    An unknown `topic`, `forward_looking` or `respondent` is `MISSING_CODE`.
    """
    lists = read_ask_lists(score_batch)
    lengths = pc.list_value_length(lists).to_numpy(zero_copy_only=False).astype(float)
    counts = np.nan_to_num(lengths).astype(np.int64)
    row_indices = np.repeat(np.arange(len(lists), dtype=np.int32), counts)
    asks = score_batch.nest_batch(pa.RecordBatch.from_struct_array(lists.flatten()), row_indices)
    statuses = asks.encode_column("status", lambda cell: STATUSES.index(AskStatus(cell)), np.int8)
    if (is_missing := statuses == MISSING_CODE).any():
        raise asks.build_row_error(int(is_missing.argmax()), "an ask has no status")
    ids, follows = (_read_pair_ids(score_batch, name).take(row_indices) for name in ("id", "follows"))
    core_texts = score_batch.read_text("ask").take(row_indices)
    texts = asks.read_text("text")
    key_columns = (ids, follows, texts, asks.read_text("topic"), asks.read_text("status"))
    arrays: RowArrays = {
        "row": row_indices,
        "index": (np.arange(len(row_indices)) - (counts.cumsum() - counts)[row_indices]).astype(np.int32),
        "status": statuses,
        "topic": asks.encode_column("topic", lambda cell: TOPICS.index(Topic(cell)), np.int8),
        "forward_looking": asks.encode_column("forward_looking", _BOOLEAN_TEXTS.index, np.int8),
        "is_core": pc.equal(texts, core_texts).fill_null(False).to_numpy(zero_copy_only=False),
        "follow_up_key": encode_asks(*(column.to_pylist() for column in key_columns)),
        "respondent": asks.encode_column("respondent", encode_name),
    }
    for status in (AskStatus.PARTIAL, AskStatus.UNANSWERED):
        probabilities = asks.read_fractions(f"p_{status}")
        arrays[f"p_{status}"] = np.where(np.isnan(probabilities), statuses == STATUSES.index(status), probabilities)
    arrays["evasion"] = np.minimum(arrays["p_partial"] / 2 + arrays["p_unanswered"], 1)
    return ~np.isnan(lengths), arrays


def _read_pair_ids(score_batch: ScoreBatch, column: str) -> pa.Array:
    """Return the ids in `column` of `score_batch`, without the `-N` suffix of duplicate generated ids."""
    return pc.replace_substring_regex(score_batch.read_text(column), r"^([0-9a-f]{20})-\d+$", r"\1")


def _has_ask_fields(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is a list or large list of structs with the field names of `_ASKS_TYPE`."""
    if not (pa.types.is_list(data_type) or pa.types.is_large_list(data_type)):
        return False
    element_type = data_type.value_type
    return bool(pa.types.is_struct(element_type) and element_type.names == _ASKS_TYPE.value_type.names)
