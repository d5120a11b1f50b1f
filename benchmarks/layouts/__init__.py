"""Typeset calls whose pairs are known in random layouts, and measure how many the reader recovers."""
