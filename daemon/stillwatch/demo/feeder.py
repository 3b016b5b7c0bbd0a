"""Publishes a recording over MQTT, as a gateway would, but faster."""

import json
import time
from collections.abc import Iterator

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from stillwatch.config.broker import Broker
from stillwatch.demo.plant import PERIOD, Recording, row
from stillwatch.demo.story import DAYS_AGO, LEARNING_DAYS
from stillwatch_engine.settings import DAY, HOUR

ROWS_A_MESSAGE = 6  # well within twin_wait, and few enough messages for the embedded broker
LEARNING_SPEED = 2 * DAY  # plant seconds a second
STORY_SPEED = HOUR


def first_time() -> float:
    return (time.time() // DAY - DAYS_AGO) * DAY


def feed(broker: Broker, recording: Recording, start: float) -> Iterator[range]:
    """Yields the rows of each message just before it is sent."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect_async(broker.host, broker.port)
    client.loop_start()
    due = time.monotonic()
    for first in range(0, len(recording), ROWS_A_MESSAGE):
        rows = range(first, min(first + ROWS_A_MESSAGE, len(recording)))
        speed = LEARNING_SPEED if first < row(LEARNING_DAYS) else STORY_SPEED
        due = max(due + len(rows) * PERIOD / speed, time.monotonic() - 0.2)
        time.sleep(max(due - time.monotonic(), start + rows.stop * PERIOD - time.time(), 0))
        while not client.is_connected():
            time.sleep(0.1)
        yield rows
        for at, unit in enumerate(recording.units):
            records = [
                {
                    "ts": start + number * PERIOD,
                    **dict(zip(recording.channels, values, strict=True)),
                }
                for number, values in zip(rows, recording.values[rows, at].tolist(), strict=True)
            ]
            client.publish(f"plant/{unit}", json.dumps(records), qos=1)
    client.disconnect()
