"""The report of one call: its metrics, its comparison with reference calls, and its exchanges."""
