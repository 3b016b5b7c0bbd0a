"""The body that each type of receiver takes."""

import hashlib
import html
from typing import Any
from urllib.parse import quote

from stillwatch.model.notice import Notice
from stillwatch.model.times import rfc3339

_NEVER = "0001-01-01T00:00:00Z"  # how Alertmanager writes the end of a firing alert
_LINK_TEXT = "Open the trend"
_TEAMS_COLOURS = {"info": "Accent", "warning": "Warning", "critical": "Attention"}
_SLACK_MARKS = {"info": "🔵", "warning": "🟠", "critical": "🔴"}


def webhook(notice: Notice, receiver: str) -> dict[str, Any]:
    """Alertmanager's webhook format, version 4, with a group of one alert."""
    labels, annotations = _labels(notice), _annotations(notice)
    fingerprint = hashlib.sha256(repr(sorted(labels.items())).encode()).hexdigest()[:16]
    return {
        "version": "4",
        "groupKey": notice.alert_id,
        "truncatedAlerts": 0,
        "status": notice.status,
        "receiver": receiver,
        "groupLabels": labels,
        "commonLabels": labels,
        "commonAnnotations": annotations,
        "externalURL": notice.link.rpartition("/?")[0],
        "alerts": [
            {
                "status": notice.status,
                "labels": labels,
                "annotations": annotations,
                "startsAt": rfc3339(notice.started),
                "endsAt": rfc3339(notice.time) if notice.status == "resolved" else _NEVER,
                "generatorURL": notice.link,
                "fingerprint": fingerprint,
            }
        ],
    }


def alertmanager(notice: Notice, now: float) -> dict[str, Any]:
    """An item for /api/v2/alerts.

    A firing alert names no end. If it did, an Alertmanager whose clock is a moment behind would
    keep that end in place of the one that resolves it.
    """
    item = {
        "labels": _labels(notice),
        "annotations": _annotations(notice),
        "startsAt": rfc3339(min(notice.started, now)),
        "generatorURL": notice.link,
    }
    return item if notice.status == "firing" else item | {"endsAt": rfc3339(min(notice.time, now))}


def slack(notice: Notice) -> dict[str, Any]:
    """Names go only into plain text, so none can become markup, a link or a mention."""

    def escaped(text: str) -> str:
        return html.escape(text, quote=False)[:3000]  # the most that a section holds

    mark = "✅" if notice.status == "resolved" else _SLACK_MARKS[notice.severity]
    heading = f"{mark} {_heading(notice)}"
    texts: list[dict[str, Any]] = [
        {"type": "plain_text", "text": escaped(text), "emoji": False}
        for text in (heading, notice.summary, notice.advice)
        if text
    ]
    link = escaped(quote(notice.link, safe=":/?&=%[]#@"))
    texts.append({"type": "mrkdwn", "text": f"<{link}|{_LINK_TEXT}>", "verbatim": True})
    return {
        "text": escaped(f"{heading}\n{notice.summary}"),  # for notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": text} for text in texts],
    }


def teams(notice: Notice) -> dict[str, Any]:
    """An Adaptive Card. A TextRun, unlike a TextBlock, is not read as Markdown."""

    def paragraph(text: str, **style: str) -> dict[str, Any]:
        inert = text.replace("{{", "{\N{ZERO WIDTH SPACE}{")  # {{DATE(…)}} is a card function
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": inert, **style}]}

    colour = "Good" if notice.status == "resolved" else _TEAMS_COLOURS[notice.severity]
    card = {
        "type": "AdaptiveCard",
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "version": "1.2",
        "msteams": {"width": "Full"},
        "body": [
            paragraph(_heading(notice), weight="Bolder", size="Medium", color=colour),
            *(paragraph(text) for text in (notice.summary, notice.advice) if text),
        ],
        "actions": [{"type": "Action.OpenUrl", "title": _LINK_TEXT, "url": notice.link}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def pagerduty(notice: Notice, routing_key: str) -> dict[str, Any]:
    """An event for the Events API, version 2.

    A trigger under an open key pages nobody, so a raised severity gets a key of its own.
    """
    event = {"routing_key": routing_key, "dedup_key": f"{notice.alert_id}-{notice.severity}"}
    if notice.status == "resolved":
        return event | {"event_action": "resolve"}
    return event | {
        "event_action": "trigger",
        "client": "stillwatch",
        "client_url": notice.link,
        "links": [{"href": notice.link, "text": _LINK_TEXT}],
        "payload": {
            "summary": notice.summary[:1024],
            "source": notice.unit or notice.group,
            "severity": notice.severity,
            "timestamp": rfc3339(notice.time),
            "group": notice.group,
            "class": notice.kind,
            "custom_details": _annotations(notice),
        },
    }


def _heading(notice: Notice) -> str:
    return notice.title if notice.status == "resolved" else f"[{notice.severity}] {notice.title}"


def _labels(notice: Notice) -> dict[str, str]:
    """An alert's identity. Whatever may change while it stands is an annotation."""
    labels = {
        "alertname": "Stillwatch" + notice.kind.title().replace("_", ""),
        "kind": notice.kind,
        "severity": notice.severity,
        "group": notice.group,
        "unit": notice.unit,
        "indicator": notice.indicator,
        "change": notice.change,
    }
    return {name: value for name, value in labels.items() if value}


def _annotations(notice: Notice) -> dict[str, str]:
    annotations = {
        "title": notice.title,
        "summary": notice.summary,
        "description": f"{notice.summary} {notice.advice}".strip(),
        "advice": notice.advice,
        "sensors": ", ".join(notice.sensors),
        "since": rfc3339(notice.since),
        "time": rfc3339(notice.time),
        "id": notice.id,
        "alert_id": notice.alert_id,
    }
    return {name: value for name, value in annotations.items() if value}
