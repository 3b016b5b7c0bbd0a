"""Deletes old readings a little at a time. SQLite reuses their pages, so the file stops growing."""

import time
from functools import partial

from stillwatch.service.groups import Groups
from stillwatch.store import retention
from stillwatch.store.unit_of_work import UnitOfWork

ROUND_EVERY = 600.0  # seconds
READINGS_AT_ONCE = 50_000


class Retention:
    def __init__(self, groups: Groups, work: UnitOfWork) -> None:
        self._groups, self._work = groups, work
        self._units: list[str] = []
        self._next_round = time.monotonic() + 5

    def tend(self) -> None:
        config = self._groups.config
        if not self._units and time.monotonic() >= self._next_round:
            self._units = list(config.group_of)
            # A backlog or a short retention ages readings faster than rounds would come.
            self._next_round = time.monotonic() + min(ROUND_EVERY, 5 * len(self._units))
        if not self._units:
            return
        unit = self._units.pop()
        runner = self._groups.runners.get(config.group_of.get(unit, ""))
        if runner and runner.ready:  # or else its readings are still to be analysed
            settings = runner.settings
            prune = partial(
                retention.prune,
                unit=unit,
                retention=config.retention,
                at_most=READINGS_AT_ONCE / len(settings.channels) * settings.period,
            )
            self._work.add_then(prune, partial(self._pruned, unit))

    def _pruned(self, unit: str, more: bool) -> None:
        if more:
            self._units.insert(0, unit)
