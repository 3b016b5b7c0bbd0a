"""Finds the columns that name each row's tag and unit, and the one that holds its value."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from stillwatch.history import vocabulary as words
from stillwatch.history.header import kind_of
from stillwatch.history.model import NO_TIME
from stillwatch.history.numbers import sample
from stillwatch.history.sensors import Selection
from stillwatch.history.table import Table
from stillwatch.history.timeline import Timeline
from stillwatch.model.errors import UserError

_MOST_UNITS = 10_000


@dataclass(frozen=True)
class Roles:
    unit: str | None = None
    tag: str | None = None  # this and the value are set in a long file, with one reading a row
    value: str | None = None

    @property
    def series(self) -> list[str]:
        return [name for name in (self.unit, self.tag) if name]


def find_roles(table: Table, line: Timeline, selection: Selection) -> Roles:
    options = table.options
    told_unit, told_tag, value = (
        table.require(name) if name and name.casefold() != "none" else None
        for name in (options.unit_column, options.tag_column, options.value_column)
    )
    free = [name for name in table.names if name not in (*line.columns, told_unit, told_tag, value)]
    value = value or _named(free, words.VALUE_NAMES)
    free = [name for name in free if name != value]
    tag = told_tag
    if options.tag_column is None:
        tag = _find_tag(table, line, free, value)
        free = [name for name in free if name != tag]
    if tag and not value:
        numeric = _value_candidates(table, free)
        if len(numeric) != 1:
            raise UserError(f"{table.label}: which column holds the values? Give --value-column")
        value = numeric[0]
    unit = told_unit
    if options.unit_column is None:
        others = [name for name in free if name != value and not selection.channels(name)]
        unit = _configured_unit(table, others, selection) or _find_unit(table, line, others, tag)
    return Roles(unit, tag, value if tag else None)


def _named(names: list[str], known: Collection[str]) -> str | None:
    found = [name for name in names if words.plain(name) in known]
    return min(found, key=lambda name: words.plain(name) != "value", default=None)


def _is_text(table: Table, name: str) -> bool:
    """Whether a column holds names, as opposed to numbers, times or words such as Bad."""
    cells = table.cells(name)
    if cells.dtype != pl.String:
        return False
    some = [cell for cell in sample(cells, 20) if cell.strip().casefold() not in words.NO_READING]
    return 2 * sum(kind_of(cell) == "word" for cell in some) > len(some)


def _value_candidates(table: Table, names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if table.cells(name).count()
        and not (_is_text(table, name) or table.spelling(name))
        and words.plain(name) not in words.QUALITY_NAMES
        and not (table.unnamed != set(table.names) and name in table.unnamed)
        and not words.ROW_NUMBER_NAME.fullmatch(words.plain(name))
    ]


def _find_tag(table: Table, line: Timeline, free: list[str], value: str | None) -> str | None:
    named = [name for name in free if words.plain(name) in words.TAG_NAMES]
    named += [name for name in free if words.plain(name) in words.LOOSE_TAG_NAMES]
    if not named and not (value or table.unnamed):
        return None
    numeric = _value_candidates(table, [name for name in free if name not in named])
    if value is None and len(numeric) != 1:
        return None
    sure = any(words.plain(name) in words.TAG_NAMES for name in named)
    if value and numeric and (not sure or words.plain(value) in ("state", "v")):
        return None  # a wide file with a sensor of that name
    for name in named:
        if _is_text(table, name):
            return name
    for name in named:
        loose = words.plain(name) in words.LOOSE_TAG_NAMES
        if (_separates(table, line, name, None) if loose else value) and _is_key(table, name):
            return name
    unnamed = [name for name in free if not words.UNIT_NAME.fullmatch(words.plain(name))]
    texts = [n for n in unnamed if words.plain(n) not in words.QUALITY_NAMES and _is_text(table, n)]
    return next((name for name in texts if _separates(table, line, name, None)), None)


def _configured_unit(table: Table, free: list[str], selection: Selection) -> str | None:
    """A column of text that names the config's units, whatever its heading."""
    if selection.matcher:
        for name in free:
            if _is_text(table, name) and _is_key(table, name):
                labels = table.groups(name)[1][1:]
                if 2 * sum(map(selection.matcher.is_unit, labels)) >= len(labels):
                    return name
    return None


def _find_unit(table: Table, line: Timeline, free: list[str], tag: str | None) -> str | None:
    for name in free:
        if words.UNIT_NAME.fullmatch(words.plain(name)) and _is_key(table, name):
            labels = table.groups(name)[1][1:]
            # In a historian's export, "unit" is as often °C or bar. A, B and C are units of plant.
            measures = [label for label in labels if words.is_measure(label)]
            telling = any(not (len(label) == 1 and label.isalpha()) for label in measures)
            if (
                telling
                and (tag or table.names[:2] != ["time", "unit"])
                and 2 * len(measures) >= len(labels)
            ):
                continue
            # Numbers under "train" or "column" may as well say which one is running.
            vague = words.plain(name) in ("column", "train", "still", "tower", "machine", "device")
            if vague and not _is_text(table, name):
                continue
            if tag and len(labels) > 1 and not _shares_tags(table, name, tag):
                continue
            if len(labels) > 1 or (words.plain(name) == "unit" and not (tag and measures)):
                return name
    times = line.shown[line.shown != NO_TIME]
    steps = np.diff(times)
    if not line.columns or (not tag and ((steps > 0).all() or (steps < 0).all())):
        free = [name for name in free if line.columns and _is_text(table, name)]
    keys = (name for name in free if words.plain(name) not in words.QUALITY_NAMES)
    return next((name for name in keys if _separates(table, line, name, tag)), None)


def _is_key(table: Table, name: str) -> bool:
    """Whether a column holds a few names or whole numbers."""
    cells = table.cells(name)
    if cells.dtype == pl.Datetime or 2 * cells.null_count() > len(cells):
        return False
    if not _is_text(table, name):
        whole = sample(cells, 50).cast(pl.String).str.contains(r"^\s*\d+(?:[.,]0+)?\s*$")
        if not whole.all() or (len(cells) > 20 and 2 * cells.n_unique() > len(cells)):
            return False
    return cells.n_unique() <= _MOST_UNITS


def _shares_tags(table: Table, unit: str, tag: str) -> bool:
    return pl.Series(table.series([unit, tag])).n_unique() > len(table.groups(tag)[1]) - 1


def _separates(table: Table, line: Timeline, name: str, tag: str | None) -> bool:
    """Whether a column's values tell apart series that run over the same time."""
    if not line.columns or not _is_key(table, name):
        return False
    codes, labels = table.groups(name)
    if len(labels) < 3 or 2 * (len(labels) - 1) > len(table):
        return False
    rows = pl.DataFrame(
        {"time": line.shown, "tag": table.series([tag] if tag else []), "of": codes}
    )
    rows = rows.filter(pl.col("time") != NO_TIME).head(1_000_000)
    stamps, pairs = rows.n_unique(["time", "tag"]), rows.n_unique()
    if pairs > 1.2 * stamps:
        crowd = rows.group_by("time", "tag").len()["len"].to_numpy().max()
        sure = 0.9 if _is_text(table, name) else 0.98
        if pairs >= sure * rows.height and len(labels) - 1 <= 2 * crowd:
            return True
    if tag or not _is_text(table, name):
        return False
    # Otherwise the series take turns, or the time starts again with each.
    switches = np.diff(rows["of"].to_numpy()) != 0
    steps = np.diff(rows["time"].to_numpy())
    against = np.sign(steps) == -np.sign(np.median(steps))
    stacked = switches.any() and against[switches].mean() > 0.5 > against.mean() * 4
    return bool(stacked or (switches.mean() > 0.9 and len(steps) > 10 * len(labels)))
