"""Recipes, and the two trainers that follow them: one for causal language models, one for encoders."""
