"""The checks and conversions that apply to a document's text before its layout is parsed."""

from sidestep.transcripts.caption_turns import label_caption_turns
from sidestep.transcripts.documents.non_transcripts import reject_publication
from sidestep.transcripts.limits import UnreadableDocumentError, check_line_count

_LARGE_TEXT_LENGTH = 2**20
"""Text of this length takes seconds to parse, so it is first checked for the commonest English word."""


def prepare_text(text: str) -> str:
    """Return `text` with a speaker label for each `>>`. Raise `UnreadableDocumentError` if it is not a transcript."""
    check_line_count(text)
    if len(text) > _LARGE_TEXT_LENGTH and " the " not in text and " THE " not in text:
        raise UnreadableDocumentError("it contains no speech in English, the only supported language")
    reject_publication(text)
    return label_caption_turns(text)
