"""Feeds one group's history to a monitor, and keeps what the outputs need."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np

from stillwatch.history import History
from stillwatch.history.archive import in_time_order
from stillwatch.model.status import Curve
from stillwatch.service.describe import Dissimilarities, measure
from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch_engine.arrays import Bools, Floats
from stillwatch_engine.lifecycle import Event
from stillwatch_engine.monitor import Monitor, Step
from stillwatch_engine.sampling.grid import NO_READINGS
from stillwatch_engine.sampling.observations import Observations

DISSIMILARITY_POINTS = 60


@dataclass(frozen=True)
class Run:
    monitor: Monitor  # as it ended
    observations: Observations
    past: Floats  # [n, U] scores
    twin: Floats
    standing: Bools
    events: list[Event]
    dissimilarities: dict[str, dict[str, dict[str, Curve]]]  # unit, against, window
    latest: Dissimilarities


def run(monitor: Monitor, history: History, advance: Callable[[int], None]) -> Run | None:
    """None if the files hold nothing of this group. ``advance`` is told each count of readings."""
    settings = monitor.settings
    steps: list[Step] = []
    events: list[Event] = []
    fits: list[tuple[float, Future[Dissimilarities]]] = []
    parts = in_time_order(history, settings.units, settings.channels, DISSIMILARITY_POINTS)
    with ThreadPoolExecutor(1) as pool:  # the fits release the GIL
        for part in chain(parts, [NO_READINGS]):
            for step in monitor.feed(part, finish=part is NO_READINGS):
                steps.append(step)
                events += step.events
            events += run_waiting_jobs(monitor)
            fit = pool.submit(measure, monitor.windows.comparisons(), separate=False)
            fits.append((monitor.clock, fit))
            advance(len(part))
    if not steps:
        return None
    return Run(
        monitor,
        Observations.join([step.observations for step in steps]),
        np.concatenate([step.judgement.past for step in steps]),
        np.concatenate([step.judgement.twin for step in steps]),
        np.concatenate([step.judgement.standing for step in steps]),
        events,
        _lines([(time, fit.result()) for time, fit in fits]),
        fits[-1][1].result(),
    )


def _lines(fits: list[tuple[float, Dissimilarities]]) -> dict[str, dict[str, dict[str, Curve]]]:
    lines: dict[str, dict[str, dict[str, Curve]]] = {}
    for time, results in fits:
        for unit, figures in results.items():
            for it in figures:
                windows = lines.setdefault(unit, {}).setdefault(it.against, {})
                line = windows.setdefault(it.window, Curve(time=[], value=[]))
                line.time.append(time)
                line.value.append(it.pooled)
    return lines
