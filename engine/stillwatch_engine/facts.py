"""What a plant and its operators have told a monitor, by name and in plain numbers.

A monitor hands these out as it goes, and `rebuild` makes a new one from them and from recent
readings. All else in a monitor is derived, and may change from one version to the next.
Times are Unix seconds of event time. An index counts periods from the Unix epoch.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from stillwatch_engine.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Stretch:
    """The running time that is normal for one sensor."""

    unit: str
    sensor: str
    span: tuple[int, int] | None  # the first and last index; None until it has a sample
    samples: int
    complete: bool
    rebaseline: int = 0  # which of the unit's rebaselines began it, if any
    replaced: bool = False  # it is kept so that the last rebaseline can be undone


@dataclass(frozen=True)
class ReferenceSamples:
    """Samples of a running unit, as they were read, from a stretch of its own or of a twin's."""

    unit: str
    index: Ints  # [n] increasing
    sensors: Floats  # [n, S]
    fresh: Bools  # [n, S] read in this period, as opposed to held or missing
    suspect: Bools  # [n, S] an alert named the sensor then, or it had frozen
    conditions: Floats  # [n, C]


@dataclass(frozen=True)
class WearHours:
    """Medians of a wear indicator on one unit, for each hour or so in which it ran."""

    unit: str
    indicator: str
    start: Floats  # [n] increasing
    running: Floats  # [n] seconds
    unrecorded: Floats  # [n] seconds of running since the row before, too short to have a row
    level: Floats  # [n]
    tags: Mapping[str, Floats]  # [n] each; the conditions and covariates beside the level
    merged: int = 0  # so many of the first rows stand for several hours each


@dataclass(frozen=True)
class Cleanings:
    unit: str
    indicator: str
    detected: tuple[float, ...] = ()
    told: tuple[float, ...] = ()  # by an operator, in the order told
    withdrawn: tuple[float, ...] = ()  # detected, but denied by an operator
    told_at: float = 0.0  # when the last of ``told`` was said
    sought_from: float = math.inf  # ``detected`` has all that lie after this time


@dataclass(frozen=True)
class HeldValue:
    """A tag's latest value, which may have been sent only once, long ago."""

    unit: str
    tag: str
    time: float
    value: float
    lasting: bool  # by the protocol, which sends a value only when it changes


@dataclass(frozen=True)
class Pause:
    unit: str
    start: float
    end: float | None


@dataclass(frozen=True)
class Facts:
    """Those of one group, under the names and the period of its present settings."""

    analysed: float  # they cover the samples up to this time
    stretches: Sequence[Stretch] = ()
    samples: Iterable[ReferenceSamples] = ()  # oldest first, and read once
    wear: Sequence[WearHours] = ()
    cleanings: Sequence[Cleanings] = ()
    pauses: Sequence[Pause] = ()
    unwatched: Sequence[tuple[str, str]] = ()  # a unit and a sensor that was out of the config
