"""All of one config's receivers, as the service loop sees them."""

import asyncio
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import anyio
from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.model.errors import UserError
from stillwatch.model.status import ReceiverStatus
from stillwatch.notify.clock import Clock
from stillwatch.notify.delivery import Delivery, Receipt
from stillwatch.notify.destination import destinations
from stillwatch.notify.heartbeat import HeartbeatSender
from stillwatch.notify.http_client import Answer
from stillwatch.store import outbox
from stillwatch.store.database import Database, reading

_GRACE = 0.5  # for an answer that is on its way; a request that is cut off is sent again
_AFTER_A_FAULT = 5.0


class Notifier:
    """A task for each receiver on one thread, so that none can hold up another, or the caller.

    It only reads the outbox. The caller takes the ``receipts``, and removes their notices.
    """

    def __init__(self, config: Config) -> None:
        """Raises UserError if a secret or a CA cannot be had. Starts and changes nothing."""
        self.destinations = destinations(config)
        self._state_dir, self._clock = config.state_dir, Clock()
        self._receipts: deque[Receipt] = deque()
        self._deliveries = [
            Delivery(it, self._receipts.append, self._clock) for it in self.destinations
        ]
        self._senders: list[Delivery | HeartbeatSender] = [*self._deliveries]
        self._heartbeat = None
        if config.heartbeat:
            self._heartbeat = HeartbeatSender(config.heartbeat, self._clock)
            self._senders.append(self._heartbeat)
        self._closing = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)

    def start(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread.start()

    def wake(self) -> None:
        """Call it after committing notices to the outbox."""
        for delivery in self._deliveries:
            self._set(delivery.woken)

    def beat(self) -> None:
        """Call it on each healthy turn of the service loop."""
        if self._heartbeat:
            self._set(self._heartbeat.beat)

    def receipts(self) -> list[Receipt]:
        """For each notice that has been accepted or given up since the last call."""
        return [self._receipts.popleft() for _ in range(len(self._receipts))]

    def statuses(self, db: Database) -> list[ReceiverStatus]:
        return [
            replace(
                status,
                waiting=outbox.depth(db, status.name),
                oldest_waiting=next(
                    (it.queued for it in outbox.waiting(db, status.name, 0, 1)), None
                ),
            )
            for status in (sender.health.status for sender in self._senders)
        ]

    def close(self) -> None:
        if self._loop:
            self._set(self._closing)
            self._thread.join()
            self._loop.close()
            self._loop = None

    def _set(self, event: asyncio.Event) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(event.set)

    def _run(self) -> None:
        assert self._loop
        # Looking up a host's name takes a thread, and one that hangs must leave some for the rest.
        self._loop.set_default_executor(ThreadPoolExecutor(1 + 8 * len(self._senders), "lookup"))
        self._loop.run_until_complete(self._serve())
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())

    async def _serve(self) -> None:
        await anyio.sleep(0)  # loads httpx's network backend before the first alert needs it
        tasks = [asyncio.create_task(self._keep_running(it)) for it in self._senders]
        await self._closing.wait()
        await asyncio.gather(*(sender.client.quiet(_GRACE) for sender in self._senders))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for sender in self._senders:
            await sender.client.close()

    async def _keep_running(self, sender: Delivery | HeartbeatSender) -> None:
        while True:
            try:
                with reading(self._state_dir) as db:
                    await sender.run(db)
            except UserError as error:
                sender.health.note(Answer(f"the outbox cannot be read: {error}"))
            except Exception as error:  # its text might hold the URL
                sender.health.note(Answer(f"unexpected {type(error).__name__}"))
            await self._clock.sleep(_AFTER_A_FAULT)
