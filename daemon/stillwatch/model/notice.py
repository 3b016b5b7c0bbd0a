"""An alert event in the plant's own words: what the journal keeps and every receiver is sent."""

from typing import Literal

from msgspec import Struct, json

from stillwatch_engine.findings import Evidence, Kind, Life


class Notice(Struct, frozen=True, kw_only=True):
    """Times are Unix seconds."""

    id: str  # of this event; a retry keeps it
    alert_id: str  # the same from firing to resolved
    status: Literal["firing", "resolved"]
    kind: Kind
    severity: str
    group: str
    unit: str | None
    sensors: tuple[str, ...]  # most to blame first
    time: float  # of this event
    started: float  # when the alert first fired
    since: float  # the estimated onset
    title: str  # a few words: which unit, and what
    summary: str  # which sensor, which way, how far and since when
    advice: str  # what to check
    link: str  # to the trend on the status page
    evidence: tuple[Evidence, ...] = ()
    indicator: str | None = None
    life: Life | None = None
    change: str | None = None  # tells apart the alerts of one kind on one unit
    settled: bool = False  # it resolved as a standing change, and the unit is not back


decode_notice = json.Decoder(Notice).decode
