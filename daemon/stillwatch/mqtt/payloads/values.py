"""The rules for a reading's time and value, whatever shape of payload they came in."""

from datetime import datetime, tzinfo
from functools import lru_cache
from math import nan
from typing import Any

from stillwatch.model.readings import LARGEST
from stillwatch.model.times import EARLIEST, MICRO, MOST_AHEAD
from stillwatch.mqtt.payloads.points import Rejected, shown
from stillwatch_engine.sampling.expression import SWITCH_WORDS, word_code

MAX_WORD = 100

_EARLIEST = EARLIEST * MICRO
_NO_VALUE = frozenset(("", "null", "none"))


def microseconds(sent: Any, now: float, zone: tzinfo) -> int:
    """Unix microseconds of ISO text, or of a number whose size tells its unit.

    >>> [microseconds(sent, 2e9, None) for sent in (1780272000, "1780272000250")]
    [1780272000000000, 1780272000250000]
    """
    time = sent
    if type(time) is not int:
        if type(time) is str and len(time) <= MAX_WORD:
            time = _from_text(time, now, zone)
        if type(time) not in (int, float) or not -1e30 < time < 1e30:
            raise Rejected("bad_time", f"{shown(sent)} is not a Unix or ISO 8601 time")
    if time < 100_000_000_000:
        time *= MICRO
    elif time < 100_000_000_000_000:
        time *= 1000
    elif time >= 100_000_000_000_000_000:
        time //= 1000
    if time < _EARLIEST:
        raise Rejected("too_old", f"the time {shown(sent)} is before the year 2000")
    if time > (now + MOST_AHEAD) * 1e6:
        raise Rejected("in_future", f"the time {shown(sent)} is over 5 minutes ahead of this clock")
    return time if type(time) is int else round(time)


@lru_cache(maxsize=16)  # the readings of a message often share their time
def _from_text(text: str, now: float, zone: tzinfo) -> float | None:
    text = text.strip()
    try:
        if "-" not in text and "T" not in text:
            return int(text) if text.isdecimal() else float(text)
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo:
            seconds = moment.timestamp()
        else:
            # When the clocks go back, an hour comes twice: take the one nearer to now.
            both = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
            seconds = min(both, key=lambda candidate: abs(candidate - now))
    except (ValueError, OverflowError):
        return None
    # A year before 2000 would pass for a number in a coarser unit.
    return round(seconds * MICRO) if EARLIEST <= seconds < 1e11 else min(seconds, 9e10)


def number(sent: Any, words: bool) -> float:
    """NaN stands for no value. Only a state tag takes ``words``.

    >>> number(" 94.6", False), number("ON", False), number(None, False), number(1e300, False)
    (94.6, 1.0, nan, nan)
    """
    value = sent
    if type(value) is not float:
        if value is None:
            return nan
        if isinstance(value, str):
            try:
                value = float(value)
            except ValueError:
                return _word(value, words)
        elif not isinstance(value, int):
            raise Rejected("not_a_number", f"the value is {shown(sent)}")
        return float(value) if -LARGEST <= value <= LARGEST else nan
    return value if -LARGEST <= value <= LARGEST else nan


def _word(text: str, words: bool) -> float:
    word = text.strip().casefold()
    if word in _NO_VALUE:
        return nan
    if word in SWITCH_WORDS or (words and len(word) <= MAX_WORD):
        return word_code(word)
    if word.startswith("bad"):
        return nan
    raise Rejected("not_a_number", f"the value is {shown(text)}")
