"""Siemens Industrial Edge, whose data carries ids that a metadata topic gives names to."""

from typing import Any

import msgspec

from stillwatch.config.patterns import topic_filter
from stillwatch.config.sources import MAX_NAME, MAX_TOPIC, Source
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads.memory import Memory, Problems
from stillwatch.mqtt.payloads.points import Parsed, Rejected, Wanted, shown

_KEY = "siemens/"


class _Definition(msgspec.Struct):
    id: str | int
    name: str


class _Collection(msgspec.Struct, rename="camel"):
    topic: str
    data_point_definitions: list[_Definition] = []


class _Connection(msgspec.Struct, rename="camel"):
    name: str
    data_points: list[_Collection] = []


class _Metadata(msgspec.Struct):
    """Of one data topic. Ids are unique only within a connection, and can change."""

    connection: str = ""
    by_id: dict[str, str] = {}


def metadata_filter(source: Source) -> str | None:
    """Where the names for a source's data are published, if it is a Siemens source."""
    if source.metadata_topic:
        return topic_filter(source.metadata_topic)
    levels = topic_filter(source.topic).split("/")
    if levels[:2] == ["ie", "d"]:
        connector = levels[5] if len(levels) > 5 and levels[5] != "#" else "+"
    elif source.format == "siemens":
        connector = "+"
    else:
        return None
    return f"ie/m/j/simatic/v1/{connector}/dp"


def is_metadata(message: dict[str, Any]) -> bool:
    connections = message.get("connections")
    return type(connections) is list and any(
        type(connection) is dict and "dataPoints" in connection for connection in connections
    )


class Siemens:
    def __init__(self, memory: Memory, problems: Problems, wanted: Wanted) -> None:
        self._memory, self._problems, self._wanted = memory, problems, wanted
        self._names = dict(memory.recall(_KEY, _Metadata))

    def learn(self, batch: Batch, message: dict[str, Any]) -> Parsed:
        try:
            # By way of JSON, since text that cannot be encoded could not be stored.
            listed = msgspec.json.encode(message["connections"])
            connections = msgspec.json.decode(listed, type=list[_Connection])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Rejected("malformed", f"Siemens metadata: {str(error)[:120]}") from None
        for connection in connections:
            for collection in connection.data_points:
                by_id = {str(tag.id): tag.name for tag in collection.data_point_definitions}
                if len(collection.topic) <= MAX_TOPIC:
                    self._keep(
                        batch, collection.topic, _Metadata(connection.name[:MAX_NAME], by_id)
                    )
        return Parsed("siemens", [], notice=True)

    def _keep(self, batch: Batch, topic: str, names: _Metadata) -> None:
        scopes = ({"device": names.connection},)
        wanted = any(self._wanted(topic, scopes, name) for name in names.by_id.values())
        if not self._memory.keep(batch, _KEY + topic, names, wanted):
            if topic not in self._names:
                return
            names = _Metadata()  # no names are better than outdated ones
            self._memory.keep(batch, _KEY + topic, names, wanted)
        self._names[topic] = names
        self._problems.clear(topic)

    def name(self, topic: str, parsed: Parsed, now: float) -> None:
        """Replaces the ids of a data message by names."""
        self._problems.sweep(now)
        names, sent = self._names.get(topic) or _Metadata(), parsed.points
        scopes = ({"device": names.connection},)
        parsed.points = [
            (scopes, names.by_id[key], time, value)
            for _, key, time, value in sent
            if key in names.by_id
        ]
        if len(parsed.points) < len(sent):
            parsed.lost = Rejected("no_metadata", "no metadata has named these ids")
            self._problems.note(
                topic,
                f"No Siemens metadata names the ids on {shown(topic)}. Check that this user may "
                "read the connector's metadata topic (ie/m/…), or set metadata_topic.",
                now,
            )
