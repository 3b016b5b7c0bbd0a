"""Finds the columns that say when each row was logged."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

import numpy as np
import polars as pl

from stillwatch.history.dates import DAY
from stillwatch.history.model import DEFAULT_PERIOD, NO_TIME, START
from stillwatch.history.spacing import usual_period
from stillwatch.history.table import Table
from stillwatch.history.vocabulary import (
    LOOSE_TAG_NAMES,
    TAG_NAMES,
    TIME_NAMES,
    UNIT_NAME,
    key,
    plain,
)
from stillwatch.history.zones import is_newest_first, split_rows
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import quoted
from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Ints

_SPANS = {
    "ms|millis|milliseconds?": 0.001, "s|secs?|seconds?": 1, "min|mins|minutes?": 60,
    "h|hrs?|hours?": 3600, "d|days?": 86_400,
}  # fmt: skip
_ELAPSED = re.compile(rf"(?:elapsed time|elapsed|time|zeit|t) ?(?:in )?({'|'.join(_SPANS)})?")
_TIMELIKE = re.compile(r"time|date|datum|stamp|epoch|unix|\bts?\b|created|updated|zeit")
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_STRAY = 5 * 365 * DAY

# Real dates; true spacing from a made-up start; or only an order, at the default spacing.
Kind = Literal["dated", "spaced", "ordered"]


@dataclass(frozen=True)
class Timeline:
    columns: tuple[str, ...]
    kind: Kind
    shown: Ints  # each row's time before a zone is applied, or NO_TIME

    def times(self, table: Table, series: list[str]) -> Ints:
        """Each row's time, given the columns that tell whose row it is."""
        if self.kind == "dated":
            times = _without_strays(table, table.times(*self.columns, series=series))
            if not table.options.timezone and table.stamps(*self.columns).local.any():
                _note_clock_change(table, times)
            return times
        times = self.shown.copy()
        if not self.columns or table.spelling(self.columns[0]):
            for rows in split_rows(table.series(series)):
                rows = rows[times[rows] != NO_TIME]
                if self.columns:  # times of day, which start again at midnight
                    steps = np.diff(times[rows], prepend=times[rows][:1])
                    times[rows] -= np.cumsum(np.rint(steps / DAY)).astype(np.int64) * DAY
                else:
                    times[rows] = START * MICRO + np.arange(len(rows)) * int(DEFAULT_PERIOD * MICRO)
        return times


def find_timelines(table: Table) -> list[Timeline]:
    """One timeline or, where each column of values follows its own column of times, all."""
    told = table.options.time_column
    if told is None:
        names = table.names
        if len(names) >= 4 and len(names) % 2 == 0 and _alternates(table):
            return [_timeline(table, (name,)) for name in names[::2]]
        columns = _time_columns(table)
    elif told.casefold() == "none":
        columns = ()
    else:
        parts = [told] if table.find(told) else told.split("+", 1)
        columns = tuple(table.require(part.strip()) for part in parts)
    return [_timeline(table, columns)]


def _alternates(table: Table) -> bool:
    def is_full(name: str) -> bool:
        spelling = table.spelling(name)
        return bool(spelling and spelling.dated)

    def is_sensor(name: str) -> bool:
        keyed = plain(name) in TAG_NAMES | LOOSE_TAG_NAMES or UNIT_NAME.fullmatch(plain(name))
        return not keyed and not table.spelling(name)

    return all(map(is_full, table.names[::2])) and all(map(is_sensor, table.names[1::2]))


def _time_columns(table: Table) -> tuple[str, ...]:
    # A telling name first, and otherwise the leftmost.
    names = sorted(table.names, key=lambda n: (plain(n) not in TIME_NAMES, key(n)[:4] != "time"))
    days: list[str] = []
    clocks: list[str] = []
    for name in names:
        spelling = table.spelling(name)
        if table.cells(name).dtype == pl.Datetime or (spelling and spelling.dated):
            if not _is_days(table, name):
                if days and clocks:
                    break
                return (name,)
            days.append(name)
        elif spelling:
            clocks.append(name)
        elif not days and plain(name) in TIME_NAMES and table.holds_dates(name):
            if not _is_days(table, name):
                return (name,)
            days.append(name)
    if days:
        return (days[0], *clocks[:1])
    for name in names:
        likely = _TIMELIKE.search(key(name)) or (name == table.names[0] and _may_be_time(table))
        if likely and name not in clocks and table.holds_dates(name) and _advances(table, name):
            return (name,)
    parts = tuple(takewhile(bool, (table.find(part) or "" for part in _PARTS)))
    if len(parts) >= 3:
        return parts
    if clocks:
        return (clocks[0],)
    for name in names:
        if plain(name) in TIME_NAMES and table.cells(name).count():
            return (name,)
        # A "T" that is not the first of several columns is a temperature.
        counter = _ELAPSED.fullmatch(key(name)) and (key(name) != "t" or name == table.names[0])
        if counter and len(table.names) > 1 and _advances(table, name):
            return (name,)
    return ()


def _may_be_time(table: Table) -> bool:
    """Whether the first of several columns has no name, or starts like a Unix time."""
    first = table.names[0]
    unix = re.match(r"[12]\d{9}", str(table.cells(first)[0]))
    return len(table.names) > 1 and (first in table.unnamed or bool(unix))


def _is_days(table: Table, name: str) -> bool:
    """Whether a column gives dates without a time of day."""
    text = table.cells(name).gather_every(len(table) // 50 + 1).cast(pl.String).drop_nulls()
    if spelling := table.spelling(name):
        return not spelling.clocked or text.str.contains(r"[ T]00:00(?::00(?:\.0+)?)?$").all()
    return text.str.contains(r"^(?:\d{5}|\d{8})$| 00:00:00(?:\.0+)?$").all()


def _advances(table: Table, name: str) -> bool:
    values = table.parse(name).values
    steps = np.diff(values[np.isfinite(values)])
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(20 * min(up, down) < max(up, down) and 20 * (up + down) > len(steps))


def _timeline(table: Table, columns: tuple[str, ...]) -> Timeline:
    if not columns:
        table.note("It has no time column, so its rows are taken as evenly spaced.")
        return Timeline((), "ordered", np.zeros(len(table), dtype=np.int64))
    if len(columns) > 1 or table.holds_dates(columns[0]):
        stamps = table.stamps(*columns)
        undated = stamps.spellings and not stamps.spellings[0].dated
        line = Timeline(columns, "spaced" if undated else "dated", stamps.micros)
        if undated:
            table.note(f"{columns[0]!r} gives times of day without dates, so dates are made up.")
    else:
        line = _elapsed(table, columns[0])
    unread = line.shown == NO_TIME
    if unread.any():
        cells = table.cells(columns[0]).cast(pl.String).str.strip_chars().fill_null("")
        written = unread & (cells != "").to_numpy()
        if written.sum() > (~unread).sum() or unread.all():
            row = int(written.argmax())
            raise UserError(
                f"{table.place(row)}: {cells[row][:40]!r} in {quoted(columns)} is not a time; write"
                " times like 2026-06-01 14:30, or give --time-column NAME or --time-column none"
            )
    return line


def _elapsed(table: Table, name: str) -> Timeline:
    """Times from plain numbers, whose unit the heading may give."""
    values = table.parse(name).values
    finite = np.isfinite(values)
    shown = np.full(len(table), NO_TIME)
    unit = key(name).removeprefix("time").split()[-1:]
    seconds = next((s for text, s in _SPANS.items() if unit and re.fullmatch(text, unit[0])), None)
    kind: Kind = "spaced" if seconds else "ordered"
    if finite.any():
        since = values[finite] - values[finite].min()
        if seconds is None:
            steps = np.diff(np.unique(since))
            seconds = DEFAULT_PERIOD / float(np.median(steps)) if len(steps) else 1
            table.note(
                f"{name!r} holds plain numbers, not dates, so it gives only the order and the gaps;"
                " --period sets the usual step."
            )
        else:
            table.note(f"{name!r} counts from an unknown start, so dates are made up.")
        if not float(since.max()) * seconds < 150 * 365 * 86_400:
            raise UserError(f"{table.label}: {name!r} spans over 150 years; give --time-column")
        shown[finite] = START * MICRO + np.rint(since * (seconds * MICRO)).astype(np.int64)
    return Timeline((name,), kind, shown)


def _without_strays(table: Table, times: Ints) -> Ints:
    """Drops the few times, such as 1970, that a clock gave before it was set."""
    valid = times != NO_TIME
    real = times if valid.all() else times[valid]
    if len(real) < 10 or np.ptp(real) < _STRAY:
        return times
    low, high = np.quantile(real, [0.05, 0.95], method="nearest")
    margin = max(_STRAY, high - low)
    stray = valid & ((times < low - margin) | (times > high + margin))
    table.note_skipped(stray, "dated years away from the rest")
    return np.where(stray, NO_TIME, times)


def _note_clock_change(table: Table, times: Ints) -> None:
    rows = np.flatnonzero(times != NO_TIME)
    real = times[rows]
    steps = np.diff(real) * (-1 if is_newest_first(real) else 1)
    back = np.flatnonzero(steps < 0)
    if 0 < len(back) < len(steps) / 10:
        step = (usual_period([real[: back[0] + 1]]) or 0) * MICRO
        hour = back[np.abs(steps[back] - step + 3600 * MICRO) <= step]
        if len(hour):
            table.note(
                f"The clock goes back an hour at line {table.lines[rows[hour[0] + 1]]}. If these"
                " are local times, give --timezone, or they are taken as UTC and that hour is lost."
            )
