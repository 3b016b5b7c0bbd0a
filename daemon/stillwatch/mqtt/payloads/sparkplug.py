"""Sparkplug B sessions: births give names, data carries changes, and deaths withdraw values."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

import msgspec

from stillwatch.config.sources import MAX_NAME, SPARKPLUG
from stillwatch.model.times import MICRO
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads import sparkplug_wire as wire
from stillwatch.mqtt.payloads.memory import Memory, Problems
from stillwatch.mqtt.payloads.points import Parsed, Point, Rejected, Scopes, Wanted, shown
from stillwatch.mqtt.payloads.values import microseconds

REBIRTH_EVERY = 60.0  # seconds between requests to one node
MOST_REBIRTHS = 60  # nodes asked in that time

_KEY = "sparkplug/"
_EVENTS = {level + event for level in "ND" for event in ("BIRTH", "DATA", "DEATH")}


class _Birth(msgspec.Struct):
    """What a node or device has declared. A death empties it."""

    types: dict[str, int] = {}
    aliases: dict[int, str] = {}
    session: int | None = None  # bdSeq, which ties a node's death to its birth
    time: int = 0


@dataclass
class _Node:
    births: dict[str, _Birth] = field(default_factory=dict)  # by device; "" is the node's own
    seq: int | None = None
    unsure: bool = True  # changes may have been missed since the last birth
    latest: int = 0  # the newest time on the node's own clock, in microseconds
    heard: float = 0.0  # when that arrived
    died: int = 0


@dataclass(frozen=True)
class _Sender:
    group: str
    node: str
    device: str

    @property
    def key(self) -> str:
        return f"{self.group}/{self.node}/{self.device}"

    @property
    def topic(self) -> str:
        return any_event(f"{SPARKPLUG}/{self.group}/+/{self.node}/{self.device}".removesuffix("/"))

    @property
    def scopes(self) -> Scopes:
        return ({"group": self.group, "node": self.node, "device": self.device or self.node},)

    def sibling(self, device: str) -> "_Sender":
        return _Sender(self.group, self.node, device)


def any_event(topic: str) -> str:
    """A Sparkplug topic or pattern with its message type left open.

    >>> any_event("spBv1.0/Plant/DDATA/Edge/{unit}")
    'spBv1.0/Plant/+/Edge/{unit}'
    """
    levels = topic.split("/")
    if len(levels) > 3:
        levels[2] = "+"
    return "/".join(levels)


def node_filter(pattern_filter: str) -> str:
    """Sequence numbers and deaths belong to a node, so all of its messages are needed."""
    levels = any_event(pattern_filter).split("/")[:4]
    return "/".join(levels if "#" in levels else [*levels, "#"])


class Sparkplug:
    def __init__(
        self,
        memory: Memory,
        problems: Problems,
        wanted: Wanted,
        may_ask: Callable[[str], bool | None],
    ) -> None:
        """``may_ask`` says whether a topic's source allows rebirths; None if it has no source."""
        self._memory, self._problems = memory, problems
        self._wanted, self._may_ask = wanted, may_ask
        self._nodes: dict[tuple[str, str], _Node] = {}
        self._asked: dict[str, float] = {}
        self._waiting: deque[tuple[_Sender, int | None]] = deque(maxlen=100)
        for key, birth in memory.recall(_KEY, _Birth):
            group, node, device = key.split("/")
            self._nodes.setdefault((group, node), _Node()).births[device] = birth

    def reconnected(self) -> None:
        for node in self._nodes.values():
            node.seq, node.unsure = None, True

    def read(
        self, batch: Batch, topic: str, payload: bytes, now: float, retained: bool
    ) -> list[tuple[str, Parsed]]:
        """Points by the topic of their device, since a node's death speaks for its devices too."""
        levels = topic.split("/")
        if len(levels) > 2 and (levels[1] == "STATE" or levels[2] in ("NCMD", "DCMD")):
            return []
        event = levels[2] if len(levels) > 3 else ""
        if event not in _EVENTS or len(levels) != 4 + (event[0] == "D") or "" in levels:
            raise Rejected("unknown_topic", "not a Sparkplug B birth, death or data topic")
        sender = _Sender(levels[1], levels[3], levels[4] if event[0] == "D" else "")
        message = wire.parse(payload)
        node = self._nodes.get((sender.group, sender.node)) or _Node()
        sent = _valid(message.timestamp, now)
        known = node.births.get(sender.device)
        if retained and (event[1:] != "BIRTH" or (known and sent <= known.time)):
            raise Rejected("retained", "the broker kept this message from earlier")
        self._problems.sweep(now)
        if message.HasField("seq") and event != "NDEATH" and not retained:
            if event != "NBIRTH" and node.seq not in (None, (message.seq - 1) % 256):
                self._gap(node, sender, now)
            node.seq = message.seq
        if event.endswith("DEATH"):
            return self._death(batch, node, sender, message, now)
        withdrawn = []
        if event.endswith("BIRTH"):
            withdrawn = self._birth(batch, node, sender, message, now, retained)
        parsed = self._data(batch, node, sender, message, now, event.endswith("BIRTH"))
        if sent > node.latest or now - node.heard > REBIRTH_EVERY:
            node.latest, node.heard = sent, now
        return [*withdrawn, (sender.topic, parsed)]

    def _birth(
        self, batch: Batch, node: _Node, sender: _Sender, message: Any, now: float, retained: bool
    ) -> list[tuple[str, Parsed]]:
        birth = _Birth(session=_session(message), time=_valid(message.timestamp, now))
        for metric in message.metrics:
            if name := _name(metric):
                birth.types[name] = metric.datatype
                if metric.HasField("alias"):
                    birth.aliases[metric.alias] = name
        withdrawn = []
        if not sender.device and not retained:
            old = node.births.get("")
            if old and old.session not in (None, birth.session):  # the death was missed
                withdrawn = self._withdraw(batch, node, sender, birth.time - 1, now)
            for device, known in list(node.births.items()):
                if device and known.aliases:  # each device now declares its aliases afresh
                    self._keep(batch, node, sender.sibling(device), _Birth(known.types))
            node.unsure = False
            self._problems.clear(f"gap/{sender.key}")
        self._keep(batch, node, sender, birth)
        # Only its devices' births show whether a node deserves room, and they follow its own.
        if "" not in node.births:
            own = sender.sibling("")
            if not sender.device:
                self._waiting.append((own, birth.session))
            elif node.births and (session := dict(self._waiting).get(own)) is not None:
                self._keep(batch, node, own, _Birth(session=session))
        self._problems.clear(sender.key)
        return withdrawn

    def _data(
        self, batch: Batch, node: _Node, sender: _Sender, message: Any, now: float, born: bool
    ) -> Parsed:
        birth = node.births.get(sender.device) or _Birth()
        parsed = Parsed("sparkplug", [], notice=born and not sender.device)
        scopes, undeclared = sender.scopes, {}
        for metric in message.metrics:
            name = _name(metric)
            if not name and metric.HasField("alias"):
                name = birth.aliases.get(metric.alias, "")
            if not name:
                parsed.lost = Rejected("no_birth", "no birth has named this alias")
                continue
            if name not in birth.types and self._wanted(sender.topic, scopes, name):
                undeclared[name] = metric.datatype
            time = metric.timestamp or message.timestamp or None
            if born and not metric.is_historical:
                # A birth may date a value by its last change, but it holds from the birth on.
                time = max(_valid(metric.timestamp, now), _valid(message.timestamp, now)) or time
                if time and 0 <= node.died - time < REBIRTH_EVERY * MICRO:
                    time = node.died + 1
            datatype = birth.types.get(name) or metric.datatype
            parsed.points.append((scopes, name, time, wire.value_of(metric, datatype)))
        if undeclared:  # so that a death withdraws these too
            grown = msgspec.structs.replace(birth, types=birth.types | undeclared)
            self._keep(batch, node, sender, grown)
        may_ask = self._may_ask(sender.topic)
        if may_ask is not None and not born:
            if parsed.lost:
                remedy = "One has been asked for." if may_ask else (
                    "Restart the node, ask for a rebirth from your SCADA, or set rebirth: true."
                )  # fmt: skip
                self._problems.note(
                    sender.key,
                    f"The Sparkplug birth of {shown(sender.key.removesuffix('/'))} is missing, "
                    f"so its data cannot be named. {remedy}",
                    now,
                )
            if may_ask and (parsed.lost or node.unsure):
                self._ask(batch, sender, now)
        return parsed

    def _death(
        self, batch: Batch, node: _Node, sender: _Sender, message: Any, now: float
    ) -> list[tuple[str, Parsed]]:
        sessions = {node.births.get("", _Birth()).session, _session(message)} - {None}
        if not sender.device and len(sessions) > 1:  # the will of an older connection
            return []
        time = _valid(message.timestamp, now) if sender.device or node.latest else 0
        return self._withdraw(batch, node, sender, time, now)

    def _withdraw(
        self, batch: Batch, node: _Node, sender: _Sender, time: int, now: float
    ) -> list[tuple[str, Parsed]]:
        if time <= node.latest:  # a will is written on connecting, so run the node's clock on
            since = node.heard if node.latest else 0.0
            time = node.latest + max(1, round((now - since) * MICRO))
        node.died, withdrawn = time, []
        for device, birth in list(node.births.items()):
            if sender.device in ("", device):
                dead = sender.sibling(device)
                points: list[Point] = [(dead.scopes, name, time, None) for name in birth.types]
                withdrawn.append((dead.topic, Parsed("sparkplug", points, notice=True)))
                self._keep(batch, node, dead, _Birth(time=birth.time))
        return withdrawn

    def _keep(self, batch: Batch, node: _Node, sender: _Sender, birth: _Birth) -> None:
        key, topic, scopes = _KEY + sender.key, sender.topic, sender.scopes
        wanted = (not sender.device and any(node.births)) or any(
            self._wanted(topic, scopes, name) for name in birth.types
        )
        if not self._memory.keep(batch, key, birth, wanted):
            if key not in self._memory:
                return
            birth = _Birth()  # no names are better than outdated ones
            self._memory.keep(batch, key, birth, wanted)
        node.births[sender.device] = birth
        self._nodes[sender.group, sender.node] = node

    def _gap(self, node: _Node, sender: _Sender, now: float) -> None:
        node.unsure = True
        if self._may_ask(sender.topic) is not None:
            self._problems.note(
                f"gap/{sender.sibling('').key}",
                f"Messages of the Sparkplug node {shown(f'{sender.group}/{sender.node}')} were "
                "lost, so a value may be out of date until it changes or the node is reborn.",
                now,
            )

    def _ask(self, batch: Batch, sender: _Sender, now: float) -> None:
        topic = f"{SPARKPLUG}/{sender.group}/NCMD/{sender.node}"
        self._asked = {k: at for k, at in self._asked.items() if abs(now - at) < REBIRTH_EVERY}
        if topic not in self._asked and len(self._asked) < MOST_REBIRTHS:
            self._asked[topic] = now
            batch.requests.append((topic, wire.rebirth_request(now)))


def _name(metric: Any) -> str:
    return str(metric.name[: 4 * MAX_NAME].decode(errors="replace"))


def _session(message: Any) -> int | None:
    for metric in message.metrics:
        if metric.name == b"bdSeq":
            return int(metric.long_value or metric.int_value)
    return None


def _valid(time: int, now: float) -> int:
    """Microseconds, or 0 for a time that is absent or cannot be right."""
    with suppress(Rejected):
        return microseconds(time, now, UTC)
    return 0
