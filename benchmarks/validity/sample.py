"""The scored questions of a random sample of companies, and their calls."""

from hashlib import blake2b
from pathlib import Path

import pandas as pd
from non_answer.non_answers import non_answers  # Gow's own code, from the package ling-features.

import sidestep
from sidestep.scoring.reference_distribution import MIN_QUESTIONS
from sidestep.sentences import split_sentences

CALL_KEY = ["ticker", "year", "quarter"]


def load_questions(
    pairs_path: Path, cache_directory: Path, company_count: int | None, call_limit: int | None, device: str
) -> pd.DataFrame:
    """Return the labelled pairs of the first `call_limit` calls of `company_count` companies.

    Scores are saved in `cache_directory`, and reused if their model and row count match.
    """
    pairs, scorer = pd.read_parquet(pairs_path), sidestep.load(device=device)
    if call_limit:
        pairs = pairs[(4 * pairs.year + pairs.quarter).groupby(pairs.ticker).rank("dense") <= call_limit]
    tickers = sorted(pairs.ticker.unique(), key=lambda ticker: blake2b(ticker.encode(), digest_size=8).digest())
    cache_directory.mkdir(exist_ok=True)
    tables = []
    for ticker in tickers[:company_count]:
        path = cache_directory / f"{ticker}.parquet"
        company = pairs[pairs.ticker == ticker]
        if not path.exists() or list(pd.read_parquet(path, columns=["model"]).model) != [scorer.name] * len(company):
            sidestep.score(company, model=scorer).write(path)
        tables.append(pd.read_parquet(path, columns=[*CALL_KEY, "answer", "evasion", "p_non_answer", "topic"]))
    questions = pd.concat(tables, ignore_index=True).dropna(subset="evasion")
    questions = questions[questions.groupby(CALL_KEY).evasion.transform("size") >= MIN_QUESTIONS]
    calls = questions.groupby(CALL_KEY).evasion
    return questions.assign(
        period=4 * questions.year + questions.quarter,
        # The pairs have no analyst names. An analyst's questions are consecutive, so at most one is in both halves.
        half=2 * calls.cumcount() // calls.transform("size"),
        gow=[float(bool(non_answers(split_sentences(answer)))) for answer in questions.answer],
    ).drop(columns="answer")


def aggregate_calls(questions: pd.DataFrame) -> pd.DataFrame:
    """Return one row per call, in order of time, with the mean evasion of the call and of each half."""
    key = [*CALL_KEY, "period"]
    groups = questions.groupby(key)
    halves = questions.pivot_table("evasion", key, "half").rename(columns={0: "first_half", 1: "second_half"})
    means = groups[["evasion", "p_non_answer", "gow"]].mean()
    return means.assign(question_count=groups.size()).join(halves).reset_index()
