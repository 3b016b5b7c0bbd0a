"""A loopback webhook that records what it is sent, and answers as a test tells it to.

with Hook() as hook:
    hook.script(500, Reply(429, {"Retry-After": "2"}))  # then hook.default, which is 200
    ...
    hook.wait_for_alert(status="firing", kind="drift")
"""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.programs import wait_for


@dataclass
class Reply:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b"ok"
    delay: float = 0.0  # seconds before the first byte
    endless: str | None = None  # "headers" or "body": the part that trickles until the hook closes


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    time: float  # by time.time()
    status: int  # what it was answered

    @property
    def json(self):
        return json.loads(self.body)


class Hook:
    """``port`` brings a hook back where another was; ``tls`` is a server's SSLContext."""

    def __init__(self, port=0, tls=None):
        self.requests = []
        self.default = 200  # a status, a Reply, or a function from the body to either
        self._replies = deque()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.hook = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        """The answers to the next requests: each a status or a Reply."""
        self._replies.extend(replies)

    @property
    def accepted(self):
        return [request for request in self.requests if request.status < 300]

    def alerts(self, status=None, **labels):
        """The matching alerts of the accepted bodies, which are in Alertmanager's format 4."""
        return [
            alert
            for request in self.accepted
            for alert in request.json["alerts"]
            if status in (None, alert["status"]) and labels.items() <= alert["labels"].items()
        ]

    def wait_for_alert(self, status=None, seconds=90, **labels):
        what = f"an alert with {status=} and {labels}"
        return wait_for(lambda: self.alerts(status, **labels), seconds, what)[0]

    def wait_for_accepted(self, count, seconds=90):
        wait_for(lambda: len(self.accepted) >= count, seconds, f"{count} accepted requests")
        return self.accepted


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server.hook
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = hook._replies.popleft() if hook._replies else hook.default
        reply = reply(body) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        hook.requests.append(
            Request(self.command, self.path, self.headers, body, time.time(), reply.status)
        )
        if hook._closed.wait(reply.delay):
            return
        with suppress(OSError):  # the client may have given up
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            if reply.endless == "headers":
                self.flush_headers()
            else:
                self.send_header("Content-Length", 2**40 if reply.endless else len(reply.body))
                self.end_headers()
                self.wfile.write(reply.body)
            while reply.endless and not hook._closed.wait(0.02):
                self.wfile.write(b"x")

    do_GET = do_POST

    def log_message(self, *_):
        pass
