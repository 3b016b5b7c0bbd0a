"""What was heard on a broker: every series of values, in bounded memory."""

import re
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import islice, pairwise
from math import isnan
from statistics import median
from typing import Any, Literal

from stillwatch.config.sources import MAX_NAME
from stillwatch.model.times import MICRO
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads.points import (
    NAME_LABELS,
    UNIT_LABELS,
    VALUE,
    Parsed,
    Point,
    Rejected,
    Scopes,
    label,
)
from stillwatch.mqtt.payloads.reader import Reader
from stillwatch.mqtt.payloads.values import microseconds, number
from stillwatch_engine.sampling.expression import SWITCH_WORDS

MAX_SERIES = 20_000
MAX_UNREAD = 200
MAX_LABELS = 12
SINGLE = ("bare", "value", "umh", "ignition")  # shapes that carry one value

# The fields that may say whose message it is. In Telegraf's shapes, every tag may.
_IDENTITY = (
    *UNIT_LABELS, "node", "unit_id", "unitId", "device_id", "deviceId", "asset", "equipment",
    "machine", "line", "station", "still", "id", "name", "PublisherId", "DataSetWriterId",
    "DataSetWriterName",
)  # fmt: skip
_SECRET = re.compile(r"passw|passphrase|pwd|secret|token|api.?key|credential|\bpin\b", re.I)
_BOOKKEEPING = re.compile(
    r"(bd)?seq(uence)?(_?(no|num|number))?$|(msg|message)_?id$|uptime$"
    r"|(node|device) (control|info)/|properties/",
    re.I,
)
_STATE = re.compile(r"mode|state|status|phase|step", re.I)
_TIME = re.compile(r"time|date|stamp|^(t|ts|at|when|epoch)$|_(ts|at)$", re.I)
_SERIAL = re.compile(r"[0-9a-f-]{16,}|\d{5,}", re.I)  # the id of a message, not of a thing


@dataclass(eq=False, slots=True)
class TagSeries:
    """The values of one tag."""

    topic: str
    labels: tuple[tuple[str, str], ...]
    name: str  # empty where only the topic names it
    format: str
    time_key: str | None  # a field that holds the time, under a name that no preset knows
    kind: Literal["number", "switch", "word"] | None = None  # None: never had a good value
    example: str = ""
    live: int = 0  # readings that were not retained
    bad: int = 0
    bad_clock: bool = False
    times: deque[int] = field(default_factory=lambda: deque(maxlen=12))

    @property
    def spacing(self) -> float | None:
        """The usual seconds between readings."""
        gaps = [later - earlier for earlier, later in pairwise(sorted(self.times))]
        return median(gaps) / MICRO if gaps else None


class Survey:
    def __init__(self, zone: tzinfo, rebirth: bool = False) -> None:
        self.series: dict[tuple[Any, ...], TagSeries] = {}
        self.messages = 0
        self.left_out = 0  # values past the limits
        self.heard_twice = False
        self.unread: Counter[tuple[str, str]] = Counter()  # by topic and reason
        self.details: dict[tuple[str, str], str] = {}
        self.metadata_topics: dict[str, str] = {}  # by the data topic that they name
        self.requests: list[tuple[str, bytes]] = []
        self._zone = zone
        self._reader = Reader({}, lambda *_: True, lambda _: rebirth)

    def problems(self) -> list[str]:
        return self._reader.problems.sentences()

    def hear(self, topic: str, payload: bytes, now: float, retained: bool) -> None:
        self.messages += 1
        batch = Batch(requests=self.requests)
        try:
            parts = self._reader.read(batch, topic, payload, now, retained)
        except Rejected as rejected:
            self._note(topic, rejected)
            return
        for key in batch.memory:
            if key.startswith("siemens/"):
                self.metadata_topics[key.removeprefix("siemens/")] = topic
        for speaker, parsed in parts:
            time_key, found = self._time_key(parsed, now), False
            points = parsed.points
            if parsed.format in SINGLE:  # what comes with the value only describes it
                points = [point for point in points if point[1] == VALUE]
            for point in points:
                found |= self._point(speaker, parsed.format, time_key, point, now, retained)
            if parsed.lost or not (found or parsed.notice):
                self._note(speaker, parsed.lost or Rejected("no_readings", "it holds no numbers"))

    def _point(
        self, topic: str, format: str, time_key: str | None, point: Point, now: float, old: bool
    ) -> bool:
        scopes, name, time, sent = point
        labels = _labels(format, scopes)
        if name == time_key or (name in labels and format == "flat"):
            return False
        if name == VALUE:
            name = label(scopes, NAME_LABELS) or ""
            if _SERIAL.fullmatch(name) and name == label(scopes, ("id",)):
                name = ""
            labels = {k: v for k, v in labels.items() if not (k in NAME_LABELS and v == name)}
        leaf = name or topic.rpartition("/")[2]
        if _SECRET.search(leaf) or _BOOKKEEPING.match(leaf) or not (value := _value(sent, leaf)):
            return False
        key = topic, tuple(labels.items()), name
        if (series := self.series.get(key)) is None:
            if len(self.series) >= MAX_SERIES or len(ascii(key)) > MAX_NAME:
                self.left_out += 1
                return True
            series = self.series[key] = TagSeries(*key, format, time_key)
        series.live += not old
        self.heard_twice |= series.live > 1
        if value[0] is None:
            series.bad += 1
        elif series.kind in (None, "switch", value[0]) or value[0] == "word":
            series.kind, series.example = value
        try:
            time = label(scopes, (time_key,)) if time_key else time
            stamp = round(now * MICRO) if time is None else microseconds(time, now, self._zone)
        except Rejected as rejected:
            self._note(topic, rejected)
            series.bad_clock = True
            return True
        if stamp not in series.times and not (old and time is None):
            series.times.append(stamp)
        return True

    def _time_key(self, parsed: Parsed, now: float) -> str | None:
        if parsed.format in ("flat", "value"):
            for _, name, time, sent in parsed.points:
                if time is None and len(name) < 100 and name.isprintable() and _TIME.search(name):
                    with suppress(Rejected):
                        microseconds(sent, now, self._zone)
                        return name
        return None

    def _note(self, topic: str, rejected: Rejected) -> None:
        key = topic[:200], str(rejected.reason)
        if key not in self.unread and len(self.unread) >= MAX_UNREAD:
            key = "(other topics)", key[1]
        self.unread[key] += 1
        self.details[key] = rejected.detail


def _labels(format: str, scopes: Scopes) -> dict[str, str]:
    keys: tuple[str, ...] = _IDENTITY
    if format in ("telegraf", "influx") and "fields" not in scopes[0]:
        keys = (*sorted(islice(scopes[0], MAX_LABELS)), "name")
    elif format in ("sparkplug", "kepware", "bare"):
        return {}
    elif format not in ("flat", *SINGLE):
        keys = tuple(key for key in keys if key not in NAME_LABELS)
    labels = {}
    for key in keys:
        text = label(scopes, (key,))
        usable = re.fullmatch(r"[\w -]+", key) and not _SECRET.search(key)
        if text and usable and not (key == "id" and _SERIAL.fullmatch(text)):
            labels[key] = text
    return labels


def _value(sent: Any, name: str) -> tuple[Any, str] | None:
    """The kind of a value and how to show it; None for free text, which is never shown."""
    try:
        value = number(sent, words=False)
    except Rejected:
        is_word = isinstance(sent, str) and re.fullmatch(r"[^\W\d][\w -]{0,19}", sent)
        return ("word", sent) if is_word and _STATE.search(name) else None
    if isnan(value):
        return None, ""
    if isinstance(sent, bool) or str(sent).strip().casefold() in SWITCH_WORDS:
        return "switch", "on" if value else "off"
    return "number", f"{value:.6g}"
