"""Terminal output and self-contained offline HTML pages.

`terminal` and `html` render verdicts, using `call/` and `summary/`. The other modules are named after the command whose
results they render. `formatting`, `table` and `templating` are shared.
"""
