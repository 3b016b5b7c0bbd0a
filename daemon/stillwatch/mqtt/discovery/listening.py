"""Listens to a broker for a while, in a clean session."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from stillwatch.config.broker import Broker
from stillwatch.model.errors import UserError
from stillwatch.mqtt.client import Link
from stillwatch.mqtt.discovery.survey import Survey
from stillwatch.mqtt.payloads.filters import without_overlap

USUAL = 20.0
LONGEST = 70.0  # long enough to hear a plant that publishes once a minute
PATIENCE = 4.0  # for a broker that turns the connection down
SILENCE = 15.0  # for one that does not answer


def listen(
    broker: Broker,
    filters: Sequence[str],
    survey: Survey,
    seconds: float | None,
    progress: Callable[[float], None],
) -> float:
    """Fills the survey until the time is up or Ctrl-C is pressed. Returns how long that was."""

    def receive(topic: str, payload: bytes, retained: bool) -> None:
        survey.hear(topic, payload, time.time(), retained)

    logging.getLogger(Link.__module__).setLevel(logging.ERROR)  # one error says it all, below
    client_id = f"stillwatch{secrets.token_hex(6)}"
    link = Link(broker, client_id, without_overlap(filters), receive, persistent=False)
    elapsed = 0.0
    with closing(link), suppress(KeyboardInterrupt):
        _connect(link)
        began = time.monotonic()
        while elapsed < (seconds or (USUAL if survey.heard_twice else LONGEST)):
            link.poll(0.1)
            link.acknowledge()
            while survey.requests:
                link.publish(*survey.requests.pop())
            progress(elapsed := time.monotonic() - began)
    return elapsed


def _connect(link: Link) -> None:
    began = time.monotonic()
    while not link.subscribed:
        link.poll(0.1)
        status, waited = link.status(), time.monotonic() - began
        final = status.cause in ("credentials", "subscription")
        if not link.subscribed and (final or waited > (PATIENCE if status.cause else SILENCE)):
            advice = {
                "credentials": " Give --username, and a password by --password-file or the prompt.",
                "subscription": " Give --topic with a filter that this user may read.",
            }
            problem = status.detail or f"The broker at {status.url} does not answer."
            raise UserError(problem + advice.get(status.cause or "", ""))
