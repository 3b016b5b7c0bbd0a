"""The ``groups`` section: what is watched."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stillwatch.config.fields import Duration, Name, Section, Span, seconds
from stillwatch.model.errors import suggest
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.settings import DAY

MAX_UNITS = 64
MAX_TAGS = 500
MAX_EXPRESSION = 500  # characters


def _by_name(given: Any) -> Any:
    """A list of names is short for a mapping that says nothing more about them."""
    if isinstance(given, dict):
        return {name: details or {} for name, details in given.items()}
    if not isinstance(given, list):
        raise ValueError("give a list of names, such as [a, b]")
    named: dict[Any, Any] = {}
    for item in given:
        if isinstance(item, list):
            raise ValueError("give a list of names, such as [a, b]")
        for name, details in _by_name(item if isinstance(item, dict) else {item: {}}).items():
            if name in named:
                raise ValueError(f"{name!r} is listed twice")
            named[name] = details
    return named


def _parses(text: str) -> str:
    if len(text) > MAX_EXPRESSION:
        raise ValueError(f"an expression may have at most {MAX_EXPRESSION} characters")
    if not Expression(text).names:
        raise ValueError(f"{text!r} names no tag")
    return text


Formula = Annotated[str, AfterValidator(_parses)]
Hold = Annotated[
    Annotated[float, Field(ge=0)] | Literal["forever"],
    BeforeValidator(
        lambda given: given if given == "forever" else seconds(given), json_schema_input_type=str
    ),
]


Patience = Annotated[
    Annotated[float, Field(gt=0)] | Literal["never"],
    BeforeValidator(
        lambda given: given if given == "never" else seconds(given), json_schema_input_type=str
    ),
]


class Unit(Section):
    label: Name | None = None
    """The name that people use for it."""


class Tag(Section):
    label: Name | None = None
    """The name that people use for it."""
    unit: str = Field("", max_length=30)
    """Its engineering unit, such as kPa."""


class Sensor(Tag):
    hold: Hold | None = None
    """Overrides the group's hold."""


class Wear(Section):
    value: Formula | None = None
    """A sensor, or arithmetic on sensors and conditions. By default, the indicator's name."""
    limit: float
    """The level at which cleaning is due."""
    clean: float | None = None
    """The level after a cleaning. Learned if left out."""
    covariates: tuple[Name, ...] | None = None
    """Tags that may set the rate of wear. By default, the group's conditions."""
    horizon: Span = 7 * DAY
    """Alert when the limit may be reached this soon."""
    label: Name | None = None
    unit: str = Field("", max_length=30)

    def formula(self, name: str) -> str:
        """Its value in the one spelling under which its history is kept."""
        return Expression(self.value or f"`{name}`").formula


class Tuning(Section):
    """Keys that stand at the top level for all groups, or in a group for that one."""

    period: Annotated[Duration, Field(ge=0.001)] = 60.0
    """Readings are averaged into one sample per period."""
    learn: Span = 7 * DAY
    """The running time that becomes the reference."""
    reference: Literal["growing", "fixed"] = "growing"
    """Whether later running time joins the reference. Fixed is for a validated process."""
    standing_after: Patience = DAY
    """An alert that has not grown for this long closes as a standing change. Or never."""
    sensitivity: float = Field(1.0, ge=0.1, le=10)
    """Above 1 alerts sooner and more often; below 1, later and less."""
    lateness: Duration | None = None
    """How long a sample stays open for late readings. By default, 2 periods."""
    twin_wait: Duration | None = None
    """How long a unit waits for its twin's data. By default, 15 periods."""
    hold: Hold | None = None
    """How long a sensor's last value stands. By default, 15 periods."""
    settle: Duration | None = None
    """How long after a stop a unit is still not judged. By default 1h, or 60 periods if less."""
    silent_after: Span | None = None
    """No data for this long raises silent. By default, 15 periods and at least 30s."""
    windows: tuple[Span, ...] = Field((DAY, 7 * DAY), min_length=1, max_length=4)
    """The windows of d_α."""


class Group(Tuning):
    units: Annotated[dict[Name, Unit], BeforeValidator(_by_name)] = Field(
        min_length=1, max_length=MAX_UNITS
    )
    """Twins: units on one feed, with the same tags."""
    sensors: Annotated[dict[Name, Sensor], BeforeValidator(_by_name)] = Field(
        min_length=1, max_length=MAX_TAGS
    )
    """The tags that are watched."""
    conditions: Annotated[dict[Name, Tag], BeforeValidator(_by_name)] = Field({}, max_length=50)
    """Feed flow and set-points: they explain the sensors, and are never blamed."""
    states: tuple[Name, ...] = Field((), max_length=50)
    """Tags that only stopped_when reads. They may hold words, such as RUN or CIP."""
    stopped_when: Formula | None = None
    """While this is true, the unit is not learned from, counted or alerted on."""
    wear: dict[Name, Wear] = Field({}, max_length=10)
    """Indicators that creep towards a limit, and that cleaning resets."""

    @cached_property
    def channels(self) -> tuple[str, ...]:
        """Every tag of a unit, in the order that the engine's arrays use."""
        return (*self.sensors, *self.conditions, *self.states)

    def tag(self, name: str) -> Tag:
        """How to show a sensor, condition or wear indicator; the label is always filled in."""
        shown = self.sensors.get(name) or self.conditions.get(name) or self.wear.get(name)
        return Tag.model_construct(
            label=(shown and shown.label) or name, unit=shown.unit if shown else ""
        )

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name in self.channels:
            if self.channels.count(name) > 1:
                raise ValueError(f"{name!r} can be only one of a sensor, a condition and a state")
        numeric = (*self.sensors, *self.conditions)
        uses = []
        if self.stopped_when:
            uses.append(("stopped_when", Expression(self.stopped_when).names, self.channels))
        for name, wear in self.wear.items():
            names = Expression(wear.value).names if wear.value else (name,)
            uses.append((f"wear.{name}", names + (wear.covariates or ()), numeric))
            if wear.clean == wear.limit:
                raise ValueError(f"wear.{name}: clean and limit must differ")
        for place, names, known in uses:
            for name in names:
                if name not in known:
                    raise ValueError(
                        f"{place} uses {name!r}, which is not a tag of this group; "
                        f"{suggest(name, known)}"
                    )
        return self
