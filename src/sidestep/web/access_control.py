"""Host, origin, token and request size checks for Sidestep's servers.

Any page open in the user's browser can reach a server on loopback. The Host check prevents DNS rebinding, and the
Origin check prevents cross-site requests.
"""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sidestep.errors import UsageError
from sidestep.reports.templating import render_template

MEGABYTE = 1_000_000
MIN_TOKEN_LENGTH = 8
HEALTH_PATH = "/health"
"""The only path that requires no token, so that a process supervisor can poll it."""

_RESPONSE_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class AccessPolicy:
    """A server's bind address and request limits. `token` is required unless every host is a loopback address."""

    host: str = "127.0.0.1"
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    """Additional names accepted in the Host header."""
    max_bytes: int = 50 * MEGABYTE

    def __post_init__(self) -> None:
        exposed = [name for name in (self.host, *self.allowed_hosts) if not _is_loopback(name)]
        if exposed and not self.token:
            raise UsageError(
                f"Other machines can reach {exposed[0] or 'this address'}, so the server needs a token. "
                "Set SIDESTEP_TOKEN, or pass --token, to a long random string."
            )
        if self.token and len(self.token) < MIN_TOKEN_LENGTH:
            raise UsageError(f"The token must have at least {MIN_TOKEN_LENGTH} characters, got {len(self.token)}.")

    def is_allowed_host(self, host_header: str) -> bool:
        """Return whether `host_header` is loopback, a configured name, or an IP address on a non-loopback server."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        if _is_loopback(name) or name in (known.lower() for known in (self.host, *self.allowed_hosts)):
            return True
        return not _is_loopback(self.host) and _parse_ip_address(name) is not None

    def is_valid_token(self, token: str | None) -> bool:
        """Return whether `token` equals `self.token`, compared in constant time, or True if no token is set."""
        return not self.token or secrets.compare_digest((token or "").encode(), self.token.encode())


class AccessControlMiddleware:
    """ASGI middleware that enforces an `AccessPolicy`."""

    def __init__(self, app: ASGIApp, access: AccessPolicy) -> None:
        self.app = app
        self.access = access
        # Browsers send a host's cookies to all its ports, so the cookie holds a per-process secret, not the token.
        self._cookie = f"sidestep-{secrets.token_hex(4)}"
        self._session = secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.access.max_bytes:
                raise HTTPException(413, self._describe_size_limit())
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        respond = self._intercept_request(Request(scope)) or self.app
        await respond(scope, receive_within_limit, send_with_headers)

    def _intercept_request(self, request: Request) -> Response | None:
        """Return an error or sign-in response for `request`, or None to pass it to the app."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self.access.is_allowed_host(host):
            return _build_error_response(403, f"The Host header {host!r} is not an allowed host name.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return _build_error_response(403, f"Cross-site requests are rejected: the Origin header is {origin!r}.")
        if (
            self.access.token
            and request.method == "GET"
            and self.access.is_valid_token(request.query_params.get("token"))
        ):
            return self._start_session(request)
        if request.scope["path"] != HEALTH_PATH and not self._is_authenticated(request):
            return _build_unauthorized_response(request)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and float(length) > self.access.max_bytes:
            return _build_error_response(413, self._describe_size_limit())
        return None

    def _is_authenticated(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self.access.is_valid_token(token if scheme.lower() == "bearer" else None):
            return True
        return secrets.compare_digest(request.cookies.get(self._cookie, "").encode(), self._session.encode())

    def _start_session(self, request: Request) -> Response:
        """Return a redirect that sets the session cookie and removes `token` from the URL of `request`.

        The redirect removes the token from the browser's address bar.
        """
        response = RedirectResponse(request.url.remove_query_params("token"), 303)
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="lax")
        return response

    def _describe_size_limit(self) -> str:
        return f"The request is larger than this server's limit of {self.access.max_bytes / MEGABYTE:g} MB."


def _build_unauthorized_response(request: Request) -> Response:
    """Return a 401 response: the sign-in page if `request` is a GET that accepts HTML, else a JSON error."""
    headers = {"www-authenticate": "Bearer"}
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        parameters = dict(request.query_params)
        is_wrong_token = parameters.pop("token", None) is not None
        page = render_template("sign_in.html", is_wrong_token=is_wrong_token, parameters=parameters)
        return HTMLResponse(page, 401, headers)
    advice = "Send the header 'Authorization: Bearer TOKEN', or open /?token=TOKEN in a browser."
    return _build_error_response(401, f"This server needs its token. {advice}", headers)


def _build_error_response(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _parse_ip_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _parse_ip_address(name)
    return address.is_loopback if address else name.lower() == "localhost"
