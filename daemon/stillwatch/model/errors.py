"""The error that a user can put right."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(Exception):
    """Names the file, the place and the fix. Commands print it and exit with status 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list.

    >>> suggest("perod", ["period", "learn"])
    "did you mean 'period'?"
    """
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    listed = list(names.values())
    return f"known: {', '.join(listed[:20]) or 'none'}{', …' if len(listed) > 20 else ''}"


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Reports a ValueError as the user's mistake at ``place``, such as an option's name."""
    try:
        yield
    except ValueError as error:
        raise UserError(f"{place}: {error}") from None
