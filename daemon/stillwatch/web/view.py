"""What the status page's address asks to see: a group, an alert, some sensors and a range of time.

=================  =========================================================
``group``          a group; by default, the one that most needs attention
``alert``          a firing or past alert; by default, the group's worst
``sensor``         a sensor to draw first; may be repeated
``span``           how far back to look from the group's clock, like ``7d``
``from``, ``to``   or else a fixed range, in Unix seconds
``find``           part of a name, to narrow the list of groups
=================  =========================================================
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import urlencode

from stillwatch.model.status import EVERY_GROUP, GroupStatus, Status
from stillwatch.model.times import parse_duration
from stillwatch.reports.episodes import Episode, gather, urgency, worst
from stillwatch.reports.group_charts import tags_of
from stillwatch.web.source import StatusSource

Query: TypeAlias = Mapping[str, list[str]]

RECENT_EVENTS = 200
SEARCHED_EVENTS = 20_000  # for a link to an older alert
MOST_PERIODS = 50_000  # in one chart: this bounds what a refresh reads from the store
MOST_SENSORS = 6
MOST_BLAMED = 2
_SPANS = ("1s", "10s", "1m", "10m", "1h", "6h", "1d", "7d", "30d", "90d", "365d")


@dataclass
class Listed:
    """A group and its firing alerts, worst first."""

    group: GroupStatus
    alerts: list[Episode]

    @property
    def tone(self) -> str:
        return worst(alert.tone for alert in self.alerts)

    def matches(self, text: str) -> bool:
        names = [name for unit in self.group.units for name in (unit.name, unit.label)]
        return any(text.casefold() in name.casefold() for name in (self.group.name, *names))


class PageView:
    def __init__(self, source: StatusSource, status: Status, query: Query) -> None:
        self.query = query
        self.remarks: list[str] = []  # on what was asked for and cannot be shown
        self.recent = gather(source.past_alerts(RECENT_EVENTS)[::-1])
        self.groups = _listed(status, self.recent)
        self.found = [entry for entry in self.groups if entry.matches(self.asked("find").strip())]

        asked = self._asked_alert(source)
        names = [asked.notice.group if asked else "", self.asked("group")]
        name = next((name for name in names if name not in ("", EVERY_GROUP)), "")
        named = next((entry for entry in self.groups if entry.group.name == name), None)
        if name and not named:
            self.remarks.append(f"There is no group called {name}.")
            asked = None
        entry = named or (self.found or self.groups)[0]
        self.group = entry.group
        self.alerts = entry.alerts
        if asked:
            self.alerts = [asked, *(alert for alert in entry.alerts if alert is not asked)]
        self.focus = asked or next((alert for alert in entry.alerts if alert.tone), None)

        clocks = [unit.clock for unit in self.group.units if unit.clock is not None]
        self.clock = max(clocks, default=None)
        period = self.group.period
        self.spans = [s for s in _SPANS if 30 <= parse_duration(s) / period <= MOST_PERIODS]
        self.span = ""  # the one in force, if any
        self.fixed = False
        self.start, self.end = self._range(status.time if self.clock is None else self.clock)

        tags = tags_of(self.group.units[0])
        blamed = [name for name in self.focus.sensors if name in tags] if self.focus else []
        if self.focus and self.focus.notice.kind == "wear":
            blamed = []
        self.blamed = blamed[:MOST_BLAMED]
        wanted = dict.fromkeys([*query.get("sensor", ()), *blamed, *tags])
        others = [name for name in wanted if name in tags and name not in self.blamed]
        self.sensors = others[:MOST_SENSORS]

    def asked(self, key: str) -> str:
        return self.query.get(key, [""])[0]

    def link(self, **changes: str | list[str] | None) -> str:
        """This view's address, relative, with some keys changed or (with None) dropped."""
        keys = {**self.query, "group": self.group.name, **changes}
        return "?" + urlencode({key: value for key, value in keys.items() if value}, doseq=True)

    def _asked_alert(self, source: StatusSource) -> Episode | None:
        if not (alert_id := self.asked("alert")):
            return None
        firing = {alert.notice.alert_id: alert for entry in self.groups for alert in entry.alerts}
        episode = firing.get(alert_id) or self.recent.get(alert_id)
        if not episode or episode.notice.status == "resolved":
            episode = gather(source.past_alerts(SEARCHED_EVENTS)[::-1]).get(alert_id)
        if not episode:
            self.remarks.append("The alert in this link is not among those on record.")
        return episode

    def _range(self, clock: float) -> tuple[float, float]:
        period = self.group.period
        longest = MOST_PERIODS * period
        with suppress(ValueError):
            start, end = float(self.asked("from")), float(self.asked("to"))
            if 0 < start < end < clock + longest:
                self.fixed = True
                return max(start, end - longest), end
        if self.asked("span") in self.spans:
            self.span = self.asked("span")
        elif self.focus and self.focus.notice.kind != "wear":
            return _around(self.focus, clock, period)
        elif self.spans:
            self.span = min(self.spans, key=lambda s: abs(parse_duration(s) - 1440 * period))
        return clock - (parse_duration(self.span) if self.span else 1440 * period), clock


def _around(episode: Episode, clock: float, period: float) -> tuple[float, float]:
    """An alert's whole course, and enough before it to show what was usual."""
    onset = min(episode.notice.since, clock)
    end = min(episode.resolved.time, clock) if episode.resolved else clock
    margin = max(180 * period, 0.7 * (end - onset))
    end = min(clock, end + margin / 2)
    return max(onset - margin, end - MOST_PERIODS * period), end


def _listed(status: Status, recent: Mapping[str, Episode]) -> list[Listed]:
    """Groups that need attention come first."""
    firing = []
    for alert in status.alerts:
        known = recent.get(alert.notice.alert_id, Episode([]))
        earlier = [told for told in known.told if told.time < alert.notice.time]
        firing.append(Episode([*earlier, alert.notice], shelved=alert.shelved))
    # A forecast gives days of warning, so it yields to an equal alert about the present.
    firing.sort(key=lambda e: (-urgency(e.tone), e.notice.kind == "wear", -e.notice.started))
    by_group: dict[str, list[Episode]] = {group.name: [] for group in status.groups}
    for episode in firing:
        name = episode.notice.group
        for alerts in by_group.values() if name == EVERY_GROUP else [by_group.get(name, [])]:
            alerts.append(episode)
    listed = [Listed(group, by_group[group.name]) for group in status.groups]
    return sorted(listed, key=lambda entry: -urgency(entry.tone))
