"""The ``sources`` section: which messages hold which readings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from stillwatch.config.fields import Name, Section
from stillwatch.config.groups import Group
from stillwatch.config.patterns import ANY, check_pattern, check_topic, placeholders, split
from stillwatch.model.errors import suggest

MAX_TOPIC = 1024
MAX_NAME = 500
SPARKPLUG = "spBv1.0"

Format = Literal[
    "auto", "bare", "value", "flat", "nodered", "kepware", "telegraf", "influx", "ignition",
    "umh", "siemens", "opcua", "neuron", "sparkplug",
]  # fmt: skip


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _is_template(text: str) -> str:
    split(text)
    return text


Text = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])
]
"""One, or a list of alternatives."""
Template = Annotated[Text, AfterValidator(_is_template)]
Topic = Annotated[str, Field(min_length=1, max_length=MAX_TOPIC), AfterValidator(check_topic)]


class Layout(Section):
    """Where a JSON message keeps things. Each is a path such as data.values, or a list to try."""

    records: Texts = ()
    """A list of records, each read like a message of its own. By default, the message is one."""
    readings: Texts = ()
    """A record's readings: a list of objects, or a mapping by name. By default, the record."""
    name: Texts = ("name", "tag", "sensor", "id")
    """The tag's name, in a reading of a list."""
    value: Texts = ("value", "Value")
    """The value, in a reading that is an object."""
    time: Texts = ("ts", "timestamp", "time", "timestamp_ms", "Timestamp", "Time", "datetime")
    """The time, looked for in the reading, then in its record, then in the message."""
    quality: Texts = ("quality", "Quality", "qualityCode", "q")
    """The quality flag. A reading without one is good."""
    good: Texts = ("true", "1", "192", "good*", "ok")
    """The flags that mean good, in any letter case: a word, a prefix*, or a range like 2..3."""
    errors: Texts = ()
    """A record's mapping or list of the names that could not be read."""
    labels: Texts = ()
    """A record's mapping of labels, which unit, sensor and tag may use as {placeholders}."""


class Target(Section):
    """What a plant tag is. Short form: unit/sensor."""

    unit: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = Field(min_length=1)
    """A unit, or for a shared tag a list of units or a group."""
    sensor: Name
    """A sensor, condition or state of that unit."""

    @model_validator(mode="before")
    @classmethod
    def _short(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        unit, slash, sensor = given.partition("/")
        if not slash:
            raise ValueError("write it like column-1/t_in, or {unit: column-1, sensor: t_in}")
        return {"unit": unit, "sensor": sensor}


class Source(Section):
    topic: Topic
    """An MQTT filter, in which {unit}, {sensor} and {tag} say what a level means."""
    format: Format = "auto"
    """The payload's shape. With auto, each message's own keys tell."""
    layout: Layout | None = None
    """A JSON shape of your own, or changes to the one that format names."""
    unit: Template | None = None
    """The unit or group: a name, or text with {placeholders} from the topic or the message."""
    sensor: Template | None = None
    """The sensor, in the same way. By default, it is the tag's name."""
    tag: Template | None = None
    """The plant tag's name, in the same way. By default {field}, its name in the message."""
    pattern: Texts = ()
    """How to take a plant tag's name apart, such as Still.{unit}.{sensor}; or a list to try."""
    unit_aliases: dict[Text, Name] = Field({})
    """The plant's names for units or groups, each with the name that this config uses."""
    sensor_aliases: dict[Text, Name] = Field({})
    """The plant's names for sensors, each with the name that this config uses."""
    tags: dict[Text, Target] = Field({})
    """Plant tags one by one, each with its unit/sensor. These win over all the above."""
    metadata_topic: Topic | None = None
    """Where a Siemens connector names its tags, if not on the usual ie/m/… topic."""
    rebirth: bool = False
    """Ask a Sparkplug node for a birth that was missed. Nothing else is ever published."""

    @property
    def sparkplug(self) -> bool:
        return self.topic.startswith(f"{SPARKPLUG}/")

    @property
    def captured(self) -> list[str]:
        """The placeholders that the topic and the patterns fill."""
        return [name for text in (self.topic, *self.pattern) for name in placeholders(text)]

    @property
    def used(self) -> list[str]:
        """The placeholders that unit, sensor and tag read."""
        return [name for text in (self.unit, self.sensor, self.tag) for name in placeholders(text)]

    @field_validator("pattern")
    @classmethod
    def _patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(check_pattern, patterns))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = ["unit", "sensor", "tag", ANY, *self.used]
        for name in self.captured:
            if name not in known:
                raise ValueError(f"nothing uses the placeholder {{{name}}}; {suggest(name, known)}")
        if (self.format == "sparkplug" or self.rebirth) and not self.sparkplug:
            raise ValueError(f"a Sparkplug topic is written like {SPARKPLUG}/GROUP/+/NODE/{{unit}}")
        if self.sparkplug and (self.layout or self.format not in ("auto", "sparkplug")):
            raise ValueError(f"a topic under {SPARKPLUG}/ can only have the format sparkplug")
        if self.layout and self.format in ("bare", "influx"):
            raise ValueError(f"layout is for JSON, and the format {self.format} is not JSON")
        return self


def units_by_name(groups: Mapping[str, Group]) -> dict[str, tuple[Group, tuple[str, ...]]]:
    """The units that a name stands for, with their group. A unit's name wins over a group's."""
    whole = {name: (group, tuple(group.units)) for name, group in groups.items()}
    return whole | {unit: (group, (unit,)) for group in groups.values() for unit in group.units}


def check_sources(sources: Sequence[Source], groups: Mapping[str, Group]) -> None:
    """Raises ValueError if a source names a unit or tag that no group has."""
    units = units_by_name(groups)
    anywhere = {tag for group in groups.values() for tag in group.channels}
    for at, source in enumerate(sources):
        for key, unit, sensor in _names(source):
            place = f"sources[{at}].{key}"
            if unit is not None and unit not in units:
                raise ValueError(f"{place}: {unit!r} is no unit or group; {suggest(unit, units)}")
            tags = anywhere if unit is None else units[unit][0].channels
            if sensor is not None and sensor not in tags:
                raise ValueError(
                    f"{place}: {sensor!r} is no sensor, condition or state of "
                    f"{'any group' if unit is None else repr(unit)}; {suggest(sensor, tags)}"
                )


def _names(source: Source) -> Iterator[tuple[str, str | None, str | None]]:
    """Every unit and sensor that a source spells out, with the key under which it does."""

    def fixed(template: str | None, aliases: Mapping[str, str]) -> str | None:
        if template is None or placeholders(template):
            return None
        return aliases.get(template.format(), template.format())

    yield from ((f"unit_aliases.{key}", unit, None) for key, unit in source.unit_aliases.items())
    yield from ((f"sensor_aliases.{key}", None, tag) for key, tag in source.sensor_aliases.items())
    unit = fixed(source.unit, source.unit_aliases)
    yield "unit", unit, None
    yield "sensor", unit, fixed(source.sensor, source.sensor_aliases)
    for tag, target in source.tags.items():
        yield from ((f"tags.{tag}", unit, target.sensor) for unit in target.unit)
