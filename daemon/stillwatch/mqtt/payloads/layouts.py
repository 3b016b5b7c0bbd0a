"""JSON messages: one mechanism, told by a ``Layout`` where name, value, time and quality sit."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from stillwatch.config.sources import MAX_NAME, Layout
from stillwatch.mqtt.payloads.points import (
    MAX_DEPTH,
    NAME_LABELS,
    VALUE,
    Parsed,
    Point,
    Rejected,
    Scopes,
    check_count,
    label,
)

# Each preset is what a user would write under ``layout``.
PRESETS: dict[str, dict[str, Any]] = {
    "value": {},
    "flat": {},
    "nodered": {},
    "umh": {"time": "timestamp_ms"},
    "ignition": {"time": "timestamp", "quality": "qualityCode", "good": "192"},
    "kepware": {
        "readings": "values", "name": "id", "value": "v", "time": ["t", "timestamp"],
        "quality": "q", "good": ["true", "1", "192"],
    },
    "telegraf": {
        "records": "metrics", "readings": "fields", "labels": "tags", "time": "timestamp",
        "quality": [],
    },
    "siemens": {
        "records": "records", "readings": "vals", "name": "id", "value": "val", "time": "ts",
        "quality": "qc", "good": "2..3",
    },
    "opcua": {
        "records": "Messages", "readings": "Payload", "value": ["Value.Body", "Value", "Body"],
        "time": ["SourceTimestamp", "ServerTimestamp", "Timestamp"],
        "quality": [
            f"{key}{part}" for key in ("Status", "StatusCode") for part in (".Code", ".Symbol", "")
        ],
        "good": ["0..1073741823", "good*"],  # the top two bits of a status code are its severity
    },
    "neuron": {
        "readings": ["values", "tags"], "quality": "error", "good": "0", "errors": "errors",
    },
}  # fmt: skip

Json = Mapping[str, Any]
_Paths = tuple[tuple[str, tuple[str, ...]], ...]  # each as one key, and as steps if it has dots
_CONTAINERS = (dict, list)
_RANGE = re.compile(r"(-?\d+)(?:\.\.(-?\d+))?")


def recognise(message: Json) -> str:
    """The preset that a message's keys point to."""

    def holds(key: str, inner: str) -> bool:
        items = message.get(key)
        first = items[0] if type(items) is list and items else items
        return type(first) is dict and inner in first

    if VALUE in message or "Value" in message:
        if "qualityCode" in message:
            return "ignition"
        return "umh" if message.keys() == {VALUE, "timestamp_ms"} else "value"
    if message.keys().isdisjoint(_TELLING):
        return "flat"
    if holds("vals", "id") or holds("records", "vals"):
        return "siemens"
    if type(message.get("fields")) is dict or holds("metrics", "fields"):
        return "telegraf"
    if holds("Messages", "Payload") or type(message.get("Payload")) is dict:
        return "opcua"
    if type(message.get("values")) is dict:
        return "neuron"
    if holds("values", "id") and (holds("values", "v") or holds("values", "q")):
        return "kepware"
    return "neuron" if type(message.get("tags")) is list and holds("tags", "name") else "flat"


_TELLING = frozenset(
    ("vals", "records", "fields", "metrics", "Messages", "Payload", "values", "tags")
)


def _paths(texts: tuple[str, ...]) -> _Paths:
    return tuple((text, tuple(text.split(".")) if "." in text else ()) for text in texts)


def _find(node: Json, paths: _Paths, container: bool | None = False) -> Any:
    """What is at the first path that leads to a container, to a scalar, or (None) to either."""
    for key, steps in paths:
        found = node.get(key)
        if found is None and steps:
            found = node
            for step in steps:
                found = found.get(step) if type(found) is dict else None
        if found is not None and container in (None, type(found) in _CONTAINERS):
            return found
    return None


class Shape:
    """A layout, ready to read messages."""

    def __init__(self, preset: str, changes: Layout | None = None) -> None:
        given = changes.model_dump(exclude_unset=True) if changes else {}
        layout = Layout.model_validate(PRESETS[preset] | given)
        self._records, self._readings = _paths(layout.records), _paths(layout.readings)
        self._name, self._value = _paths(layout.name), _paths(layout.value)
        self._time, self._quality = _paths(layout.time), _paths(layout.quality)
        self._errors, self._labels = _paths(layout.errors), _paths(layout.labels)
        self._named = "name" in given
        self._times = frozenset(layout.time)
        self._value_keys = {steps[0] if steps else key for key, steps in self._value}
        self._own_keys = self._value_keys | {
            steps[0] if steps else key for key, steps in self._quality
        }
        self._good = [flag.casefold() for flag in layout.good]
        self._is_good = lru_cache(maxsize=256)(self._judge)

    def read(self, message: Json, into: Parsed) -> None:
        records = _find(message, self._records, container=True)
        if records is None:
            self._record((message,), into)
        else:
            for record in records if type(records) is list else [records]:
                if type(record) is dict:
                    self._record((record, message), into)

    def _record(self, scopes: Scopes, into: Parsed) -> None:
        record = scopes[0]
        time = self._when(record, None)
        if time is None and len(scopes) > 1:
            time = self._when(scopes[1], None)
        if type(labels := _find(record, self._labels, container=True)) is dict:
            scopes = (labels, *scopes)
        if self._readings:
            flag = _find(record, self._quality)
            self._walk(_find(record, self._readings, True), "", scopes, time, flag, into, 1)
        elif self._value_keys.isdisjoint(record):
            self._walk(record, "", scopes, time, None, into, 1)
        else:
            name = _find(record, self._name) if self._named else None
            into.points.append(self._point(record, name, scopes, time, None))
            if name is None and label((record,), NAME_LABELS) is None:
                rest = {key: item for key, item in record.items() if key not in self._own_keys}
                self._walk(rest, "", scopes, time, _find(record, self._quality), into, 1)
        for name in _find(record, self._errors, container=True) or ():
            if type(name) is str:
                into.points.append((scopes, name, time, None))
        check_count(len(into.points))

    def _walk(
        self, node: Any, path: str, scopes: Scopes, time: Any, flag: Any, into: Parsed, depth: int
    ) -> None:
        """Adds the readings under a node. Those in nested objects are named like a.b.c."""
        points = into.points
        if depth > MAX_DEPTH:
            into.lost = Rejected("too_deep", f"objects nested over {MAX_DEPTH} levels")
        elif type(node) is list:
            for item in node:
                if type(item) is dict and (self._readings or self._is_reading(item)):
                    points.append(self._point(item, _find(item, self._name), scopes, time, flag))
        elif type(node) is dict and len(path) < MAX_NAME:
            good = flag is None or self._is_good(str(flag)[:MAX_NAME])
            for key, item in node.items():
                if type(item) not in _CONTAINERS:
                    if key not in self._times:
                        points.append((scopes, path + key, time, item if good else None))
                elif type(item) is dict and self._is_reading(item):
                    points.append(self._point(item, path + key, scopes, time, flag))
                else:
                    inner = self._when(item, time) if type(item) is dict else time
                    self._walk(item, f"{path}{key}.", scopes, inner, flag, into, depth + 1)
        check_count(len(points))

    def _is_reading(self, node: Json) -> bool:
        # OPC UA leaves out the value of a bad reading; elsewhere "quality" could be a sensor.
        return not (self._own_keys if self._readings else self._value_keys).isdisjoint(node)

    def _point(self, node: Json, name: Any, scopes: Scopes, time: Any, flag: Any) -> Point:
        value = _find(node, self._value)
        if value is None:
            value = _find(node, self._value, container=True)
        own = _find(node, self._quality)
        flag = flag if own is None else own
        if flag is not None and not self._is_good(str(flag)[:MAX_NAME]):
            value = None
        return (node, *scopes), VALUE if name is None else str(name), self._when(node, time), value

    def _when(self, node: Json, otherwise: Any) -> Any:
        time = _find(node, self._time, container=None)
        return otherwise if time is None else time

    def _judge(self, flag: str) -> bool:
        flag = flag.strip().casefold().removesuffix(".0")
        for good in self._good:
            if (span := _RANGE.fullmatch(good)) and flag.removeprefix("-").isdecimal():
                if int(span[1]) <= int(flag) <= int(span[2] or span[1]):
                    return True
            elif flag.startswith(good[:-1]) if good.endswith("*") else flag == good:
                return True
        return False
