"""Keeps account of how calls to one endpoint go, and logs seldom, even if it comes and goes."""

import logging
import math

from stillwatch.model.notice import Notice
from stillwatch.model.status import ReceiverStatus
from stillwatch.notify.clock import Clock
from stillwatch.notify.destination import Send
from stillwatch.notify.http_client import Answer

log = logging.getLogger(__name__)

_LOG_EVERY = 900.0  # while a problem lasts


class Health:
    def __init__(self, name: str, clock: Clock) -> None:
        self.status = ReceiverStatus(
            name=name, waiting=0, delivered=0, failures=0, oldest_waiting=None, problem=None
        )
        self._name, self._clock = name, clock
        self._logged = -math.inf
        self._complained = False

    def watching(self, send: Send) -> Send:
        async def stage(notice: Notice) -> Answer:
            return self.note(await send(notice))

        return stage

    def note(self, answer: Answer) -> Answer:
        self.status.problem = answer.problem
        if answer.problem is not None:
            self.status.failures += 1
            if self._clock.now() - self._logged >= (_LOG_EVERY if self._complained else 60.0):
                self._logged, self._complained = self._clock.now(), True
                log.warning("receiver %s: %s", self._name, answer.problem)
        elif self._complained:
            self._complained = False
            log.info("receiver %s works again", self._name)
        return answer
