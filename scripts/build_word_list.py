"""Rebuild the transcript reader's word list from a Parquet table of pairs with `ticker`, `question` and `answer`.

usage: python -m scripts.build_word_list PAIRS.parquet
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq

from sidestep.transcripts.vocabulary import WORD_LIST_PATH

MIN_COMPANY_COUNT = 12
"""A word is listed if this many companies' calls have it in lower case, which excludes names and jargon."""
SHORT_WORDS = "a i ah am an as at be by do go he hi if in is it me my no of oh ok on or so to uh um up us vs we"
"""The only listed words under three letters. The others in transcripts are mostly fragments."""
CALENDAR_WORDS = """january february april june july august september october november december
monday tuesday wednesday thursday friday saturday sunday"""
_WORD = re.compile(r"(?<!\S)[a-z]{3,}(?=[.,?]?(?!\S))")


def build_word_list(path: Path) -> list[str]:
    company_words: defaultdict[str, set[str]] = defaultdict(set)
    for batch in pq.ParquetFile(path).iter_batches(columns=["ticker", "question", "answer"]):
        for row in batch.to_pylist():
            company_words[row["ticker"]].update(_WORD.findall(f"{row['question']} {row['answer']}"))
    counts = Counter(word for words in company_words.values() for word in words)
    frequent_words = {word for word, count in counts.items() if count >= MIN_COMPANY_COUNT}
    return sorted(frequent_words.union(SHORT_WORDS.split(), CALENDAR_WORDS.split()))


if __name__ == "__main__":
    WORD_LIST_PATH.write_text("\n".join(build_word_list(Path(sys.argv[1]))) + "\n", encoding="ascii")
