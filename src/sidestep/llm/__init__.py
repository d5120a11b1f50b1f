"""Clients for language models behind an API. No provider SDK is imported before the first request."""
