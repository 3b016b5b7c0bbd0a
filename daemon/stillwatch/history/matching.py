"""Matches the names in files to the units and channels of a config."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from stillwatch.history.model import ConfiguredNames
from stillwatch.history.vocabulary import key, plain
from stillwatch.model.errors import suggest

Target = tuple[str, str]  # a unit and one of its channels


class _Names:
    """Looks a name up as written, then in any letter case, then without its punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._close: dict[str, set[str]] = defaultdict(set)
        self._cased: dict[str, set[str]] = defaultdict(set)
        for name in self._exact:
            self._cased[name.casefold()].add(name)
            self._close[key(name)].add(name)

    def find(self, name: str) -> str | None:
        if name in self._exact:
            return name
        loose = (self._close.get(folded) for folded in (key(name), plain(name)) if folded)
        found = self._cased.get(name.casefold()) or next(filter(None, loose), set())
        return next(iter(found)) if len(found) == 1 else None


class Matcher:
    def __init__(self, layout: ConfiguredNames) -> None:
        self.layout = layout
        self._units = _Names(layout.units)
        self._tags = _Names(layout.tags)
        self._channels = _Names(name for names in layout.units.values() for name in names)
        self.own_targets = cache(self._own_targets)

    def is_unit(self, name: str) -> bool:
        return self._units.find(name) is not None

    def unit(self, name: str) -> str | None:
        """The unit of this name, or the one named within it, as in column-1_2026-06."""
        if found := self._units.find(name):
            return found
        parts = key(name).split()[:20]
        for size in range(len(parts) - 1, 0, -1):
            spans = (" ".join(parts[at : at + size]) for at in range(len(parts) - size + 1))
            within = {unit for span in spans if (unit := self._units.find(span))}
            # A unit called 1 is not named by every file that has a 1 in its name.
            if within := {unit for unit in within if not unit.isdigit()}:
                return within.pop() if len(within) == 1 else None
        return None

    def file_unit(self, path: Path, stem: str) -> str | None:
        return self.unit(stem) or self._units.find(path.absolute().parent.name)

    def channel(self, tag: str) -> str | None:
        return self._channels.find(tag)

    def channels(self, tag: str) -> list[str]:
        """The channels that a tag may stand for, whatever its unit."""
        if channel := self.channel(tag):
            return [channel, *(other for _, other in self.own_targets(tag))]
        return [other for _, other in self.own_targets(tag)]

    def targets(self, tag: str, unit: str | None, by_row: bool) -> list[Target]:
        """``unit`` is the file's, or with ``by_row`` the row's, which then shares no reading."""
        own, channel = self.own_targets(tag), self.channel(tag)
        if here := [target for target in own if target[0] == unit]:
            return here if by_row else own
        if unit and channel and channel in self.layout.units[unit]:
            return [(unit, channel)]
        return own

    def hint(self, tag: str) -> str:
        channels = dict.fromkeys(name for names in self.layout.units.values() for name in names)
        return suggest(tag, [*channels, *self.layout.tags])

    def _own_targets(self, tag: str) -> list[Target]:
        """Where a tag belongs by its name alone: a plant tag, or one like plant/column-1/abv."""
        if mapped := self._tags.find(tag):
            return list(self.layout.tags[mapped])
        if self.channel(tag):
            return []
        for parts in (key(tag).split()[-20:], plain(tag).split()[-20:]):
            for cut in range(1, len(parts)):
                left, right = " ".join(parts[:cut]), " ".join(parts[cut:])
                tails = (self._units.find(" ".join(parts[at:cut])) for at in range(cut))
                pairs = [(unit, self.channel(right)) for unit in tails]
                for unit, channel in [*pairs, (self._units.find(right), self.channel(left))]:
                    if unit and channel and channel in self.layout.units[unit]:
                        return [(unit, channel)]
        return []
