"""Turns successive verdicts into the events that people are told about.

Invariants: an alert's first event is ``firing`` and its last is ``resolved``; in between it fires
again only when it blames a sensor that it has not blamed before, or one that has taken another
step; and its events follow from the verdicts alone, so the same inputs give the same ids.

=========  ==================  =====================
standing   in the verdict      event
=========  ==================  =====================
no         yes                 firing
yes        with news           firing, as an update
yes        otherwise           none
yes        no                  resolved
=========  ==================  =====================
"""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Literal

from stillwatch_engine.findings import Finding, Verdict


@dataclass(frozen=True)
class Event:
    group: str
    status: Literal["firing", "resolved"]
    time: float  # the end of the sample that decided it
    started: float  # when the alert first fired
    finding: Finding
    blamed: tuple[str, ...] = ()  # every sensor that the alert has blamed so far
    added: tuple[str, ...] = ()  # the sensors that make this event an update
    episodes: dict[str, int] = field(default_factory=dict)  # the last told of each sensor
    serial: int = 0  # tells apart alerts that fire at one time, as commands can make them
    reason: str | None = None  # why it resolved, unless the unit simply came back

    @property
    def alert_id(self) -> str:
        """The same for every event of one alert, from firing to resolved."""
        return _digest(self.group, self.finding.key, float(self.started), self.serial)

    @property
    def id(self) -> str:
        return _digest(self.alert_id, self.status, self.blamed, sum(self.episodes.values()))


@dataclass
class Lifecycle:
    """The standing alerts of one analysis of one group."""

    group: str
    standing: dict[str, Event] = field(default_factory=dict)
    fired: int = 0

    def advance(self, verdict: Verdict, reason: str | None = None) -> list[Event]:
        found = {finding.key: finding for finding in verdict.findings}
        ended = [self.standing.pop(key) for key in list(self.standing) if key not in found]
        events = []
        for key, finding in found.items():
            sensors = tuple(dict.fromkeys(item.sensor for item in finding.evidence))
            episodes = {item.sensor: item.episode for item in finding.evidence if item.episode}
            if (last := self.standing.get(key)) is None:
                time, self.fired = verdict.time, self.fired + 1
                event = Event(
                    self.group, "firing", time, time, finding, sensors, (), episodes, self.fired
                )
            elif added := tuple(
                name
                for name in sensors
                if name not in last.blamed or episodes.get(name, 0) > last.episodes.get(name, 0)
            ):
                event = replace(
                    last,
                    time=verdict.time,
                    finding=finding,
                    blamed=tuple(dict.fromkeys(last.blamed + added)),
                    added=added,
                    episodes=last.episodes | {name: episodes.get(name, 0) for name in added},
                )
            else:
                continue
            self.standing[key] = event
            events.append(event)
        if reason is None and any(
            event.finding.kind == "drift" and not event.added for event in events
        ):
            replaced = {"twins_differ": "replaced by a drift alert that names the unit"}
        else:
            replaced = {}
        return [
            replace(
                last,
                status="resolved",
                time=max(verdict.time, last.time),
                added=(),
                reason=replaced.get(last.finding.kind, reason),
            )
            for last in ended
        ] + events


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
