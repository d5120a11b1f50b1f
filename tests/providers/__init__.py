"""One loopback server for the live and batch protocols of Anthropic, Gemini and OpenAI, and for chat completions."""

from tests.providers.messages import MockReply, MockRequest, make_marked_pairs, reply_by_marker
from tests.providers.server import MockProviderServer

__all__ = ["MockProviderServer", "MockReply", "MockRequest", "make_marked_pairs", "reply_by_marker"]
