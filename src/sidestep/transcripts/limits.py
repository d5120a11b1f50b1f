"""The transcript reader's input limits, and the exception that its modules raise."""

MAX_BYTES = 256 * 2**20
"""The maximum size of a document, before and after decompression. One call is about 60 kB of text."""

MAX_PAGES = 5000
MAX_DEPTH = 40
"""The maximum nesting depth of JSON or XML."""
MAX_SHORT_LINES, MIN_MEAN_LINE_LENGTH = 50_000, 20
"""Text with more lines than `MAX_SHORT_LINES` must average `MIN_MEAN_LINE_LENGTH` characters. Speech has over 30."""


class UnreadableDocumentError(Exception):
    """A document yields no call. The message omits the file name, which `reader` prepends."""


def check_size(size: int) -> None:
    """Raise `UnreadableDocumentError` if `size`, in bytes, exceeds `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise UnreadableDocumentError(f"the size is {size / 2**20:,.0f} MB, over the limit of {MAX_BYTES // 2**20} MB")


def check_line_count(text: str) -> None:
    """Raise `UnreadableDocumentError` if `text` has too many short lines. Parsing time grows with the line count."""
    line_count = max(text.count("\n"), text.count("\r")) + text.count("\f")
    if line_count > max(MAX_SHORT_LINES, len(text) / MIN_MEAN_LINE_LENGTH):
        raise UnreadableDocumentError(
            f"it has {line_count:,} lines that average under {MIN_MEAN_LINE_LENGTH} characters, "
            f"over the limit of {MAX_SHORT_LINES:,} such lines"
        )
