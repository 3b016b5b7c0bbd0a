"""Calls an outside service for as long as the service loop is turning."""

import math
import time
from collections.abc import Callable

from stillwatch.config.receivers import HEARTBEAT, Heartbeat
from stillwatch.notify.line import Line, blaming
from stillwatch.notify.worker import IDLE, Worker

_RETRY = 10.0


class Pulse(Worker):
    def __init__(self, heartbeat: Heartbeat, clock: Callable[[], float] = time.monotonic) -> None:
        with blaming(HEARTBEAT):
            super().__init__(HEARTBEAT, Line(heartbeat), clock)
        self._heartbeat = heartbeat
        self._due = -math.inf
        self._alive = False

    def beat(self) -> None:
        """Only a beat sets off a call, so none is ever made on behalf of a loop that has hung."""
        if self.clock() >= self._due:
            self._due = math.inf
            self._alive = True
            self.wake()

    async def step(self) -> float:
        if self._alive:
            self._alive = False
            began, pause = self.clock(), min(self._heartbeat.every, _RETRY)
            try:
                outcome = await self.line.send(self._heartbeat.method)
                self.note(outcome)
                if outcome.problem is None:
                    self.status.delivered += 1
                    pause = self._heartbeat.every
            finally:
                self._due = began + pause
        return IDLE
