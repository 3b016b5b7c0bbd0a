"""Reads one sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from datetime import timedelta
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from stillwatch.history import limits
from stillwatch.history.cells import Cells, tidy
from stillwatch.history.header import HEAD_ROWS, find_header, is_datum
from stillwatch.history.model import ReadOptions
from stillwatch.history.vocabulary import find_name
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.formatting import quoted


def read_workbook(label: str, raw: bytes, options: ReadOptions) -> Cells:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheet, notes = _choose_sheet(label, book, options.sheet)
    except (CalamineError, OSError) as error:
        raise UserError(f"{label} cannot be read as a workbook: {error}") from None
    if len(book.sheet_names) > 1:
        label = f"{label} (sheet {sheet.name})"
    limits.check_shape(label, sheet.height, sheet.width, limits.MAX_SHEET_CELLS)
    rows = _rows(sheet)
    top = sheet.start[0] + 1 if sheet.start else 1
    head = [[cell or "" for cell in row] for row in rows[:HEAD_ROWS]]
    header = find_header(label, head, list(range(top, top + len(head))), options.header_line)
    schema = {str(place): pl.String for place in range(len(rows[0]))}
    frame = pl.DataFrame(rows[header.body :], schema=schema, orient="row")
    lines = np.arange(top + header.body, top + len(rows))
    return tidy(Cells(label, frame, lines, notes, row_word="row"), header)


def check_extents(label: str, archive: zipfile.ZipFile) -> None:
    """Calamine sets memory aside for every cell between a sheet's corners, empty or not."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(8192))
            if corner:
                columns = sum(26**at * (char - 64) for at, char in enumerate(corner[1][::-1]))
                limits.check_shape(label, int(corner[2]), columns, limits.MAX_SHEET_CELLS)


def _choose_sheet(
    label: str, book: CalamineWorkbook, wanted: str | None
) -> tuple[CalamineSheet, list[str]]:
    """The sheet that the user named, or else the first that is more than a cover page."""
    names = book.sheet_names
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        numbers = {str(number): name for number, name in enumerate(names, 1)}
        name = find_name(wanted, names) or numbers.get(wanted)
        if name is None:
            raise UserError(f"{label} has no sheet {wanted!r}; {suggest(wanted, names)}")
        return load(name), []
    shown = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
    sheets = {name: load(name) for name in shown}
    sizes = {
        name: sum(is_datum(cell or "") for row in _rows(sheet, 100) for cell in islice(row, 40))
        for name, sheet in sheets.items()
    }
    if not sizes:
        raise UserError(f"{label} shows no sheet; name one with --sheet")
    chosen = next(name for name in shown if 4 * sizes[name] >= max(sizes.values()))
    others = [name for name in shown if sizes[name] and name != chosen]
    note = f"Did not read the other sheets, {quoted(others)}; choose one with --sheet."
    return sheets[chosen], [note] if others else []


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[str | None]]:
    rows = sheet.to_python(nrows=most, preserve_errors=True)
    return [[_text(cell) for cell in row] for row in rows]


def _text(cell: object) -> str | None:
    if isinstance(cell, float):
        text = repr(cell)
        # A fourth decimal keeps 1.234 from being taken for 1,234 among text with decimal commas.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")
    if isinstance(cell, timedelta):
        return repr(cell.total_seconds())
    return str(getattr(cell, "value", cell)) or None  # an error cell has a value such as #N/A
