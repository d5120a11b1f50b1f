"""Detection of score rows that repeat one pair, and the text by which transcripts are compared."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from sidestep.corpus.summary.columns import MISSING_CODE
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.entities.text_overlap import Shingles, compute_shingles


def find_duplicate_rows(scores: ScoreTable, *equal_columns: str) -> NDArray[np.bool_]:
    """Return a mask of the rows of `scores` that duplicate an earlier row's pair and its values in `equal_columns`.

    A pair is identified by its position, analyst and text, because a file that is read twice gets distinct ids.
    Without text, it is identified by its `call_id` and position, or else by its id.
    """
    rows = scores.rows
    has_call_id = np.array([bool(metadata.call_id) for metadata in scores.transcripts])
    has_position = has_call_id[rows["transcript"]] & (rows["position"] != MISSING_CODE)
    fingerprint = np.where(has_position | (rows["text"] != 0), rows["text"], rows["id"])
    is_duplicate = np.asarray(has_position | (fingerprint != 0))
    for name in ("position", "analyst", *equal_columns):
        fingerprint = fingerprint * 1_000_000_007 + rows[name]
    is_duplicate[np.unique(fingerprint, return_index=True)[1]] = False
    return is_duplicate


def split_versions(scores: ScoreTable) -> ScoreTable:
    """Return `scores` with the nth row at each position of a call's transcript moved to an nth transcript.

    A call that was scored twice with different text, as by two releases, is then compared like two vendors' copies.
    """
    rows = scores.rows
    is_one_call = np.array([bool(call.call_id or call.date or call.quarter) for call in scores.transcripts])
    indices = np.flatnonzero(is_one_call[rows["transcript"]] & (rows["position"] != MISSING_CODE))
    keys = (rows["transcript"][indices].astype(np.int64) << 32) + rows["position"][indices]
    order = np.argsort(keys, kind="stable")
    versions = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    moved = indices[order][versions > 0]
    new_keys = (rows["transcript"][moved].astype(np.int64) << 32) + versions[versions > 0]
    new_keys, new_indices = np.unique(new_keys, return_inverse=True)
    codes = rows["transcript"].copy()
    codes[moved] = len(scores.transcripts) + new_indices
    transcripts = scores.transcripts + [scores.transcripts[index] for index in (new_keys >> 32).tolist()]
    return dataclasses.replace(scores, rows=rows | {"transcript": codes}, transcripts=transcripts)


def read_shingles(scores: ScoreTable, transcript_indices: Collection[int]) -> dict[int, Shingles]:
    """Reread the sources of `scores` and return shingles by index for the `transcript_indices` that have text."""
    is_selected = np.isin(scores.rows["transcript"], list(transcript_indices)) & (scores.rows["text"] != 0)
    transcripts = iter(scores.rows["transcript"][is_selected].tolist())
    parts: dict[int, list[Shingles]] = defaultdict(list)
    for batch in scores.iter_source_rows(is_selected):
        for texts in zip(*(batch.read_text(name).to_pylist() for name in ("question", "answer")), strict=True):
            parts[next(transcripts)].append(compute_shingles(filter(None, texts)))
    shingles = {index: np.unique(np.concatenate(parts.pop(index))) for index in list(parts)}
    return {index: hashes for index, hashes in shingles.items() if len(hashes)}
