"""The parsed name of a remote model, and the API keys that may be sent to it."""

import os
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from sidestep.errors import UsageError

SERVER_KEY_VARIABLE = "SIDESTEP_API_KEY"
PROVIDER_KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "openai": ("OPENAI_API_KEY",),
}

_SERVER_SPEC_PATTERN = re.compile(r"(.+?)@(https?://.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """`provider:MODEL`, or `MODEL@URL` for an OpenAI-compatible server. Exactly one of `provider` and `url` is set."""

    model: str
    provider: str | None = None
    url: str | None = None

    @classmethod
    def from_string(cls, name: str) -> Self:
        """Return the spec parsed from `name`, a `--model` value.

        Raise `UsageError` for a URL that is invalid or could contain a secret, because `name` is written to outputs.
        """
        if not (match := _SERVER_SPEC_PATTERN.fullmatch(name)):
            provider, model = name.split(":", 1)
            return cls(model, provider=provider)
        model = match[1]
        try:
            parts = urlsplit(match[2].strip())
            has_host = bool(parts.hostname) and parts.port != 0
        except ValueError:
            has_host = False
        if not has_host:
            raise UsageError(f"The URL of {model} has no valid host and port. Write {model}@http://localhost:8080/v1.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UsageError(f"The URL of {model} must have no password or query. Use {SERVER_KEY_VARIABLE}.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path.strip("/") else "/v1"
        return cls(model, url=f"{parts.scheme}://{parts.netloc}{path}")

    def __str__(self) -> str:
        return f"{self.model}@{self.url}" if self.url else f"{self.provider}:{self.model}"

    def get_api_key(self, variable: str | None = None) -> str | None:
        """Return the API key in the environment variable `variable` or, if that is None, in the default variable.

        Return None for a server whose default variable is unset. Any other missing key raises `UsageError`.
        """
        defaults = PROVIDER_KEY_VARIABLES[self.provider] if self.provider else (SERVER_KEY_VARIABLE,)
        if variable not in defaults and any(variable in names for names in PROVIDER_KEY_VARIABLES.values()):
            raise UsageError(f"{self}: {variable} is sent only to its own provider. Name another variable in key_env.")
        for name in (variable,) if variable else defaults:
            if key := os.environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise UsageError(f"{name} must contain only printable ASCII characters.")
                return key
        if self.provider or variable:
            raise UsageError(f"{self} needs a key. Set {variable or ' or '.join(defaults)}.")
        return None
