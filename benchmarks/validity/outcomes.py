"""Regressions of later earnings misses and returns on evasion. The specifications were fixed before any result."""

import pandas as pd
import statsmodels.formula.api as smf

from benchmarks.validity.sample import CALL_KEY

OUTCOMES = {"miss": "Next quarter's earnings miss", "return_next_60_days": "Return over the next 60 days"}
FORMULA = "{outcome} ~ evasion + eps_surprise + return_around_call + C(ticker) + C(calendar_quarter)"


def regress_outcome(calls: pd.DataFrame, outcomes: pd.DataFrame, outcome: str) -> dict[str, float]:
    """Return the effect of one standard deviation of evasion on `outcome`, with errors clustered by firm."""
    table = calls.merge(outcomes, on=CALL_KEY)
    table["miss"] = (table.next_eps_surprise < 0).astype(float).where(table.next_eps_surprise.notna())
    table["calendar_quarter"] = pd.to_datetime(table.date).dt.to_period("Q").astype(str)
    table = table.dropna(subset=[outcome, "eps_surprise", "return_around_call"])
    table = table[table.duplicated("ticker", keep=False)]  # A firm effect fits a firm's only call exactly.
    table["eps_surprise"] = table.eps_surprise.clip(*table.eps_surprise.quantile([0.01, 0.99]))
    table["evasion"] /= table.evasion.std()
    model = smf.ols(FORMULA.format(outcome=outcome), table)
    result = model.fit(cov_type="cluster", cov_kwds={"groups": table.ticker.factorize()[0]}, use_t=True)
    return {
        "interval": (result.params["evasion"], *result.conf_int().loc["evasion"]),
        "p_value": result.pvalues["evasion"],
        "call_count": len(table),
        "firm_count": table.ticker.nunique(),
        "mean": table[outcome].mean(),
    }
