"""Generate docs/commands.md from the commands' help text: `python -m scripts.command_reference`."""

import html
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
HEADER = """\
# Commands

This page is generated from `sidestep COMMAND --help`. Every command exits with 0 on success, 1 when an input or a row
failed (the rest is still written), and 2 on wrong usage. Messages and progress go to standard error.

"""


def render_reference():
    """Return the page: Typer's Markdown, without the headings and `--help` line repeated for every command."""
    command = [sys.executable, "-m", "typer", "sidestep.cli.app", "utils", "docs", "--name", "sidestep"]
    text = html.unescape(subprocess.run(command, capture_output=True, check=True, text=True).stdout)
    return HEADER + re.sub(r"\*\*\w+\*\*:\n\n|\* `--help`.*\n", "", text[text.index("## ") :]).strip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_reference(), encoding="utf-8")
