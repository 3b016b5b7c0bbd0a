"""A table of ``path,time,value`` rows, as paths for the wear analysis."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from stillwatch.history.dates import number_kind
from stillwatch.history.model import NO_TIME, ReadOptions
from stillwatch.history.table import Table, read_table
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import counted, quoted
from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.settings import DAY
from stillwatch_engine.wear.paths import Paths, run_starts
from stillwatch_engine.wear.tidying import resets, starts_from_zero

_PATH = ("path", "cycle", "unit", "id", "run", "specimen", "item", "name", "column")
_TIME = ("time", "timestamp", "date", "datetime", "t", "hours", "days", "age", "cycles")
_VALUE = ("value", "level", "wear", "degradation", "reading")
_MOST_COVARIATES = 30
_MOST_WORDS = 12  # in a covariate such as a material
_LARGEST = 1e30  # historians write numbers beyond this for a bad reading


@dataclass(frozen=True)
class PathTable:
    names: list[str]
    paths: Paths  # dates become days since 1970
    dated: bool
    cleaned: Bools  # [N] the table shows the cleaning that ended the path
    covariates: Floats  # [N, C] each path's mean
    covariate_names: list[str]
    choices: list[bool]  # the covariate is 1 where a column holds a certain word
    time_name: str
    value_name: str
    notes: list[str]


def read_paths(
    file: Path,
    options: ReadOptions,
    covariates: list[str],
    path_column: str | None = None,
    value_column: str | None = None,
) -> PathTable:
    table = read_table(file, options)
    wanted = [
        table.require(name.strip())
        for each in covariates
        for name in ([each] if each in table.names else each.split(","))
        if name.strip()
    ]
    wanted = list(dict.fromkeys(wanted))
    path_name, time_names, value_name = _roles(table, wanted, path_column, value_column)
    path, names = (
        table.groups(path_name) if path_name else (np.ones(len(table), int), ["", file.stem])
    )
    time, dated = _times(table, time_names, path_name)
    value = table.numbers(value_name)
    usable = np.ones(len(table), dtype=bool)
    for missing, what in (
        (path == 0, "path"),
        (~(abs(time) < _LARGEST), "time"),
        (~(abs(value) < _LARGEST), "value"),
    ):
        table.note_skipped(missing & usable, f"without a {what}")
        if not (usable := usable & ~missing).any():
            raise UserError(f"{table.label}: no row has a readable {what}")
    rows = np.flatnonzero(usable)
    rows = rows[np.lexsort((time[rows], path[rows]))]
    codes, number = np.unique(path[rows], return_inverse=True)

    starts = run_starts(number, time[rows])
    sizes = np.diff(starts, append=len(rows))
    if len(starts) < len(rows):
        place = table.place(rows[starts[sizes.argmax()] + 1])
        if not path_name and len(starts) <= len(rows) / 2:
            raise UserError(f"{place}: times repeat; name the paths' column with --path-column")
        table.note(
            f"Averaged {counted(int(sizes[sizes > 1].sum()), 'row')} that share a path and time."
        )
    paths = Paths(number[starts], time[rows][starts], np.add.reduceat(value[rows], starts) / sizes)
    cuts = resets(paths)
    paths, names = _cut(table, paths, [names[code] for code in codes], cuts)
    cleaned = np.isin(paths.last + 1, cuts)
    columns = _covariates(table, wanted, rows, paths.path.repeat(sizes))
    if not dated and (zeroed := starts_from_zero(paths)):
        table.note("Took paths that have no reading at time 0 to start from 0 then.")
        paths = zeroed

    long = paths.last > paths.first
    if not long.any():
        raise UserError(
            f"{table.label}: no path has two readings, so there is no growth to analyse"
        )
    if not long.all():
        short = (name for name, kept in zip(names, long, strict=True) if not kept)
        table.note(f"Left out paths with a single reading: {quoted(short)}.")
    if spare := [
        name for name in table.names if name not in (path_name, *time_names, value_name, *wanted)
    ]:
        table.note(f"Did not use {quoted(spare)}; --covariates takes conditions into account.")
    values = [column[long] for column, _ in columns.values()]
    return PathTable(
        names=[name for name, kept in zip(names, long, strict=True) if kept],
        paths=paths.select(long),
        dated=dated,
        cleaned=cleaned[long],
        covariates=np.column_stack(values) if values else np.empty((long.sum(), 0)),
        covariate_names=list(columns),
        choices=[choice for _, choice in columns.values()],
        time_name=time_names[0],
        value_name=value_name,
        notes=table.notes,
    )


def _roles(
    table: Table, covariates: list[str], path_column: str | None, value_column: str | None
) -> tuple[str | None, list[str], str]:
    """The columns of the path (None for a single one), the time and the value."""
    asked = table.options.time_column
    times = (
        [table.require(part) for part in ([asked] if table.find(asked) else asked.split("+"))]
        if asked
        else []
    )
    path = table.require(path_column) if path_column else None
    value = table.require(value_column) if value_column else None

    def free(*words: str) -> list[str]:
        named = [table.find(word) for word in words] if words else table.names
        return [name for name in named if name and name not in (path, value, *times, *covariates)]

    if not times:
        times = free(*_TIME)[:1] or [name for name in free() if table.spelling(name)][:1]
        if (
            times
            and (day := free("date"))
            and (clock := table.spelling(times[0]))
            and not clock.dated
        ):
            times = [day[0], times[0]]
    path = path or next(iter(free(*_PATH)), None)
    value = value or next(iter(free(*_VALUE)), None) or (free()[0] if len(free()) == 1 else None)
    if not times or not value:
        what = "value" if times else "time"
        raise UserError(
            f"{table.label} needs the columns path, time and value, and has {quoted(table.names)};"
            f" name the {what}'s column with --{what}-column"
        )
    return path, times, value


def _times(table: Table, names: list[str], path: str | None) -> tuple[Floats, bool]:
    """Numbers keep their own unit, unless they are dates such as 20260601."""
    if (
        len(names) == 1
        and table.cells(names[0]).dtype != pl.Datetime
        and not table.spelling(names[0])
    ):
        kind = number_kind(pl.Series(table.parse(names[0]).values, nan_to_null=True), names[0])
        if not (kind or "").startswith("%"):
            return table.numbers(names[0]), False
    micros = table.times(*names, series=path or ())
    return np.where(micros == NO_TIME, np.nan, micros / (DAY * MICRO)), True


def _cut(table: Table, paths: Paths, names: list[str], cuts: Ints) -> tuple[Paths, list[str]]:
    if not len(cuts):
        return paths, names
    table.note(
        f"Found {counted(len(cuts), 'cleaning')} within paths, and began a new path at each."
    )
    starts = np.union1d(paths.first, cuts)
    owners = paths.path[starts]
    cycles = np.arange(len(starts)) - owners.searchsorted(owners) + 1
    several = np.bincount(owners) > 1
    names = [
        f"{names[owner]} #{cycle}" if several[owner] else names[owner]
        for owner, cycle in zip(owners, cycles, strict=True)
    ]
    number = np.arange(len(starts)).repeat(np.diff(starts, append=len(paths.path)))
    return Paths(number, paths.time, paths.level), names


def _covariates(
    table: Table, names: list[str], rows: Ints, path: Ints
) -> dict[str, tuple[Floats, bool]]:
    """Each path's mean. A column of words gives one covariate a word."""

    def means(values: Floats) -> Floats:
        known = abs(values[rows]) < _LARGEST
        with np.errstate(invalid="ignore"):
            return np.bincount(path, np.where(known, values[rows], 0)) / np.bincount(path, known)

    columns = {}
    for name in names:
        parsed = table.parse(name)
        if np.isfinite(parsed.values).sum() > parsed.words.total():
            columns[name] = means(table.take(name, parsed)), False
            continue
        codes, words = table.groups(name)
        if not 1 < len(words) <= _MOST_WORDS + 1:
            raise UserError(
                f"{table.label}: the covariate {name!r} must hold numbers, or 1 to {_MOST_WORDS}"
                f" different words; it holds {len(words) - 1}"
            )
        for code, word in enumerate(words[1:], 1):
            columns[f"{name} is {word}"] = means(np.where(codes, codes == code, np.nan)), True
    if len(columns) > _MOST_COVARIATES:
        raise UserError(f"--covariates: at most {_MOST_COVARIATES} can be told apart; give fewer")
    for name, (values, _) in list(columns.items()):
        if np.isnan(values).all():
            raise UserError(f"{table.label}: the covariate {name!r} is blank in every usable row")
        if unknown := int(np.isnan(values).sum()):
            table.note(f"Took {name!r} as average for {counted(unknown, 'path')} without it.")
            columns[name] = np.nan_to_num(values, nan=float(np.nanmean(values))), columns[name][1]
    return columns
