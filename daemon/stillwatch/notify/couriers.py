"""All of one config's receivers, as the service loop sees them."""

import sqlite3
import time
from contextlib import closing, suppress
from copy import copy

from stillwatch.config import Config
from stillwatch.model.status import ReceiverStatus
from stillwatch.notify.courier import Courier
from stillwatch.notify.destination import destinations
from stillwatch.notify.heartbeat import Pulse
from stillwatch.notify.roster import Roster
from stillwatch.notify.worker import Worker
from stillwatch.store.database import connect

_GRACE = 0.5  # for an answer that is on its way; a request that is cut off is sent again


class Couriers:
    """A thread for each receiver, so that none can hold up another, or the caller."""

    def __init__(self, config: Config) -> None:
        """Raises UserError if a secret or a CA cannot be had. Starts and changes nothing."""
        found = destinations(config)
        self._roster = Roster(config.state_dir, found)
        self._pulse = Pulse(config.heartbeat) if config.heartbeat else None
        self._workers: list[Worker] = [Courier(item, self._roster) for item in found]
        if self._pulse:
            self._workers.append(self._pulse)

    def start(self) -> None:
        """Call it outside a transaction, after closing the last config's and before queuing."""
        # If the disk is full, the couriers settle the roster when they can.
        with suppress(sqlite3.OperationalError), closing(connect(self._roster.state_dir)) as db:
            self._roster.settle(db)
        for worker in self._workers:
            worker.start()

    def wake(self) -> None:
        """Call it after committing notices to the outbox."""
        for worker in self._workers:
            worker.wake()

    def beat(self) -> None:
        """Call it on each healthy turn of the service loop."""
        if self._pulse:
            self._pulse.beat()

    def statuses(self) -> list[ReceiverStatus]:
        return [copy(worker.status) for worker in self._workers]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        deadline = time.monotonic() + _GRACE
        for worker in self._workers:
            worker.join(deadline)
