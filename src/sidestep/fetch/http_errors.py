"""Conversion of a provider's error replies to exceptions whose messages omit the API key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote_plus

import requests

from sidestep.errors import SidestepError
from sidestep.fetch.provider import TIMEOUT_SECONDS, ProviderUnavailableError

_MAX_MESSAGE_LENGTH = 500
_UNAVAILABLE_STATUSES = (401, 402, 403, 429)
_MESSAGE_KEYS = ("Information", "Note", "Error Message", "message", "error", "detail")


@contextmanager
def translate_request_errors(provider_name: str, api_key: str) -> Iterator[None]:
    """Re-raise request and parsing errors as `SidestepError`, with the prefix `provider_name` and `api_key` redacted.

    The key is in every request URL, which `requests` quotes in its exceptions, and providers repeat it in messages.
    """

    def format_message(message: object) -> str:
        redacted = re.sub(f"{re.escape(api_key)}|{re.escape(quote_plus(api_key))}", "[key]", str(message), flags=re.I)
        return f"{provider_name}: {' '.join(redacted.split())[:_MAX_MESSAGE_LENGTH]}"

    try:
        yield
    except SidestepError as error:
        raise type(error)(format_message(error)) from None
    except requests.HTTPError as error:
        assert error.response is not None
        is_unavailable = error.response.status_code in _UNAVAILABLE_STATUSES
        error_type = ProviderUnavailableError if is_unavailable else SidestepError
        raise error_type(format_message(_describe_response(error.response))) from None
    except requests.Timeout, TimeoutError:
        raise ProviderUnavailableError(format_message(f"no reply within {TIMEOUT_SECONDS} seconds.")) from None
    except requests.JSONDecodeError:
        raise SidestepError(format_message("the reply is not JSON.")) from None
    except requests.RequestException as error:
        raise ProviderUnavailableError(format_message(f"the request failed ({type(error).__name__}).")) from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise SidestepError(format_message(f"the reply has an unexpected format ({error!r}).")) from None


def find_error_message(reply: object) -> str | None:
    """Return the provider's message in the parsed JSON `reply`, or None if it has none."""
    return next((str(reply[key]) for key in _MESSAGE_KEYS if key in reply), None) if isinstance(reply, dict) else None


def _describe_response(response: requests.Response) -> str:
    try:
        message = find_error_message(response.json()) or response.text
    except requests.JSONDecodeError:
        message = "" if "html" in response.headers.get("content-type", "") else response.text
    return f"HTTP {response.status_code} {response.reason}. {message}"
