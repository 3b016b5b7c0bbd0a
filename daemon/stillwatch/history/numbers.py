"""Turns cells into numbers: decimal commas, thousands marks, and words among the readings."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from stillwatch.history.vocabulary import is_measure
from stillwatch_engine.arrays import Floats

_OTHER = {".": ",", ",": "."}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1.234 and 1,234 have two readings
_SUFFIX = r"^([-+(]?[\d.,' ]*\d[-)]?) ?([^\d\s.,:)+-][^\s:]{0,7})$"


class CellError(Exception):
    """A cell cannot be read without the user's word. The table adds the file and the line."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass
class Numbers:
    values: Floats
    words: Counter[str] = field(default_factory=Counter)  # the cells that held no number
    note: str = ""


def sample(cells: pl.Series, size: int) -> pl.Series:
    """Filled cells from all parts of a column."""
    filled = cells.drop_nulls()
    return filled.gather_every(len(filled) // size + 1)


def find_mark(cells: pl.Series) -> str | None:
    """The decimal mark, as most of those cells show it that can be read in one way only."""
    clear = cells.filter(~cells.str.contains(_EITHER))
    votes = {
        mark: clear.str.contains(
            rf"^[-+]?(?:(?:\d*|{_groups(other)})[{mark}]\d+(?:[eE][-+]?\d+)?"
            rf"|[1-9]\d?\d?(?:[{other}]\d{{3}}){{2,}})$"
        ).sum()
        for mark, other in _OTHER.items()
    }
    return None if votes["."] == votes[","] else max(votes, key=lambda mark: votes[mark])


def parse_numbers(cells: pl.Series, told: str | None, usual: str | None, separator: str) -> Numbers:
    """``told`` is the user's decimal mark, and ``usual`` the one of the file as a whole."""
    if cells.dtype != pl.String:
        return _finish(cells.cast(pl.Float64), cells.clear().cast(pl.String))
    mark = told or usual or ("." if separator != ";" else None)
    values = _cast(cells, mark) if mark else cells.clear(len(cells)).cast(pl.Float64)
    if values.null_count() == cells.null_count():
        return _finish(values, cells.clear())

    rows = (values.is_null() & cells.is_not_null()).arg_true()
    rest = _bare(cells[rows], others=values.count())
    note = ""
    if not told and (unclear := rest.str.contains(_EITHER)).any():
        column = cells.clone().scatter(rows, rest)
        own = find_mark(column) or usual
        if own is None:
            own, note = _only_mark(column, rows[unclear.arg_true()[0]], separator)
        if own != mark:
            return replace(parse_numbers(cells, own, own, separator), note=note)
    mark = mark or "."
    # A cell such as 2.5 among decimal commas has one reading all the same.
    found = _ungroup(rest, mark).fill_null(_ungroup(rest, _OTHER[mark]))
    words = cells[rows].filter(found.is_null())
    return replace(_finish(values.scatter(rows, found), words), note=note)


def _groups(mark: str) -> str:
    return rf"[1-9]\d?\d?(?:[{mark}' ]\d\d\d?)*[{mark}' ]\d{{3}}"


def _cast(cells: pl.Series, mark: str) -> pl.Series:
    if mark == ",":
        cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def _ungroup(cells: pl.Series, mark: str) -> pl.Series:
    values = _cast(cells, mark)
    if not values.null_count():
        return values
    other = _OTHER[mark]
    grouped = cells.str.contains(rf"^[-+]?{_groups(other)}(?:[{mark}]\d*)?$")
    joined = cells.str.replace_all(rf"[{other}' ]", "")
    return _cast(joined.zip_with(grouped, cells), mark)


def _bare(cells: pl.Series, others: int) -> pl.Series:
    """Without padding, typographic signs, or a unit of measure that the column shares."""
    cells = cells.str.strip_chars()
    if not cells.str.contains(r"[^0-9.,-]|.-").any():
        return cells
    cells = cells.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    cells = cells.str.replace("[$€£]", "").str.strip_chars("'\"= ")
    suffixes = cells.str.extract(_SUFFIX, 2).drop_nulls()
    # 950 W beside 1.2 kW cannot be read by dropping the letters.
    if suffixes.n_unique() == 1 and (len(suffixes) > others or is_measure(suffixes[0])):
        spaced = cells.str.ends_with(" " + suffixes[0]).any()
        if spaced or is_measure(suffixes[0]):
            cells = cells.str.replace(_SUFFIX, "${1}")
    return cells.str.replace(r"^(?:\(([\d.,' ]+)\)|([\d.,' ]+)-)$", "-${1}${2}")


def _only_mark(cells: pl.Series, row: int, separator: str) -> tuple[str, str]:
    """The mark of a column in which every cell with a mark has two readings, and a note."""
    cell = cells[row]
    mark = "," if "," in cell else "."
    if mark == "." and separator != ";":
        return mark, ""
    # Readings that stay between 1,000 and 999,999 without a fraction are rare. Even then every
    # value is off by the same factor, whereas 999 beside 1,001 would be torn apart.
    if separator != "," and not cells.str.contains(rf"^[-+]?[1-9]\d*$|[{_OTHER[mark]}]\d").any():
        other = "point" if mark == "," else "comma"
        return mark, (
            f"Took the {mark!r} in numbers as the decimal mark; if it marks thousands,"
            f" give --decimal {other}."
        )
    raise CellError(
        row,
        f"{cell!r} may be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)};"
        " give --decimal point or --decimal comma",
    )


def _finish(numbers: pl.Series, words: pl.Series) -> Numbers:
    values = numbers.to_numpy()
    counts: Counter[str] = Counter()
    if len(words):
        counts.update(dict(words.str.strip_chars().rename("word").value_counts(sort=True).rows()))
        del counts[""]
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        counts["inf"] += int(infinite.sum())
    return Numbers(values, counts)
