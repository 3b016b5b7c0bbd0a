"""Changes that wait for the next commit, and outlast a commit that fails."""

import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from stillwatch.model.errors import UserError
from stillwatch.model.status import StoreStatus
from stillwatch.model.throttle import Throttle
from stillwatch.store.database import FILE_NAME, Database, transaction

log = logging.getLogger(__name__)

RETRY_AFTER = 1.0

Given = ParamSpec("Given")
Result = TypeVar("Result")


class UnitOfWork:
    """The only way to write to a store in use. What is added together is committed together.

    A change may run more than once, so it writes to the store and to nothing else.
    """

    def __init__(self, db: Database, state_dir: Path) -> None:
        self.db, self.state_dir = db, state_dir
        self.problem: str | None = None
        self._changes: list[tuple[Callable[[Database], Any], Callable[[Any], object] | None]] = []
        self._failures = 0
        self._retry_at = 0.0
        self._warn, self._warned = Throttle(log).warn, False

    def add(
        self,
        change: Callable[Concatenate[Database, Given], object],
        /,
        *args: Given.args,
        **kwargs: Given.kwargs,
    ) -> None:
        self._changes.append((lambda db: change(db, *args, **kwargs), None))

    def add_then(
        self, change: Callable[[Database], Result], then: Callable[[Result], object]
    ) -> None:
        """``then`` is given what ``change`` returned, once that is on disk."""
        self._changes.append((change, then))

    def then(self, action: Callable[[], object]) -> None:
        """Done once all that has been added so far is on disk."""
        self.add_then(lambda _: None, lambda _: action())

    def commit(self) -> bool:
        """True once all is on disk."""
        if not self._changes:
            return True
        if self.problem and time.monotonic() < self._retry_at:
            return False
        try:
            with transaction(self.db):
                results = [(then, change(self.db)) for change, then in self._changes]
        except sqlite3.OperationalError as error:
            self._failed(error)
            return False
        if self._warned:
            log.info("The store can be written again")
        self._changes = []
        self.problem, self._warned = None, False
        for then, result in results:
            if then:
                then(result)
        return True

    def require(self) -> None:
        """A commit for commands, which have nothing to go on with if it fails."""
        if not self.commit():
            raise UserError(self.problem)

    def status(self) -> StoreStatus:
        files = self.state_dir / FILE_NAME, self.state_dir / f"{FILE_NAME}-wal"
        size = sum(file.stat().st_size for file in files if file.exists())
        return StoreStatus(size=size, problem=self.problem, failures=self._failures)

    def _failed(self, error: sqlite3.Error) -> None:
        now = time.monotonic()
        self._failures += 1
        self._retry_at = now + RETRY_AFTER
        self.problem = f"The store in {self.state_dir} cannot be written: {error}."
        sentence = f"{self.problem} Nothing is acknowledged until it can."
        self._warned |= self._warn("store", sentence)
