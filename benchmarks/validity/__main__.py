"""Print the tables of docs/validity.md and draw its charts: `python -m benchmarks.validity`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.harness import ROOT, get_shared_directory, print_table
from benchmarks.validity import reliability
from benchmarks.validity.charts import write_charts
from benchmarks.validity.outcomes import OUTCOMES, regress_outcome
from benchmarks.validity.reliability import compute_interval
from benchmarks.validity.sample import aggregate_calls, load_questions


def format_interval(interval, digits=2):
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(*interval, n=digits)


def report_split_half(calls):
    pools = {f"{count} call{'s' * (count > 1)}": reliability.pool_calls(calls, count) for count in (1, 4, 8)}
    pools["1 call, within firm"] = reliability.subtract_firm_means(calls)
    results = {name: compute_interval(table, reliability.compute_split_half) for name, table in pools.items()}
    rows = (
        (name, len(table), round(table.question_count.mean()), *map(format_interval, results[name]))
        for name, table in pools.items()
    )
    print_table("Split-half", ("unit", "units", "questions each", "correlation", "reliability"), rows)
    return {name: result[1] for name, result in results.items()}


def report_variance(questions):
    intervals = 100 * compute_interval(questions, reliability.compute_variance_shares)
    shares = dict(zip([*reliability.COMPONENTS, "residual"], intervals, strict=True))
    print_table("Variance", ("component", "%"), ((name, format_interval(share, 1)) for name, share in shares.items()))
    logarithm = compute_interval(questions, lambda table: np.log(reliability.compute_required_questions(table)))
    print(f"\nQuestions for reliability {reliability.TARGET_RELIABILITY}: {format_interval(np.exp(logarithm), 0)}")
    return {name: share for name, share in shares.items() if name != "residual"}


def report_correlations(questions, calls):
    def format_correlation(table, first, second):
        return len(table), format_interval(compute_interval(table, lambda part: part[first].corr(part[second])))

    rows = (
        (lag, *format_correlation(reliability.pair_lagged_calls(calls, lag), "evasion", "evasion_earlier"))
        for lag in (1, 4, 8)
    )
    print_table("Persistence", ("quarters apart", "pairs of calls", "correlation"), rows)
    rows = (
        (
            column,
            *format_correlation(calls, column, "gow"),
            format_interval(compute_interval(questions, lambda part, name=column: roc_auc_score(part.gow, part[name]))),
        )
        for column in ("evasion", "p_non_answer")
    )
    print_table("Gow et al.'s non-answers", ("measure", "calls", "correlation by call", "AUC by answer"), rows)


def report_outcomes(calls, outcomes):
    results = {name: regress_outcome(calls, outcomes, name) for name in OUTCOMES}
    effects = {name: 100 * np.array(result["interval"]) for name, result in results.items()}
    rows = (
        (
            OUTCOMES[name],
            result["call_count"],
            result["firm_count"],
            f"{100 * result['mean']:.1f}",
            format_interval(effects[name]),
            f"{result['p_value']:.2f}",
        )
        for name, result in results.items()
    )
    print_table("Outcomes, in points", ("outcome", "calls", "firms", "mean", "effect of 1 SD", "p"), rows)
    return dict(zip(("earnings miss", "60-day return"), effects.values(), strict=True))


def run_benchmark(
    companies: int | None = None,
    calls_per_company: int | None = None,
    cache: Path = ROOT / ".validity_cache",
    chart: Path = ROOT / "docs/images/validity.png",
    device: str = "cpu",
):
    """Measure a random sample of `companies` companies, or all of them. Scores are saved in `cache`."""
    data_directory = get_shared_directory() / "data"
    questions = load_questions(data_directory / "unlabelled.parquet", cache, companies, calls_per_company, device)
    calls = aggregate_calls(questions)
    print(f"{len(questions):,} questions, {len(calls):,} calls, {calls.ticker.nunique():,} companies")
    panels = {
        "Reliability of mean evasion": report_split_half(calls),
        "Share of a question's variance (%)": report_variance(questions),
        "Effect of 1 SD of evasion (points)": report_outcomes(
            calls, pd.read_parquet(data_directory / "outcomes.parquet")
        ),
    }
    report_correlations(questions, calls)
    write_charts(chart, panels)


typer.run(run_benchmark)
