"""Aggregation of scores by call, company, period or speaker. The entry point is `panel.Summary`."""
