"""Reviewer names: one canonical form for all spellings of a name, in any script."""

import re
import unicodedata
from collections.abc import Collection

from sidestep.errors import UsageError

MAX_NAME_LENGTH = 24


def resolve_reviewer_name(raw_name: str, stored_names: Collection[str] = ()) -> str:
    """Return the member of `stored_names` equal to `raw_name` after normalization, else the normalized `raw_name`."""
    if raw_name in stored_names:
        return raw_name
    name = _normalize_name(raw_name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UsageError(f"The reviewer name must have 1 to {MAX_NAME_LENGTH} letters or digits, got {len(name)}.")
    return next((stored for stored in sorted(stored_names) if _normalize_name(stored) == name), name)


def find_similar_name(name: str, stored_names: Collection[str]) -> str | None:
    """Return the member of `stored_names` equal to `name` without combining marks. None if `name` itself is stored.

    Also return None if no member matches. Release 0.1.0 stored names in that form. Several names can share it, so the
    reviewer must confirm the match.
    """
    if name in stored_names:
        return None
    forms = ("_".join(re.findall(r"[^\W_]+", text)) for text in (name, unicodedata.normalize("NFD", name)))
    return next((form for form in forms if form in stored_names), None)


def _normalize_name(raw_name: str) -> str:
    """Return `raw_name` NFKC-normalized and case-folded, with underscores between words. Keep combining marks."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", raw_name).casefold())
    visible = (character for character in folded if unicodedata.category(character) != "Cf")
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in visible).split())
