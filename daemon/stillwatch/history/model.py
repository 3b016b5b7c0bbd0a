"""What the reader is told, and what it gives back. Imports no numerical library."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from stillwatch_engine.arrays import Floats, Ints

NO_TIME = -(2**63)  # in an array of Unix microseconds: the cell held no time
START = 978_307_200  # 2001-01-01, where files without dates begin
DEFAULT_PERIOD = 60.0

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class ReadOptions:
    """Settles what a file leaves open. None or empty means: go by the evidence in the file."""

    timezone: str | None = None  # of times that name no zone
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None  # a name, or a number from 1
    header_line: int | None = None  # from 1; 0 if the file has no header
    time_column: str | None = None  # "date+time" for two columns, "none" for none
    unit_column: str | None = None  # this and the next three also take "none"
    tag_column: str | None = None
    value_column: str | None = None
    quality_column: str | None = None
    good_quality: tuple[str, ...] = ()
    unit_pattern: str | None = None  # such as "Column {unit} {sensor}"
    columns: tuple[str, ...] = ()  # only these are sensors; * is a wildcard
    keep: tuple[str, ...] = ()  # sensors, although they look like labels, row numbers or codes
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # such as "-9999" or "888,8"
    period: float | None = None  # seconds


@dataclass(frozen=True)
class ConfiguredNames:
    """The names that a config gives to things."""

    units: Mapping[str, Sequence[str]]  # each unit's channels, in the order wanted
    states: Collection[str] = ()  # channels whose words stand for states, such as RUN or CIP
    tags: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)  # (unit, channel)
    timezone: str | None = None  # used unless the options name one


@dataclass(frozen=True)
class UnitHistory:
    """One row for each time in the files. Tags logged at different times leave rows sparse."""

    name: str
    times: Ints  # Unix microseconds, strictly ascending
    values: Floats  # [rows, tags], NaN for none
    tags: list[str]


@dataclass(frozen=True)
class History:
    """Without a layout all units have the same tags; with one, each has its own channels."""

    units: list[UnitHistory]
    period: float  # the usual spacing, in seconds
    timed: bool  # False if some file gave no dates, so that its times are made up
    notes: list[str]  # what was read, what was skipped, and why
