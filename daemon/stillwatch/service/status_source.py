"""What the HTTP threads may see: the latest status, and history from a connection of their own."""

import math
import time
from collections import defaultdict

import numpy as np

from stillwatch import __version__
from stillwatch.model.notice import Notice, decode_notice
from stillwatch.model.status import Curve, GroupStatus, Status, Trends, UnitStatus
from stillwatch.model.times import MICRO
from stillwatch.notify.notifier import Notifier
from stillwatch.reports.thinning import thin
from stillwatch.service.alerts import Alerts
from stillwatch.service.describe import WearViews, group_status, wear_trends, wear_views
from stillwatch.service.groups import Groups
from stillwatch.service.intake import Intake
from stillwatch.service.refits import PartitionRefits
from stillwatch.service.runner import GroupRunner
from stillwatch.service.silence import Silence
from stillwatch.store import dissimilarities, journal, readings
from stillwatch.store.database import reading
from stillwatch.store.unit_of_work import UnitOfWork

STALLED_AFTER = 120.0  # seconds without a turn of the loop
MOST_PERIODS = 100_000  # that one request for trends may read


class LiveStatus:
    """``refresh`` replaces whole objects and changes none, so readers need no lock."""

    def __init__(
        self,
        work: UnitOfWork,
        intake: Intake,
        alerts: Alerts,
        silence: Silence,
        partitions: PartitionRefits,
    ) -> None:
        self.stale: set[str] = set()  # groups whose status must be made anew
        self.config_problem: str | None = None
        self._work, self._intake, self._alerts = work, intake, alerts
        self._silence, self._partitions = silence, partitions
        self._started = time.time()
        self._refreshed = -math.inf
        self._groups: dict[str, GroupStatus] = {}
        self._wear: dict[str, WearViews] = {}
        self._worn: set[str] = set()  # groups whose wear must be described anew
        self._silent: set[str] = set()

    def touch(self, group: str | None) -> None:
        """The group's models have changed."""
        if group is not None:
            self.stale.add(group)
            self._worn.add(group)

    def refresh(self, groups: Groups, notifier: Notifier) -> None:
        config = self._config = groups.config
        silent = self._silence.units
        self.stale.update(config.group_of.get(unit, "") for unit in silent ^ self._silent)
        self.stale.update(name for name, group in self._groups.items() if group.problem)
        self._silent = silent
        if stale := self.stale & config.groups.keys():
            counts, heard = self._intake.counts(), self._intake.heard()
            for name in stale:
                group = self._groups[name] = self._describe(groups.runners[name])
                for unit in group.units:
                    unit.readings, unit.last_seen = counts[unit.name], heard.get(unit.name)
                    if unit.name in silent and unit.state not in ("paused", "rebuilding"):
                        _blank(unit, group)
        self.stale.clear()
        self._worn.clear()
        self._status = Status(
            version=__version__,
            time=time.time(),
            started=self._started,
            timezone=config.timezone,
            groups=[self._groups[name] for name in config.groups],
            alerts=self._alerts.statuses(),
            shelves=self._alerts.shelves,
            broker=self._intake.link.status(),
            store=self._work.status(),
            receivers=notifier.statuses(self._work.db),
            rejected=dict(self._intake.rejected),
            source_problems=self._intake.problems,
            config_problem=self.config_problem,
            partition_refits=self._partitions.count,
            partition_failures=self._partitions.failures,
        )
        self._refreshed = time.monotonic()

    def _describe(self, runner: GroupRunner) -> GroupStatus:
        name = runner.name
        if name in self._worn or name not in self._wear:
            self._wear[name] = wear_views(runner.monitor)
        figures = self._partitions.results.get(name, {})
        group = group_status(self._config, runner.monitor, figures, self._wear[name])
        group.failures = runner.failures.count
        group.problem = runner.failures.problem(self._config.zone)
        for unit in [] if runner.ready else group.units:
            unit.state, unit.dissimilarities = "rebuilding", []
            for wear in unit.wear:
                wear.note = "Its models are being rebuilt."
        return group

    def status(self) -> Status:
        return self._status

    def healthy(self) -> bool:
        return time.monotonic() - self._refreshed < STALLED_AFTER

    def ready(self) -> bool:
        return self.healthy() and self._status.broker.subscribed

    def past_alerts(self, count: int) -> list[Notice]:
        with reading(self._config.state_dir) as db:
            entries = journal.latest(db, "alert", count)
        return [decode_notice(entry) for entry in entries]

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
        sensor.value = sensor.expected = sensor.expected_low = sensor.expected_high = None
    for wear in unit.wear:
        wear.level, wear.cluster, wear.life, wear.note = None, None, None, "The unit is silent."
    for twin in group.units:
        twin.scores.pop(unit.name, None)
        twin.dissimilarities = [it for it in twin.dissimilarities if it.against != unit.name]
