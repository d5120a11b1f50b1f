"""Voters, which obtain one model's vote from the reply store, a local model, a live call or a batch."""
