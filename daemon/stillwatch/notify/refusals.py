"""Finds out whether a 4xx is about the notice or about the receiver.

A wrong key can be a 400, and a firewall that dislikes one text a 403. So a refused notice is given
up only when the receiver accepts a later one and then refuses it once more, or after a week. If it
takes the notice after all, the later one is sent again, so that the last word is the right one.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from stillwatch.notify.clock import Clock
from stillwatch.notify.destination import Send
from stillwatch.notify.http_client import Answer
from stillwatch.store.outbox import Waiting

GIVE_UP = 7 * 86_400.0
LOOK_AHEAD = 10  # the most notices that are tried in one round
_ABOUT_THE_BODY = (400, 413, 422)
_BODY_PATIENCE, _PATIENCE = 10.0, 600.0  # seconds of refusals before later notices are tried


class Refusals:
    """``after`` gives so many of the notices that wait behind a row of the outbox."""

    def __init__(
        self, send: Send, after: Callable[[int, int], list[Waiting]], clock: Clock
    ) -> None:
        self._send, self._after, self._clock = send, after, clock
        self._refusing_since: float | None = None
        self._overtaker: int | None = None  # a row that was accepted ahead of refused ones

    async def attempt(self, item: Waiting) -> Answer:
        answer = Answer() if item.row == self._overtaker else await self._send(item.notice)
        if answer.accepted:
            self._overtaker = None
        if not answer.refused:
            self._refusing_since = None
            return answer
        if self._refusing_since is None:
            self._refusing_since = self._clock.now()
        lasted = self._clock.now() - self._refusing_since
        if self._overtaker or min(lasted, time.time() - item.queued) >= GIVE_UP:
            return replace(answer, given_up=True)
        if lasted < (_BODY_PATIENCE if answer.status in _ABOUT_THE_BODY else _PATIENCE):
            return answer
        for later in self._after(item.row, LOOK_AHEAD - 1):
            answer = await self._send(later.notice)
            if answer.accepted:
                self._overtaker = later.row
                return await self.attempt(item)
            if not answer.refused:
                break
        return answer
