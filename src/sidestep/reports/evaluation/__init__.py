"""The reports of the `evaluate` and `agree` commands."""
