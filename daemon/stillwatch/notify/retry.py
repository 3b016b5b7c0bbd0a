"""Tries a notice until it is accepted or given up.

==============  =================================================================
answer          what follows
==============  =================================================================
2xx             done
410             nothing more, until a reload makes a new chain; the notices wait
any other       the same again, after a growing pause or after Retry-After
==============  =================================================================
"""

import math
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential

from stillwatch.notify.clock import Clock
from stillwatch.notify.http_client import Answer
from stillwatch.store.outbox import Waiting

LONGEST_RETRY_AFTER = 3600.0
_GROWING = wait_exponential(multiplier=0.5, max=20)

Deliver = Callable[[Waiting], Awaitable[Answer]]


def retried(attempt: Deliver, clock: Clock) -> Deliver:
    unsettled = retry_if_result(lambda answer: not (answer.accepted or answer.given_up))
    return AsyncRetrying(retry=unsettled, wait=_pause, sleep=clock.sleep).wraps(attempt)


def asked_to_wait(answer: Answer) -> float:
    return math.inf if answer.status == 410 else min(answer.retry_after, LONGEST_RETRY_AFTER)


def _pause(state: RetryCallState) -> float:
    assert state.outcome
    return max(_GROWING(state), asked_to_wait(state.outcome.result()))
