"""Remove page headers, footers and page numbers, which are detected by their repetition at page edges."""

import re
from collections import Counter, deque
from collections.abc import Callable
from itertools import takewhile

from sidestep.transcripts.gaps import GAP_MARKER
from sidestep.transcripts.layout.label_parser import parse_label_line
from sidestep.transcripts.layout.lines import PAGE_BREAK, ends_sentence
from sidestep.transcripts.layout.metadata import is_call_title
from sidestep.transcripts.person_names import has_title

_MAX_EDGE_LINES = 12
_MAX_LINE_LENGTH = 400
_DIGITS = re.compile("[0-9]+")
_PAGE_NUMBER = re.compile(r"(?:page ?)?[-–|( ]{0,2}\d{1,4}(?: ?(?:of|/) ?\d{1,4})?[-–|) ]{0,2}(?:p ?a ?g ?e)?", re.I)
_FOOTER_TEXT = re.compile(r"page #|#/#$|©|copyright|all rights reserved|https?://|www\.|^#$|^- # -$")
_MIN_UNBROKEN_LENGTH = 2000
_INLINE_PAGE_NUMBER = re.compile(r"\bPage \d{1,4} of \d{1,4}\b")
_LEADING_TITLE = re.compile(r".{5,120}?\bCall(?: Transcript)?\b")
_TITLE_END = re.compile(r"Earnings Call(?![.,]| Transcript)")
_MIN_INLINE_TITLE_COUNT = 4
_RUNNING_TITLE = re.compile(r"earnings|conference call|transcript")


def remove_headers_footers(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return `lines` without page headers and footers, and a list with one copy of each removed line.

    The removed lines are returned because page headers often contain the date.
    """
    lines = [
        part
        for line in _strip_inline_titles(lines)
        for part in (_split_page_margins(line) if len(line) > _MIN_UNBROKEN_LENGTH else (line,))
    ]
    templates = {line: _DIGITS.sub("#", line.lower()) if len(line) < _MAX_LINE_LENGTH else line for line in lines}
    templates |= {line: line for line in templates if line.startswith(GAP_MARKER) or "speaker" in templates[line]}
    counts = Counter(templates[line] for line in lines)
    separators = set() if PAGE_BREAK in lines else _find_page_separators(lines, templates, counts)
    pages: list[deque[str]] = [deque()]
    removed: dict[str, str] = {}
    for line in lines:
        if line == PAGE_BREAK or templates[line] in separators:
            removed.setdefault(templates[line], line)
            pages.append(deque())
        elif line or pages[-1]:
            pages[-1].append(line)
    for _ in range(_MAX_EDGE_LINES if len(pages) > 1 else 0):
        edges = _find_repeated_edges(pages, templates, counts) | removed.keys()
        stripped = [line for page in pages for line in _strip_page_edges(page, lambda line: templates[line] in edges)]  # noqa: B023
        if not stripped:
            break
        for line in stripped:
            removed.setdefault(templates[line], line)
    # A multi-column page is not sorted by position, so its footer can be at any index.
    long_templates = {template for template in removed if len(template) > 20}
    kept = [line for page in pages for line in page if templates[line] not in long_templates]
    if footers := [template for template in long_templates if _FOOTER_TEXT.search(template)][:_MAX_EDGE_LINES]:
        kept = [_strip_footer(line, templates[line], footers) for line in kept]
    return kept, [line for line in removed.values() if line != PAGE_BREAK]


def _strip_inline_titles(lines: list[str]) -> list[str]:
    """Return `lines` without a running title that a conversion from PDF has merged into several paragraphs."""
    paragraphs = [line for line in lines if len(line) > _MAX_LINE_LENGTH and "Earnings Call" in line]
    contexts = [
        line[max(match.start() - 80, 0) : match.end()]
        for line in paragraphs[:50]
        for match in _TITLE_END.finditer(line)
    ]
    if len(paragraphs) < _MIN_INLINE_TITLE_COUNT or len(contexts) < _MIN_INLINE_TITLE_COUNT:
        return lines
    title = _find_common_suffix(contexts[1:])  # The first can be the spoken welcome.
    if not is_call_title(title):
        return lines
    pattern = re.compile(rf"(?<!\bthe)(?<!\bto) {re.escape(title)}(?= |$)")
    return [pattern.sub("", line) for line in lines]


def _split_page_margins(line: str) -> list[str]:
    """Return `line`, a text without line breaks, split so that each page header and footer is a separate item."""
    # The first page's header starts the text. A footer is the repeated text before each page number.
    margins = [re.escape(title[0]) for title in [_LEADING_TITLE.match(line)] if title and line.count(title[0]) > 1]
    contexts = [line[max(match.start() - 150, 0) : match.start()] for match in _INLINE_PAGE_NUMBER.finditer(line)]
    if len(contexts) > 1:
        footer = _find_common_suffix(contexts)
        margins += [_INLINE_PAGE_NUMBER.pattern, *([re.escape(footer)] if _FOOTER_TEXT.search(footer.lower()) else [])]
    return [part.strip() for part in re.split(f"({'|'.join(margins)})", line) if part.strip()] if margins else [line]


def _find_common_suffix(texts: list[str]) -> str:
    """Return the longest sequence of words that is a suffix of all `texts`."""
    columns = zip(*(reversed(text.split()) for text in texts), strict=False)
    return " ".join(reversed([words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]))


def _strip_footer(line: str, template: str, footers: list[str]) -> str:
    """Return `line` without a trailing footer, if its `template` ends with one of `footers`.

    Text extraction joins a footer to a preceding line that ends in a hyphen.
    """
    for footer in footers:
        if template.endswith(footer):
            return re.sub(re.escape(footer).replace(r"\#", r"\d+") + "$", "", line, flags=re.IGNORECASE).rstrip()
    return line


def _find_page_separators(lines: list[str], templates: dict[str, str], counts: Counter[str]) -> set[str]:
    """Return the templates of the repeated `lines` that mark page boundaries in text without form feeds.

    `templates` maps each line to its template, and `counts` has each template's frequency.
    """
    line_counts = Counter(lines)
    separators = set()
    for line, template in templates.items():
        if counts[template] >= 2 and len(line) < _MAX_LINE_LENGTH:
            is_labelled = (label := parse_label_line(line)) is not None and bool(label.speech)
            is_repeated = line_counts[line] >= 3 or (line_counts[line] == 2 and line == lines[0])
            is_page_header = is_repeated and _RUNNING_TITLE.search(template) and not ends_sentence(line)
            if (is_page_header or _FOOTER_TEXT.search(template)) and not is_labelled:
                separators.add(template)
    return separators


def _find_repeated_edges(pages: list[deque[str]], templates: dict[str, str], counts: Counter[str]) -> set[str]:
    """Return the templates that occur mostly as the first or last line of several `pages`.

    `templates` maps each line to its template, and `counts` has each template's frequency. Speaker labels occur mostly
    inside pages. Blank lines at the edges of `pages` are removed in place.
    """
    for page in pages:
        _strip_page_edges(page, lambda line: not line)
    outermost = [line for page in pages if page for line in {page[0], page[-1]}]
    repeats = Counter(templates[line] for line in outermost)
    edges = set()
    for line in set(outermost):
        page_count = repeats[templates[line]]
        on_most = page_count >= max(2, 0.6 * len(pages))
        on_some = page_count >= 3 and (len(line) > 90 or not _is_possible_speech(line))
        if _PAGE_NUMBER.fullmatch(line) or ((on_most or on_some) and page_count >= 0.6 * counts[templates[line]]):
            edges.add(templates[line])
    return edges


def _is_possible_speech(line: str) -> bool:
    """Return whether `line` is a label, a title or a sentence, any of which can recur at page edges by chance."""
    return ends_sentence(line) or has_title(line) or parse_label_line(line) is not None


def _strip_page_edges(page: deque[str], should_remove: Callable[[str], bool]) -> list[str]:
    """Remove and return the lines at both ends of `page` that satisfy `should_remove`."""
    stripped = []
    while page and should_remove(page[0]):
        stripped.append(page.popleft())
    while page and should_remove(page[-1]):
        stripped.append(page.pop())
    return stripped
