import json
import logging
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress

import httpx
import pytest

from stillwatch.model.errors import UserError
from stillwatch.model.status import Shelf
from stillwatch.web import server as module
from stillwatch.web.api import status_json
from stillwatch.web.server import Server
from support.fake_source import CLOCK, FakeSource, notice, serving
from support.programs import wait_for


@pytest.fixture
def source():
    return FakeSource()


@pytest.fixture
def client(source):
    with serving(source) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), timeout=20)


def test_probes_follow_the_daemon(client, source):
    assert [client.get(path).status_code for path in ("-/healthy", "-/ready")] == [200, 200]
    source.now.broker.subscribed = False
    assert [client.get(path).status_code for path in ("-/healthy", "-/ready")] == [200, 503]
    source.well = False
    assert client.get("-/healthy").status_code == 503


def test_a_scrape_reads_no_history_and_logs_nothing(client, source, capfd):
    reply = client.get("metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert reply.headers["content-encoding"] == "gzip"
    assert 'stillwatch_readings_total{unit="column-1"} 72000.0' in reply.text
    assert "process_resident_memory_bytes" in reply.text or sys.platform != "linux"
    assert source.asked == []
    assert capfd.readouterr().err == ""
    plain = client.get("metrics", headers={"Accept-Encoding": "identity"})
    assert "content-encoding" not in plain.headers


def test_every_instant_in_the_json_is_rfc_3339(client, source):
    source.fire(notice())
    source.now.shelves.append(Shelf(until=float(CLOCK)))
    source.now.receivers[0].oldest_waiting = float(CLOCK)
    numbers = []
    body = json.loads(client.get("api/status").text, parse_float=numbers.append)
    assert max(map(float, numbers)) < 1e9
    assert body["alerts"][0]["notice"]["evidence"][0]["since"] == "2026-06-10T18:00:00Z"
    assert body["groups"][0]["units"][0]["clock"] == "2026-06-11T00:00:00Z"


def test_a_twin_called_time_is_no_instant(source):
    source.now.groups[0].units[0].scores = {"time": 0.5}
    assert json.loads(status_json(source.now))["groups"][0]["units"][0]["scores"] == {"time": 0.5}


def test_the_json_needs_no_heavy_library():
    check = "import sys, stillwatch.web.api; print({'numpy', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_it_serves_nothing_else_and_changes_nothing(client):
    assert client.post("api/status").status_code == 405
    for path in ("nothing", "static/", "static/%2e%2e/rendering.py", "static/layout.html"):
        assert client.get(path).status_code == 404
    head = client.head("")
    assert (head.status_code, head.content) == (200, b"")
    assert "script-src 'self';" in head.headers["content-security-policy"]
    assert head.headers["x-content-type-options"] == "nosniff"


def test_a_failure_is_logged_and_spoils_no_other_route(client, source, caplog):
    source.past_alerts = lambda count: 1 / 0
    with caplog.at_level(logging.ERROR):
        reply = client.get("")
    assert reply.status_code == 500
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in reply.text
    assert client.get("metrics").status_code == 200


def test_connections_are_bounded(client, monkeypatch):
    monkeypatch.setattr(module, "MAX_CONNECTIONS", 3)
    with ExitStack() as stack:
        *_, one_too_many = [stack.enter_context(connect(client)) for _ in range(4)]
        assert one_too_many.recv(100).startswith(b"HTTP/1.0 503")

    def answers():
        with suppress(httpx.TransportError):
            return client.get("-/healthy").status_code == 200

    wait_for(answers, 20)


@pytest.mark.parametrize("bound", ["REQUEST_SECONDS", "CONNECTION_SECONDS"])
def test_a_request_that_never_ends_is_cut_off(source, monkeypatch, bound):
    monkeypatch.setattr(module, bound, 0.1)
    with serving(source) as url, connect(httpx.Client(base_url=url)) as slow:
        slow.settimeout(5)
        slow.sendall(b"GET /metrics HTTP/1.1\r\nHost: ")
        assert slow.recv(100) == b""


def test_a_slow_page_holds_up_no_probe_and_no_scrape(client, source):
    asked, release = threading.Event(), threading.Event()
    source.past_alerts = lambda count: asked.set() or release.wait(20) * []
    with connect(client) as viewer:
        viewer.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert asked.wait(20)
        assert [client.get(path).status_code for path in ("-/healthy", "metrics")] == [200, 200]
        release.set()
        assert b" 200 " in viewer.recv(100)


def test_bad_requests_leave_nothing_in_the_log(client, caplog):
    for request in (
        b"\x16\x03\x01 rubbish\r\n\r\n",
        b"GET /?group=%ff HTTP/1.0\r\n\r\n",
        b"GET /" + b"a" * 70_000 + b" HTTP/1.0\r\n\r\n",
        b"POST / HTTP/1.0\r\nContent-Length: 99999999\r\n\r\n",
        b"POST / HTTP/1.0\r\nContent-Type: multipart/form-data\r\nContent-Length: 1\r\n\r\na",
    ):
        with connect(client) as rude, suppress(ConnectionError):
            rude.sendall(request)
            rude.recv(100)
    assert client.get("-/healthy").status_code == 200
    assert [it for it in caplog.records if it.levelno >= logging.WARNING] == []


def test_a_taken_port_is_the_users_to_fix(client, source):
    with pytest.raises(UserError, match=f"127.0.0.1:{client.base_url.port}: the port is taken"):
        Server(("127.0.0.1", client.base_url.port), source)


def test_the_port_is_free_again_after_close(source):
    with serving(source) as url:
        httpx.get(url + "-/healthy", trust_env=False).raise_for_status()
    with closing(Server(("127.0.0.1", httpx.URL(url).port), source)) as again:
        assert again.port == httpx.URL(url).port


def test_ipv6(source):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with closing(Server(("::1", 0), source)) as server:
        server.start()
        assert httpx.get(f"http://[::1]:{server.port}/-/ready", trust_env=False).status_code == 200
