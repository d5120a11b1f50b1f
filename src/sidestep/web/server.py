"""Serving an ASGI app with uvicorn, behind `AccessControlMiddleware`."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.web.access_control import AccessControlMiddleware, AccessPolicy

logger = get_logger(__name__)


def run_server(app: ASGIApp, access: AccessPolicy, port: int, on_stop: Callable[[], None] | None = None) -> None:
    """Log the URL, and serve `app` on `access.host` and `port` until interrupted.

    A `port` of 0 selects a free port. `on_stop` is called at shutdown.
    """
    with open_listener(access.host, port) as listener, suppress(KeyboardInterrupt):
        sign_in = "?token=YOUR_TOKEN" if access.token else ""
        logger.info(f"Serving on {get_url(listener)}{sign_in} (Ctrl-C stops it)")
        create_server(app, access, on_stop).run([listener])


def open_listener(host: str, port: int) -> socket.socket:
    """Return a socket listening on `host` and `port`, so that a bind error is reported before the server starts."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise SidestepError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Avoids a 40 ms delayed ACK per response.
    return listener


def get_url(listener: socket.socket) -> str:
    """Return the HTTP URL of `listener`."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def create_server(app: ASGIApp, access: AccessPolicy, on_stop: Callable[[], None] | None = None) -> uvicorn.Server:
    """Return a uvicorn server that serves `app` under the policy `access`, and calls `on_stop` at shutdown.

    The access log is disabled, because a request URL can contain the token.
    """
    config = uvicorn.Config(
        AccessControlMiddleware(app, access),
        ws="none",
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=10,
    )
    return _Server(config, on_stop)


class _Server(uvicorn.Server):
    """Calls `on_stop` when shutdown begins. The ASGI lifespan event is sent only after all requests have ended."""

    def __init__(self, config: uvicorn.Config, on_stop: Callable[[], None] | None) -> None:
        super().__init__(config)
        self._on_stop = on_stop

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._on_stop:
            self._on_stop()
        await super().shutdown(sockets)
