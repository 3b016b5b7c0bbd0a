"""Which channels a topic and a plant tag feed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.matcher import MQTTMatcher

from stillwatch.config import Config
from stillwatch.config.patterns import placeholders, split, topic_filter
from stillwatch.config.sources import MAX_NAME, MAX_TOPIC, Source, Target, units_by_name
from stillwatch.mqtt.payloads.filters import without_overlap
from stillwatch.mqtt.payloads.layouts import PRESETS, Shape
from stillwatch.mqtt.payloads.matching import Pattern
from stillwatch.mqtt.payloads.points import (
    NAME_LABELS,
    UNIT_LABELS,
    VALUE,
    Reason,
    Scopes,
    label,
)
from stillwatch.mqtt.payloads.siemens import metadata_filter
from stillwatch.mqtt.payloads.sparkplug import any_event, node_filter

Channels = tuple[int, ...]

# Answers are cached, misses too, and all are dropped when they pass about this many bytes.
CACHE_BYTES = 4 * 2**20
CACHE_BYTES_PER_CHANNEL = 3000


def tag_map(config: Config) -> dict[str, list[tuple[str, str]]]:
    """The (unit, sensor) pairs of each plant tag that the sources list one by one."""
    units, found = units_by_name(config.groups), dict[str, list[tuple[str, str]]]()
    for source in config.sources:
        for tag, target in source.tags.items():
            pairs = [(unit, target.sensor) for name in target.unit for unit in units[name][1]]
            found[tag] = list(dict.fromkeys([*found.get(tag, ()), *pairs]))
    return found


class _Rule:
    """A source, ready to match."""

    def __init__(self, source: Source, units: Collection[str], sensors: Collection[str]) -> None:
        self.source = source
        names: dict[str, Collection[str]] = {}
        if not source.unit:
            names["unit"] = [*units, *source.unit_aliases] if source.unit_aliases else units
        if not source.sensor:
            names["sensor"] = [*sensors, *source.sensor_aliases]
        self.text = any_event(source.topic) if source.sparkplug else source.topic
        self.topic = Pattern(self.text, names, is_topic=True)
        self.patterns = [Pattern(text, names, is_topic=False) for text in source.pattern]
        self.shape = None
        if source.layout:
            self.shape = Shape(source.format if source.format in PRESETS else "flat", source.layout)
        in_topic = placeholders(source.topic)
        # Whether the message itself is one sensor's, whatever its fields are called.
        self.one_sensor = not (source.tag or source.pattern) and (
            set(placeholders(source.sensor)) <= set(in_topic)
            if source.sensor
            else "sensor" in in_topic
        )
        self.labels = {*source.used} - {*source.captured, "field"}
        self.needs_name = not self.one_sensor and "tag" not in in_topic
        in_tag = source.pattern and all("unit" in placeholders(text) for text in source.pattern)
        if not (source.unit or "unit" in in_topic or in_tag):
            self.labels.update(UNIT_LABELS)


@dataclass(slots=True)
class Route:
    """The sources of one topic. The first that knows a tag takes it."""

    rules: list[tuple[_Rule, dict[str, str]]]  # each with what the topic told it
    format: str = "auto"
    shape: Shape | None = None
    labels: tuple[str, ...] = ()  # those of a message that can matter
    needs_name: bool = False
    plain: Channels = ()  # of a value that comes with nothing but its time
    miss: Reason = "unknown_topic"  # why there are no rules
    metadata: bool = False
    fields: dict[Any, Channels | Reason] = field(default_factory=dict)


class Router:
    def __init__(self, config: Config) -> None:
        self.routes: dict[str, Route] = {}
        self._numbers = {pair: number for number, pair in enumerate(config.channels)}
        self._units = {name: units for name, (_, units) in units_by_name(config.groups).items()}
        self._only_unit = next(iter(config.group_of)) if len(config.group_of) == 1 else None
        self._room = CACHE_BYTES + CACHE_BYTES_PER_CHANNEL * len(self._numbers)
        self._cached = 0
        self._misses = {miss: Route([], miss=miss) for miss in ("unknown_topic", "unknown_unit")}
        sensors = {sensor for _, sensor in config.channels}
        by_filter: dict[str, list[tuple[int, _Rule | None]]] = {}
        filters = []
        for at, source in enumerate(config.sources):
            rule = _Rule(source, self._units, sensors)
            own = topic_filter(rule.text)
            by_filter.setdefault(own, []).append((at, rule))
            filters.append(node_filter(own) if source.sparkplug else own)
            if metadata := metadata_filter(source):
                by_filter.setdefault(metadata, []).append((at, None))
                filters.append(metadata)
        self.filters = without_overlap(filters)
        self._matcher: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        for text, rules in by_filter.items():
            self._matcher[text] = rules

    def route(self, topic: str) -> Route:
        if len(topic) > MAX_TOPIC:
            return self._misses["unknown_topic"]
        if (route := self.routes.get(topic)) is None:
            route = self._route(topic)
            self._spend(len(topic) + (1000 if route.rules else 100))
            self.routes[topic] = route
        return route

    def channels(self, route: Route, scopes: Scopes, name: str) -> Channels | Reason:
        if len(name) > MAX_NAME:
            return "unknown_tag"
        key: Any = name
        if route.labels or (name == VALUE and route.needs_name):
            own = label(scopes, NAME_LABELS) if name == VALUE and route.needs_name else None
            key = (name, own, *[label(scopes, (each,)) for each in route.labels])
        if (found := route.fields.get(key)) is None:
            misses: list[Reason] = []
            for rule, told in route.rules:
                if not isinstance(found := self._resolve(rule, told, scopes, name), str):
                    break
                misses.append(found)
            else:
                found = misses[0] if misses else route.miss
            if route.rules:
                self._spend(len(str(key)) + 200)
                route.fields[key] = found
        return found

    def wanted(self, topic: str, scopes: Scopes, name: str) -> bool:
        return not isinstance(self.channels(self.route(topic), scopes, name), str)

    def may_ask(self, topic: str) -> bool | None:
        rules = self.route(topic).rules
        return any(rule.source.rebirth for rule, _ in rules) if rules else None

    def _spend(self, size: int) -> None:
        self._cached += size
        if self._cached > self._room:
            self.routes.clear()
            self._cached = size

    def _route(self, topic: str) -> Route:
        # Sparkplug's topics come with + for their type, which the matcher would follow twice.
        matches = self._matcher.iter_match(topic.replace("/+/", "/*/", 1))
        found = sorted((each for rules in matches for each in rules), key=lambda each: each[0])
        route = Route([], metadata=any(rule is None for _, rule in found))
        for _, rule in found:
            if rule and (told := rule.topic.match(topic)) is not None:
                source, unit = rule.source, told.get("unit")
                if (
                    unit is None
                    or source.unit_aliases.get(unit, unit) in self._units
                    or (source.unit or source.tags or source.pattern)  # these may say otherwise
                ):
                    route.rules.append((rule, told))
                else:
                    route.miss = "unknown_unit"
        if not route.rules and not route.metadata:
            return self._misses[route.miss]
        rules = [rule for rule, _ in route.rules]
        for rule in reversed(rules):
            if rule.shape or rule.source.format != "auto":
                route.format, route.shape = rule.source.format, rule.shape
        route.labels = tuple({each for rule in rules for each in rule.labels})
        route.needs_name = any(rule.needs_name for rule in rules)
        if route.format in ("auto", "bare", "value") and not route.shape:
            plain = self.channels(route, (), VALUE)
            route.plain = () if isinstance(plain, str) or rules[0].source.sparkplug else plain
        return route

    def _resolve(
        self, rule: _Rule, told: dict[str, str], scopes: Scopes, name: str
    ) -> Channels | Reason:
        if name == VALUE and rule.needs_name:
            name = label(scopes, NAME_LABELS) or name
        source, tag = rule.source, name
        if "tag" in told:
            tag = told["tag"] if name == VALUE else f"{told['tag']}/{name}"
        scopes = (told, {"field": name}, *scopes)
        if source.tag:
            tag = _fill(source.tag, scopes) or ""
        if tag in source.tags:
            return self._listed(source.tags[tag])
        if rule.patterns:
            matches = (pattern.match(tag) for pattern in rule.patterns)
            if (parts := next((match for match in matches if match is not None), None)) is None:
                return "unknown_tag"
            told = told | parts
            scopes = (parts, *scopes)
        if source.unit:
            unit = _fill(source.unit, scopes)
        else:
            unit = told.get("unit") or label(scopes, UNIT_LABELS) or self._only_unit
        sensor = (_fill(source.sensor, scopes) if source.sensor else told.get("sensor", tag)) or ""
        if rule.one_sensor and name not in (VALUE, sensor):
            return "unknown_tag"
        units = self._units.get(source.unit_aliases.get(unit or "", unit or ""))
        if units is None:
            return "unknown_tag" if source.tags and unit is None else "unknown_unit"
        sensor = source.sensor_aliases.get(sensor, sensor)
        if (units[0], sensor) not in self._numbers:
            return "unknown_tag"
        return tuple(self._numbers[unit, sensor] for unit in units)

    def _listed(self, target: Target) -> Channels:
        units = dict.fromkeys(unit for name in target.unit for unit in self._units[name])
        return tuple(self._numbers[unit, target.sensor] for unit in units)


def _fill(template: str, scopes: Scopes) -> str | None:
    """None if the message lacks one of the placeholders."""
    filled = ""
    for text, key in split(template):
        if (value := label(scopes, (key,)) if key else "") is None:
            return None
        filled += text + value
    return filled
