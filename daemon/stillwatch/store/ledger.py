"""Changes that wait for the next commit, and outlast a commit that fails."""

import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from stillwatch.model.errors import UserError
from stillwatch.model.status import StoreStatus
from stillwatch.model.throttle import Throttle
from stillwatch.store.database import FILE_NAME, transaction

log = logging.getLogger(__name__)

RETRY_AFTER = 1.0


class Ledger:
    """The service loop's only way to write. What is added together is committed together."""

    def __init__(self, db: sqlite3.Connection, state_dir: Path) -> None:
        self.db = db
        self.problem: str | None = None
        self._state_dir = state_dir
        self._changes: list[Callable[[], object]] = []
        self._failures = 0
        self._retry_at = 0.0
        self._warn, self._warned = Throttle(log).warn, False

    def add(self, change: Callable[[], object]) -> None:
        """``change`` may run more than once, so it writes to the store and to nothing else."""
        self._changes.append(change)

    def commit(self, last: Callable[[], object] | None = None) -> bool:
        """True once all is on disk. ``last`` joins this attempt only."""
        if not self._changes and last is None and self.problem is None:
            return True
        if self.problem and time.monotonic() < self._retry_at:
            return False
        try:
            with transaction(self.db):
                for change in self._changes:
                    change()
                if last:
                    last()
        except sqlite3.OperationalError as error:
            self._failed(error)
            return False
        if self._warned:
            log.info("The store can be written again")
        self._changes.clear()
        self.problem, self._warned = None, False
        return True

    def require(self) -> None:
        """A commit for commands, which have nothing to go on with if it fails."""
        if not self.commit():
            raise UserError(self.problem)

    def status(self) -> StoreStatus:
        files = self._state_dir / FILE_NAME, self._state_dir / f"{FILE_NAME}-wal"
        size = sum(file.stat().st_size for file in files if file.exists())
        return StoreStatus(size=size, problem=self.problem, failures=self._failures)

    def _failed(self, error: sqlite3.Error) -> None:
        now = time.monotonic()
        self._failures += 1
        self._retry_at = now + RETRY_AFTER
        self.problem = f"The store in {self._state_dir} cannot be written: {error}."
        sentence = f"{self.problem} Nothing is acknowledged until it can."
        self._warned |= self._warn("store", sentence)
