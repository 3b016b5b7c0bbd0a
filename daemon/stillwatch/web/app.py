"""What the HTTP server answers at each path. Each handler has only ``get``, so nothing changes."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from types import TracebackType
from typing import Any
from urllib.parse import parse_qs

from tornado.web import Application, GZipContentEncoding, HTTPError, RequestHandler

from stillwatch.web.api import status_json
from stillwatch.web.assets import fingerprint, static_files
from stillwatch.web.metrics import CONTENT_TYPE, render_metrics
from stillwatch.web.source import StatusSource
from stillwatch.web.status_page import render_status_page

log = logging.getLogger(__name__)

_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    # plotly.js styles its charts inline.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Content-Type": "text/plain; charset=utf-8",
    "Server": "stillwatch",
}
_ERRORS = {
    404: "Not found. Try /, /metrics, /api/status, /-/healthy or /-/ready.",
    405: "This server is read-only.",
    500: "That failed; the log says why.",
}
# One thread each, so that a crowd of viewers can starve neither ingest nor a scrape.
_PAGES, _SCRAPES = ThreadPoolExecutor(1, "page"), ThreadPoolExecutor(1, "scrape")


def application(source: StatusSource) -> Application:
    return Application(
        [
            (r"/", _Page),
            (r"/metrics", _Metrics),
            (r"/api/status", _Api),
            (r"/-/(healthy|ready)", _Probe),
            (r"/static/([\w.]+)", _StaticFile),
        ],
        default_handler_class=_Handler,
        transforms=[_QuickGzip],
        log_function=lambda _: None,  # scrapes and page refreshes would drown the log
        source=source,
    )


class _QuickGzip(GZipContentEncoding):
    GZIP_LEVEL = 1


class _Handler(RequestHandler):
    _client_left = False

    @property
    def source(self) -> StatusSource:
        source: StatusSource = self.settings["source"]
        return source

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def on_connection_close(self) -> None:
        self._client_left = True

    async def get(self, *path: str) -> None:
        raise HTTPError(HTTPStatus.NOT_FOUND)

    async def head(self, *path: str) -> None:
        await self.get(*path)

    async def render_on(
        self, thread: ThreadPoolExecutor, content_type: str, render: Callable[[], bytes | str]
    ) -> None:
        job = thread.submit(lambda: b"" if self._client_left else render())
        self.write(await asyncio.wrap_future(job))
        self.set_header("Content-Type", content_type)

    def write_error(self, status_code: int, **_: Any) -> None:
        if status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            self.set_header("Allow", "GET, HEAD")
        self.finish(f"{_ERRORS.get(status_code, HTTPStatus(status_code).phrase)}\n")

    def log_exception(
        self, typ: type[BaseException] | None, value: BaseException | None, tb: TracebackType | None
    ) -> None:
        if not isinstance(value, HTTPError):  # which is the client's mistake
            log.error("could not answer %r", self.request.path, exc_info=value)


class _Page(_Handler):
    async def get(self, *_: str) -> None:
        source, query = self.source, parse_qs(self.request.query)
        html = "text/html; charset=utf-8"
        await self.render_on(_PAGES, html, lambda: render_status_page(source, query))


class _Metrics(_Handler):
    async def get(self, *_: str) -> None:
        await self.render_on(_SCRAPES, CONTENT_TYPE, lambda: render_metrics(self.source.status()))


class _Api(_Handler):
    async def get(self, *_: str) -> None:
        status = self.source.status()
        await self.render_on(_SCRAPES, "application/json", lambda: status_json(status))


class _Probe(_Handler):
    async def get(self, *path: str) -> None:
        (word,) = path
        passed = self.source.healthy() if word == "healthy" else self.source.ready()
        self.set_status(HTTPStatus.OK if passed else HTTPStatus.SERVICE_UNAVAILABLE)
        self.write(f"stillwatch is {word}.\n" if passed else f"stillwatch is not {word}.\n")


class _StaticFile(_Handler):
    async def get(self, *path: str) -> None:
        (name,) = path
        if (file := static_files().get(name)) is None:
            raise HTTPError(HTTPStatus.NOT_FOUND)
        if self.request.query == fingerprint(name):
            self.set_header("Cache-Control", "max-age=31536000, immutable")
        self.set_header("Content-Type", f"{_STATIC_TYPES[file.suffix]}; charset=utf-8")
        self.write(file.read_bytes())
