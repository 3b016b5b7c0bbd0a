"""Durations and instants, as users write and read them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

MICRO = 1_000_000
EARLIEST = 946_684_800  # 2000-01-01: an earlier time is a clock that was never set
MOST_AHEAD = 300  # seconds by which a plant's clock may lead ours

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_TERM = r"(\d+(?:\.\d+)?)\s*(ms|w|d|h|m|s)(?:eeks?|ays?|ours?|in(?:ute)?s?|ec(?:ond)?s?)?\s*"
_LONGEST = 100 * 365 * 86_400


def parse_duration(text: str) -> float:
    """Seconds in a duration.

    >>> parse_duration("1h30m"), parse_duration("7 days")
    (5400.0, 604800.0)
    """
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_TERM})+", spelled):
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 15m, 12h or 7d")
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_TERM, spelled))
    if seconds > _LONGEST:
        raise ValueError(f"{text!r} is longer than 100 years")
    return seconds


def duration_label(seconds: float) -> str:
    """The exact duration as a config would give it.

    >>> duration_label(604800), duration_label(90)
    ('7d', '90s')
    """
    unit = next((unit for unit in "dhm" if seconds and seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:.12g}{unit}"


def duration_words(seconds: float) -> str:
    """A rounded duration for a sentence.

    >>> duration_words(95), duration_words(3 * 86400 + 5000)
    ('95 seconds', '3 days')
    """
    for size, word in ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")):
        if seconds >= 2 * size or seconds == size or size == 1:
            count = round(seconds / size)
            return f"{count} {word}{'' if count == 1 else 's'}"
    raise AssertionError


def merged_spans(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """
    >>> merged_spans([(5, 9), (0, 2), (2, 3), (6, 7)])
    [(0, 3), (5, 9)]
    """
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            first, last = merged.pop()
            start, end = first, max(last, end)
        merged.append((start, end))
    return merged


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Paris") from None


def parse_instant(text: str, zone: tzinfo = UTC) -> float:
    """Unix seconds of an ISO 8601 time, which is in ``zone`` unless it names its own."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a time; write it like 2026-06-01T14:30") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def rfc3339(seconds: float) -> str:
    """
    >>> rfc3339(1780272000)
    '2026-06-01T00:00:00Z'
    """
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def plant_time(seconds: float, zone: tzinfo) -> str:
    """An instant for a sentence, on the plant's own clock."""
    return datetime.fromtimestamp(seconds, zone).strftime("%Y-%m-%d %H:%M %Z")
