"""Selecting pairs by company, date, the paper's thresholds and sampling, with a count for each drop reason."""
