"""Turns cells into instants, and tells day from month by the evidence in the column."""

import re
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np
import polars as pl

from stillwatch.history.model import NO_TIME, DateOrder
from stillwatch.history.numbers import CellError, sample
from stillwatch.history.spelling import Spelling, spell
from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Bools, Ints

DAY = 86_400 * MICRO
_RANGE = (-25_567 * DAY, 84_006 * DAY)  # the years 1900 to 2199
_MAX_SPELLINGS = 100
_PADDING = "\"' \t"
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_EXCEL_1970 = 25_569
# Where the numbers of each kind of time lie. The ranges are far apart.
_UNIX = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass
class Stamps:
    micros: Ints  # since 1970, or NO_TIME
    local: Bools  # where a time names no zone, and is given as the clock showed it
    spellings: list[Spelling] = field(default_factory=list)
    note: str = ""

    @property
    def valid(self) -> Bools:
        return np.not_equal(self.micros, NO_TIME)


def usual_spelling(cells: pl.Series) -> Spelling | None:
    if cells.dtype != pl.String:
        return None
    some = [text for cell in sample(cells, 12) if (text := normalize("NFKC", cell).strip(_PADDING))]
    found = [spelling for cell in some if (spelling := spell(cell))]
    if 2 * len(found) < len(some):
        return None
    return max(found, key=lambda spelling: spelling.dated + spelling.clocked, default=None)


def parse_dates(cells: pl.Series, order: DateOrder | None) -> Stamps:
    stamps = _parse(cells, order or "dmy")
    marks = {spelling.mark for spelling in stamps.spellings} - {""}
    if not marks or (order and stamps.valid.sum() == cells.count()):
        return stamps
    orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
    readings = {
        each: stamps if each == (order or "dmy") else _parse(cells, each) for each in orders
    }
    if order:
        lost = (readings["dmy"].valid | readings["mdy"].valid) & ~stamps.valid
        if lost.any():
            row = int(lost.argmax())
            raise CellError(row, f"{cells[row]!r} is not a date with the {_ORDER_WORDS[order]}")
        return stamps
    order, why = _choose_order(cells, readings, marks)
    readings[order].note = f"Read dates {_ORDER_WORDS[order]}, {why}." if why else ""
    return readings[order]


def number_kind(values: pl.Series, heading: str) -> str | None:
    """How these numbers stand for dates, if they do."""
    finite = sample(values, 200).cast(pl.Float64).drop_nans().sort()
    if not len(finite):
        return None
    low, high = finite[len(finite) // 20], finite[-1 - len(finite) // 20]
    for digits in _COMPACT:
        if 1970 <= low / 10 ** (digits - 4) <= high / 10 ** (digits - 4) < 2100:
            return _COMPACT[digits]
    for unit, scale in _UNIX.items():
        if 3e8 <= low / scale <= high / scale < 4.2e9:
            return f"Unix {unit}"
    whole = (finite == finite.floor()).all()
    if _EXCEL_1970 < low <= high < 73_000 and (not whole or re.search("(?i)dat|stamp", heading)):
        return "Excel dates"
    return None


def parse_counts(values: pl.Series, kind: str) -> Stamps:
    """Times from numbers of a kind that ``number_kind`` gave."""
    if kind.startswith("%"):
        text = values.cast(pl.Int64, strict=False).cast(pl.String)
        return from_instants(text.str.to_datetime(kind, time_unit="us", strict=False))
    if kind == "Excel dates":
        seconds = (values.cast(pl.Float64) - _EXCEL_1970) * 86_400
        # Fractions of a day are rounded when saved, and 11:59:59.997 belongs to noon.
        step = seconds.unique().sort().diff().median()
        micros = seconds.round(3 if isinstance(step, float) and step < 0.9 else 0) * MICRO
    elif (scale := _UNIX[kind.split()[1]]) > MICRO:
        micros = values // (scale // MICRO)
    else:
        micros = values.cast(pl.Float64) * (MICRO // scale)
    found = _in_range(micros.round().cast(pl.Int64, strict=False))
    local = np.full(len(found), kind == "Excel dates")
    return Stamps(found, local, note=f"Read times as {kind}.")


def from_instants(column: pl.Series) -> Stamps:
    local = getattr(column.dtype, "time_zone", None) is None
    return Stamps(_in_range(column.dt.epoch("us")), np.full(len(column), local))


def _in_range(micros: pl.Series) -> Ints:
    found: Ints = micros.fill_null(NO_TIME).to_numpy(writable=True)
    found[(found < _RANGE[0]) | (found >= _RANGE[1])] = NO_TIME
    return found


def _parse(cells: pl.Series, order: DateOrder) -> Stamps:
    """Takes the spelling of one unread cell after another, and applies it to all the unread."""
    stamps = Stamps(np.full(len(cells), NO_TIME), np.zeros(len(cells), dtype=bool))
    rows: Ints | None = None  # all of them, as they are written
    while len(stamps.spellings) < _MAX_SPELLINGS:
        tried = None if rows is None else stamps.spellings[1:]
        spellings = (spell(cell.strip(), order) for cell in sample(cells, 200))
        dated = stamps.spellings[0].dated if stamps.spellings else None
        fresh = (s for s in spellings if s and s not in (tried or ()) and dated in (None, s.dated))
        spelling = next(fresh, None)
        if spelling is None and rows is not None:
            break
        found = _apply(cells, spelling) if spelling else stamps.micros
        unread = found == NO_TIME
        if spelling:
            stamps.spellings.append(spelling)
            stamps.micros[slice(None) if rows is None else rows] = found
            stamps.local[slice(None) if rows is None else rows] = spelling.offset is None
        if not unread.any():
            break
        cells = cells.filter(pl.Series(unread))
        if rows is None:
            cells = cells.str.normalize("NFKC").str.strip_chars(_PADDING)
        rows = np.flatnonzero(unread) if rows is None else rows[unread]
    return stamps


def _apply(cells: pl.Series, spelling: Spelling) -> Ints:
    cell = pl.first()
    for pattern, replacement in spelling.repairs:
        cell = pl.when(cell.str.contains(pattern)).then(cell.str.replace(pattern, replacement))
    instant = cell.str.to_datetime(spelling.format, time_unit="us", strict=False, cache=False)
    shift = spelling.extra_days * DAY - (spelling.offset or 0) * MICRO
    return _in_range(cells.to_frame().select(instant.dt.epoch("us") + shift).to_series())


def _choose_order(
    cells: pl.Series, readings: dict[DateOrder, Stamps], marks: set[str]
) -> tuple[DateOrder, str]:
    day, month = readings["dmy"].valid, readings["mdy"].valid
    only_day, only_month = np.flatnonzero(day & ~month), np.flatnonzero(month & ~day)
    fewer, more = sorted((only_day, only_month), key=len)
    if 100 * len(fewer) > len(more):
        raise CellError(
            int(fewer[0]),
            f"{cells[int(fewer[0])]!r} and {cells[int(more[0])]!r} put day and month in different"
            " orders; export the file again with one date format",
        )
    possible: list[DateOrder] = ["dmy", "mdy"]
    if len(more):
        possible = ["dmy" if more is only_day else "mdy"]
    year_first: list[DateOrder] = ["ymd"] if (readings["ymd"].valid >= day | month).all() else []
    regular = [order for order in possible + year_first if _is_regular(readings[order])]
    if len(possible) == 1 and regular != ["ymd"]:
        return possible[0], f"as {cells[int(more[0])]!r} shows"
    if len(regular) == 1:
        return regular[0], "the only order that gives regular steps"
    differing = readings["dmy"].micros != readings["mdy"].micros
    if not differing.any():
        return "dmy", ""
    if marks == {"."}:
        return "dmy", "as is usual with dots; if not, give --month-first"
    row = int(differing.argmax())
    raise CellError(
        row,
        f"{cells[row]!r} may have the day or the month first; give --day-first or --month-first",
    )


def _is_regular(stamps: Stamps) -> bool:
    """Whether the step from one date to the next is like any other step."""
    times = np.sort(stamps.micros[stamps.valid])
    steps = np.diff(times)
    overnight = steps[np.diff(times // DAY) > 0]
    if not len(overnight):
        return False
    usual = np.median(steps[steps > 0])
    return bool(usual < 300 * DAY and np.mean(overnight <= 5 * usual) >= 0.8)
