"""The variable labels of the summary tables. Stata limits a label to 80 characters."""

from sidestep.corpus.summary.by import By
from sidestep.records import AskStatus, Label, Tactic, Topic

_LABELS = {
    "company_key": "Company identity: companyid, else ticker, else normalised name",
    "executive": "Executive, under the most frequent spelling",
    "analyst": "Analyst, under the most frequent spelling",
    "analyst_firm": "Analyst's most frequent firm",
    "latest_date": "Date of the company's latest call",
    "latest_year": "Fiscal year of the company's latest call",
    "latest_quarter": "Fiscal quarter of the company's latest call",
    "calls": "Number of calls with a scored question",
    "questions": "Number of scored questions",
    "skipped": "Number of turns that hold no question",
    "failed": "Number of pairs that could not be scored",
    **{f"n_{label}": f"Number of answers labelled {label}" for label in Label},
    **{f"share_{label}": f"Share of answers labelled {label}" for label in Label},
    **{f"n_{tactic}": f"Number of answers with the tactic {tactic}" for tactic in Tactic},
    "evasion": "Mean evasion over questions, 0 to 1",
    "evasion_low": "Lower bound of the 95% interval of evasion",
    "evasion_high": "Upper bound of the 95% interval of evasion",
    "evasion_shrunk": "Evasion shrunk towards the table's mean (uses later calls)",
    "evasion_adjusted": "Evasion less the reference for the same topics and forward-looking asks",
    "evasion_latest": "Mean evasion of the company's latest call",
    "evasion_earlier": "Mean evasion over the questions of the company's earlier calls",
    "rank": "Rank by evasion_shrunk, 1 is the most evasive (uses later calls)",
    "percentile": "Percentile of evasion among the model's reference calls, 0 to 100",
    "non_answer_rate": "Mean probability of an explicit non-answer",
    "answer_words": "Mean number of words per answer",
    "question_words": "Mean number of words per question",
    "earlier_calls": "Number of the company's earlier calls",
    "change": "Evasion less that of the company's earlier calls",
    "change_low": "Lower bound of the 95% interval of change",
    "change_high": "Upper bound of the 95% interval of change",
    "change_from_previous": "Evasion less that of the company's previous call",
    "analysts": "Number of named analysts with a scored question",
    "asks": "Number of asks",
    "open_asks": "Number of asks left open: partial or unanswered, and not answered later",
    "answered_later": "Number of open asks that were answered on a follow-up",
    "share_open": "Share of asks left open",
    "share_forward_looking": "Share of asks about the future",
    **{f"share_topic_{topic}": f"Share of asks on the topic {topic}" for topic in Topic},
}
_TOPIC_LABELS = {
    "topic": "Topic of the asks",
    "calls": "Number of calls with an ask on the topic",
    "questions": "Number of questions with an ask on the topic",
    **{f"n_{status}": f"Number of asks with the status {status}" for status in AskStatus},
    "share_not_answered": "Share of asks that are partial or unanswered, regardless of follow-ups",
    "share_not_answered_low": "Lower bound of the 95% interval of share_not_answered",
    "share_not_answered_high": "Upper bound of the 95% interval of share_not_answered",
    "share_not_answered_shrunk": "share_not_answered shrunk towards the table's mean",
    "reference_share_not_answered": "share_not_answered in the model's reference calls",
    "rank": "Rank by share_not_answered_shrunk, 1 is the least answered",
    "evasion": "Mean over asks of 0.5 * p_partial + p_unanswered",
}


def get_variable_labels(by: By) -> dict[str, str]:
    """Return the variable labels by column for the summary grouped by `by`, except those of score table columns."""
    return _LABELS | (_TOPIC_LABELS if by is By.TOPIC else {})
