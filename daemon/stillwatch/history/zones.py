"""Turns local clock times into instants, also in the hour that the clock shows twice."""

import numpy as np
import polars as pl

from stillwatch.history.dates import DAY
from stillwatch.history.model import NO_TIME
from stillwatch.model.errors import UserError
from stillwatch.model.times import parse_zone
from stillwatch_engine.arrays import Bools, Ints


def check_zone(name: str) -> None:
    try:
        parse_zone(name)
        pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(name)
    except ValueError as error:
        raise UserError(f"--timezone: {error}") from None
    except pl.exceptions.PolarsError:
        raise UserError(f"--timezone: use a name such as Europe/Paris, not {name!r}") from None


def localise(clock: Ints, zone: str, series: Ints) -> Ints:
    """Unix microseconds, or NO_TIME for a time that the clock skipped.

    ``series`` numbers the tag or unit of each row, since each passes the doubled hour by itself.
    """
    shown = pl.Series(clock).cast(pl.Datetime("us")).dt
    early, late = (
        shown.replace_time_zone(zone, ambiguous=which, non_existent="null")
        .dt.epoch("us")
        .fill_null(NO_TIME)
        .to_numpy()
        for which in ("earliest", "latest")
    )
    instants: Ints = early.copy()
    doubled = np.flatnonzero(early != late)
    if len(doubled):
        backwards = is_newest_first(clock[series == series[doubled[0]]])
        nights = (clock[doubled] + DAY // 2) // DAY
        for rows in split_rows(series[doubled] * 100_000 + nights - nights.min()):
            passing = doubled[rows][::-1] if backwards else doubled[rows]
            second = passing[_second_pass(clock[passing])]
            instants[second] = late[second]
    return instants


def is_newest_first(times: Ints) -> bool:
    steps = np.diff(times)
    return bool(np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0))


def split_rows(codes: Ints) -> list[Ints]:
    """The rows of each code, in the order of the codes and then of the file."""
    small = len(codes) and codes.min() >= 0 and codes.max() < 2**15  # these sort in linear time
    order = np.argsort(codes.astype(np.int16) if small else codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _second_pass(clock: Ints) -> Bools:
    """The rows after the clock goes back or, in a sorted file, the later of equal times."""
    back = np.flatnonzero(np.diff(clock) < 0)
    second = np.zeros(len(clock), dtype=bool)
    if len(back) == 1:
        second[back[0] + 1 :] = True
    else:
        for rows in split_rows(clock):
            second[rows[(len(rows) + 1) // 2 :]] = True
    return second
