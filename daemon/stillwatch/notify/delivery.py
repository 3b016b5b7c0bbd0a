"""Takes one receiver's notices from the outbox through the stages: in order, and one at a time."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from stillwatch.notify.clock import Clock
from stillwatch.notify.destination import Destination
from stillwatch.notify.health import Health
from stillwatch.notify.pace import paced
from stillwatch.notify.refusals import Refusals
from stillwatch.notify.retry import asked_to_wait, retried
from stillwatch.store import alerts, outbox
from stillwatch.store.database import Database
from stillwatch.store.outbox import Waiting

log = logging.getLogger(__name__)

RENEW_EVERY = 30.0  # Alertmanager forgets an alert after its resolve_timeout, or at a restart


class Receipt(NamedTuple):
    receiver: str
    item: Waiting
    why_dropped: str | None


class Delivery:
    """It remembers how far it has got, so a full disk neither stops delivery nor repeats it."""

    def __init__(
        self, destination: Destination, done: Callable[[Receipt], None], clock: Clock
    ) -> None:
        self.client, self.health = destination.client, Health(destination.name, clock)
        self.woken = asyncio.Event()
        self._destination, self._done, self._clock = destination, done, clock
        self._last_row = 0
        self._renewal_due = -math.inf

    async def run(self, db: Database) -> None:
        destination, name = self._destination, self._destination.name

        def after(row: int, most: int) -> list[Waiting]:
            return outbox.waiting(db, name, row, most)

        send = paced(self.health.watching(destination.send), destination.spacing, self._clock)
        deliver = retried(Refusals(send, after, self._clock).attempt, self._clock)
        while True:
            self.woken.clear()
            if queue := after(self._last_row, 1):
                answer = await deliver(queue[0])
                self._leave(queue[0], answer.problem)
            elif destination.receiver.type != "alertmanager":
                await self._clock.sleep(math.inf, self.woken)
            elif (wait := self._renewal_due - self._clock.now()) > 0:
                await self._clock.sleep(wait, self.woken)
            else:
                await self._renew(db)

    def _leave(self, item: Waiting, why_dropped: str | None) -> None:
        name, self._last_row = self._destination.name, item.row
        if why_dropped:
            log.error("receiver %s: gave up on %r: %s", name, item.notice.title, why_dropped)
        else:
            self.health.status.delivered += 1
            self.health.status.problem = None
        self._done(Receipt(name, item, why_dropped))

    async def _renew(self, db: Database) -> None:
        name = self._destination.name
        if notices := [told[name] for told in alerts.told(db).values() if name in told]:
            answer = self.health.note(await self._destination.renew(notices, time.time()))
            await self._clock.sleep(asked_to_wait(answer))
        else:
            self.health.status.problem = None  # nothing is owed, so nothing would ever clear it
        self._renewal_due = self._clock.now() + RENEW_EVERY
