import json
from dataclasses import dataclass

import pytest

from tests.providers.fixtures import providers

__all__ = ["providers"]


@dataclass
class AnnotateResult:
    code: int
    out: str
    err: str
    rows: list

    def get_column(self, name):
        return [row[name] for row in self.rows]


@pytest.fixture
def write_pairs(tmp_path):
    def write_file(pairs):
        path = tmp_path / "pairs.jsonl"
        rows = ({"id": pair.id, "question": pair.question, "answer": pair.answer, **pair.extra} for pair in pairs)
        path.write_text("\n".join(map(json.dumps, rows)))
        return path

    return write_file


@pytest.fixture
def build_panel_options(providers):
    """Return the options for a panel. A name without a colon is a model on the mock's chat server."""

    def build_options(annotators=("a1", "a2"), judges=("j1", "j2", "j3")):
        voter_options = [*(("--annotator", name) for name in annotators), *(("--judge", name) for name in judges)]
        is_model_spec = lambda name: ":" in name or name == "bundled"  # noqa: E731
        return [
            word
            for flag, name in voter_options
            for word in (flag, name if is_model_spec(name) else providers.format_model_spec(name))
        ]

    return build_options


@pytest.fixture
def annotate(cli, build_panel_options, write_pairs, tmp_path):
    """Run `sidestep annotate`, always with the same output and so the same store."""

    def run_annotate(pairs, *options, **panel):
        output = tmp_path / "labels.jsonl"
        voter_options = [] if "--panel" in options else build_panel_options(**panel)
        result = cli("annotate", write_pairs(pairs), *voter_options, "-o", output, *options)
        rows = list(map(json.loads, output.read_text().splitlines())) if output.exists() else []
        return AnnotateResult(result.code, result.out, result.err, rows)

    return run_annotate
