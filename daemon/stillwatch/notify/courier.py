"""Carries one receiver's notices: in order, and each until it is accepted.

==========================  =====================================================================
answer                      what follows
==========================  =====================================================================
2xx                         the notice leaves the outbox, and the journal says so
none, 3xx, 408, 429, 5xx    the same notice again, after a growing pause or after Retry-After
410                         nothing more is sent until a reload; the notices wait
another 4xx                 the same again, then the next ones too: see below
==========================  =====================================================================

A 4xx does not say whether the notice or the receiver is at fault: a wrong key can be a 400, and a
firewall that dislikes one text a 403. So a refused notice is dropped, with a journal entry, only
when the receiver accepts a later one and then refuses it once more, or after a week. If it takes
the notice after all, the later one is sent again, so that the last word is the right one.
"""

import logging
import math
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

from stillwatch.notify.destination import Destination
from stillwatch.notify.line import Outcome
from stillwatch.notify.roster import Roster
from stillwatch.notify.worker import IDLE, Worker
from stillwatch.store import outbox
from stillwatch.store.database import connect, transaction
from stillwatch.store.outbox import Waiting

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 20.0
LONGEST_RETRY_AFTER = 3600.0
RENEW_EVERY = 30.0  # Alertmanager forgets an alert after its resolve_timeout, or at a restart
GIVE_UP = 7 * 86_400.0
LOOK_AHEAD = 10  # the most notices that are tried in one round
_ABOUT_THE_BODY = (400, 413, 422)
_BODY_PATIENCE, _PATIENCE = 10.0, 600.0  # seconds of refusals before later notices are tried


class Courier(Worker):
    def __init__(
        self, destination: Destination, roster: Roster, clock: Callable[[], float] = time.monotonic
    ) -> None:
        super().__init__(destination.name, destination.line, clock)
        self._destination, self._roster = destination, roster
        self._db: sqlite3.Connection | None = None
        # What is done with is remembered here until the store takes it, so that a full disk
        # neither stops delivery nor repeats it.
        self._done = 0  # the last such row
        self._unrecorded: list[tuple[Waiting, str | None]] = []  # each with why it was dropped
        self._due = self._renewal_due = -math.inf
        self._pause = FIRST_PAUSE
        self._refusing_since: float | None = None
        self._skipped = 0  # the notices refused in this round
        self._overtaker: int | None = None  # a row that was accepted ahead of refused ones

    async def step(self) -> float:
        db = self._db = self._db or self._connect()
        self._roster.settle(db)
        self._record(db)
        queue = outbox.waiting(db, self.name, self._done, self._skipped + 2)
        self.status.waiting = outbox.depth(db, self.name, self._done)
        self.status.oldest_waiting = queue[0].queued if queue else None
        if queue and queue[0].row == self._overtaker:
            self._leave(queue[0])
            return 0.0
        if self.clock() >= self._due:
            if ahead := queue[self._skipped :]:
                await self._attempt(ahead[0], more=len(ahead) > 1)
                return 0.0
            if self._destination.receiver.type == "alertmanager":
                await self._renew(db)
        pause = self._due - self.clock() if queue else IDLE
        return min(pause, 1.0) if self._unrecorded else pause

    async def finish(self) -> None:
        if self._db is not None:
            with suppress(sqlite3.Error):
                self._db.execute("PRAGMA busy_timeout = 1000")
                self._record(self._db)
            self._db.close()
        await super().finish()

    def _connect(self) -> sqlite3.Connection:
        db = connect(self._roster.state_dir)
        db.execute("PRAGMA busy_timeout = 50")  # a record can wait, and the next notice cannot
        return db

    async def _attempt(self, item: Waiting, more: bool) -> None:
        outcome = await self._destination.send(item.notice)
        self.note(outcome)
        skipped, self._skipped = self._skipped, 0
        status, now = outcome.status or 0, self.clock()
        if not 400 <= status < 500 or status in (408, 410, 425, 429):
            self._refusing_since = None
            if outcome.problem is None and skipped:
                self._overtaker = item.row
            elif outcome.problem is None:
                self._leave(item)
            self._schedule(outcome)
            return
        if self._refusing_since is None:
            self._refusing_since = now
        lasted = now - self._refusing_since
        patience = _BODY_PATIENCE if status in _ABOUT_THE_BODY else _PATIENCE
        if self._overtaker or (not skipped and min(lasted, time.time() - item.queued) >= GIVE_UP):
            self._leave(item, outcome.problem)
        elif more and lasted >= patience and skipped + 1 < LOOK_AHEAD:
            self._skipped = skipped + 1
        else:
            self._schedule(outcome)
            return
        self._due = now + self._destination.spacing

    async def _renew(self, db: sqlite3.Connection) -> None:
        if self.clock() >= self._renewal_due:
            if notices := outbox.firing(db, self.name):
                outcome = await self._destination.renew(notices, time.time())
                self.note(outcome)
                if outcome.status == 410 or outcome.retry_after:
                    self._schedule(outcome)
            else:
                self.status.problem = None  # nothing is owed, so nothing would ever clear it
            self._renewal_due = self.clock() + RENEW_EVERY

    def _schedule(self, outcome: Outcome) -> None:
        if outcome.problem is None:
            pause, self._pause = self._destination.spacing, FIRST_PAUSE
        elif outcome.status == 410:
            pause = math.inf
            log.error("receiver %s is gone (410); its notices wait for a reload", self.name)
        else:
            asked = min(outcome.retry_after, LONGEST_RETRY_AFTER)
            pause = max(self._pause, asked, self._destination.spacing)
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        self._due = self.clock() + pause

    def _leave(self, item: Waiting, why_dropped: str | None = None) -> None:
        self._done = item.row
        self._unrecorded.append((item, why_dropped))
        if why_dropped is None:
            self.status.delivered += 1
            self.status.problem = self._overtaker = self._refusing_since = None
        else:
            log.error("receiver %s: gave up on %r: %s", self.name, item.notice.title, why_dropped)

    def _record(self, db: sqlite3.Connection) -> None:
        if self._unrecorded:
            with suppress(sqlite3.OperationalError):  # busy or full, which the service reports
                with transaction(db):
                    for item, why in self._unrecorded:
                        outbox.remove(db, self.name, item, "dropped" if why else "delivered", why)
                self._unrecorded = []
