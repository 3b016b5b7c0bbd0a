"""From one MQTT message to the readings in a batch."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from stillwatch.config import Config
from stillwatch.config.sources import MAX_TOPIC, SPARKPLUG
from stillwatch.model.times import MICRO
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads.points import (
    NAME_LABELS,
    UNIT_LABELS,
    VALUE,
    Parsed,
    Point,
    Reason,
    Rejected,
    label,
    shown,
)
from stillwatch.mqtt.payloads.reader import Reader
from stillwatch.mqtt.payloads.routing import Channels, Route, Router
from stillwatch.mqtt.payloads.values import microseconds, number

log = logging.getLogger(__name__)


class _Stamped(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    value: float
    ts: int | float | str | None = None
    timestamp_ms: int | None = None


# The commonest payloads skip the general reader, but none of the rules.
_decode_plain = msgspec.json.Decoder(float | _Stamped).decode
_LONGEST_PLAIN = 200
_MISSES = {
    "unknown_topic": "no source has this topic",
    "unknown_unit": "it names no configured unit",
    "unknown_tag": "it names no configured sensor",
}


class Decoder:
    """``memory`` is all that earlier batches carried in ``Batch.memory``."""

    def __init__(self, config: Config, memory: Mapping[str, bytes]) -> None:
        self._router = Router(config)
        self._routes = self._router.routes
        self._reader = Reader(memory, self._router.wanted, self._router.may_ask)
        self._zone, self._names = config.zone, config.channels
        groups = [(config.groups[config.group_of[unit]], tag) for unit, tag in config.channels]
        self._is_sensor = [tag in group.sensors for group, tag in groups]
        self._is_state = [tag in group.states for group, tag in groups]
        self._arrived = [0] * len(groups)  # the last time given to a reading without one
        self._failed = False
        self.filters: list[str] = self._router.filters

    def reconnected(self) -> None:
        self._reader.sparkplug.reconnected()

    def problems(self) -> list[str]:
        return self._reader.problems.sentences()

    def decode(
        self, batch: Batch, topic: str, payload: bytes, now: float, retained: bool, queued: bool
    ) -> None:
        """Adds a message's readings and rejections to the batch. Never raises."""
        try:
            route = self._routes.get(topic) or self._router.route(topic)
            if route.plain and len(payload) < _LONGEST_PLAIN:
                try:
                    sent = _decode_plain(payload)
                except (msgspec.DecodeError, UnicodeError):
                    pass
                else:
                    time = None
                    if type(sent) is _Stamped:
                        time, sent = sent.timestamp_ms if sent.ts is None else sent.ts, sent.value
                    self._take(batch, topic, route.plain, time, sent, False, now, retained, queued)
                    return
            self._decode(batch, topic, route, payload, now, retained, queued)
        except Rejected as rejected:
            _reject(batch, rejected.reason, topic, rejected.detail)
        except Exception as error:  # a message that is redelivered for ever must not stop ingest
            if not self._failed:
                self._failed = True
                log.exception("Could not decode a message on %s", shown(topic))
            _reject(batch, "malformed", topic, f"unexpected {type(error).__name__}")

    def _decode(
        self,
        batch: Batch,
        topic: str,
        route: Route,
        payload: bytes,
        now: float,
        retained: bool,
        queued: bool,
    ) -> None:
        # Any message of a Sparkplug node may bear on its configured devices.
        lasting = topic.startswith(f"{SPARKPLUG}/") and len(topic) <= MAX_TOPIC
        if not (route.rules or route.metadata or lasting):
            raise Rejected(route.miss, _MISSES[route.miss])
        parts = self._reader.read(batch, topic, payload, now, retained, route.format, route.shape)
        for speaker, parsed in parts:
            own = route if speaker is topic else self._router.route(speaker)
            self._part(batch, topic, own, parsed, lasting, now, retained, queued)

    def _part(
        self,
        batch: Batch,
        topic: str,
        route: Route,
        parsed: Parsed,
        lasting: bool,
        now: float,
        retained: bool,
        queued: bool,
    ) -> None:
        faults = [parsed.lost] if parsed.lost and route.rules else []
        taken = False
        miss: tuple[Reason, Point] | None = None
        for point in parsed.points:
            scopes, name, time, value = point
            channels = self._router.channels(route, scopes, name)
            if isinstance(channels, str):
                miss = miss or (channels, point)
                continue
            try:
                self._take(batch, topic, channels, time, value, lasting, now, retained, queued)
                taken = True
            except Rejected as fault:
                faults.append(Rejected(fault.reason, f"{shown(name)}: {fault.detail}"))
        for each in faults if taken else faults[:1]:
            _reject(batch, each.reason, topic, each.detail)
        if taken or faults or parsed.notice:
            return
        if not route.rules:
            raise Rejected(route.miss, _MISSES[route.miss])
        if miss is None:
            raise Rejected("no_readings", f"no values in this message, read as {parsed.format}")
        raise Rejected(miss[0], _describe(*miss))

    def _take(
        self,
        batch: Batch,
        topic: str,
        channels: Channels,
        time: Any,
        sent: Any,
        lasting: bool,
        now: float,
        retained: bool,
        queued: bool,
    ) -> None:
        """The one way in for a reading."""
        if retained and self._is_sensor[channels[0]]:
            raise Rejected("retained", "the broker kept this value from earlier")
        value = number(sent, self._is_state[channels[0]])
        if time is not None:
            time = microseconds(time, now, self._zone)
            for channel in channels:
                batch.readings.append((channel, time, value, lasting))
        else:
            # A queued set-point or state still stands, whenever it was sent.
            undated = queued and self._is_sensor[channels[0]]
            readings = batch.undated if undated else batch.readings
            for channel in channels:
                time, last = round(now * 1e6), self._arrived[channel]
                if 0 <= last - time < MICRO:  # further back, the clock was set
                    time = last + 1
                self._arrived[channel] = time
                readings.append((channel, time, value, lasting))
        if value != value:
            unit, tag = self._names[channels[0]]
            _reject(batch, "bad_quality", topic, f"{tag} of {unit} has no good value")


def _describe(reason: Reason, point: Point) -> str:
    scopes, name, _, _ = point
    tag = label(scopes, NAME_LABELS) if name == VALUE else name
    unit = label(scopes, UNIT_LABELS)
    said = [f"{key} {shown(text)}" for key, text in (("tag", tag), ("unit", unit)) if text]
    return _MISSES[reason] + (f" ({', '.join(said)})" if said else "")


def _reject(batch: Batch, reason: Reason, topic: str, detail: str) -> None:
    batch.rejected[reason] += 1
    if reason not in batch.examples:
        batch.examples[reason] = f"{shown(topic)}: {detail}"
