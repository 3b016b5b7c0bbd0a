"""What the detector costs as a group gets wider."""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.signal import lfilter

from alert_parts.cases import make_case
from alert_parts.report import Run, heading, table
from stillwatch_engine.drift import Detector
from stillwatch_engine.settings import Settings

WEEK = 7 * 1440
SHAPES = (2, 5), (2, 20), (2, 200), (2, 500), (64, 78)


def width(run: Run) -> None:
    heading(
        "Cost of the detector",
        "A week of minutes is learned and a day is watched, in a process of its own. The sensors "
        "share five slow causes. Up to 200 sensors, times are the median of five runs. Memory is "
        "the peak, and includes the readings.",
    )
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does; idle threads count as CPU
    rows = []
    for shape in SHAPES[:3] if run.quick else SHAPES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows.append((*shape, *process.submit(_cost, *shape).result()))
    table(("Units", "Sensors", "Learning, s of CPU", "The day, s", "Memory, MB"), rows)


def _cost(units: int, sensors: int) -> tuple[str, ...]:
    _times(2, 5)  # loads the compiled loops
    runs = 5 if units * sensors <= 400 else 1
    seconds = np.median([_times(units, sensors) for _ in range(runs)], axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return *(f"{it:.2f}" for it in seconds), f"{peak:,.0f}"


def _times(units: int, sensors: int) -> tuple[float, float]:
    rng, rows = np.random.default_rng(0), WEEK + 1440
    causes = lfilter([0.1], [1, -0.99], rng.normal(size=(rows, 5)), axis=0)
    values = rng.normal(0, 0.3, (rows, units, sensors))
    values += (causes @ rng.normal(size=(5, sensors)))[:, None]
    names = (tuple(map(str, range(count))) for count in (units, sensors))
    case = make_case("wide", Settings(*names, 60, WEEK), values)
    del values
    detector, began = Detector.create(case.settings), time.process_time()
    detector.update(case.observations[:WEEK])
    detector.run_fit()
    learned = time.process_time()
    detector.update(case.observations[WEEK:])
    return learned - began, time.process_time() - learned
