"""The stages' only sense of time, so that tests can run them in virtual time."""

import asyncio
import time
from contextlib import suppress


class Clock:
    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float, unless: asyncio.Event | None = None) -> None:
        """``seconds`` may be infinite. Setting ``unless`` ends the sleep early."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await (unless or asyncio.Event()).wait()
