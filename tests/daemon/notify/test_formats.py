"""What each type of receiver is sent."""

import base64
import json

import pytest
from msgspec.structs import replace
from standardwebhooks import Webhook, WebhookVerificationError

from support.notices import notice

FIRING = notice()
RESOLVED = notice(status="resolved", time=FIRING.time + 3600)
MARKUP = "<!channel> <http://127.0.0.1|x> [x](y) *b* {{DATE(2026-06-01T00:00:00Z)}} & \r\nX-Y: é"
SECRET = "whsec_" + base64.b64encode(b"0123456789abcdef0123456789abcdef").decode()


@pytest.fixture
def sent(office, hook):
    def send(*notices, **receiver):
        office.configure({"url": hook.url, **receiver})
        office.post(*notices)
        office.run(10)
        return [request.json for request in hook.accepted]

    return send


def test_the_webhook_is_alertmanagers_format_4(sent):
    firing, resolved = sent(FIRING, RESOLVED)
    assert set(firing) == {
        *("version", "groupKey", "truncatedAlerts", "status", "receiver", "groupLabels"),
        *("commonLabels", "commonAnnotations", "externalURL", "alerts"),
    }
    assert (firing["version"], firing["externalURL"]) == ("4", "http://127.0.0.1:19883")
    (start,), (end,) = firing["alerts"], resolved["alerts"]
    labels = {"kind": "drift", "severity": "warning", "group": "stills", "unit": "column-2"}
    assert start["labels"] == end["labels"] == {"alertname": "StillwatchDrift", **labels}
    assert start["fingerprint"] == end["fingerprint"]
    assert start["startsAt"] == end["startsAt"] == "2026-06-01T00:00:00Z"
    assert (start["endsAt"], end["endsAt"]) == ("0001-01-01T00:00:00Z", "2026-06-01T01:00:00Z")
    assert (firing["status"], resolved["status"], end["status"]) == ("firing", *["resolved"] * 2)
    assert start["annotations"]["summary"] == FIRING.summary
    assert start["generatorURL"] == FIRING.link


def test_two_wear_indicators_are_two_alerts(sent):
    wear = [notice(kind="wear", evidence=(), finding={"indicator": name}) for name in "ab"]
    assert len({body["alerts"][0]["fingerprint"] for body in sent(*wear)}) == 2


def test_signatures_verify_on_a_retry_too(sent, hook):
    hook.script(500)
    sent(FIRING, signing_secret=SECRET)
    for request in hook.requests:
        assert Webhook(SECRET).verify(request.body, dict(request.headers)) == request.json
    first, retry = hook.requests
    assert first.headers["webhook-id"] == retry.headers["webhook-id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(retry.body.replace(b"1.2", b"9.2"), dict(retry.headers))


def test_tokens_headers_and_passwords(sent, hook, monkeypatch):
    monkeypatch.setenv("PLANT_KEY", "k-1")
    sent(FIRING, token="t-1", headers={"X-Api-Key": {"env": "PLANT_KEY"}})
    sent(RESOLVED, url=hook.url.replace("://", "://me:pass@"))
    bearer, basic = (request.headers for request in hook.requests)
    assert (bearer["Authorization"], bearer["X-Api-Key"]) == ("Bearer t-1", "k-1")
    assert basic["Authorization"] == "Basic bWU6cGFzcw=="


def test_slack_takes_names_as_text(sent):
    marked = replace(FIRING, title=MARKUP, summary=MARKUP, advice=MARKUP * 100)
    firing, resolved = sent(marked, RESOLVED, type="slack")
    *words, link = (block["text"] for block in firing["blocks"])
    assert firing["mrkdwn"] is False
    assert {text["type"] for text in words} == {"plain_text"}
    for text in (firing, *words):
        assert "<" not in text["text"] and "&lt;!channel&gt;" in text["text"]
        assert len(text["text"]) <= 3000
    assert link["text"] == f"<{FIRING.link.replace('&', '&amp;')}|Open the trend>"
    assert RESOLVED.summary in resolved["text"]
    assert all(block["text"]["text"] for block in resolved["blocks"])


def test_teams_takes_names_as_text(sent):
    firing, resolved = sent(replace(FIRING, title=MARKUP, summary=MARKUP), RESOLVED, type="teams")
    (attachment,) = firing["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    assert "{{" not in runs[1]["text"]
    assert runs[1]["text"].replace("\N{ZERO WIDTH SPACE}", "") == MARKUP
    assert attachment["content"]["actions"][0]["url"] == FIRING.link
    assert "Resolved" in json.dumps(resolved)


def test_pagerduty_resolves_each_incident_that_it_opens(sent):
    worse = replace(FIRING, id="update", severity="critical", summary="x" * 2000)
    events = sent(FIRING, worse, RESOLVED, type="pagerduty", routing_key="r" * 32)
    assert [event["event_action"] for event in events] == ["trigger", "resolve"] * 2
    keys = [event["dedup_key"] for event in events]
    assert keys[0] == keys[1] != keys[2] == keys[3]
    assert {event["routing_key"] for event in events} == {"r" * 32}
    payload = events[2]["payload"]
    assert (payload["severity"], payload["source"]) == ("critical", "column-2")
    assert len(payload["summary"]) == 1024


@pytest.mark.parametrize("path", ["", "/", "/api/v2/alerts"])
def test_alertmanager_is_reminded_of_what_stands(office, hook, path):
    office.configure({"type": "alertmanager", "url": hook.url + path, "min_severity": "warning"})
    office.post(FIRING, notice(kind="shared_cause", unit=None))
    office.run(125)
    assert len(hook.requests) == 6
    assert {request.path for request in hook.requests} == {"/hook/api/v2/alerts"}
    assert {alert["labels"]["kind"] for r in hook.requests for alert in r.json} == {"drift"}
    office.post(RESOLVED)
    office.run(600)
    assert len(hook.requests) == 7
