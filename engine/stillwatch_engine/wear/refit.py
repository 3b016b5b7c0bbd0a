"""Learning how a group's cycles grow: the warp, the scatter, and the regimes of operation."""

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.wear import gate
from stillwatch_engine.wear.cleanings import SIDE
from stillwatch_engine.wear.gamma import Increments
from stillwatch_engine.wear.history import AGE, CONDITIONS, middles
from stillwatch_engine.wear.model import Growth, Model, Record, Regimes, Scale, Swings, in_effort
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.scatter import Progress, Scatter, noisy_scatter, progress
from stillwatch_engine.wear.warp import fit_warp

_CYCLES = 24  # of each unit; older ones no longer describe the plant
_LEAST_ROWS = 36
_LEAST_GROWTH = 0.02  # of the span; less may be a wander that the history is too short to show
_WINDOWS = 15  # in a cycle from clean to limit
_LEAST_WINDOWS, _MOST_WINDOWS = 12, 300
_PLACES = 48


def refit(record: Record, scale: Scale, regimes: Regimes | None, recluster: bool) -> Model:
    cycles, finished = [], []
    for unit in range(len(record.rows)):
        *ended, running = scale.cycles(record, unit)[-_CYCLES:]
        # The newest rows may hold a cleaning that cannot be recognised yet.
        for number, rows in enumerate([*ended, running[:-SIDE]]):
            if len(rows) >= SIDE:
                cycles.append((rows, scale.shares(unit, rows)))
                finished.append(number < len(ended))
    if max((len(rows) for rows, _ in cycles), default=0) < _LEAST_ROWS and sum(finished) < 2:
        return Model(scale)

    def speeds() -> list[Floats]:
        return [regimes.speed(rows) if regimes else np.ones(len(rows)) for rows, _ in cycles]

    speed = speeds()
    paths = in_effort(cycles, speed)
    warp = fit_warp(paths)
    cycles = [(rows, warp(shares)) for rows, shares in cycles]
    paths = paths.at(warp(paths.level))
    scatter = noisy_scatter(paths)
    if scatter is None:
        return Model(scale)
    state = progress(paths, scatter)
    if not scatter.shows_growth(state) or scatter.pace * paths.duration.sum() < _LEAST_GROWTH:
        return Model(scale)
    if recluster or regimes is None:
        regimes = _regimes(cycles, record.covariates, scatter, regimes)
        speed = speeds()
        paths = in_effort(cycles, speed)
        scatter = noisy_scatter(paths) or scatter
        state = progress(paths, scatter)
    ended_state = Progress(*(values[np.array(finished)] for values in vars(state).values()))
    return Model(
        scale, regimes, Growth(warp, scatter, ended_state, _swings(cycles, speed, regimes))
    )


def _regimes(
    cycles: list[tuple[Floats, Floats]],
    covariates: list[int],
    scatter: Scatter,
    previous: Regimes | None,
) -> Regimes:
    """Two columns have few cycles, so the paths that are clustered are windows of a day or two."""
    window = max(1 / (_WINDOWS * scatter.pace), 4 * scatter.window)
    windows = np.concatenate([_windows(*cycle, window, scatter.window) for cycle in cycles])
    windows = windows[np.argsort(windows[:, 0], kind="stable")[-_MOST_WINDOWS:]]
    conditions = windows[:, 3:]
    usual, scale = np.zeros(conditions.shape[1]), np.full(conditions.shape[1], np.inf)
    nowhere = np.zeros((1, len(usual)))
    if len(windows) < _LEAST_WINDOWS:
        alone, pace = np.ones((1, 1)), np.array([scatter.pace])
        return Regimes(window, scatter.shape, pace, usual, scale, nowhere, alone, alone[0])

    for column in covariates:
        known = conditions[~np.isnan(conditions[:, column]), column]
        if len(known) and np.ptp(known) > 1e-9 * abs(known).max():
            usual[column], scale[column] = known.mean(), known.std()
    places = np.nan_to_num((conditions - usual) / scale)
    # Noise can make a window's growth negative; this bends it smoothly to stay above zero.
    growth, floor = windows[:, 2], 0.3 * scatter.pace * window
    growth = np.where(
        growth < floor, floor * floor / (2 * floor - np.minimum(growth, floor)), growth
    )
    steps = Increments.of(np.arange(len(windows)), windows[:, 1], growth)
    kept = len(previous.pace) if previous else None
    found = gate.cluster(steps, places, one_shape=True, sweeps=14, incumbent=kept)

    chosen = _spread_out(places) if len(found.pace) > 1 else [0]
    speeds = found.pace @ found.expected
    speeds = speeds[chosen] / speeds.mean() if len(chosen) > 1 else np.ones(1)
    expected = np.ascontiguousarray(found.expected.T[chosen])
    shape = float(found.shape[0])
    return Regimes(window, shape, found.pace, usual, scale, places[chosen], expected, speeds)


def _windows(rows: Floats, level: Floats, window: float, smoothing: float) -> Floats:
    """For each window: its event time, its running time, its growth and its mean conditions."""
    age = middles(rows, AGE)
    count = min(int((age[-1] - age[0]) / window + 0.3), len(rows) // 2)
    edges = np.unique(np.linspace(0, len(rows) - 1, count + 1).round().astype(int))
    half = max(min(smoothing, window / 4) / 2, 1.0)
    low, high = age.searchsorted(age[edges] - half), age.searchsorted(age[edges] + half, "right")
    low, high = (
        np.minimum(low, np.maximum(edges - 1, 0)),
        np.minimum(np.maximum(high, edges + 1), len(age)),
    )
    sums = np.cumsum(np.vstack([[0.0, 0.0], np.column_stack([age - age[0], level])]), axis=0)
    steps = np.diff((sums[high] - sums[low]) / (high - low)[:, None], axis=0)
    known = ~np.isnan(rows[:, CONDITIONS:])
    totals = np.add.reduceat(np.where(known, rows[:, CONDITIONS:], 0), edges)[:-1]
    with np.errstate(invalid="ignore"):
        conditions = totals / np.add.reduceat(known * 1.0, edges)[:-1]
    return np.column_stack([middles(rows)[edges[:-1]], steps, conditions])[steps[:, 0] > 0]


def _spread_out(places: Floats) -> list[int]:
    """Some of the places, each as far as can be from those before it."""
    chosen, distance = [0], np.full(len(places), np.inf)
    while len(chosen) < _PLACES:
        distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(1))
        if distance.max() < 1e-4:
            break
        chosen.append(int(distance.argmax()))
    return chosen


def _swings(cycles: list[tuple[Floats, Floats]], speeds: list[Floats], regimes: Regimes) -> Swings:
    if len(regimes.speeds) == 1:
        return Swings()
    ages = [middles(rows, AGE) for rows, _ in cycles]
    paths = Paths.join(list(zip(ages, speeds, strict=True))).blocks(regimes.window / 2)[0]
    _, steps, changes = paths.steps()
    variance = float(paths.level.var()) + 1e-12
    forgotten = np.clip(np.mean(changes**2) / (2 * variance), 0.005, 0.95)
    return Swings(float(paths.level.mean()), variance, float(-steps.mean() / np.log1p(-forgotten)))
