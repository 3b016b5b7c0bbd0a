"""The threads, the heartbeat, TLS, secrets and test alerts, in real time."""

import logging
import ssl
import threading
import time
from contextlib import closing

import pytest
import trustme

from stillwatch.model.errors import UserError
from stillwatch.notify.heartbeat import HeartbeatSender
from stillwatch.notify.notifier import Notifier
from stillwatch.notify.trial import try_receivers
from stillwatch.store import outbox
from support.delivery import ids
from support.hook import Hook, Reply
from support.notices import config_with, notice
from support.programs import free_port, wait_for

A, B = notice(0), notice(1)


def notifier_threads():
    return [thread for thread in threading.enumerate() if thread.name == "notifier"]


def waiting(office, notifier):
    """As the service loop does it: the notifier only says what has gone."""
    for receipt in notifier.receipts():
        office.work.add(outbox.remove, *receipt)
    office.work.require()
    return [status.waiting for status in notifier.statuses(office.db)]


def test_a_hung_receiver_holds_up_neither_another_nor_a_reload(office, hook, other):
    hook.script(Reply(delay=600))
    config = office.configure({"url": hook.url, "timeout": "5m"}, {"url": other.url})
    with closing(Notifier(config)) as notifier:
        assert notifier_threads() == []
        notifier.start()
        office.post(A, B)
        notifier.wake()
        wait_for(lambda: waiting(office, notifier) == [2, 0])
        wait_for(lambda: len(hook.requests) == 1 and len(other.requests) == 2)
        assert [it.oldest_waiting is None for it in notifier.statuses(office.db)] == [False, True]
    assert (notifier_threads(), office.waiting()) == ([], 2)
    with closing(Notifier(config)) as notifier:
        notifier.start()
        wait_for(lambda: waiting(office, notifier) == [0, 0])
    assert ids(hook.requests) == [A.id, A.id, B.id]
    assert ids(other.requests) == [A.id, B.id]


def test_an_answer_on_its_way_is_waited_for_and_no_other_request_begins(office, hook):
    hook.script(Reply(delay=0.1))
    config = office.configure({"url": hook.url})
    office.post(A, B)
    with closing(Notifier(config)) as notifier:
        notifier.start()
        while not hook.requests:
            time.sleep(0.001)
    assert [receipt.item.notice.id for receipt in notifier.receipts()] == ids(hook.requests)


def test_a_notifier_can_be_closed_twice_or_unstarted(office, hook):
    notifier = Notifier(office.configure({"url": hook.url}, heartbeat={"url": hook.url}))
    notifier.close()
    notifier.start()
    notifier.close()
    notifier.close()
    notifier.wake()
    assert notifier_threads() == []


def test_the_heartbeat_goes_out_only_while_the_loop_beats(office, hook):
    config = config_with(heartbeat={"url": hook.url})
    sender = office.senders["heartbeat"] = HeartbeatSender(config.heartbeat, office)
    office.run(300)
    assert hook.requests == []
    hook.script(500)
    for _ in range(150):
        sender.beat.set()
        office.run(1)
    assert [request.status for request in hook.requests] == [500, 200, 200, 200]
    office.run(3600)
    assert [request.method for request in hook.requests] == ["GET"] * 4


def test_no_secret_reaches_a_log_a_status_or_the_store(office, hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.script(Reply(404, body=b"Cannot POST /hook/hush"))
    closed = f"127.0.0.1:{free_port()}"
    config = office.configure(
        {"url": f"{hook.url}/hush", "token": "hush", "headers": {"X-Key": "hush"}},
        {"type": "pagerduty", "url": f"http://me:hush@{closed}/?hush", "routing_key": "hush"},
        heartbeat={"url": f"http://{closed}/hush"},
    )
    office.post(A)
    with closing(Notifier(config)) as notifier:
        notifier.start()
        notifier.beat()
        wait_for(lambda: all(status.failures for status in notifier.statuses(office.db)))
        statuses = notifier.statuses(office.db)
        wait_for(lambda: waiting(office, notifier) and office.outcomes())
    assert [status.name for status in statuses] == ["webhook", "pagerduty", "heartbeat"]
    assert "404" in caplog.text
    stored = b"".join(path.read_bytes() for path in office.state_dir.iterdir()).decode("latin-1")
    for text in (caplog.text, repr(statuses), repr(try_receivers(config)), stored):
        assert "hush" not in text and closed not in text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": {"env": "NO_SUCH_VARIABLE"}}, "NO_SUCH_VARIABLE is not set"),
        ({"url": {"env": "NOT_A_URL"}}, "write the url like"),
        ({"token": "hush\r\nX-Other: 1"}, "one line of ASCII"),
        ({"headers": {"X-Key": "hushé"}}, "one line of ASCII"),
        ({"signing_secret": "hush hush!"}, "must be base64"),
        ({"ca": "/no/such/ca.pem"}, "cannot read the CA"),
    ],
)
def test_an_unusable_secret_is_a_users_mistake(keys, message, monkeypatch):
    monkeypatch.setenv("NOT_A_URL", "hush")
    with pytest.raises(UserError, match=f"receiver webhook: .*{message}") as caught:
        Notifier(config_with(webhooks=[{"url": "https://127.0.0.1:1/"} | keys]))
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "trusted", "problem"),
    [("127.0.0.1", True, None), ("127.0.0.1", False, "not trusted"), ("a.test", True, "another")],
)
def test_a_private_ca(tmp_path, name, trusted, problem):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Hook(tls=context) as hook:
        receiver = {"url": hook.url, "ca": tmp_path / "ca.pem" if trusted else None}
        ((_, why),) = try_receivers(config_with(webhooks=[receiver]))
    assert problem in why if problem else why is None
    assert len(hook.requests) == (0 if problem else 2)


def test_a_test_alert_is_marked_resolved_and_explained(hook, other):
    other.default = 401
    webhooks = [
        {"name": "good", "url": hook.url, "min_severity": "critical"},
        {"name": "locked", "url": other.url},
        {"name": "plain", "url": other.url.replace("http:", "https:"), "timeout": "2s"},
    ]
    good, locked, plain = try_receivers(config_with(webhooks=webhooks))
    assert good == ("good", None)
    assert locked == ("locked", "it answered 401 Unauthorized; check the token or password")
    assert plain[1] is not None
    firing, resolved = hook.alerts(kind="test", severity="critical")
    assert (firing["status"], resolved["status"]) == ("firing", "resolved")
    assert firing["annotations"]["summary"].startswith("TEST")
