"""Matches topics and plant tag names against patterns with {placeholders}."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise

from stillwatch.config.patterns import ANY, split


class Pattern:
    """Where a separator leaves doubt, as in column_1_t_in, the configured names settle it."""

    def __init__(self, text: str, names: Mapping[str, Collection[str]], is_topic: bool) -> None:
        self._keys: list[str] = []
        self._names = names
        if is_topic:
            *levels, last = text.split("/")
            regex = "/".join(map(self._level, levels))
            if last == "#":
                regex += "(?:/.*)?" if levels else ".*"
            else:
                regex += "/" * bool(levels) + self._level(last, "." if last == "{tag}" else "[^/]")
        else:
            regex = self._part(text, ".")
        self._regex = re.compile(regex, re.DOTALL)

    def _level(self, level: str, character: str = "[^/]") -> str:
        if level == "+":
            return "[^/]*"
        (text, key), *rest = split(level) or [("", None)]
        if key and not text and not rest:
            self._keys.append(key)
            return f"({character}+)"
        return self._part(level, character)

    def _part(self, pattern: str, character: str) -> str:
        regex, free = "", 0
        for (text, key), (following, _) in pairwise([*split(pattern), ("", None)]):
            regex += re.escape(text)
            if not key:
                continue
            self._keys.append(key)
            if known := sorted(self._names.get(key, ()), key=len, reverse=True):
                regex += f"({'|'.join(map(re.escape, known))})"
            else:
                # Only the first may hold its own separator, or a miss could take for ever.
                stop = f"(?!{re.escape(following)})" if free and following else ""
                regex += f"((?:{stop}{character})+?)"
                free += 1
        return regex

    def match(self, text: str) -> dict[str, str] | None:
        match = self._regex.fullmatch(text)
        if match is None:
            return None
        return {k: v for k, v in zip(self._keys, match.groups(), strict=True) if k != ANY}
