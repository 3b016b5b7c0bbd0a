"""The subscriptions that a config needs. A broker may deliver once for each filter that matches."""

from collections.abc import Iterable
from itertools import zip_longest


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Filters that cover the given ones, and of which no two match the same topic.

    >>> without_overlap(["plant/+/abv", "plant/one/+", "plant/+", "plant/two"])
    ['plant/+', 'plant/+/+']
    """
    unique = dict.fromkeys(filters)
    plain = [text for text in unique if "+" not in text and "#" not in text]
    wild: list[list[str]] = []
    for levels in (text.split("/") for text in unique if "+" in text or "#" in text):
        at = 0
        while at < len(wild):
            if cover := _cover(levels, wild[at]):
                del wild[at]
                levels, at = cover, 0
            else:
                at += 1
        wild.append(levels)
    alone = [text for text in plain if not any(_cover(text.split("/"), other) for other in wild)]
    return sorted([*alone, *map("/".join, wild)])


def _cover(first: list[str], second: list[str]) -> list[str] | None:
    """The narrowest filter that includes both, if some topic matches both."""
    if first[0].startswith("$") != second[0].startswith("$"):  # no wildcard matches $SYS
        return None
    levels: list[str] = []
    for one, other in zip_longest(first, second):
        if "#" in (one, other):
            return [*levels, "#"]
        if one is None or other is None or (one != other and "+" not in (one, other)):
            return None
        levels.append(one if one == other else "+")
    return levels
