"""Deletes old readings a little at a time. SQLite reuses their pages, so the file stops growing."""

import time
from functools import partial

from stillwatch.config import Config
from stillwatch.store import readings
from stillwatch.store.ledger import Ledger

ROUND_EVERY = 600.0  # seconds
READINGS_AT_ONCE = 50_000


class Retention:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._units: list[str] = []
        self._next_round = time.monotonic() + 5

    def tend(self, config: Config) -> None:
        if not self._units and time.monotonic() >= self._next_round:
            self._units = list(config.group_of)
            # A backlog or a short retention ages readings faster than rounds would come.
            self._next_round = time.monotonic() + min(ROUND_EVERY, 5 * len(self._units))
        if self._units:
            unit = self._units.pop()
            if group := config.group_of.get(unit):
                samples = READINGS_AT_ONCE / len(config.groups[group].channels)
                at_most = samples * config.tuned(group, "period")
                self._ledger.add(partial(self._prune, unit, config.retention, at_most))

    def _prune(self, unit: str, retention: float, at_most: float) -> None:
        if readings.prune(self._ledger.db, unit, retention, at_most) and unit not in self._units:
            self._units.insert(0, unit)
