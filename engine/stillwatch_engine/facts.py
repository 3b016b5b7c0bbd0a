"""What a plant and its operators have told a monitor, by name and in plain numbers.

A monitor hands these out as it goes, and `rebuild` makes a new one from them and from recent
readings. All else in a monitor is derived, and may change from one version to the next.
Times are Unix seconds of event time. An index counts periods from the Unix epoch.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.findings import Kind, Pattern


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
    conditions: Floats  # [n, C]


Source: TypeAlias = Literal["alert", "standing", "accepted", "added", "excluded", "rebaseline"]


@dataclass(frozen=True)
class Mark:
    """A time that is kept out of a reference, or put into it. A later mark overrides an earlier."""

    unit: str
    sensor: str | None  # None is every sensor
    first: int  # index
    last: int
    source: Source
    normal: bool
    offset: float = 0.0  # of a standing change, which is taken from the readings
    change: str = ""  # the id of the change that it came from


@dataclass
class Symptom:
    """How one tag of one unit takes part in a change. Sizes are in the tag's own unit."""

    unit: str
    tag: str
    pattern: Pattern
    since: int  # index
    observed: float = 0.0
    expected: float = 0.0
    size: float = 0.0  # how far it is off; for scatter, observed over expected
    peak: float = 0.0  # the size at which it last grew
    before: float = 0.0  # the residual before the onset
    offset: float = 0.0  # taken from the readings, once the change has settled
    bias: float = 0.0  # its first size if it stepped alone, as a transmitter does that fails
    against_twin: bool = False  # these three say how it is measured
    given_others: bool = False
    horizon: int = 2
    episode: int = 0  # as in Evidence
    stirred: int = 0  # index of its last excursion


@dataclass
class Change:
    """One change in the plant, from its alert until it is gone. Times are indices."""

    id: str  # also that of its alert
    kind: Kind
    unit: str | None
    symptoms: list[Symptom]  # the lead first
    fired: int
    moved: int  # when it last grew, gained a symptom or stepped back
    due: int  # when it is looked at next
    state: Literal["pending", "firing", "standing", "accepted"] = "firing"
    settled: int = 0  # when it stopped firing
    back: int | None = None  # since when it has seemed to be gone
    confirmed: bool = False
    twin_absent: bool = False
    after_repair: bool = False  # while it was pending, an older change shrank


@dataclass(frozen=True)
class Growth:
    """The time that a group's reference holds beside its stretches. Spans are of indices."""

    pages: tuple[tuple[int, int], ...] = ()
    admitted: int = 0  # what lies from here on is still in quarantine
    seen: int = 0  # samples that have left the quarantine, kept or not
    fitted: int = 0  # when the model in use took effect
    restarted: tuple[int, ...] = ()  # when each unit's charts last began afresh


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
    growth: Growth = Growth()
    marks: Sequence[Mark] = ()
    changes: Sequence[Change] = ()
    wear: Sequence[WearHours] = ()
    cleanings: Sequence[Cleanings] = ()
    pauses: Sequence[Pause] = ()
    unwatched: Sequence[tuple[str, str]] = ()  # a unit and a sensor that was out of the config
