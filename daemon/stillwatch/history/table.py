"""A file as named columns, each of which can be taken as text, numbers or times."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from stillwatch.history import dates, zones
from stillwatch.history.cells import Cells, skip_note
from stillwatch.history.model import NO_TIME, ReadOptions
from stillwatch.history.numbers import CellError, Numbers, find_mark, parse_numbers
from stillwatch.history.source import read_grid
from stillwatch.history.spelling import Spelling, heading_offset
from stillwatch.history.vocabulary import clean_name, find_name, fold
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.formatting import counted, quoted
from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Bools, Floats, Ints


def read_table(path: Path | str, options: ReadOptions | None = None) -> "Table":
    options = options or ReadOptions()
    if options.timezone:
        zones.check_zone(options.timezone)
    return Table(read_grid(Path(path), options), options)


class Table:
    """Methods take a column's name in any letter case, and give one item for each row."""

    def __init__(self, grid: Cells, options: ReadOptions) -> None:
        self.label, self.lines, self.unnamed = grid.label, grid.lines, grid.unnamed
        self.names = grid.frame.columns
        self.options = options
        self._grid = grid
        self._columns = {column.name: column for column in grid.frame}
        self._words: dict[str, Counter[str]] = {}
        self._stamps: dict[tuple[str, ...], dates.Stamps] = {}
        self._spellings: dict[str, Spelling | None] = {}
        self._groups: dict[str, tuple[Ints, list[str]]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed so far. Taking a column may add to it."""
        notes = list(dict.fromkeys(self._grid.notes))
        if words := sum(self._words.values(), Counter[str]()):
            notes.append(
                f"Took {counted(words.total(), 'cell')} as missing"
                f" ({quoted((word for word, _ in words.most_common()), 4)})"
                f" in {quoted(name for name, held in self._words.items() if held)}."
            )
        return [f"{self.label}: {note}" for note in notes]

    def note(self, sentence: str) -> None:
        if sentence:
            self._grid.notes.append(sentence)

    def note_skipped(self, rows: Bools, why: str) -> None:
        if rows.any():
            first = f"{self._grid.row_word} {self.lines[rows.argmax()]}"
            self.note(skip_note(int(rows.sum()), why, first))

    def place(self, row: int) -> str:
        return f"{self.label}, {self._grid.row_word} {self.lines[row]}"

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of these names that it has."""
        return next((found for name in names if (found := find_name(name, self._columns))), None)

    def require(self, name: str) -> str:
        if name in self._columns:
            return name
        if found := self.find(name):
            return found
        raise UserError(f"{self.label} has no column {name!r}; {suggest(name, self.names)}")

    def rename(self, name: str, new: str) -> None:
        """For use before any column is taken."""
        self.names[self.names.index(name)] = new
        self._columns[new] = self._columns.pop(name)

    def cells(self, name: str) -> pl.Series:
        return self._columns[self.require(name)]

    def text(self, name: str) -> list[str]:
        """Empty for a blank. Cells that differ only in letter case get the first spelling."""
        codes, labels = self.groups(name)
        return [labels[code] for code in codes.tolist()]

    def groups(self, name: str) -> tuple[Ints, list[str]]:
        """The distinct texts of a column, of which the first is the blank, and each row's."""
        if name not in self._groups:
            cells = self.cells(name).cast(pl.String).fill_null("")
            written = cells.unique(maintain_order=True)
            labels, places, codes = [""], {"": 0}, []
            for label in map(clean_name, written.str.replace(r"^(\d+)\.0$", "${1}")):
                codes.append(places.setdefault(fold(label), len(labels)))
                if codes[-1] == len(labels):
                    labels.append(label)
            rows = cells.cast(pl.Enum(written)).to_physical().to_numpy()
            self._groups[name] = np.array(codes, dtype=np.int64)[rows], labels
        return self._groups[name]

    def series(self, names: Sequence[str]) -> Ints:
        """A number for each combination of the texts in these columns."""
        combined = np.zeros(len(self), dtype=np.int64)
        for codes, labels in map(self.groups, names):
            combined = combined * len(labels) + codes
        return combined

    def numbers(self, name: str) -> Floats:
        """NaN for blanks, words and the codes of ``options.missing``."""
        return np.array(self.take(name, self.parse(name)))

    def parse(self, name: str) -> Numbers:
        """A look at a column's numbers that leaves no note."""
        cells = self.cells(name)
        if cells.dtype == pl.Datetime:
            return Numbers(np.full(len(self), np.nan), Counter({"a time": len(self)}))
        with self._placing(name):
            found = parse_numbers(cells, self.options.decimal, self._mark, self._grid.separator)
        for code, value in self._missing.items():
            if (hit := found.values == value).any():
                found.values = np.where(hit, np.nan, found.values)
                found.words[code] += int(hit.sum())
        return found

    def take(self, name: str, found: Numbers) -> Floats:
        """Notes that these numbers are used."""
        self._words[self.require(name)] = found.words
        self.note(found.note)
        return found.values

    def spelling(self, name: str) -> Spelling | None:
        """How a column writes times, if most of its cells are times in text."""
        if name not in self._spellings:
            self._spellings[name] = dates.usual_spelling(self.cells(name))
        return self._spellings[name]

    def holds_dates(self, name: str) -> bool:
        """False for plain numbers, such as hours of use. Unix times and Excel dates are dates."""
        if self.cells(name).dtype == pl.Datetime or self.spelling(name):
            return True
        return dates.number_kind(self._counts(name), name) is not None

    def times(self, *names: str, series: str | Sequence[str] = ()) -> Ints:
        """Unix microseconds or NO_TIME, from one column, a date and a time, or year, month….

        ``series`` names the columns that tell whose time each row is, for a clock change.
        """
        stamps = self.stamps(*names)
        times, zone = stamps.micros, self.options.timezone
        offset = heading_offset(" ".join(names))
        vague = next((each.vague_zone for each in stamps.spellings if each.vague_zone), None)
        if offset is None and not zone:
            if vague:
                raise UserError(
                    f"{self.label}: {vague!r} in {names[-1]!r} names no single time zone;"
                    " give one such as --timezone Europe/London"
                )
            return times
        local, times = stamps.local & stamps.valid, times.copy()
        if offset is not None:
            times[local] -= offset * MICRO
        elif zone and local.any():
            owners = self.series([series] if isinstance(series, str) else series)
            times[local] = zones.localise(times[local], zone, owners[local])
            self.note_skipped(local & (times == NO_TIME), f"at times that {zone} leaves out")
        return times

    def stamps(self, *names: str) -> dates.Stamps:
        """The times as written, before a zone is applied."""
        if names not in self._stamps:
            with self._placing(names[0]):
                self._stamps[names] = stamps = self._parse_times(names)
            self.note(stamps.note)
        return self._stamps[names]

    def _parse_times(self, names: Sequence[str]) -> dates.Stamps:
        cells = self.cells(names[0])
        if len(names) > 2:
            parts = [self.cells(name).cast(pl.String).str.strip_chars() for name in names]
            cells = parts[0]
            for mark, part in zip("-- ::", parts[1:], strict=False):
                cells += mark + part.str.zfill(2)
            cells += ":00" if len(names) == 4 and ":" not in (parts[3][0] or "") else ""
        elif len(names) == 2:
            day, clock = (self.cells(name).cast(pl.String).str.strip_chars() for name in names)
            day = day.str.replace(r"[ T]00:00(?::00(?:\.0+)?)?$", "")
            cells = day + " " + clock.str.replace(r"^(?:1899|1900|1970)-\d\d-\d\d[ T]", "")
        elif cells.dtype == pl.Datetime:
            return dates.from_instants(cells)
        elif not self.spelling(names[0]):
            counts = self._counts(names[0])
            if kind := dates.number_kind(counts, names[0]):
                return dates.parse_counts(counts, kind)
        return dates.parse_dates(cells.cast(pl.String), self.options.date_order)

    def _counts(self, name: str) -> pl.Series:
        """Whole numbers where possible, since a float cannot hold Unix nanoseconds."""
        cells = self.cells(name)
        if not cells.dtype.is_float():
            whole = cells.cast(pl.Int64, strict=False)
            if whole.null_count() == cells.null_count():
                return whole
        return pl.Series(self.parse(name).values, nan_to_null=True)

    @cached_property
    def _mark(self) -> str | None:
        some = self._grid.frame.gather_every(len(self) // 300 + 1)
        texts = [column for column in some if column.dtype == pl.String]
        return find_mark(pl.concat(texts).str.strip_chars()) if texts else None

    @cached_property
    def _missing(self) -> dict[str, float]:
        codes = pl.Series(self.options.missing, dtype=pl.String).str.replace("−", "-")
        values = codes.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        return dict(zip(codes, values, strict=True))

    @contextmanager
    def _placing(self, name: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise UserError(f"{self.place(error.row)}, column {name!r}: {error}") from None
