"""The independent factors of a document's layout, and their split into a tuning set and a held-out set."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b
from random import Random

type Layout = Mapping[str, str]
"""One level for each key of `FACTORS`."""

FACTORS: dict[str, dict[str, int]] = {
    "format": {"text": 5, "html": 1, "docx": 1, "pdf": 2, "pdf_labels_first": 1, "pdf_bottom_up": 1},
    "label_shape": {"colon": 6, "bare": 4, "upper_case": 2, "caret": 1, "brackets": 1, "q_and_a_prefix": 1},
    "label_position": {"own_line": 4, "inline": 3, "margin": 1},
    "affiliation": {
        "none": 5,
        "name_title": 2,
        "name_firm_title": 2,
        "name_title_firm": 1,
        "parentheses": 1,
        "firm_first": 1,
        "firm_run_in": 1,
        "next_line": 1,
        "three_lines": 1,
    },
    "participant_list": {"present": 1, "absent": 1},
    "line_breaks": {"blank_lines": 4, "single": 3, "wrapped": 3, "none": 1},
    "timestamps": {"none": 7, "after_name": 1, "before_label": 1, "paragraphs": 1},
    "name_error": {"none": 7, "misspelt": 1, "lower_case": 1, "honorific": 1},
    "missing_space": {"none": 8, "in_name": 1, "after_label": 1},
    "anonymous": {"none": 9, "one_analyst": 1, "one_executive": 1, "numbered": 1},
    "mistagged": {"none": 9, "closing_as_operator": 1, "question_as_executive": 1, "question_as_operator": 1},
    "page_margins": {"none": 3, "header": 1, "footer": 1, "both": 1},
}
"""The levels of each factor, with their sampling weights."""

SPLITS = ("tuning", "held-out")


def get_split(layout: Layout) -> str:
    """Return the member of `SPLITS` that `layout` belongs to. It depends only on the combination of levels."""
    key = ",".join(f"{factor}={layout[factor]}" for factor in sorted(FACTORS))
    return SPLITS[blake2b(key.encode(), digest_size=1).digest()[0] % len(SPLITS)]


def sample_layouts(split: str, seed: int) -> Iterator[Layout]:
    """Yield random layouts of `split` without end, drawing each factor independently."""
    random = Random(seed)
    while True:
        layout = {factor: random.choices([*levels], [*levels.values()])[0] for factor, levels in FACTORS.items()}
        if get_split(layout) == split:
            yield layout
