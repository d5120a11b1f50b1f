"""Documentation checks: examples run and print what is shown, links resolve, and the reference is current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import command_reference
from tests.comparison import approximate_floats

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
INTERPRETERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
DECIMAL = re.compile(r"(\d+\.\d+)")
DECIMAL_TOLERANCE = 0.015
"""One unit in the second decimal place, since a quantised model's output depends on the processor."""


def find_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def find_examples(page):
    """Return `(language, code)` for each `bash` block of `page`, then for its `python` blocks as one program."""
    program = "\n".join(find_blocks(page, "python"))
    return [("bash", code) for code in find_blocks(page, "bash")] + [("python", program)] * bool(program)


def parse_output_line(line):
    """Split `line` into its decimal numbers, as floats, and the text between them, with whitespace collapsed."""
    return [float(part) if index % 2 else part for index, part in enumerate(DECIMAL.split(" ".join(line.split())))]


@pytest.mark.parametrize("page", [page for page in PAGES if find_examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_the_documented_output(page, tmp_path):
    """Each line of a `text` block, except table rules, must be printed by an example on the same page."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "100",
    }
    output = ""
    for language, code in find_examples(page):
        process = subprocess.run(
            [*INTERPRETERS[language], code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, f"{code}\n{process.stderr}"
        output += process.stdout + process.stderr
    printed_lines = [parse_output_line(line) for line in output.splitlines()]
    for line in re.findall(r"^.*\w.*", "".join(find_blocks(page, "text")), re.M):
        assert approximate_floats(parse_output_line(line), DECIMAL_TOLERANCE) in printed_lines, f"{line}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], anchor


def test_command_reference_is_current():
    committed_text = command_reference.PAGE.read_text(encoding="utf-8")
    assert committed_text == command_reference.render_reference(), "run: python -m scripts.command_reference"


def test_help_loads_no_heavy_library():
    heavy_modules = {
        "numpy",
        "pyarrow",
        "duckdb",
        "onnxruntime",
        "tokenizers",
        "pypdfium2",
        "torch",
        "fastapi",
        "jinja2",
    }
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sidestep", "--help"], capture_output=True, text=True
    )
    assert "score" in process.stdout
    assert not heavy_modules & {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
