"""Reads CSV, whatever its separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from stillwatch.history import limits
from stillwatch.history.cells import Cells, tidy
from stillwatch.history.header import HEAD_ROWS, Header, find_header, is_datum
from stillwatch.history.model import ReadOptions
from stillwatch.model.errors import UserError
from stillwatch_engine.arrays import Ints

_ONE_COLUMN = "\x1f"  # a separator that no file holds


def read_delimited(label: str, raw: bytes, options: ReadOptions) -> Cells:
    data, notes = _as_utf8(label, raw, options.encoding)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    stream = io.BytesIO(data)
    head = list(islice(iter(lambda: stream.readline(limits.MAX_LINE_BYTES), b""), HEAD_ROWS))
    if any(len(line) == limits.MAX_LINE_BYTES for line in head):
        raise UserError(f"{label} has a line of over 1 MiB, so it is not a table")
    texts = [line.decode() for line in head]
    separator = options.separator
    if texts and (told := re.fullmatch(r'(?i)"?sep=(.)"?\W*', texts[0])):
        separator, texts[0] = separator or told[1], "\n"
    separator = separator or _find_separator(texts)
    if len(separator.encode(errors="replace")) != 1 or separator in '"\n\r\0':
        raise UserError(f"{label}: the separator must be one plain character, not {separator!r}")

    numbered = list(_records(label, iter(texts), separator, 1))
    lines, rows = [line for line, _ in numbered], [row for _, row in numbered]
    header = find_header(label, rows, lines, options.header_line)
    first = lines[header.body] if header.body < len(rows) else len(head) + 1
    # One column more than the header has shows which rows are too long.
    width = max(len(header.names), *map(len, rows[header.body :]), 1) + 1
    count = data.count(b"\n", sum(map(len, head[: first - 1]))) + (not data.endswith(b"\n"))
    limits.check_shape(label, count, width - 1)
    padded = separator == " " or any(f'{separator} "' in text for text in texts)
    frame = None if padded else _parse_quickly(data, first, separator, width)
    if frame is None:
        frame = _parse_leniently(label, data, first, separator, width)
    grid = Cells(label, frame, np.arange(first, first + frame.height), notes, separator)
    if frame.height != count or (width > 2 and frame.height and "\n" in str(frame[-1, -2])):
        grid.lines = _lines_past_quotes(grid)
    _drop_long_rows(grid, header)
    return tidy(grid, header)


def _as_utf8(label: str, raw: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    if encoding is None and raw.isascii():
        return raw, []
    notes = []
    if encoding is None:
        from charset_normalizer import from_bytes

        # Numbers say too little about a language to choose among all the code pages.
        usual = ["utf_16", "utf_8", "cp1252"]
        matches = from_bytes(raw, cp_isolation=usual, threshold=99, preemptive_behaviour=False)
        match = min(matches, key=lambda each: usual.index(each.encoding), default=None)
        if match is None:
            raise UserError(f"{label} is not text in a usual encoding; if it is, give --encoding")
        encoding = match.encoding
        if encoding == "cp1252":
            notes.append("Read as Windows-1252 text; if names look wrong, give --encoding.")
    try:
        return raw.decode(encoding).removeprefix("\ufeff").encode(), notes
    except (LookupError, ValueError) as error:
        raise UserError(f"{label} cannot be read with --encoding {encoding}: {error}") from None


def _records(
    label: str, lines: Iterator[str], separator: str, first: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of the line on which it starts."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except csv.Error:
        raise UserError(f"{label}, line {line}: a cell has no end; is a quote left open?") from None


def _find_separator(texts: list[str]) -> str:
    """The one that puts the most digits into cells that are numbers or times."""
    filled = [text[:2000] for text in texts if text.strip()]
    sample = filled[-20:]

    def split(text: str, separator: str) -> list[str]:
        return next(_records("", iter([text]), separator, 1))[1]

    def score(separator: str) -> int:
        rows = (split(text, separator) for text in sample)
        cells = (cell for row in rows if len(row) > 1 or separator == _ONE_COLUMN for cell in row)
        return sum(sum(map(str.isdigit, cell)) for cell in cells if is_datum(cell))

    scores = {separator: score(separator) for separator in "\t;|,"}
    best, whole = max(scores, key=lambda separator: scores[separator]), score(_ONE_COLUMN)
    # "1,5" is one number if the line above the first such has one name.
    opening = next((at for at, text in enumerate(filled) if is_datum(text)), 0)
    if best == "," and whole >= scores[","] and opening and not split(filled[opening - 1], ",")[1:]:
        return _ONE_COLUMN
    if scores[best] and 2 * sum(best in text for text in sample) >= len(sample):
        return best
    # A space after a fraction divides two numbers, and any other may mark thousands.
    spaced = any(re.search(r"[.,]\d+ +[-\d]", text) for text in sample[-1:])
    if spaced or score(" ") > max(whole, scores[best]):
        return " "
    return best if scores[best] >= whole else _ONE_COLUMN


def _parse_quickly(data: bytes, first: int, separator: str, width: int) -> pl.DataFrame | None:
    """None if the quotes break the rules of CSV, as an inch mark does."""
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=first - 1,
            schema={f"column_{place}": pl.String for place in range(width)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _parse_leniently(
    label: str, data: bytes, first: int, separator: str, width: int
) -> pl.DataFrame:
    lines = islice((line.decode() for line in io.BytesIO(data)), first - 1, None)
    rows = (row for _, row in _records(label, lines, separator, first))
    schema = {f"column_{place}": pl.String for place in range(width)}
    parts = [pl.DataFrame(schema=schema)]
    while batch := [(row + [""] * width)[:width] for row in islice(rows, 50_000)]:
        parts.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(parts).select(pl.all().replace("", None))


def _lines_past_quotes(grid: Cells) -> Ints:
    """Line numbers where quoted cells hold line breaks."""
    inner = pl.all().str.count_matches("\n", literal=True)
    breaks = grid.frame.select(pl.sum_horizontal(inner)).to_series().to_numpy().astype(np.int64)
    lines: Ints = grid.lines + np.cumsum(breaks) - breaks
    for row in np.flatnonzero(breaks).tolist():
        for cell in grid.frame.row(row):
            taken = [line.split(grid.separator) for line in (cell or "").split("\n")[1:]]
            if any(sum(map(is_datum, cells)) >= min(2, grid.frame.width - 1) for cells in taken):
                raise UserError(
                    f"{grid.label}, line {lines[row]}: a quote opens and is not closed; remove it"
                )
    return lines


def _drop_long_rows(grid: Cells, header: Header) -> None:
    """A row with more cells than the header has its values under the wrong names."""
    beyond = [column for column in grid.frame[:, len(header.names) :] if column.count()]
    if not header.names or not beyond:
        return
    long = pl.any_horizontal(pl.all().str.contains(r"^\s*[-+]?[\d.]"))
    rows = pl.DataFrame(beyond).select(long).to_series().arg_true().to_numpy()
    if 2 * len(rows) > grid.frame.height:
        raise UserError(
            f"{grid.label}, line {grid.lines[rows[0]]} has more cells than the header has names;"
            " name every column, quote numbers that hold the separator, or give --header-line"
        )
    grid.drop(rows, "with more cells than the header has names")
