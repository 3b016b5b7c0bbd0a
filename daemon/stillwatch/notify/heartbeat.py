"""Calls an outside service for as long as the service loop is turning."""

import asyncio
import math

from stillwatch.config.receivers import HEARTBEAT, Heartbeat
from stillwatch.notify.clock import Clock
from stillwatch.notify.health import Health
from stillwatch.notify.http_client import HttpClient, blaming
from stillwatch.store.database import Database

_RETRY = 10.0


class HeartbeatSender:
    """Only a beat sets off a call, so none is ever made on behalf of a loop that has hung."""

    def __init__(self, heartbeat: Heartbeat, clock: Clock) -> None:
        with blaming(HEARTBEAT):
            self.client = HttpClient(heartbeat)
        self.health, self.beat = Health(HEARTBEAT, clock), asyncio.Event()
        self._heartbeat, self._clock = heartbeat, clock

    async def run(self, _: Database) -> None:
        clock, every = self._clock, self._heartbeat.every
        while True:
            await clock.sleep(math.inf, self.beat)
            began = clock.now()
            answer = self.health.note(await self.client.send(self._heartbeat.method))
            self.health.status.delivered += answer.accepted
            await clock.sleep(
                began + (every if answer.accepted else min(every, _RETRY)) - clock.now()
            )
            self.beat.clear()
