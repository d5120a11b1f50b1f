"""Reading a user's prompt template from a text file or a Python script."""

import ast
import re
from pathlib import Path

from sidestep.errors import UsageError

_FORMAT_FIELD = re.compile(r"\{\{|\}\}|\{(question|answer|label_a|label_b)\}")
_DOUBLE_BRACE_QUESTION = re.compile(r"\{\{\s*question\s*\}\}")


def read_template(path: str) -> str:
    """Return the template at `path`, with `str.format` fields such as `{question}` converted to `{{question}}`."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(f"{path}: prompt must be 'rubric', 'paper', 'asks' or a file: {cause}") from error
    if Path(path).suffix == ".py":
        text = _extract_string_literal(text, path)
    if _DOUBLE_BRACE_QUESTION.search(text) or "{question}" not in text:
        return text
    has_escapes = "{{" in text  # Otherwise `}}` closes two JSON objects.
    return _FORMAT_FIELD.sub(
        lambda match: "{" + match[0] + "}" if match[1] else match[0][0] if has_escapes else match[0], text
    )


def _extract_string_literal(source: str, path: str) -> str:
    """Return the only string literal in `source` that has a question placeholder. The script is parsed, never run."""
    try:
        constants = [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    except SyntaxError as error:
        raise UsageError(f"{path}: is not valid Python: {error.msg} (line {error.lineno}).") from error
    templates = {value for value in constants if isinstance(value, str) and "{question}" in value}
    if len(templates) != 1:
        raise UsageError(f"{path}: expected one string literal with {{question}}, found {len(templates)}.")
    return templates.pop()
