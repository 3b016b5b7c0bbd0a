"""The cells under a header, cleared of the rows and columns that hold no data."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from stillwatch.history.header import Header, is_datum
from stillwatch.history.vocabulary import NO_READING
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import counted, quoted
from stillwatch_engine.arrays import Ints

_FOOTER_ROWS = 30
_TOTAL = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|avg|mean|median|min(?:imum)?"
    r"|max(?:imum)?|count|std ?dev|std):?"
)


@dataclass
class Cells:
    label: str  # the file, for messages
    frame: pl.DataFrame  # text, except for the typed columns of Parquet
    lines: Ints  # each row's number in the file
    notes: list[str]
    separator: str = ","  # a hint to the decimal mark
    row_word: str = "line"
    unnamed: frozenset[str] = frozenset()  # columns whose names are made up

    def drop(self, rows: Ints, why: str = "") -> None:
        if not len(rows):
            return
        if why:
            self.notes.append(skip_note(len(rows), why, f"{self.row_word} {self.lines[rows[0]]}"))
        kept = np.ones(len(self.lines), dtype=bool)
        kept[rows] = False
        self.frame, self.lines = self.frame.filter(pl.Series(kept)), self.lines[kept]


def skip_note(count: int, why: str, first: str) -> str:
    return f"Skipped {counted(count, 'row')} {why} ({'first at ' if count > 1 else ''}{first})."


def tidy(grid: Cells, header: Header) -> Cells:
    """Names the columns of a grid of text, and drops what is no data."""
    grid.notes.extend(header.notes)
    _drop_blank_rows(grid)
    _drop_repeated_headers(grid, header)
    _drop_footer(grid)
    names = header.names + [""] * grid.frame.width
    kept = [
        (name, place, column)
        for place, (name, column) in enumerate(zip(names, grid.frame, strict=False), 1)
        if name or (column.drop_nulls().str.strip_chars() != "").any()
    ]
    if not grid.frame.height or not kept:
        raise UserError(f"{grid.label} has no rows of data under its header")
    seen: Counter[str] = Counter()
    columns: dict[str, pl.Series] = {}
    for name, place, column in kept:
        unique = base = name or f"column {place}"
        seen[base] += 1
        while unique in columns:
            unique = f"{base} ({max(2, seen[base])})"
            seen[base] += unique in columns
        columns[unique] = column
        grid.unnamed |= set() if name else {unique}
    if doubled := [name for name, count in seen.items() if count > 1]:
        grid.notes.append(f"Numbered the columns that share a name: {quoted(doubled)}.")
    grid.frame = pl.DataFrame(columns)
    return grid


def _drop_blank_rows(grid: Cells) -> None:
    frame = grid.frame
    # Only a row that is blank in the fullest column can be blank throughout.
    fullest = min(frame, key=pl.Series.null_count)
    rows = (fullest.is_null() | (fullest < "!")).arg_true()
    if len(rows):
        blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        found = rows.filter(frame[rows].select(blank).to_series()).to_numpy()
        trailing = len(found) and found[0] == frame.height - len(found)
        grid.drop(
            found,
            "" if trailing else "with nothing in it" if len(found) == 1 else "with nothing in them",
        )


def _drop_repeated_headers(grid: Cells, header: Header) -> None:
    cells = [cell.strip() for cell in header.cells[: grid.frame.width]]
    names = {cell for cell in cells if cell and not is_datum(cell)}
    if not names:
        return
    first = next(at for at, cell in enumerate(cells) if cell in names)
    spelled = [*names, header.cells[first], "\ufeff" + header.cells[first]]
    rows = grid.frame.to_series(first).is_in(spelled).arg_true()
    repeats = []
    for row, held in zip(rows, grid.frame[rows].iter_rows(), strict=True):
        again = [(cell or "").strip("\ufeff").strip() for cell in held[: len(cells)]]
        if again == cells:
            repeats.append(row)
        elif len(names.intersection(again)) > 1 and not any(map(is_datum, again)):
            raise UserError(
                f"{grid.label}, {grid.row_word} {grid.lines[row]}: a second header names other"
                " columns than the first; save the two tables as separate files"
            )
    grid.drop(np.array(repeats, dtype=np.int64), "repeating the header")


def _drop_footer(grid: Cells) -> None:
    end = grid.frame.height
    for row in reversed(grid.frame.tail(_FOOTER_ROWS).rows()):
        cells = [cell.strip() for cell in row if cell and cell.strip()] or [""]
        remark = not any(is_datum(cell) or cell.casefold() in NO_READING for cell in cells)
        # A tag called "count" has many rows, and a total has one.
        total = _TOTAL.fullmatch(cells[0]) and sum((c == cells[0]).sum() for c in grid.frame) <= 1
        if not (remark or total or cells[0].startswith("# ")):
            break
        end -= 1
    grid.drop(np.arange(end, grid.frame.height), "of totals or remarks at the end")
