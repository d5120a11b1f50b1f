"""Convert HTML and Markdown to plain text, and XML to the same kind of tree as parsed JSON."""

import re
from typing import Any

from lxml import etree

from sidestep.transcripts.documents.non_transcripts import REPORT_MESSAGE
from sidestep.transcripts.limits import MAX_DEPTH, UnreadableDocumentError

_NON_CONTENT_TAGS = (
    "script",
    "style",
    "noscript",
    "template",
    "svg",
    "nav",
    "aside",
    "footer",
    "button",
    "select",
    "iframe",
)
_BLOCK_TAGS = (
    *("p", "div", "br", "li", "tr", "td", "th", "dt", "dd", "hr", "pre", "title"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "header", "blockquote", "figcaption", "cite"),
)
_BLOCK_END = "\ue000"  # A private-use sentinel that survives the collapsing of whitespace.
_REPORT_MARKERS = "//meta[@name='generator'][@content='Sidestep'] | //span[@class='brand'][svg][text()='Sidestep']"
"""An XPath that matches Sidestep's own pages. Those saved by the first release have no generator tag."""
_PARAGRAPH_TAGS = {"p", "plist", "para", "paragraph"}

_MARKDOWN_LINE = re.compile(r"^[ \t]{0,3}(?:#{1,6} |>(?!>) ?)", re.MULTILINE)
_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})\]\((?:https?:|/|#)[^()\s]{0,500}\)")
_MARKDOWN_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,3})(?=[^\s*_])([^*_\n]{1,300})\1")
_MARKDOWN_ROW = re.compile(r"^\|(.*)\|[ \t]*$", re.MULTILINE)


def extract_html_text(markup: str) -> str:
    """Return the visible text of `markup`, one block element per line, excluding navigation."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="replace"), parser)
    if root is None:
        return ""
    if root.xpath(_REPORT_MARKERS):
        raise UnreadableDocumentError(REPORT_MESSAGE)
    etree.strip_elements(root, *_NON_CONTENT_TAGS, with_tail=False)
    pieces, pre_depth = [], 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag == "pre":
            pre_depth += 1 if event == "start" else -1
        if element.tag in _BLOCK_TAGS:
            pieces.append(_BLOCK_END)
        text = (element.text if event == "start" else element.tail) or ""
        pieces.append(text.replace("\n", _BLOCK_END) if pre_depth else text)
    return "\n".join(" ".join(block.split()) for block in "".join(pieces).split(_BLOCK_END))


def strip_markdown(text: str) -> str:
    """Return `text` without Markdown heading, quote, link, emphasis and table syntax. Plain text is unchanged."""
    text = _MARKDOWN_LINK.sub(r"\1", _MARKDOWN_LINE.sub("", text))
    if "*" in text or "_" in text:
        text = _MARKDOWN_EMPHASIS.sub(r"\2", text)
    return _MARKDOWN_ROW.sub(lambda row: row[1].replace("|", "\n"), text)


def parse_xml_tree(markup: str) -> dict[str, Any]:
    """Parse `markup` into a dict keyed by attribute and child names, with entities and network access disabled."""
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(markup.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableDocumentError(f"the XML is malformed: {error.msg}") from error
    return {_get_local_name(root.tag): _convert_element(root, 0)}


def _convert_element(element: etree._Element, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise UnreadableDocumentError(f"the XML nests deeper than the limit of {MAX_DEPTH} levels")
    node: dict[str, Any] = {_get_local_name(name): value for name, value in element.attrib.items()}
    children: dict[str, list[Any]] = {}
    paragraphs = [element.text or ""]
    for child in element.iterchildren(etree.Element):
        if _get_local_name(child.tag) in _PARAGRAPH_TAGS and not child.attrib:
            paragraphs += ("".join(part.itertext()) for part in (child.findall("{*}p") or [child]))
        else:
            children.setdefault(_get_local_name(child.tag), []).append(_convert_element(child, depth + 1))
        paragraphs.append(child.tail or "")
    text = "\n".join(filter(str.strip, paragraphs)).strip()
    if not node and not children:
        return text
    for name, siblings in children.items():
        is_turn = isinstance(siblings[0], dict) and "speaker" in siblings[0] and "text" in siblings[0]
        node[name] = siblings if len(siblings) > 1 or is_turn else siblings[0]
    if _get_local_name(element.tag) == "speaker" and text:  # A turn, whose attribute identifies the speaker.
        node["speaker"] = node.pop("name", None) or node.pop("id", None)
    if text:
        node["name" if _get_local_name(element.tag) == "participant" else "text"] = text
    return node


def _get_local_name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()
