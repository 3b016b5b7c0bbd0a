"""Raises ``silent`` by the wall clock: once for an outage, however many units it takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from stillwatch.config import Config
from stillwatch.model.status import EVERY_GROUP
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.lifecycle import Event, Lifecycle


@dataclass
class Outage:
    """One alert: on a unit, on a group (no unit), or on every group."""

    group: str
    unit: str | None
    units: list[str]  # it ends when any of these is heard
    since: float
    raised: float


class Silence:
    """It goes on from the alerts that are ``firing``, so an outage is one across restarts too."""

    def __init__(self, config: Config, firing: Iterable[Event] = ()) -> None:
        self.outages: list[Outage] = []
        self.lifecycles: dict[str, Lifecycle] = {}
        self.grace: dict[str, float] = {}  # quiet time counts from here at most
        for event in sorted(firing, key=lambda it: it.started):
            group, unit = event.group, event.finding.unit
            within = [it for it, its in config.group_of.items() if group in (its, EVERY_GROUP)]
            units = [unit] if unit else [it for it in within if it not in self.units]
            self.outages.append(Outage(group, unit, units, event.finding.since, event.started))
            self.lifecycles.setdefault(group, Lifecycle(group)).firing[event.finding.key] = event

    @property
    def units(self) -> set[str]:
        return {unit for outage in self.outages for unit in outage.units}

    def excuse(self, units: Iterable[str], now: float) -> None:
        self.grace.update(dict.fromkeys(units, now))

    def review(
        self,
        config: Config,
        heard: Mapping[str, float],
        paused: set[str],
        connected: bool,
        now: float,
    ) -> list[Event]:
        watched = {unit: group for unit, group in config.group_of.items() if unit not in paused}
        self.excuse((unit for unit in config.group_of if unit in paused), now)
        events = []
        for outage in list(self.outages):
            back = any(heard.get(unit, 0) >= outage.raised for unit in outage.units)
            groups = {watched[unit] for unit in outage.units if unit in watched}
            if back or not groups or outage.group not in (EVERY_GROUP, *groups):
                self.outages.remove(outage)
                self.excuse(outage.units, now)  # the others may be a moment behind
                reason = None if back else "it was paused or taken out of the config"
                events += self._advance(outage.group, now, reason)

        limits = {group: config.silent_limit(group) for group in config.groups}
        silent = self.units
        last = {unit: max(heard.get(unit, 0), self.grace.setdefault(unit, now)) for unit in watched}
        quiet = {
            unit: (now - last[unit]) / limits[group]
            for unit, group in watched.items()
            if unit not in silent
        }
        for unit in [unit for unit, share in quiet.items() if share >= 1]:
            if unit not in quiet:
                continue
            # Units that went quiet together reach their limits a little apart.
            group = watched[unit]
            twins = [twin for twin in config.groups[group].units if twin in quiet]
            if len({watched[other] for other in quiet}) > 1 and (
                not connected or min(quiet.values()) >= 0.5
            ):
                outage = Outage(EVERY_GROUP, None, list(quiet), last[unit], now)
            elif len(twins) > 1 and all(quiet[twin] >= 0.5 for twin in twins):
                outage = Outage(group, None, twins, last[unit], now)
            else:
                outage = Outage(group, unit, [unit], last[unit], now)
            for covered in outage.units:
                del quiet[covered]
            self.outages.append(outage)
            events += self._advance(outage.group, now, None)
        return events

    def _advance(self, group: str, now: float, reason: str | None) -> list[Event]:
        findings = tuple(
            Finding("silent", outage.unit, outage.since)
            for outage in self.outages
            if outage.group == group
        )
        lifecycle = self.lifecycles.setdefault(group, Lifecycle(group))
        return lifecycle.advance(Verdict(now, findings), reason)
