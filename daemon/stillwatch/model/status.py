"""What the daemon knows at one moment. The metrics, the status page and ``status`` all read this.

Times are Unix seconds, and None is a figure that is not known.
"""

from typing import Literal

from msgspec import Struct

from stillwatch.model.notice import Notice
from stillwatch_engine.findings import Evidence, Kind, Life

EVERY_GROUP = "*"  # the group of an alert about the whole plant

UnitState = Literal[
    "waiting", "learning", "watching", "stopped", "settling", "paused", "silent", "rebuilding"
]


class SensorStatus(Struct, kw_only=True):
    name: str
    label: str
    unit: str  # the engineering unit
    state: str  # learning, watched, constant or no data
    value: float | None
    low: float | None  # the normal band
    high: float | None
    detectable: float | None  # the smallest lasting shift that would alert
    expected: float | None = None  # what it should read now,
    expected_low: float | None = None  # and the band about that
    expected_high: float | None = None


class DissimilarityStatus(Struct, kw_only=True):
    against: str  # "past", or the twin's name
    window: str
    pooled: float
    separate: float | None


class WearStatus(Struct, kw_only=True):
    indicator: str
    label: str
    unit: str
    limit: float
    clean: float | None
    level: float | None
    cluster: int | None
    life: Life | None  # seconds of running time
    note: str | None  # why there is no forecast
    last_cleaning: float | None


class UnitStatus(Struct, kw_only=True):
    name: str
    label: str
    state: UnitState
    progress: float  # of learning, from 0 to 1
    clock: float | None  # the time of its newest reading
    last_seen: float | None  # when its newest reading arrived, by the wall clock
    readings: int
    late: int
    scores: dict[str, float]  # by "past" or the twin's name ("twins" if several); 1 is the line
    dissimilarities: list[DissimilarityStatus]
    sensors: list[SensorStatus]
    wear: list[WearStatus]
    conditions: list[SensorStatus] = []
    blind: list[str] = []  # sentences on what would go unseen


class WearModel(Struct, kw_only=True):
    indicator: str
    growth: list[float]  # a second, as a share of the span from clean to limit; slowest first
    refits: int
    failures: int
    last_refit: float | None


class StandingChange(Struct, kw_only=True):
    """A change whose alert has closed although the unit is not back, with its present figures."""

    id: str  # that of its alert
    kind: Kind
    group: str
    unit: str | None
    sensors: list[str]
    since: float
    summary: str
    evidence: tuple[Evidence, ...]


class GroupStatus(Struct, kw_only=True):
    name: str
    period: float
    units: list[UnitStatus]
    wear: list[WearModel]
    failures: int = 0  # times that its analysis has raised
    problem: str | None = None  # what it has skipped lately, or why it is not running
    standing: list[StandingChange] = []


class AlertStatus(Struct, kw_only=True):
    notice: Notice
    shelved: bool = False


class Shelf(Struct, kw_only=True):
    """Mutes the alerts that match everything it names, until a time on the wall clock."""

    until: float
    unit: str | None = None
    sensor: str | None = None
    kind: str | None = None
    who: str = ""
    why: str = ""


class BrokerStatus(Struct, kw_only=True):
    url: str
    connected: bool
    subscribed: bool
    cause: str | None  # of the last failure while not connected: a key of failures
    detail: str | None  # the same in a sentence
    failures: dict[str, int]
    sessions_lost: int
    messages: int


class ReceiverStatus(Struct, kw_only=True):
    name: str
    waiting: int
    delivered: int
    failures: int
    oldest_waiting: float | None
    problem: str | None  # why the last attempt failed; never holds the URL


class StoreStatus(Struct, kw_only=True):
    size: int  # bytes
    problem: str | None  # why it cannot be written now
    failures: int


class Status(Struct, kw_only=True):
    version: str
    time: float
    started: float
    timezone: str
    groups: list[GroupStatus]
    alerts: list[AlertStatus]  # firing now
    shelves: list[Shelf]
    broker: BrokerStatus
    store: StoreStatus
    receivers: list[ReceiverStatus]
    rejected: dict[str, int]
    config_problem: str | None  # why the last reload was refused
    partition_refits: int
    partition_failures: int
    source_problems: list[str] = []  # such as a missing Sparkplug birth


class Curve(Struct, kw_only=True):
    """A series to draw. None breaks the line."""

    time: list[float]
    value: list[float | None]


class WearTrend(Struct, kw_only=True):
    level: Curve
    cleanings: list[float]
    fan: dict[str, Curve]  # the forecast level at p05, p50 and p95


class Trends(Struct, kw_only=True):
    """One group's recent history, thinned for drawing. Keys are unit names, then as noted."""

    sensors: dict[str, dict[str, Curve]]  # sensor or condition
    dissimilarities: dict[str, dict[str, dict[str, Curve]]]  # against, then window; pooled
    wear: dict[str, dict[str, WearTrend]]  # indicator
