"""The whole config."""

import os
import re
from functools import cached_property
from itertools import product
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from stillwatch.config.broker import Broker
from stillwatch.config.fields import LocalPath, Name, Section, Span
from stillwatch.config.groups import Group, Hold, Tuning
from stillwatch.config.receivers import Heartbeat, Receiver, SeverityRule, check_receivers
from stillwatch.config.sources import Source, check_sources
from stillwatch.model.commands import Request
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.times import duration_label, parse_zone
from stillwatch_engine.findings import OF_CHANGES, Kind
from stillwatch_engine.settings import (
    DAY,
    DEFAULT_HOLD,
    FOREVER,
    HOUR,
    MOST_SERIES,
    Indicator,
    Settings,
)

FEWEST_LEARNED = 20
MOST_SAMPLES = 3_000_000
MOST_PERIODS_OPEN = 10_000
DEFAULT_SEVERITY: dict[Kind, str] = {
    "drift": "warning",
    "shared_cause": "info",
    "twins_differ": "warning",
    "operating_point": "info",
    "sensor": "warning",
    "silent": "critical",
    "wear": "warning",
}


def _default(variable: str, value: str) -> Any:
    """A default that the environment may change, as the container image does."""
    return Field(default_factory=lambda: os.environ.get(variable, value), validate_default=True)


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


class Config(Tuning):
    mqtt: Broker | None = None
    """Only replay, import and export work without it."""
    listen: str = _default("STILLWATCH_LISTEN", "127.0.0.1:19883")
    """Where the status page and the metrics are served."""
    external_url: str | None = None
    """The status page's address as people reach it, for links in messages."""
    state_dir: LocalPath = _default("STILLWATCH_STATE_DIR", "state")
    timezone: str = "UTC"
    """The plant's clock: for messages, and for times that name no zone."""
    retention: Span = 90 * DAY
    """How long readings are kept. References, wear history and the journal outlive it."""
    groups: dict[Name, Group] = Field(min_length=1)
    sources: tuple[Source, ...] = ()
    webhooks: tuple[Receiver, ...] = ()
    heartbeat: Heartbeat | None = None
    severity: tuple[SeverityRule, ...] = ()
    log: Log = Log.model_construct()

    @cached_property
    def zone(self) -> ZoneInfo:
        return parse_zone(self.timezone)

    @cached_property
    def group_of(self) -> dict[str, str]:
        """The name of each unit's group."""
        return {unit: name for name, group in self.groups.items() for unit in group.units}

    @cached_property
    def channels(self) -> list[tuple[str, str]]:
        """Every (unit, tag), group by group. A position in this list is a channel number."""
        return [
            (unit, tag)
            for group in self.groups.values()
            for unit in group.units
            for tag in group.channels
        ]

    @property
    def address(self) -> tuple[str, int]:
        return parse_address(self.listen)

    @property
    def local_address(self) -> tuple[str, int]:
        """Where this machine reaches the daemon, even if it listens on every address."""
        host, port = self.address
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port

    @property
    def page_url(self) -> str:
        """The status page's address, without a slash at the end."""
        host, port = self.local_address
        local = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        return (self.external_url or local).rstrip("/")

    def broker(self) -> Broker:
        """Raises UserError for a config that cannot serve a daemon."""
        if self.mqtt is None or not self.sources:
            raise UserError("the daemon needs mqtt.url, and at least one topic under sources")
        if "past" in self.group_of:
            raise UserError(
                "no unit can be named 'past': the metrics use that for a unit's own past"
            )
        if taken := {"time", "unit"}.intersection(tag for _, tag in self.channels):
            raise UserError(f"no tag can be named {min(taken)!r}: export has such a column already")
        self.check_widths()
        return self.mqtt

    def check_widths(self) -> None:
        """Raises UserError for a group whose model would be too large to fit and keep."""
        for name, group in self.groups.items():
            if len(group.sensors) > (most := MOST_SERIES // len(group.units)):
                raise UserError(
                    f"groups.{name}: a group of {len(group.units)} units may have at most {most} "
                    f"sensors, and this has {len(group.sensors)}; watch fewer, or split the group"
                )

    def units_of(self, target: str | None) -> list[str]:
        """The unit or the group's units that a user has named; all of them for None."""
        if target is None:
            return list(self.group_of)
        if target in self.group_of:
            return [target]
        if target in self.groups:
            return list(self.groups[target].units)
        hint = suggest(target, [*self.group_of, *self.groups])
        raise UserError(f"there is no unit or group {target!r}; {hint}")

    def units_meant(self, request: Request) -> list[str]:
        """Raises UserError for a name in the request that this config does not have."""
        units = self.units_of(request.target)
        groups = [self.groups[self.group_of[unit]] for unit in units]
        tags = [name for group in groups for name in group.sensors]
        if request.command == "shelve":
            tags += [name for group in groups for name in (*group.conditions, *group.wear)]
        named = ("sensor", request.sensor, tags), ("kind", request.kind, get_args(Kind))
        for what, name, known in named:
            if name is not None and name not in known:
                raise UserError(f"there is no {what} {name!r}; {suggest(name, known)}")
        return units

    def unit_label(self, unit: str) -> str:
        group = self.groups.get(self.group_of.get(unit, ""))
        return (group and group.units[unit].label) or unit

    def tuned(self, group: str, key: str) -> Any:
        """A key of ``Tuning`` as it applies to a group."""
        section = self.groups[group]
        return getattr(section if key in section.model_fields_set else self, key)

    def severity_of(self, kind: Kind, group: str, unit: str | None, sensor: str | None) -> str:
        facts = {"kind": kind, "group": group, "unit": unit, "sensor": sensor}
        for rule in self.severity:
            if all(getattr(rule, key) in (None, fact) for key, fact in facts.items()):
                return rule.severity
        return DEFAULT_SEVERITY[kind]

    def _critical(self, name: str) -> tuple[tuple[str, str | None, str], ...]:
        if not any(rule.severity == "critical" for rule in self.severity):
            return ()
        group = self.groups[name]
        cases = product(OF_CHANGES, (None, *group.units), (*group.sensors, *group.conditions))
        return tuple(
            (kind, unit, tag)
            for kind, unit, tag in cases
            if self.severity_of(kind, name, unit, tag) == "critical"
        )

    def silent_limit(self, group: str) -> float:
        default = max(30.0, DEFAULT_HOLD * self.tuned(group, "period"))
        return float(self.tuned(group, "silent_after") or default)

    def settings(self, name: str) -> Settings:
        """A group as the engine takes it."""
        group, period = self.groups[name], self.tuned(name, "period")

        def periods(span: Hold | None, default: int) -> int:
            if span is None:
                return default
            return FOREVER if isinstance(span, str) else int(-(-round(span / period, 6) // 1))

        hold = periods(self.tuned(name, "hold"), DEFAULT_HOLD)
        return Settings(
            units=tuple(group.units),
            sensors=tuple(group.sensors),
            period=period,
            learn=periods(self.tuned(name, "learn"), 0),
            conditions=tuple(group.conditions),
            states=group.states,
            indicators=tuple(
                Indicator(
                    indicator,
                    wear.formula(indicator),
                    wear.limit,
                    wear.clean,
                    tuple(group.conditions) if wear.covariates is None else wear.covariates,
                    wear.horizon,
                )
                for indicator, wear in group.wear.items()
            ),
            stopped_when=group.stopped_when,
            settle=periods(
                self.tuned(name, "settle"), min(Settings.settle, max(periods(HOUR, 0), 1))
            ),
            lateness=periods(self.tuned(name, "lateness"), Settings.lateness),
            twin_wait=periods(self.tuned(name, "twin_wait"), Settings.twin_wait),
            holds=tuple(periods(sensor.hold, hold) for sensor in group.sensors.values()),
            windows=tuple(sorted(set(self.tuned(name, "windows")))),
            sensitivity=self.tuned(name, "sensitivity"),
            growing=self.tuned(name, "reference") == "growing",
            standing_after=None
            if (after := self.tuned(name, "standing_after")) == "never"
            else after,
            critical=self._critical(name),
        )

    @field_validator("listen")
    @classmethod
    def _address(cls, listen: str) -> str:
        parse_address(listen)
        return listen

    @field_validator("retention", mode="before")
    @classmethod
    def _not_months(cls, given: object) -> object:
        if count := re.fullmatch(r"\s*([\d.]+)\s*[mM]\s*", str(given)):
            raise ValueError(
                f"{given} is {count[1]} minutes, not months; give days, as in 180d, "
                f"or write {count[1]}min if minutes are meant"
            )
        return given

    @field_validator("timezone")
    @classmethod
    def _zone(cls, name: str) -> str:
        return parse_zone(name).key

    @field_validator("external_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None and urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("write it like https://stillwatch.example")
        return url

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, group in self.groups.items():
            for unit in group.units:
                if (other := self.group_of[unit]) != name:
                    raise ValueError(f"the unit {unit!r} is in both {name!r} and {other!r}")
            settings = self.settings(name)
            period = f"with a period of {duration_label(settings.period)}"
            if not FEWEST_LEARNED <= settings.learn <= MOST_SAMPLES:
                raise ValueError(
                    f"learn is {settings.learn:,} samples in {name!r} {period}; "
                    f"it must be from {FEWEST_LEARNED} to {MOST_SAMPLES:,}"
                )
            if max(settings.lateness, settings.twin_wait) > MOST_PERIODS_OPEN:
                raise ValueError(
                    f"lateness and twin_wait may be at most {MOST_PERIODS_OPEN:,} periods"
                )
        check_sources(self.sources, self.groups)
        check_receivers(self.webhooks, self.severity, self.groups)
        return self


def parse_address(listen: str) -> tuple[str, int]:
    """
    >>> parse_address("[::1]:9000")
    ('::1', 9000)
    """
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"{listen!r} is not an address; write it like 127.0.0.1:19883")
    return host.strip("[]"), int(port)
