"""Cuts a wide or long table into blocks: the readings that share a unit and a list of times."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from stillwatch.history import sensors
from stillwatch.history.model import NO_TIME
from stillwatch.history.numbers import Numbers
from stillwatch.history.quality import find_flags
from stillwatch.history.roles import Roles, find_roles
from stillwatch.history.sensors import Selection
from stillwatch.history.spacing import spread
from stillwatch.history.table import Table
from stillwatch.history.timeline import Kind, Timeline, find_timelines
from stillwatch.history.vocabulary import NO_READING, key
from stillwatch.history.zones import is_newest_first, split_rows
from stillwatch.model.formatting import counted, quoted
from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.sampling.expression import SWITCH_WORDS, word_code

_STAMP_NAME = re.compile(r"stamp|date\b|datum|epoch|unix|^time\b|^ts$")


@dataclass(frozen=True)
class Block:
    unit: str | None  # as the unit column has it
    times: Ints  # in the order of the file
    columns: dict[str, Floats]


def read_blocks(table: Table, selection: Selection) -> tuple[list[Block], Kind]:
    lines = find_timelines(table)
    cutter = _Cutter(table, selection)
    if len(lines) > 1:
        table.note("Read each column of values with the column of times to its left.")
        pairs = zip(lines, table.names[1::2], strict=True)
        blocks = [block for line, name in pairs for block in cutter.cut(line, Roles(), [name])]
    else:
        roles = find_roles(table, lines[0], selection)
        used = (*lines[0].columns, *roles.series)
        blocks = cutter.cut(lines[0], roles, [name for name in table.names if name not in used])
    cutter.write_notes()
    return blocks, lines[0].kind


class _Cutter:
    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection = table, selection
        self.reasons: dict[str, list[str]] = defaultdict(list)
        self.codes: dict[str, list[float]] = {}
        self.unknown: list[str] = []
        self.exported = False

    def cut(self, line: Timeline, roles: Roles, free: list[str]) -> list[Block]:
        table = self.table
        # What our own export holds was judged when it was stored, and reads back as it is.
        if table.names[:2] == ["time", "unit"] and not roles.tag:
            self.exported = str(table.cells("time")[0]).endswith("Z")
        times = line.times(table, roles.series)
        usable = times != NO_TIME
        # Where each tag has its own times, the shorter columns end in blanks.
        if len(free) != 1 or table.cells(free[0]).is_not_null().to_numpy()[~usable].any():
            table.note_skipped(line.shown == NO_TIME, "without a readable time")
        for name in roles.series:
            table.note_skipped(usable & (table.groups(name)[0] == 0), f"with no {name!r}")
            usable &= table.groups(name)[0] != 0
        if roles.unit:
            table.note(f"Took {roles.unit!r} as the unit of each row.")
        flags = find_flags(table, free, bool(roles.tag), self.selection.named)
        free = [name for name in free if name not in flags]
        if roles.tag and roles.value:
            table.note(f"Read one reading a row: tags in {roles.tag!r}, values in {roles.value!r}.")
            if unused := [name for name in free if name != roles.value]:
                table.note(f"Did not use {quoted(unused)}.")
            columns = {roles.value: self._long_values(roles.tag, roles.value)}
        else:
            columns = self._wide_values(free, usable)
        for name, (about, bad) in flags.items():
            if bad.any():
                table.note(
                    f"Left out the {counted(int(bad.sum()), 'row')} that {name!r} marks bad."
                )
                for each in columns.keys() & ([about] if about else columns):
                    columns[each] = np.where(bad, np.nan, columns[each])
        if not columns or not usable.any():
            return []
        if not roles.series and usable.all():
            return [self._finish(Block(None, times, columns), line)]

        blocks, kept = [], np.flatnonzero(usable)
        for rows in (kept[rows] for rows in split_rows(table.series(roles.series)[kept])):
            unit, tag = (self._label(name, rows[0]) for name in (roles.unit, roles.tag))
            held = {tag or name: values[rows] for name, values in columns.items()}
            if tag is None or (self._wanted(tag) and self._accepts(tag, Numbers(held[tag]))):
                blocks.append(self._finish(Block(unit, times[rows], held), line))
        return blocks

    def write_notes(self) -> None:
        for note in sensors.left_out({k: list(dict.fromkeys(v)) for k, v in self.reasons.items()}):
            self.table.note(note)
        if self.codes:
            codes = sorted({code for codes in self.codes.values() for code in codes})
            where = f"{', '.join(f'{code:g}' for code in codes)} in {quoted(self.codes)}"
            self.table.note(
                f"If {where} means no reading, give --missing."
                if self.exported
                else f"Took {where} as no reading; --keep NAME reads it as a number."
            )
        if self.unknown and (matcher := self.selection.matcher):
            unknown = list(dict.fromkeys(self.unknown))
            hints = {tag: matcher.hint(tag) for tag in unknown[:50]}
            close = [f"for {tag!r}, {hint}" for tag, hint in hints.items() if hint.endswith("?")]
            self.table.note(
                f"Left out {quoted(unknown)}, which the config does not name"
                f" ({' '.join(close[:6]) or hints[unknown[0]]})."
            )

    def _label(self, name: str | None, row: int) -> str | None:
        if name is None:
            return None
        codes, labels = self.table.groups(name)
        return labels[int(codes[row])]

    def _wanted(self, tag: str) -> bool:
        if not self.selection.wanted(tag):
            return False
        if self.selection.matcher and not self.selection.channels(tag):
            self.unknown.append(tag)
            return False
        return True

    def _accepts(self, tag: str, found: Numbers) -> bool:
        why = sensors.why_no_numbers(found)
        if why and self.selection.named(tag) and np.isfinite(found.values).any():
            why = None
        if not (why or self.selection.named(tag)):
            first = tag == self.table.names[0]
            name = tag if tag not in self.table.unnamed else "" if first else "unnamed"
            why = sensors.why_no_sensor(name, found.values, first and len(self.table.names) > 1)
            if not self.exported and sensors.only_codes(found.values):
                why = "nothing but a code for no sensor, such as -9999 or 888.8"
        if why:
            self.reasons[why].append(tag)
        return not why

    def _wide_values(self, names: list[str], usable: Bools) -> dict[str, Floats]:
        columns = {}
        for name in filter(self._wanted, names):
            if not self.selection.named(name) and self._is_another_time(name):
                self.reasons["times, not readings"].append(name)
                continue
            found = self.table.parse(name)
            if found.words and self.selection.named(name):
                found = self._with_words(name, found, np.array(self.selection.is_state(name)))
            if usable.any() and self._accepts(name, replace(found, values=found.values[usable])):
                columns[name] = self.table.take(name, found)
        return columns

    def _is_another_time(self, name: str) -> bool:
        # A "run time" may count up to any number, but a "time stamp" or a "date" does not.
        return bool(_STAMP_NAME.search(key(name))) and self.table.holds_dates(name)

    def _long_values(self, tag: str, value: str) -> Floats:
        found = self.table.parse(value)
        if found.words and self.selection.matcher:
            codes, tags = self.table.groups(tag)
            states = np.array([self.selection.is_state(name) for name in tags])
            found = self._with_words(value, found, states[codes])
        return self.table.take(value, found)

    def _with_words(self, name: str, found: Numbers, is_state: Bools) -> Numbers:
        """Gives numbers to on and off, and in the rows of state tags to any other word."""
        if self.table.cells(name).dtype != pl.String:
            return found
        cells = self.table.cells(name).str.strip_chars()
        absent = NO_READING - {"none"} | {code.casefold() for code in self.table.options.missing}
        said = {word: word_code(word) for word in found.words if word.casefold() not in absent}
        codes = cells.replace_strict(said, default=None, return_dtype=pl.Float64).to_numpy()
        switch = cells.is_in([word for word in said if word.casefold() in SWITCH_WORDS])
        coded = np.isfinite(codes) & (switch.fill_null(False).to_numpy() | is_state)
        words = found.words - Counter(
            dict(cells.filter(coded).rename("word").value_counts().rows())
        )
        return Numbers(np.where(coded, codes, found.values), words, found.note)

    def _finish(self, block: Block, line: Timeline) -> Block:
        columns, times = dict(block.columns), block.times
        for tag, values in columns.items():
            as_is = self.selection.kept(tag) or self.selection.is_state(tag)
            if not as_is and (codes := sensors.stray_codes(values)):
                self.codes[tag] = codes
                if not self.exported:
                    columns[tag] = np.where(np.isin(values, codes), np.nan, values)
        if line.columns and (times[1:] == times[:-1]).any():
            order = slice(None, None, -1 if is_newest_first(times) else 1)
            ordered = [values[order] for values in columns.values()]
            if (even := spread(times[order], ordered, self.table.options.period)) is not None:
                times = even[order]
                self.table.note(
                    "Its times are too coarse to tell rows apart, so rows that share one are"
                    " spread evenly up to the next. If they belong to several units, give"
                    " --unit-column."
                )
        return Block(block.unit, times, columns)
