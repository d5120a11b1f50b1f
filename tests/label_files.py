"""Label tables about fictional companies, for the evaluation and review tests."""

import csv
import json
from pathlib import Path

LABELS = ["direct", "intermediate", "fully_evasive"]
EXAMPLE = Path(__file__).parent.parent / "examples" / "labelled.csv"


def write_csv(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def build_label_rows(labels, **columns):
    """Return rows with ids p0, p1, ... and `labels`. Each of `columns` is a list of cells."""
    cells = {"label": labels, **columns}
    return [{"id": f"p{row}"} | {name: cells[name][row] for name in cells} for row in range(len(labels))]


def parse_json_rows(run):
    return [json.loads(line) for line in run.out.splitlines()]
