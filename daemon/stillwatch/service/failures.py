"""Keeps account of what one group's analyses could not take, so that none of it goes unsaid."""

import logging
import time
from datetime import tzinfo

from stillwatch.model.throttle import Throttle
from stillwatch.model.times import rfc3339
from stillwatch.store import journal
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch.text.status import NOT_REBUILT, skipped_samples
from stillwatch_engine.guard import Skipped
from stillwatch_engine.settings import DAY, HOUR, Settings

log = logging.getLogger(__name__)

SHOWN_FOR = DAY  # on the wall clock, after the last sample that was skipped


class Failures:
    def __init__(self, group: str, settings: Settings, work: UnitOfWork) -> None:
        self.count = 0
        self.stalled = False  # no monitor can be made, so nothing is analysed
        self._group, self._period, self._work = group, settings.period, work
        self._skipped: dict[str, tuple[int, float, float]] = {}  # samples, start and end
        self._shown_until = 0.0
        self._warn = Throttle(log).warn

    def raised(self, error: Exception) -> None:
        self.count += 1
        if self.count.bit_count() == 1:
            log.error("The analysis of %r failed, and is rebuilt", self._group, exc_info=error)

    def skipped(self, it: Skipped) -> None:
        """The journal gets one entry for each analysis and hour, however long the failure lasts."""
        start, end = it.first * self._period, (it.last + 1) * self._period
        if time.time() > self._shown_until:
            self._skipped.clear()
        samples, first, _ = self._skipped.get(it.analysis, (0, start, end))
        self._skipped[it.analysis] = samples + it.samples, first, end
        self.count, self._shown_until = self.count + 1, time.time() + SHOWN_FOR
        cause = f"{it.analysis} raised {it.error!r}, and skipped the samples on which it does"
        self._warn(it.analysis, f"In {self._group!r} at {rfc3339(start)}, {cause}.")
        entry = {"cause": cause, "group": self._group, "start": start, "end": end}
        key = f"skipped {self._group} {it.analysis} {start // HOUR}"
        self._work.add(journal.record, "outage", entry, key)

    def problem(self, zone: tzinfo) -> str | None:
        if self.stalled:
            return NOT_REBUILT
        if time.time() > self._shown_until:
            return None
        each = (skipped_samples(name, *span, zone) for name, span in self._skipped.items())
        return " ".join([*each, "The readings are stored. The log says why."])
