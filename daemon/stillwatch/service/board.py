"""What the HTTP threads may see: the latest status, and history from a connection of their own."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from stillwatch import __version__
from stillwatch.model.notice import Notice
from stillwatch.model.status import Curve, GroupStatus, Status, Trends, UnitStatus
from stillwatch.model.times import MICRO
from stillwatch.reports.thinning import thin
from stillwatch.service.describe import WearViews, group_status, wear_trends, wear_views
from stillwatch.store import dissimilarities, journal, readings
from stillwatch.store.database import reading

if TYPE_CHECKING:
    from stillwatch.service.loop import Service

STALLED_AFTER = 120.0  # seconds without a turn of the loop; a first start compiles for a while
MOST_PERIODS = 100_000  # that one request for trends may read


class Board:
    """``refresh`` replaces whole objects and changes none, so readers need no lock."""

    def __init__(self, service: "Service") -> None:
        self.stale = set(service.site.watches)  # groups whose status must be made anew
        self._service = service
        self._started = time.time()
        self._groups: dict[str, GroupStatus] = {}
        self._wear: dict[str, WearViews] = {}
        self._worn: set[str] = set()  # groups whose wear must be described anew
        self._silent: set[str] = set()
        self.refresh()

    def touch(self, group: str | None) -> None:
        """The group's models have changed."""
        if group is not None:
            self.stale.add(group)
            self._worn.add(group)

    def refresh(self) -> None:
        service, intake = self._service, self._service.intake
        config = self._config = service.site.config
        silent = service.silence.units
        self.stale.update(config.group_of.get(unit, "") for unit in silent ^ self._silent)
        self._silent = silent
        if stale := self.stale & config.groups.keys():
            counts, heard = intake.counts(), intake.heard()
            for name in stale:
                watch = service.site.watches[name]
                if name in self._worn or name not in self._wear:
                    self._wear[name] = wear_views(watch.monitor)
                figures = service.partitions.results.get(name, {})
                group = group_status(config, watch.monitor, figures, self._wear[name])
                group.failures = watch.failures
                for unit in group.units:
                    unit.readings, unit.last_seen = counts[unit.name], heard.get(unit.name)
                    if unit.name in silent and unit.state != "paused":
                        _blank(unit, group)
                self._groups[name] = group
        self.stale.clear()
        self._worn.clear()
        self._refreshed = time.monotonic()
        self._status = Status(
            version=__version__,
            time=time.time(),
            started=self._started,
            timezone=config.timezone,
            groups=[self._groups[name] for name in config.groups],
            alerts=service.alerts.firing,
            shelves=service.alerts.shelves,
            broker=intake.link.status(),
            store=service.ledger.status(),
            receivers=service.couriers.statuses(),
            rejected=dict(intake.rejected),
            source_problems=intake.problems,
            config_problem=service.config_problem,
            partition_refits=service.partitions.count,
            partition_failures=service.partitions.failures,
        )

    def status(self) -> Status:
        return self._status

    def healthy(self) -> bool:
        return time.monotonic() - self._refreshed < STALLED_AFTER

    def ready(self) -> bool:
        return self.healthy() and self._status.broker.subscribed

    def past_alerts(self, count: int) -> list[Notice]:
        with reading(self._config.state_dir) as db:
            entries = journal.latest(db, "alert", count)
        return [msgspec.json.decode(entry, type=Notice) for entry in entries]

    def trends(self, group: str, sensors: list[str], start: float, end: float) -> Trends:
        config = self._config
        section, period = config.groups[group], config.tuned(group, "period")
        if unknown := set(sensors) - set(section.channels):
            raise KeyError(min(unknown))
        span = round(max(start, end - MOST_PERIODS * period) * MICRO), round(end * MICRO) + 1
        trends = Trends(sensors={}, dissimilarities={}, wear=wear_trends(self._wear.get(group, {})))
        gap = max(config.silent_limit(group), (end - start) / 100)
        with reading(config.state_dir) as db:
            for unit in section.units:
                if sensors:
                    starts, values = readings.means(db, unit, sensors, span, round(period * MICRO))
                    trends.sensors[unit] = {
                        name: thin(starts[known] / MICRO, column[known], gap=gap)[0]
                        for name, column in zip(sensors, values.T, strict=True)
                        for known in [~np.isnan(column)]
                    }
                lines: dict[str, dict[str, Curve]] = defaultdict(dict)
                for against, window, at, pooled in dissimilarities.between(db, unit, start, end):
                    line = lines[against].setdefault(window, Curve(time=[], value=[]))
                    line.time.append(at)
                    line.value.append(pooled)
                trends.dissimilarities[unit] = dict(lines)
        return trends


def _blank(unit: UnitStatus, group: GroupStatus) -> None:
    """A silent unit's figures are unknown, not frozen, and so are its twins' against it."""
    unit.state, unit.scores, unit.dissimilarities = "silent", {}, []
    for sensor in (*unit.sensors, *unit.conditions):
        sensor.value = None
    for wear in unit.wear:
        wear.level, wear.cluster, wear.life, wear.note = None, None, None, "The unit is silent."
    for twin in group.units:
        twin.scores.pop(unit.name, None)
        twin.dissimilarities = [it for it in twin.dissimilarities if it.against != unit.name]
