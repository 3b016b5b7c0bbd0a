"""Who gets which notice, also when the config changes while some are waiting."""

import pytest
from msgspec.structs import replace

from stillwatch.config.receivers import named
from stillwatch.model.errors import UserError
from support.delivery import ids
from support.notices import config_with, notice

A, B = notice(0), notice(1)
A_ENDS = notice(0, status="resolved", time=A.time + 600)
A_WORSENS = replace(A, id="update", severity="critical", time=A.time + 60)


def story(hook):
    return [(alert["status"], alert["labels"]["severity"]) for alert in hook.alerts()]


def test_a_raised_severity_leaves_no_alert_firing_under_the_old_one(office, hook, other):
    office.configure({"url": hook.url}, {"url": other.url, "min_severity": "critical"})
    office.post(A, B, A_WORSENS, replace(A_ENDS, severity="critical"))
    office.run()
    raised = [("firing", "critical"), ("resolved", "critical")]
    assert story(hook) == [("firing", "warning")] * 2 + [("resolved", "warning"), *raised]
    assert story(other) == raised
    assert len(set(ids(hook.requests))) == 5
    first, _, superseded, *_ = hook.alerts()
    assert first["fingerprint"] == superseded["fingerprint"]


def test_a_chat_hears_of_a_raised_severity_once(office, hook):
    office.configure({"type": "teams", "url": hook.url})
    office.post(A, A_WORSENS)
    office.run(5)
    assert ids(hook.requests) == [A.id, "update"]


def test_whoever_heard_of_an_alert_hears_of_its_end(office, hook):
    office.configure({"url": hook.url})
    office.post(A)
    office.configure({"url": hook.url, "min_severity": "critical"})
    office.post(A_ENDS, B)
    office.run()
    assert story(hook) == [("firing", "warning"), ("resolved", "warning")]
    assert office.db.execute("SELECT * FROM told").fetchall() == []


def test_a_new_receiver_hears_of_the_alerts_that_stand(office, hook, other):
    office.configure({"url": hook.url})
    office.post(A, B, A_ENDS)
    office.configure({"url": other.url}, {"url": hook.url})
    office.run()
    assert ids(hook.requests) == [A.id, B.id, A_ENDS.id]
    assert ids(other.requests) == [B.id]


@pytest.mark.parametrize(
    ("before", "after"),
    [((None, None), (None, None)), (("x", "y"), ("y", "x")), (("x", None), (None, "z"))],
)
def test_notices_follow_the_address_through_reordering_and_renaming(
    office, hook, other, before, after
):
    quiet = {"url": other.url, "min_severity": "critical"}
    office.configure({"url": hook.url, "name": before[0]}, quiet | {"name": before[1]})
    office.post(A)
    office.configure(quiet | {"name": after[1]}, {"url": hook.url, "name": after[0]})
    office.post(A_ENDS)
    office.run()
    assert (ids(hook.requests), other.requests) == ([A.id, A_ENDS.id], [])


@pytest.mark.parametrize("name", [None, "shift"])
def test_a_corrected_url_gets_what_was_waiting(office, hook, other, name):
    office.configure({"url": f"{hook.url}/typo", "name": name}, {"url": other.url})
    office.post(A, A_ENDS)
    office.configure({"url": other.url}, {"url": hook.url, "name": name})
    office.run()
    assert ids(hook.requests) == ids(other.requests) == [A.id, A_ENDS.id]
    assert {request.path for request in hook.requests} == {"/hook"}


@pytest.mark.parametrize("newcomers", [[], ["slack"], ["webhook", "webhook"]])
def test_a_removed_receivers_notices_are_dropped_on_record(office, hook, caplog, newcomers):
    office.configure({"url": hook.url})
    office.post(A, A_ENDS)
    office.configure(*({"type": t, "url": f"{hook.url}/{n}"} for n, t in enumerate(newcomers)))
    office.run(5)
    assert office.outcomes() == [("dropped", A.id), ("dropped", A_ENDS.id)]
    assert (office.waiting(), hook.requests) == (0, [])
    assert "removed with 2 notices undelivered" in caplog.text


def test_names_need_no_secret_and_do_not_depend_on_order():
    webhooks = [
        {"url": "http://127.0.0.1:1/hush"},
        {"url": {"file": "/no/such/file"}},
        {"type": "slack", "url": {"env": "NO_SUCH_VARIABLE"}},
    ]
    names = list(named(config_with(webhooks=webhooks).webhooks))
    assert names[::-1] == list(named(config_with(webhooks=webhooks[::-1]).webhooks))
    assert [name.partition("-")[0] for name in names] == ["webhook", "webhook", "slack"]
    assert names[2] == "slack"


URL = "http://127.0.0.1:1/hush"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"webhooks": [{"url": "127.0.0.1/hush"}]}, "write the url like"),
        ({"webhooks": [{"url": "http://127.0.0.1:hush/"}]}, "write the url like"),
        ({"webhooks": [{"type": "slack"}]}, "'url' is missing"),
        ({"webhooks": [{"type": "pagerduty", "url": URL}]}, "routing_key"),
        ({"webhooks": [{"url": URL, "severity": "info"}]}, "did you mean 'min_severity'"),
        ({"webhooks": [{"url": URL, "headers": {"A: hush": "x"}}]}, "a header's name"),
        ({"webhooks": [{"url": URL}, {"url": URL}]}, "is taken"),
        ({"severity": [{"sensor": "tout", "severity": "info"}]}, "did you mean 't_out'"),
        ({"severity": [{"unit": "column2", "severity": "info"}]}, "did you mean 'column-2'"),
    ],
)
def test_mistakes_are_named_without_the_secret(keys, message):
    with pytest.raises(UserError, match=message) as caught:
        config_with(**keys)
    assert "hush" not in str(caught.value)
