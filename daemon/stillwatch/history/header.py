"""Finds the header among a file's first rows, which may also hold titles and units of measure."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from stillwatch.history import vocabulary as words
from stillwatch.history.spelling import spell
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import counted

HEAD_ROWS = 300  # the header is looked for in so many rows
_HEAD_COLUMNS = 40  # judging by so many columns
_NUMBER = re.compile(r"[-+−(]?(?:\d[\d.,'’\s]{0,40}|[.,]\d+)(?:[eE][-+]?\d+)?[-)]?(?: ?[%°]\w?)?")
_KNOWN = words.TIME_NAMES | words.VALUE_NAMES - {"v"}

Kind = Literal["blank", "number", "time", "word"]


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty where a column has no name
    body: int  # the index of the first row of data
    cells: list[str]  # the header row as written, or nothing if there is none
    notes: list[str]


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    cell = unicodedata.normalize("NFKC", cell).strip()
    if not cell:
        return "blank"
    if _NUMBER.fullmatch(cell) and cell.count(".") < 2:
        return "number"
    return "time" if spell(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def is_datum(cell: str) -> bool:
    return kind_of(cell) in ("number", "time")


def find_header(label: str, rows: list[list[str]], lines: list[int], line: int | None) -> Header:
    """``lines`` numbers the rows, and ``line`` is the header's if the user named it."""
    filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
    data = [index for index in filled if any(map(is_datum, rows[index][:_HEAD_COLUMNS]))]
    if not filled:
        raise UserError(f"{label} is empty")
    if not data and len(filled) == 1:
        raise UserError(f"{label} has one line and no rows of data")
    if not data:
        raise UserError(
            f"{label} has no rows of numbers or times; if it should, give --separator or --encoding"
        )
    if line and line not in lines:
        raise UserError(f"{label}: --header-line {line} is not among its first {len(rows)} rows")
    at = None if line == 0 else lines.index(line) if line else _best_row(rows, filled, data)
    if at is None:
        return Header([], data[0], [], ["It has no header, so its columns are numbered."])

    body = next((index for index in data if index > at), len(rows))
    below = [index for index in filled if at < index < body]
    if gap := [index for index in below if _holds_no_readings(rows[index])]:
        body, below = gap[0], [index for index in below if index < gap[0]]
    names = [words.clean_name(cell) for cell in rows[at]]
    if names and names[0].startswith("# "):
        names[0] = names[0][2:]
    skipped = [index for index in filled if index < body and index != at]
    for other in (at + 1, at - 1, *(skipped if not any(names[1:]) else ())):
        if other in skipped and not _is_measures(rows[other]) and other not in data:
            joined = _join(rows[min(at, other)], rows[max(at, other)])
            if _unclear(joined) < _unclear(names):
                names = joined
                skipped.remove(other)
                break
    notes = [f"Took line {lines[at]} as the header, and skipped "
             f"{counted(len(skipped), 'line')} of titles or units."]  # fmt: skip
    return Header(names, body, rows[at], notes if skipped else [])


def _best_row(rows: list[list[str]], filled: list[int], data: list[int]) -> int | None:
    """The row with the most words standing over columns of numbers or times."""
    ranks: dict[int, tuple[bool, bool, int, int]] = {}
    wordless = 0
    for index in filled:
        row = rows[index][:_HEAD_COLUMNS]
        kinds = [kind_of(cell) for cell in row]
        if "word" not in kinds:
            wordless += 1
            if wordless > 3:  # the data has begun
                break
            continue
        if "time" in kinds or _holds_no_readings(row):
            continue
        known = any(words.plain(cell) in _KNOWN for cell in row)
        if not known and kinds.count("number") >= kinds.count("word"):
            continue
        below = [rows[later] for later in data if later > index][:30]
        contrast = sum(
            kind == "word" and 2 * sum(is_datum(r[at]) for r in below if at < len(r)) > len(below)
            for at, kind in enumerate(kinds)
        )
        if contrast or (known and below):
            ranks[index] = (known, not _is_measures(row), contrast, len(row) - kinds.count("blank"))
    if not ranks:
        return filled[0] if filled[0] < data[0] else None
    most = max(rank[2] for rank in ranks.values())
    fullest = max(rank[3] for rank in ranks.values())
    ranks = {i: rank for i, rank in ranks.items() if 2 * rank[2] >= most or rank[3] == fullest}
    best = max(ranks, key=lambda index: ranks[index])
    if ranks[best][0] or len(rows[best]) > 2:
        return best
    # Over one or two columns with no telling name, a title looks like the header under it.
    for index in filled[filled.index(best) + 1 :]:
        if ranks.get(index) != ranks[best] or re.search(r"\d[.,]\d", " ".join(rows[index])):
            break
        best = index
    return best


def _holds_no_readings(row: list[str]) -> bool:
    cells = [cell.strip().casefold() for cell in row if cell.strip()]
    return all(cell in words.NO_READING for cell in cells) and set(cells) != {"-"}


def _is_measures(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return 2 * sum(map(words.is_measure, cells)) > len(cells)


def _unclear(names: list[str]) -> int:
    """How many columns after the first have no name of their own."""
    return len(names[1:]) - len(set(names[1:]) - {""})


def _join(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two rows, where a cell of the upper one spans the blanks to its right."""
    names, group = [], ""
    for at in range(max(len(upper), len(lower))):
        top, bottom = (words.clean_name(row[at]) if at < len(row) else "" for row in (upper, lower))
        group = top or group
        if words.plain(bottom) in words.TIME_NAMES:
            names.append(bottom)
        elif words.plain(bottom) == "value" and group:
            names.append(group)
        else:
            names.append(f"{group} {bottom}".strip() if bottom else top)
    return names
