"""Tornado, on a thread of its own, with bounds that keep any client from holding it up."""

import asyncio
import errno
import socket
import threading
from contextlib import suppress
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream

from stillwatch.model.errors import UserError
from stillwatch.web.app import application
from stillwatch.web.source import StatusSource

MAX_CONNECTIONS = 64
REQUEST_SECONDS = 10.0  # to send a request's headers, and again to send its body
CONNECTION_SECONDS = 130.0  # to send a request and take the reply
MAX_BODY = 65_536
_BUSY = b"HTTP/1.0 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n"


class Server:
    """Takes its port at once, and answers from ``start`` until ``close``."""

    def __init__(self, address: tuple[str, int], source: StatusSource) -> None:
        self._socket, self._source = _listen(*address), source
        self.port: int = self._socket.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(
            target=lambda: self._loop.run_until_complete(self._serve()), name="http", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        self._socket.close()
        self._loop.close()

    async def _serve(self) -> None:
        server = _BoundedServer(
            application(self._source),
            no_keep_alive=True,
            idle_connection_timeout=REQUEST_SECONDS,
            body_timeout=REQUEST_SECONDS,
            max_body_size=MAX_BODY,
        )
        server.add_socket(self._socket)
        await self._closing.wait()
        server.stop()
        await server.close_all_connections()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


class _BoundedServer(HTTPServer):
    def initialize(self, *arguments: Any, **options: Any) -> None:
        super().initialize(*arguments, **options)
        self._deadlines: dict[IOStream, asyncio.TimerHandle] = {}

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        for closed in [it for it in self._deadlines if it.closed()]:
            self._deadlines.pop(closed).cancel()
        if len(self._deadlines) >= MAX_CONNECTIONS:
            with suppress(OSError):
                stream.socket.send(_BUSY)
            stream.close()
            return
        loop = asyncio.get_running_loop()
        self._deadlines[stream] = loop.call_later(CONNECTION_SECONDS, stream.close)
        super().handle_stream(stream, address)


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4, if the name has both
        listener = socket.create_server(address, family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        cause = "the port is taken, perhaps by another stillwatch" if taken else error.strerror
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        raise UserError(
            f"cannot listen on {place}: {cause}; choose another address as listen"
        ) from None
    listener.setblocking(False)
    return listener
