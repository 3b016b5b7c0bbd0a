"""What follows each kind of answer, in virtual time."""

import logging
import random
import sqlite3
import time
from email.utils import formatdate

import pytest

from stillwatch.notify.refusals import GIVE_UP, LOOK_AHEAD
from stillwatch.store import outbox, unit_of_work
from support.delivery import ids
from support.hook import Hook, Reply
from support.notices import notice
from support.programs import free_port

A, B, C = (notice(number) for number in range(3))


def test_notices_arrive_in_order_and_are_journaled(office, hook):
    office.configure({"url": hook.url})
    office.post(A, B, C)
    office.run()
    assert ids(hook.requests) == [A.id, B.id, C.id]
    assert office.outcomes() == [("delivered", item.id) for item in (A, B, C)]
    assert office.waiting() == 0


def test_a_day_down_loses_nothing_logs_little_and_holds_up_nobody(office, other, caplog):
    port = free_port()
    office.configure({"name": "down", "url": f"http://127.0.0.1:{port}"}, {"url": other.url})
    office.post(A, B)
    caplog.clear()
    for _ in range(24):
        office.run(100)
        office.time += 3500
    status = office.status("down")
    assert (office.waiting(), status.problem) == (2, "the connection was refused")
    assert ids(other.requests) == [A.id, B.id]
    assert len(caplog.records) == 24 < status.failures / 4
    office.run()
    with Hook(port) as back:
        office.run(30)
    assert ids(back.requests) == [A.id, B.id]
    assert (office.waiting(), status.delivered, status.problem) == (0, 2, None)


@pytest.mark.parametrize("seed", range(5))
def test_passing_failures_keep_the_order_and_the_ids(office, hook, seed):
    hook.script(*random.Random(seed).choices([200, 204, 500, 503, 429, 408, 302, 401], k=40))
    notices = [notice(number) for number in range(12)]
    office.configure({"url": hook.url})
    office.post(*notices)
    office.run(900)
    assert ids(hook.accepted) == [item.id for item in notices]
    assert len({(r.headers["webhook-id"], r.body) for r in hook.requests}) == len(notices)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured_even_when_more_is_queued(office, hook, form):
    wait = "300" if form == "seconds" else formatdate(time.time() + 300, usegmt=True)
    hook.script(Reply(429, {"Retry-After": wait}))
    office.configure({"url": hook.url})
    office.post(A)
    office.run(10)
    office.post(B)
    office.run(200)
    assert len(hook.requests) == 1
    office.run(91)
    assert ids(hook.accepted) == [A.id, B.id]


@pytest.mark.parametrize("wait", ["9" * 40, "-5", "nan", "Wed, 99 Oct 99999 07:28:00 GMT"])
def test_an_absurd_retry_after_costs_an_hour_at_most(office, hook, wait):
    hook.script(Reply(503, {"Retry-After": wait}))
    office.configure({"url": hook.url})
    office.post(A)
    office.run(3600)
    assert ids(hook.accepted) == [A.id]


def test_gone_ends_an_endpoint_and_its_notices_wait_for_the_new_url(office, hook, other):
    hook.default = 410
    office.configure({"url": hook.url})
    office.post(A, B)
    office.run(86_400)
    assert len(hook.requests) == 1
    assert "410" in office.status("webhook").problem
    office.configure({"url": other.url})
    office.run()
    assert ids(other.requests) == [A.id, B.id]


@pytest.mark.parametrize(("status", "patience"), [(400, 40), (413, 40), (403, 640)])
def test_a_notice_that_is_never_taken_is_dropped_on_record(office, hook, caplog, status, patience):
    hook.default = lambda body: 200 if C.id.encode() in body else status
    office.configure({"url": hook.url})
    office.post(A, B, C)
    office.run(patience)
    assert ids(hook.accepted) == [C.id]
    assert office.outcomes() == [("dropped", A.id), ("dropped", B.id), ("delivered", C.id)]
    assert sum(record.levelno == logging.ERROR for record in caplog.records) == 2
    assert office.status("webhook").problem is None


@pytest.mark.parametrize("status", [400, 404])
def test_a_receiver_that_refuses_everything_loses_nothing(office, hook, status):
    notices = [notice(number) for number in range(LOOK_AHEAD + 2)]
    hook.default = status
    office.configure({"url": hook.url})
    office.post(*notices)
    office.run(1)
    office.time += 86_400
    office.run(50)
    assert len(set(ids(hook.requests))) == LOOK_AHEAD
    hook.default = 200
    office.run(30)
    assert ids(hook.accepted) == [item.id for item in notices]


def test_a_receiver_mended_in_mid_round_still_hears_the_end_last(office, hook):
    end = notice(status="resolved")
    hook.script(400, 400)
    office.configure({"url": hook.url})
    office.post(A, end)
    office.run()
    office.time += 60
    office.run()
    assert ids(hook.accepted) == [end.id, A.id, end.id]
    assert office.outcomes() == [("delivered", A.id), ("delivered", end.id)]


def test_a_week_of_refusals_ends_the_wait(office, hook):
    hook.default = 400
    office.configure({"url": hook.url})
    office.post(A, B)
    office.db.execute("UPDATE outbox SET queued = queued - ? WHERE id = 1", (GIVE_UP,))
    office.run(60)
    assert office.outcomes() == []
    office.time += GIVE_UP
    office.run(60)
    assert (office.outcomes(), office.waiting()) == ([("dropped", A.id)], 1)


def test_a_full_disk_neither_stops_delivery_nor_repeats_it(office, hook, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    office.configure({"url": hook.url})
    office.post(A, B)
    with monkeypatch.context() as patch:
        patch.setattr(unit_of_work, "RETRY_AFTER", 0)
        patch.setattr(outbox.journal, "record", full)
        office.run(120)
        assert (office.waiting(), office.outcomes()) == (2, [])
    office.run(1)
    assert ids(hook.requests) == [A.id, B.id]
    assert office.outcomes() == [("delivered", A.id), ("delivered", B.id)]


def test_a_long_write_by_the_service_holds_no_notice_up(office, hook, monkeypatch):
    office.configure({"url": hook.url})
    office.post(A, B)
    office.db.execute("BEGIN IMMEDIATE")
    with monkeypatch.context() as patch:
        patch.setattr(office.work, "commit", lambda: False)
        office.run()
    assert ids(hook.requests) == [A.id, B.id]
    office.db.rollback()
    office.run()
    assert office.waiting() == 0


@pytest.mark.parametrize("reply", [Reply(delay=60), Reply(endless="headers")])
def test_an_answer_that_never_comes_is_given_up(office, hook, reply):
    hook.script(reply)
    office.configure({"url": hook.url, "timeout": "200ms"})
    office.post(A)
    office.run()
    assert office.status("webhook").problem == "no answer within 0.2s"
    assert office.waiting() == 1


@pytest.mark.parametrize("start", [b"", b"x" * 1_000_000], ids=["slow", "large"])
def test_an_endless_body_after_a_200_counts_as_delivered(office, hook, start):
    hook.script(Reply(body=start, endless="body"))
    office.configure({"url": hook.url})
    office.post(A, B)
    office.run()
    assert office.outcomes() == [("delivered", A.id), ("delivered", B.id)]


def test_a_redirect_is_not_followed(office, hook, other):
    hook.default = Reply(307, {"Location": other.url})
    office.configure({"url": hook.url, "token": "secret"})
    office.post(A)
    office.run(5)
    assert other.requests == []
    assert "redirects are not followed" in office.status("webhook").problem


def test_slack_gets_one_message_a_second(office, hook):
    office.configure({"type": "slack", "url": hook.url})
    office.post(A, B, C)
    office.run(1.5)
    assert len(hook.requests) == 2
