"""Joins the readings of one unit into a matrix with one row for each time."""

from dataclasses import dataclass

import numpy as np

from stillwatch.history import limits
from stillwatch.history.model import UnitHistory
from stillwatch.model.formatting import counted
from stillwatch_engine.arrays import Floats, Ints


@dataclass(frozen=True)
class Trace:
    """One tag's readings in one file. The tags of a wide file share one array of times."""

    tag: str
    times: Ints
    values: Floats


def join(name: str, tags: list[str], traces: list[Trace]) -> tuple[UnitHistory, str]:
    """Of readings with the same tag and time the first wins. Also gives a note on those."""
    lists = {id(trace.times): trace.times for trace in traces}
    times = traces[0].times
    in_order = len(lists) == 1 and bool((times[1:] > times[:-1]).all())
    if not in_order:
        times = np.sort(np.concatenate(list(lists.values())))
        times = times[np.concatenate([[True], times[1:] != times[:-1]])]
    limits.check_shape(f"the history of {name!r}", len(times), len(tags))
    places = {tag: place for place, tag in enumerate(tags)}
    if in_order and [trace.tag for trace in traces] == tags:
        return UnitHistory(name, times, np.column_stack([t.values for t in traces]), tags), ""

    values = np.full((len(times), len(tags)), np.nan)
    rows = {key: np.searchsorted(times, each) for key, each in lists.items()}
    given = 0
    for trace in reversed(traces):
        # Where an index repeats, NumPy keeps the last value assigned.
        read = np.flatnonzero(np.isfinite(trace.values))[::-1]
        values[rows[id(trace.times)][read], places[trace.tag]] = trace.values[read]
        given += len(read)
    note = ""
    if doubled := given - int(np.isfinite(values).sum()):
        differing = sum(
            np.count_nonzero(np.abs(values[rows[id(t.times)], places[t.tag]] - t.values) > 0)
            for t in traces
        )
        note = f"{name}: Skipped {counted(doubled, 'reading')} whose time was already taken"
        note += (
            f"; {differing:,} of them had another value. If the rows belong to several units or"
            " are in local time, give --unit-column or --timezone."
            if differing
            else ", all with the same value."
        )
    return UnitHistory(name, times, values, tags), note


def logged_times(traces: list[Trace]) -> list[Ints]:
    """The ascending times at which each tag has a reading, to tell the spacing from."""
    found = []
    for trace in traces:
        read = np.isfinite(trace.values)
        times = trace.times if read.all() else trace.times[read]
        found.append(times if (times[1:] >= times[:-1]).all() else np.sort(times))
    return found
