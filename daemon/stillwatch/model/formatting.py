"""Figures, counts, lists and users' own text, as they appear in sentences."""

import math
import re
from collections.abc import Iterable

UNKNOWN = "–"


def number(value: float | None, digits: int = 4) -> str:
    """A figure for people: that many significant digits, and an exponent only at the extremes.

    >>> number(104.5321), number(123456.7), number(0.000123456, 2), number(None)
    ('104.5', '123,457', '0.00012', '–')
    """
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e12 else f"{value:,.{digits}g}"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """
    >>> listed("abc"), listed("abcdefg", most=4)
    ('a, b and c', 'a, b, c and 4 more')
    """
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Iterable[str], most: int = 6) -> str:
    """The same for text from a file, which may be long or blank."""
    return listed((repr(name[:60]) for name in names), most)


def printable(text: str) -> str:
    r"""A topic or a tag may hold line breaks and terminal codes.

    >>> print(printable("a\n\x1b[2J"))
    a\n\x1b[2J
    """
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_json(text: str) -> str:
    r"""JSON escapes only the first of the two sets of terminal codes by itself.

    >>> print(printable_json('"°C\x9b2J"'))
    "°C\u009b2J"
    """
    return re.sub("[\x7f-\x9f]", lambda code: f"\\u{ord(code[0]):04x}", text)
