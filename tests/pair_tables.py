"""A small table of pairs, and a stub scorer. The companies and the calls are fictional."""

import csv
import io
import zipfile

from sidestep import Label, Scorer, Verdict
from sidestep.records import NO_QUESTION

HEADER = ["id", "ticker", "date", "question", "answer", "gvkey"]
ROWS = [
    ["007", "HGCS", "2025-10-28", "What will margins be, roughly?", 'We don’t guide on "margins"; sorry.', "001004"],
    ["12345678901234567890", "HGCS", "2025-02-03", "How is the café line?\nAnd freight?", "Up €5 million.", "001004"],
    ["1e5", "NA", "2024-07-15", "Any buybacks?", "Yes | about $40 million.", "012141"],
]
CALL = """Operator: Our first question comes from {analyst} with Larkspur Securities.

{analyst}: Thanks for taking my question. What do you expect the gross margin of {product} to be next year?

Tobias Renwick: We do not guide on the margin of {product}, but we feel good about the business and our team.

{analyst}: Understood. And how many plants will you have running by the end of the year?

Tobias Renwick: We will have four plants running by December, and we expect a fifth in the spring.
"""


def build_call_text(product="freezers", analyst="Delphine Okonkwo"):
    return CALL.format(product=product, analyst=analyst)


def build_csv(rows=None, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows([HEADER, *ROWS] if rows is None else rows)
    return text.getvalue()


def build_records():
    return [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def convert_pairs_to_rows(pairs):
    """Convert `pairs` to the format of `ROWS`."""
    return [[pair.id, pair.ticker, pair.date, pair.question, pair.answer, *pair.extra.values()] for pair in pairs]


class WordScorer(Scorer):
    """Labels an answer that contains "guide" as evasive, and fails on one that contains "FAIL"."""

    name = "words 1"

    def score(self, pairs):
        for pair in pairs:
            if not pair.question.strip():
                yield Verdict(pair, self.name, skipped=NO_QUESTION)
            elif "FAIL" in pair.answer:
                yield Verdict.from_failure(pair, self.name, "the server is down")
            elif "guide" in pair.answer:
                yield Verdict(pair, self.name, Label.FULLY_EVASIVE, None, 0.125, 0.125, 0.75, evidence=pair.answer)
            else:
                yield Verdict(pair, self.name, Label.DIRECT, None, 0.875, 0.125, 0.0)
