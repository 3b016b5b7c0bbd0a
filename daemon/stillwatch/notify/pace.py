"""Keeps to a receiver's rate limit."""

import math

from stillwatch.model.notice import Notice
from stillwatch.notify.clock import Clock
from stillwatch.notify.destination import Send
from stillwatch.notify.http_client import Answer


def paced(send: Send, spacing: float, clock: Clock) -> Send:
    """Leaves ``spacing`` seconds between one answer and the next request."""
    answered = -math.inf

    async def stage(notice: Notice) -> Answer:
        nonlocal answered
        if (wait := answered + spacing - clock.now()) > 0:
            await clock.sleep(wait)
        answer = await send(notice)
        answered = clock.now()
        return answer

    return stage
