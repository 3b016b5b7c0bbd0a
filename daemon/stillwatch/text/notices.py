"""Makes an alert event into the notice that people are sent."""

import dataclasses
from dataclasses import asdict, astuple
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.config.receivers import SEVERITIES
from stillwatch.model.notice import Notice
from stillwatch.model.times import rfc3339
from stillwatch.text.alerts import LONGEST_LIFE, AlertText
from stillwatch_engine.findings import OF_CHANGES, SETTLED, Finding, Life
from stillwatch_engine.lifecycle import Event


def notice_for(event: Event, config: Config, cause: str | None = None) -> Notice:
    """``cause`` is one more sentence for the summary, such as why the broker is out of reach."""
    finding, words = event.finding, AlertText(event, config)
    sensors = tuple(dict.fromkeys(item.sensor for item in finding.evidence))
    title, settled = words.title(), event.status == "resolved" and event.reason == SETTLED
    if event.status == "resolved":
        ended = "Standing change" if settled else "Resolved"
        title, sentences = f"{ended}: {title}", words.ending()
        advice = words.standing_advice() if settled else ""
    else:
        title = f"Update: {title}" if event.added else title
        sentences, advice = words.findings(), words.advice()
    if cause:
        sentences.append(cause[0].upper() + cause[1:].rstrip("."))
    query = urlencode({"group": event.group, "alert": event.alert_id}, quote_via=quote)
    return Notice(
        id=event.id,
        alert_id=event.alert_id,
        status=event.status,
        kind=finding.kind,
        severity=_severity(event, config),
        group=event.group,
        unit=finding.unit,
        sensors=sensors,
        time=event.time,
        started=event.started,
        since=finding.since,
        title=title,
        summary=" ".join(f"{sentence}." for sentence in sentences),
        advice=advice,
        link=f"{config.page_url}/?{query}",
        evidence=finding.evidence,
        settled=settled,
        indicator=finding.indicator,
        # An endless life would not survive the store, since JSON has no infinity.
        life=finding.life and Life(*(min(LONGEST_LIFE, left) for left in astuple(finding.life))),
        change=finding.change and finding.change[:8],
    )


def superseded(notice: Notice, severity: str) -> Notice:
    """Ends the alert under its old severity, for a receiver that takes it for another alert."""
    return replace(
        notice,
        id=f"{notice.id}-{severity}",
        status="resolved",
        severity=severity,
        title=f"Now {notice.severity}: {notice.title}",
        summary=f"This alert is not over: it goes on with the severity {notice.severity}.",
        advice="",
    )


def event_of(
    notice: Notice, blamed: tuple[str, ...] = (), steps: int = 0, reason: str | None = None
) -> Event:
    """The way back, for an alert that is to go on from its stored notice."""
    finding = Finding(
        notice.kind,
        notice.unit,
        notice.since,
        notice.evidence,
        indicator=notice.indicator,
        life=notice.life,
        change=notice.alert_id if notice.kind in OF_CHANGES else None,
    )
    times = notice.time, notice.started
    event = Event(notice.group, notice.status, *times, finding, notice.alert_id, blamed)
    return dataclasses.replace(event, steps=steps, reason=reason)


def alert_line(notice: Notice) -> dict[str, Any]:
    """The notice as a line of ``alerts.jsonl``."""
    return {
        "time": rfc3339(notice.time),
        "status": notice.status,
        "kind": notice.kind,
        "group": notice.group,
        "unit": notice.unit,
        "sensors": list(notice.sensors),
        "since": rfc3339(notice.since),
        "summary": notice.summary,
        "severity": notice.severity,
        "title": notice.title,
        "advice": notice.advice,
        "started": rfc3339(notice.started),
        "id": notice.id,
        "alert_id": notice.alert_id,
        "evidence": [asdict(item) | {"since": rfc3339(item.since)} for item in notice.evidence],
        "indicator": notice.indicator,
        "remaining_life_seconds": notice.life and asdict(notice.life),
    }


def _severity(event: Event, config: Config) -> str:
    """The highest over the blamed sensors, so that a rule for one cannot hush another."""
    finding = event.finding
    blamed: list[str | None] = [*event.blamed, *(item.sensor for item in finding.evidence)]
    return max(
        (
            config.severity_of(finding.kind, event.group, finding.unit, it)
            for it in blamed or [finding.indicator]
        ),
        key=SEVERITIES.index,
    )
