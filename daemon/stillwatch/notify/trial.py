"""Sends each receiver a test alert and its end, past the outbox."""

import asyncio
import time
import uuid
from typing import cast

from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.model.notice import Notice
from stillwatch.notify.destination import Destination, destinations
from stillwatch_engine.findings import Kind

# Alertmanager tells nobody of an alert that ends within its group_wait, 30 seconds by default.
ALERTMANAGER_STAY = 60.0


def try_receivers(config: Config) -> list[tuple[str, str | None]]:
    """Each receiver's name, and why it failed or None. The heartbeat is left alone."""
    found = destinations(config)

    async def try_all() -> list[str | None]:
        return await asyncio.gather(*(_try(item, config.page_url) for item in found))

    problems = asyncio.run(try_all())
    return [(item.name, problem) for item, problem in zip(found, problems, strict=True)]


async def _try(destination: Destination, page_url: str) -> str | None:
    now, alert_id = time.time(), f"test-{uuid.uuid4().hex}"
    firing = Notice(
        id=f"{alert_id}-firing",
        alert_id=alert_id,
        status="firing",
        kind=cast(Kind, "test"),  # no real kind, so that nothing downstream acts on it
        severity=destination.receiver.min_severity,
        group="stillwatch-test",
        unit=None,
        sensors=(),
        time=now,
        started=now,
        since=now,
        title="TEST alert from stillwatch",
        summary=f"TEST: stillwatch can reach {destination.name}. This is not about the plant.",
        advice="Nothing needs doing.",
        link=f"{page_url}/?",
    )
    resolved = replace(
        firing, id=f"{alert_id}-resolved", status="resolved", title=f"Resolved: {firing.title}"
    )
    try:
        if problem := (await destination.send(firing)).problem:
            return problem
        await asyncio.sleep(destination.spacing)
        if destination.receiver.type == "alertmanager":
            end = now + ALERTMANAGER_STAY
            answer = await destination.renew([replace(resolved, time=end)], end)
        else:
            answer = await destination.send(resolved)
        return answer.problem and f"it took the alert but not its end: {answer.problem}"
    finally:
        await destination.client.close()
