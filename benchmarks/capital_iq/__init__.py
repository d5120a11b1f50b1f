"""Synthetic Capital IQ exports, and the baseline script for `benchmarks.corpus`."""
