"""A sample call and helpers that read it. Every company, person and figure is fictional."""

import json

from sidestep.transcripts import pair_call, read_calls

OPENING = """\
Operator: Good day, and welcome to the Larkfield Mills second quarter 2024 earnings call.
Nora Halvorsen: Thank you. Revenue grew 4% in the quarter, and we opened the new mill on time. We can take questions.
Operator: Our first question comes from Ada Quill with Northgale Capital.
"""
QUESTION = "What was the gross margin of the paper segment in the quarter?"
ANSWER = "It was 31%, which is two points more than we had a year ago."
CALL = f"{OPENING}Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nOperator: This concludes today's call.\n"


def read_document_calls(document):
    if isinstance(document, dict | list):
        document = json.dumps(document)
    return list(read_calls(document.encode() if isinstance(document, str) else document, "fiction.txt"))


def read_pairs(document, **options):
    return [pair for call in read_document_calls(document) for pair in pair_call(call, **options)]


def read_exchanges(session, **options):
    """Return the (question, answer) tuples of a call made of `OPENING` and the lines of `session`."""
    lines = "\n".join(line.strip() for line in session.strip().splitlines())
    return [(pair.question, pair.answer) for pair in read_pairs(OPENING + lines, **options)]
