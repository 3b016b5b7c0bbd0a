"""Decides which of a file's tags are sensors."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import numpy as np

from stillwatch.history import vocabulary as words
from stillwatch.history.matching import Matcher
from stillwatch.history.model import ReadOptions
from stillwatch.history.numbers import Numbers
from stillwatch.history.patterns import UnitPattern
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.formatting import quoted
from stillwatch_engine.arrays import Floats

_CODES = np.array(words.NO_SENSOR_CODES)


class Selection:
    """What the options and the config say about each tag, over all files."""

    def __init__(self, options: ReadOptions, matcher: Matcher | None) -> None:
        self.matcher = matcher
        self.pattern = UnitPattern(options.unit_pattern) if options.unit_pattern else None
        self._lists = {"columns": options.columns, "keep": options.keep, "ignore": options.ignore}
        self._seen: dict[str, None] = {}

    def wanted(self, tag: str) -> bool:
        self._seen.update(dict.fromkeys(self._spellings(tag)))
        chosen = not self._lists["columns"] or self._in("columns", tag) or self.kept(tag)
        return chosen and not self._in("ignore", tag)

    def kept(self, tag: str) -> bool:
        return self._in("keep", tag)

    def named(self, tag: str) -> bool:
        """Whether the user asked for this tag, so that its looks do not matter."""
        return self.kept(tag) or self._in("columns", tag) or bool(self.channels(tag))

    def channels(self, tag: str) -> list[str]:
        if self.matcher is None:
            return []
        return next(filter(None, map(self.matcher.channels, self._spellings(tag))), [])

    def is_state(self, tag: str) -> bool:
        states = self.matcher.layout.states if self.matcher else ()
        return any(channel in states for channel in self.channels(tag))

    def check_names(self) -> None:
        """A name in an option that no file has is a slip of the pen."""
        for flag, entries in self._lists.items():
            for entry in entries:
                if not any(_fits(entry, tag) for tag in self._seen):
                    for part in filter(None, entry.split(",")):
                        if not any(_fits(part, tag) for tag in self._seen):
                            hint = suggest(part, self._seen)
                            raise UserError(f"--{flag}: no file has a sensor {part!r}; {hint}")

    def _spellings(self, tag: str) -> list[str]:
        parts = self.pattern.split(tag) if self.pattern else None
        return [tag, parts[1]] if parts else [tag]

    def _in(self, flag: str, tag: str) -> bool:
        parts = [part for entry in self._lists[flag] for part in (entry, *entry.split(","))]
        return any(_fits(part, name) for part in parts for name in self._spellings(tag))


def _fits(entry: str, tag: str) -> bool:
    if "*" in entry:
        return fnmatchcase(tag.casefold(), re.sub(r"[\[?]", r"[\g<0>]", entry.strip().casefold()))
    return words.key(entry) in (words.key(tag), words.plain(tag)) and bool(entry.strip())


def why_no_numbers(found: Numbers) -> str | None:
    count = np.count_nonzero(np.isfinite(found.values))
    text = sum(n for word, n in found.words.items() if not _means_no_reading(word))
    if text > 4 * count:
        return "text or times, not numbers"
    return None if count else "no readings"


def why_no_sensor(name: str, values: Floats, first: bool) -> str | None:
    """``name`` is empty for a column that has none, and ``first`` says that it is leftmost."""
    plain = words.plain(name)
    if plain in words.LABEL_NAMES and np.isin(values[np.isfinite(values)], (0, 1)).all():
        return "labels of 0 and 1"
    named = words.ROW_NUMBER_NAME.fullmatch(plain)
    if (named or (first and len(values) >= 20 and values[0] in (0, 1))) and len(values) > 1:
        steps = np.diff(values[np.isfinite(values)])
        if len(steps) and np.mean(np.abs(steps) == 1) >= (0.9 if named else 1):
            return "row numbers" if np.ptp(np.sign(steps)) == 0 or named else None
    return None


def only_codes(values: Floats) -> bool:
    return np.nanmin(values) in _CODES and bool(np.isin(values[np.isfinite(values)], _CODES).all())


def stray_codes(values: Floats) -> list[float]:
    """Codes for no reading, such as -9999, that lie far from all true readings of a sensor."""
    codes: list[float] = []
    while len(values) and (ends := {np.fmin.reduce(values), np.fmax.reduce(values)} & {*_CODES}):
        codes.extend(map(float, ends))
        values = values[np.isfinite(values) & ~np.isin(values, codes)]
    if not codes or not len(values):
        return sorted(codes)
    low, high = values.min(), values.max()
    reach = max(high - low, abs(low) / 10, abs(high) / 10)
    return sorted(code for code in codes if not low - reach <= code <= high + reach)


def _means_no_reading(word: str) -> bool:
    return word.casefold() in words.NO_READING or bool(re.fullmatch(r"-?\d+[.,]?\d*", word))


def left_out(reasons: dict[str, list[str]]) -> Iterable[str]:
    for why, names in reasons.items():
        fix = "" if why.startswith(("text", "no readings")) else " --keep NAME reads one anyway."
        yield f"Left out {quoted(names)}: {why}.{fix}"
