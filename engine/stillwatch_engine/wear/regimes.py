"""Regimes of operation: clusters of short windows, with the conditions as their covariates."""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.wear import gate
from stillwatch_engine.wear.gamma import Increments
from stillwatch_engine.wear.history import AGE, CONDITIONS, middles
from stillwatch_engine.wear.load import Gauge
from stillwatch_engine.wear.model import Regimes, Swings
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.scatter import Scatter

_WINDOWS = 15  # in a cycle from clean to limit
_LEAST_WINDOWS, _MOST_WINDOWS = 12, 300
_LEAST_SHARE = 0.05  # of the windows in a cluster; fewer are upsets, not a regime
_PLACES = 48


def find_regimes(
    cycles: list[tuple[Floats, Floats]],
    covariates: list[int],
    scatter: Scatter,
    previous: Regimes | None,
) -> Regimes:
    """Two columns have few cycles, so the paths that are clustered are windows of a day or two."""
    conditions = np.concatenate([rows[:, CONDITIONS:] for rows, _ in cycles])
    gauge = Gauge.of(conditions, covariates)
    window = max(1 / (_WINDOWS * scatter.pace), 2 * scatter.window)
    windows = np.concatenate(
        [_windows(rows, level, gauge.away(rows), window, scatter.window) for rows, level in cycles]
    )
    windows = windows[np.argsort(windows[:, 0], kind="stable")[-_MOST_WINDOWS:]]
    places = windows[:, 3:]
    if len(windows) < _LEAST_WINDOWS:
        alone, pace = np.ones((1, 1)), np.array([scatter.pace])
        return Regimes(
            window, scatter.shape, 0.0, pace, gauge, gauge.usual[None] * 0, alone, alone[0]
        )

    duration, paces = windows[:, 1], windows[:, 2] / windows[:, 1]
    low, high = np.quantile(paces, [0.05, 0.95])
    paces = paces.clip(1.3 * low - 0.3 * high, 2 * high - low)  # beyond these lie upsets
    lift = _lift(paces)
    steps = Increments.of(np.arange(len(windows)), duration, (paces + lift) * duration)
    found = gate.cluster(
        steps,
        places,
        one_shape=True,
        incumbent=len(previous.pace) if previous else None,
        least=max(_LEAST_SHARE * len(steps), 4),
    )
    pace = np.maximum(found.pace - lift, 0.02 * scatter.pace)
    speeds = pace @ found.expected
    chosen = _spread_out(places) if len(pace) > 1 else [0]
    speeds = speeds[chosen] / speeds.mean() if len(chosen) > 1 else np.ones(1)
    expected = np.ascontiguousarray(found.expected.T[chosen])
    shape = float(found.shape[0])
    return Regimes(window, shape, lift, pace, gauge, places[chosen], expected, speeds)


def _lift(paces: Floats) -> float:
    """Noise makes paces less skewed than Gamma ones, and some negative. Adding this undoes both."""
    away, spread = paces - paces.mean(), paces.std() + 1e-6 * abs(paces).mean()
    skew = max(np.mean((away / spread) ** 3), 0.2)
    return float(max(2 * spread / skew - paces.mean(), spread / 2 - paces.min(), 0))


def _windows(rows: Floats, level: Floats, away: Floats, window: float, smoothing: float) -> Floats:
    """For each window: its event time, its running time, its growth and its mean ``away``."""
    age = middles(rows, AGE)
    sums = np.cumsum(np.pad(np.column_stack([age - age[0], level, away]), ((1, 0), (0, 0))), axis=0)

    def means(low: Ints, high: Ints) -> Floats:
        return np.asarray((sums[high] - sums[low]) / np.maximum(high - low, 1)[:, None])

    # A window ends where the covariates change most, so that it holds one regime if it can.
    row = np.arange(len(age))
    back, on = age.searchsorted(age - window / 2), age.searchsorted(age + window / 2)
    change = ((means(back, row) - means(row, on))[:, 2:] ** 2).sum(1)
    edges = [0]
    while age[-1] - age[edges[-1]] > 1.5 * window:
        low, high = age.searchsorted(age[edges[-1]] + window * np.array([0.6, 1.4]))
        inside = slice(low, max(high, low + 1))
        lateness = (age[inside] - age[edges[-1]]) / window - 1
        edges.append(int(low + (change[inside] - lateness**2).argmax()))
    if age[-1] - age[edges[-1]] > window / 2:
        edges.append(len(age) - 1)
    at, half = np.array(edges), min(smoothing, window / 2) / 2
    ends = means(age.searchsorted(age[at] - half), age.searchsorted(age[at] + half, "right"))
    steps = np.diff(ends[:, :2], axis=0)
    return np.column_stack([middles(rows)[at[:-1]], steps, means(at[:-1], at[1:])[:, 2:]])


def _spread_out(places: Floats) -> list[int]:
    """Some of the places, each as far as can be from those before it."""
    chosen, distance = [0], np.full(len(places), np.inf)
    while len(chosen) < _PLACES:
        distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(1))
        if distance.max() < 1e-4:
            break
        chosen.append(int(distance.argmax()))
    return chosen


def swings(cycles: list[tuple[Floats, Floats]], speeds: list[Floats], regimes: Regimes) -> Swings:
    if len(regimes.speeds) == 1:
        return Swings()
    ages = [middles(rows, AGE) for rows, _ in cycles]
    paths = Paths.join(list(zip(ages, speeds, strict=True))).blocks(regimes.window / 2)[0]
    _, steps, changes = paths.steps()
    variance = float(paths.level.var()) + 1e-12
    forgotten = np.clip(np.mean(changes**2) / (2 * variance), 0.005, 0.95)
    return Swings(float(paths.level.mean()), variance, float(-steps.mean() / np.log1p(-forgotten)))
