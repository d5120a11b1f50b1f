"""The `providers` fixture, and one model name for each provider."""

import os

import pytest

from tests.providers.server import MockProviderServer

PROVIDERS = ["anthropic:claude-opus-5-6", "google:gemini-3.8-flash", "openai:gpt-6.2-sol"]


@pytest.fixture
def providers(monkeypatch):
    """Run the mock server, with real keys and base URLs unset so that no test can reach a provider."""
    pytest.importorskip("pydantic_ai")
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GEMINI_", "GOOGLE_", "OPENAI_", "SIDESTEP_API_KEY")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("sidestep.llm.client.INITIAL_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr("sidestep.consensus.voters.batches.INITIAL_POLL_SECONDS", 0.01)
    # The mock needs no certificates, and loading them for each client would take most of these tests' time.
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_, **__: None)
    with MockProviderServer().run_in_thread() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
