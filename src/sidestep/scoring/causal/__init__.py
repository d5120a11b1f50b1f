"""Scoring with a causal language model: Eva-4B, another hub model, or the output of `sidestep train`."""
