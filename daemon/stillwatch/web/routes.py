"""What the HTTP server answers at each path."""

import threading
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qs

from stillwatch.web.api import status_json
from stillwatch.web.assets import fingerprint, static_files
from stillwatch.web.metrics import CONTENT_TYPE, render_metrics
from stillwatch.web.source import Source
from stillwatch.web.status_page import render_status_page

_ASSET_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}


@dataclass(frozen=True)
class Reply:
    body: bytes
    type: str = "text/plain; charset=utf-8"
    code: HTTPStatus = HTTPStatus.OK
    cache: str = "no-store"


class Routes:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._drawing = threading.Lock()  # so that a crowd of viewers cannot starve ingest

    def get(self, path: str, query: str) -> Reply:
        match path:
            case "/":
                with self._drawing:
                    page = render_status_page(self._source, parse_qs(query))
                return Reply(page.encode(), "text/html; charset=utf-8")
            case "/metrics":
                return Reply(render_metrics(self._source.status()), CONTENT_TYPE)
            case "/api/status":
                return Reply(status_json(self._source.status()), "application/json")
            case "/-/healthy":
                return _probe(self._source.healthy(), "healthy")
            case "/-/ready":
                return _probe(self._source.ready(), "ready")
        if file := static_files().get(name := path.removeprefix("/static/")):
            cache = "max-age=31536000, immutable" if query == fingerprint(name) else "no-store"
            return Reply(file.read_bytes(), _ASSET_TYPES[file.suffix], cache=cache)
        known = b"Not found. Try /, /metrics, /api/status, /-/healthy or /-/ready.\n"
        return Reply(known, code=HTTPStatus.NOT_FOUND)


def _probe(passed: bool, word: str) -> Reply:
    if passed:
        return Reply(f"stillwatch is {word}.\n".encode())
    return Reply(f"stillwatch is not {word}.\n".encode(), code=HTTPStatus.SERVICE_UNAVAILABLE)
