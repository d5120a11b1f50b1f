"""Scoring jobs: assembly, progress reporting, checkpointing, and distribution over a Ray cluster."""
