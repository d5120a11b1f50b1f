"""`Packed` pairs as tensors on a device, with every index that the network and its loss need."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import GROUP_SIZE
from sidestep.scoring.encoder.packed import Integers, Packed, compute_bounds


def copy_to_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Return `array` as a tensor on `device`. A CUDA copy uses pinned memory, so it does not synchronize."""
    tensor = torch.from_numpy(array.copy())  # `array` may be read-only.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def _expand_ranges(lengths: torch.Tensor, total: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the range index and offset of each of the `total` elements in consecutive ranges of `lengths`."""
    indices = torch.repeat_interleave(lengths, output_size=total)
    return indices, torch.arange(total, device=lengths.device) - (lengths.cumsum(0) - lengths)[indices]


@dataclass(frozen=True, slots=True)
class Rows:
    """How the rows of a hidden state, which are tokens, groups or segments, divide into pairs and segments."""

    bounds: torch.Tensor
    """int32 [pairs + 1]: the cumulative sequence lengths."""
    lengths: list[int]
    """The rows of each pair, on the host."""
    max_length: int
    segment_of_row: torch.Tensor

    @classmethod
    def from_bounds(cls, bounds: Integers, segment_of_row: torch.Tensor) -> Self:
        """Build the row layout from each pair's row `bounds` and `segment_of_row`, each row's segment index."""
        lengths = np.diff(bounds).tolist()
        device_bounds = copy_to_device(bounds.astype(np.int32), segment_of_row.device)
        return cls(device_bounds, lengths, max(lengths), segment_of_row)


@dataclass(frozen=True, slots=True)
class Batch:
    """One unpadded batch. Its segments and links are in the order of the `Packed` that it was built from."""

    ids: torch.Tensor
    positions: torch.Tensor
    types: torch.Tensor
    tokens: Rows
    groups: Rows
    segments: Rows
    group_tokens: torch.Tensor
    """[groups, GROUP_SIZE] token indices. A segment's last group is filled by repeating its last token."""
    pair_of_segment: torch.Tensor
    is_question: torch.Tensor
    is_answer: torch.Tensor
    link_source: torch.Tensor
    """The question segment of each link."""
    link_target: torch.Tensor
    """The answer segment of each link, or the pair's [CLS] for "no evidence"."""

    @property
    def pair_count(self) -> int:
        """Return the number of pairs in the batch."""
        return len(self.tokens.lengths)

    @classmethod
    def from_packed(cls, packed: Packed, device: torch.device) -> Self:
        """Build the batch for `packed` on `device`. All sizes are known on the host, so no operation synchronizes."""
        ids, lengths = copy_to_device(packed.ids, device), copy_to_device(packed.segment_lengths, device)
        table = (packed.token_counts, packed.segment_counts, packed.link_counts, packed.question_counts)
        token_counts, segment_counts, link_counts, question_counts, answer_counts, first_segments = copy_to_device(
            np.stack([*table, packed.answer_counts, packed.segment_bounds[:-1]]), device
        )
        _, positions = _expand_ranges(token_counts, len(ids))
        segment_of_token = torch.repeat_interleave(lengths, output_size=len(ids))
        pair_of_segment, segment_offsets = _expand_ranges(segment_counts, len(lengths))
        separators = question_counts[pair_of_segment] + 1

        group_bounds = compute_bounds(packed.segment_group_counts)[packed.segment_bounds]
        segment_of_group, group_offsets = _expand_ranges(-(-lengths // GROUP_SIZE), int(group_bounds[-1]))
        token_offsets = group_offsets[:, None] * GROUP_SIZE + torch.arange(GROUP_SIZE, device=device)
        token_offsets = torch.minimum(token_offsets, lengths[segment_of_group, None] - 1)

        pair_of_link, link_offsets = _expand_ranges(link_counts, int(packed.link_bounds[-1]))
        cls_segments, column_counts = first_segments[pair_of_link], answer_counts[pair_of_link] + 1
        columns = link_offsets % column_counts
        return cls(
            ids=ids,
            positions=positions,
            types=(segment_offsets > separators).long()[segment_of_token],
            tokens=Rows.from_bounds(packed.token_bounds, segment_of_token),
            groups=Rows.from_bounds(group_bounds, segment_of_group),
            segments=Rows.from_bounds(packed.segment_bounds, torch.arange(len(lengths), device=device)),
            group_tokens=(lengths.cumsum(0) - lengths)[segment_of_group, None] + token_offsets,
            pair_of_segment=pair_of_segment,
            is_question=(segment_offsets > 0) & (segment_offsets < separators),
            is_answer=(segment_offsets > separators) & (segment_offsets < segment_counts[pair_of_segment] - 1),
            link_source=cls_segments + 1 + link_offsets // column_counts,
            link_target=cls_segments + (columns > 0) * (question_counts[pair_of_link] + 1 + columns),
        )
