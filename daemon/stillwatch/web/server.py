"""The read-only HTTP server. It runs on threads of its own, and no client can hold it up."""

import errno
import gzip
import logging
import socket
import sys
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from stillwatch.model.errors import UserError
from stillwatch.web.routes import Reply, Routes
from stillwatch.web.source import Source

__all__ = ["Server", "Source"]

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 64
REQUEST_SECONDS = 10.0  # to send a whole request
REPLY_SECONDS = 120.0  # to take a whole reply

_HEADERS = {
    # plotly.js styles its charts inline.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Vary": "Accept-Encoding",
}
_BUSY = b"HTTP/1.0 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n"


class Server:
    """Takes its port at once, and answers from ``start`` until ``close``."""

    def __init__(self, address: tuple[str, int], source: Source) -> None:
        host, port = address
        try:
            self._listener = _Listener(host, port, Routes(source))
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            cause = "the port is taken, perhaps by another stillwatch" if taken else error.strerror
            place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            raise UserError(
                f"cannot listen on {place}: {cause}; choose another address as listen"
            ) from None
        self._thread = threading.Thread(
            target=self._listener.serve_forever, args=(0.2,), name="http", daemon=True
        )

    @property
    def port(self) -> int:
        return int(self._listener.server_address[1])

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._listener.shutdown()
        self._listener.server_close()


class _Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, host: str, port: int, routes: Routes) -> None:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        self.address_family, *_, address = min(found)  # IPv4, if the name has both
        self.routes = routes
        self.deadlines: dict[socket.socket, float] = {}  # of every open connection
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if len(self.deadlines) >= MAX_CONNECTIONS:
            with suppress(OSError):
                request.send(_BUSY)
            return False
        self.deadlines[request] = time.monotonic() + REQUEST_SECONDS
        return True

    def service_actions(self) -> None:
        """A time-out on each read would never end a client that sends a byte now and then."""
        now = time.monotonic()
        for connection, deadline in self.deadlines.copy().items():
            if now > deadline:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def shutdown_request(self, request: Any) -> None:
        self.deadlines.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # which is a client that went away
            log.exception("could not answer an HTTP request")


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    error_content_type = "text/plain; charset=utf-8"
    error_message_format = "%(code)d: %(explain)s\n"

    def do_GET(self) -> None:
        self.server.deadlines[self.request] = time.monotonic() + REPLY_SECONDS
        path, _, query = self.path.partition("?")
        try:
            reply = self.server.routes.get(path, query)
        except Exception:
            log.exception("could not answer %r", path)
            reply = Reply(
                b"That failed; the log says why.\n", code=HTTPStatus.INTERNAL_SERVER_ERROR
            )
        self._send(reply)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        refusal = Reply(b"This server is read-only.\n", code=HTTPStatus.METHOD_NOT_ALLOWED)
        self._send(refusal, Allow="GET, HEAD")

    do_PUT = do_PATCH = do_DELETE = do_POST

    def _send(self, reply: Reply, **headers: str) -> None:
        body = reply.body
        if len(body) > 1000 and "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, compresslevel=1)
            headers["Content-Encoding"] = "gzip"
        headers |= {
            "Content-Type": reply.type,
            "Content-Length": str(len(body)),
            "Cache-Control": reply.cache,
        }
        self.send_response(reply.code)
        for name, value in (_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def version_string(self) -> str:
        return "stillwatch"

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes and page refreshes would drown the log."""
