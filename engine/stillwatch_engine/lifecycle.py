"""Turns successive verdicts into the events that people are told about.

Invariants: an alert's first event is ``firing`` and its last is ``resolved``; in between it fires
again only when it blames a sensor that it has not blamed before, or corrects the pattern of
one; and its events follow from the verdicts alone, so the same inputs give the same ids.

=========  ==================  =====================
firing     in the verdict      event
=========  ==================  =====================
no         yes                 firing
yes        with news           firing, as an update
yes        otherwise           none
yes        no                  resolved
=========  ==================  =====================
"""

import hashlib
from collections.abc import Iterable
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
    alert_id: str  # the same for every event of one alert, from firing to resolved
    blamed: tuple[str, ...] = ()  # every sensor that the alert has blamed so far
    added: tuple[str, ...] = ()  # the sensors that make this event an update
    steps: int = 0  # corrections that it has told of
    episodes: dict[str, int] = field(default_factory=dict)  # the last told of each sensor
    reason: str | None = None  # why it resolved, unless the unit simply came back

    @property
    def id(self) -> str:
        return _digest(self.alert_id, self.status, self.blamed, self.steps)

    def resolved(self, time: float, reason: str | None) -> "Event":
        return replace(self, status="resolved", time=max(time, self.time), added=(), reason=reason)


@dataclass
class Lifecycle:
    """The firing alerts of one analysis of one group."""

    group: str
    firing: dict[str, Event] = field(default_factory=dict)
    fired: int = 0  # tells apart alerts that fire at one time, as commands can make them

    def take_over(self, firing: Iterable[Event], fired: int) -> None:
        """Go on with the alerts that people were told of, in place of those that fire here.

        Each keeps its id. The corrections made here count as told.
        """
        episodes = {key: event.episodes for key, event in self.firing.items()}
        self.firing = {
            key: replace(event, episodes=episodes.get(key, {}))
            for event in firing
            for key in [event.finding.key]
        }
        self.fired = fired

    def advance(self, verdict: Verdict, reason: str | None = None) -> list[Event]:
        found = {finding.key: finding for finding in verdict.findings}
        ended = [self.firing.pop(key) for key in list(self.firing) if key not in found]
        events = []
        for key, finding in found.items():
            sensors = tuple(dict.fromkeys(item.sensor for item in finding.evidence))
            episodes = {item.sensor: item.episode for item in finding.evidence if item.episode}
            if (last := self.firing.get(key)) is None:
                time, self.fired = verdict.time, self.fired + 1
                alert_id = finding.change or _digest(self.group, key, float(time), self.fired)
                first = Event(self.group, "firing", time, time, finding, alert_id, sensors)
                event = replace(first, steps=sum(episodes.values()), episodes=episodes)
            elif added := tuple(
                name
                for name in sensors
                if name not in last.blamed or episodes.get(name, 0) > last.episodes.get(name, 0)
            ):
                told = last.episodes | {name: episodes.get(name, 0) for name in added}
                event = replace(
                    last,
                    time=verdict.time,
                    finding=finding,
                    blamed=tuple(dict.fromkeys(last.blamed + added)),
                    added=added,
                    steps=last.steps + sum(told.values()) - sum(last.episodes.values()),
                    episodes=told,
                )
            else:
                continue
            self.firing[key] = event
            events.append(event)
        endings = {it.finding.key: it for it in verdict.endings}
        ends = [
            replace(it, finding=ending.finding).resolved(verdict.time, ending.reason)
            if (ending := endings.get(it.finding.key))
            else it.resolved(verdict.time, reason)
            for it in ended
        ]
        return ends + events


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
