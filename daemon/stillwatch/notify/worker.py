"""A thread that calls one endpoint, and keeps account of how that goes."""

import asyncio
import logging
import math
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

import anyio

from stillwatch.model.errors import UserError
from stillwatch.model.status import ReceiverStatus
from stillwatch.notify.line import Line, Outcome

log = logging.getLogger(__name__)

IDLE = 5.0  # the longest sleep between two steps
_LOG_EVERY = 900.0  # while a problem lasts


class Worker(ABC):
    """Runs ``step`` in an event loop of its own, where a request can be cut off at any point.

    ``step`` never sleeps and reads the time from ``clock``, so tests drive it in virtual time.
    """

    def __init__(self, name: str, line: Line, clock: Callable[[], float] = time.monotonic) -> None:
        self.status = ReceiverStatus(
            name=name, waiting=0, delivered=0, failures=0, oldest_waiting=None, problem=None
        )
        self.name, self.line, self.clock = name, line, clock
        self._logged = -math.inf
        self._complained = False
        self._stopping = False
        self._woken = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._thread = threading.Thread(target=self._run, name=f"receiver {name}", daemon=True)

    @abstractmethod
    async def step(self) -> float:
        """Does what is due, and returns the seconds until more may be."""

    async def finish(self) -> None:
        await self.line.close()

    def start(self) -> None:
        self._task = asyncio.new_event_loop().create_task(self._serve())
        self._thread.start()

    def wake(self) -> None:
        self._call(self._woken.set)

    def stop(self) -> None:
        """No new request starts after this."""
        self._stopping = True
        self.wake()

    def join(self, deadline: float) -> None:
        """Cuts off a request that is still unanswered at a time on the monotonic clock."""
        if self._task is not None:
            self._thread.join(max(0.0, deadline - time.monotonic()))
            self._call(self._task.cancel)  # does nothing once the task is done
            self._thread.join(IDLE)

    def note(self, outcome: Outcome) -> None:
        """Counts a failure, and logs seldom, even about an endpoint that comes and goes."""
        self.status.problem = outcome.problem
        if outcome.problem is not None:
            self.status.failures += 1
            self.complain(outcome.problem)
        elif self._complained:
            self._complained = False
            log.info("receiver %s works again", self.name)

    def complain(self, problem: str) -> None:
        if self.clock() - self._logged >= (_LOG_EVERY if self._complained else 60.0):
            self._logged, self._complained = self.clock(), True
            log.warning("receiver %s: %s (%d waiting)", self.name, problem, self.status.waiting)

    def _call(self, callback: Callable[[], object]) -> None:
        if self._task is not None:
            with suppress(RuntimeError):  # the loop is closed
                self._task.get_loop().call_soon_threadsafe(callback)

    def _run(self) -> None:
        assert self._task is not None
        loop = self._task.get_loop()
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(self._task)
        loop.run_until_complete(self.finish())
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()

    async def _serve(self) -> None:
        await anyio.sleep(0)  # loads httpx's network backend before the first alert needs it
        while not self._stopping:
            self._woken.clear()
            try:
                pause = await self.step()
            except (sqlite3.Error, UserError) as error:
                self.note(Outcome(f"the outbox cannot be read: {error}"))
                pause = IDLE
            except Exception as error:  # its text might hold the URL
                self.note(Outcome(f"unexpected {type(error).__name__}"))
                pause = IDLE
            if pause > 0 and not self._stopping:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(pause, IDLE)):
                        await self._woken.wait()
