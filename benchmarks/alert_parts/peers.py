"""The methods that stillwatch is measured against.

Each gets the same reference, conditions and stops. Those with a threshold fit on the first two
thirds of the reference and take their highest score on the last third. Alarms less than ``HOLD``
samples apart are one alert. River's detectors give only instants, so each stands for ``HOLD``.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from river.drift import ADWIN, PageHinkley
from scipy.signal import lfilter

from alert_parts.cases import Alert, Case, Outcome
from stillwatch_engine import markov
from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.markov.dissimilarity import pooled

HOLD = 60
SMOOTHING = 0.1


@dataclass(frozen=True)
class Table:
    """The rows in which some units all ran: standardised, filled forward, without dead tags."""

    rows: Ints
    sensors: Floats
    conditions: Floats
    names: list[tuple[str, str]]  # the unit and sensor of each column
    learned: int

    @property
    def fitted(self) -> int:
        return 2 * self.learned // 3

    def scaled(self, score: Floats) -> Floats:
        """The score as a share of its highest value on the held-out rows."""
        return score / max(score[self.fitted : self.learned].max(), 1e-12)


Scorer = Callable[[Table], tuple[Floats, Floats | None]]  # a score, and each sensor's share in it


def var_ewma(table: Table) -> tuple[Floats, Floats]:
    present = np.hstack([table.sensors, table.conditions])
    previous = np.vstack([present[:1], present[:-1]])
    inputs = np.hstack([previous, table.conditions, np.ones((len(present), 1))])
    known, wanted = inputs[: table.fitted], table.sensors[: table.fitted]
    ridge = 1e-3 * np.eye(known.shape[1])
    residuals = table.sensors - inputs @ np.linalg.solve(known.T @ known + ridge, known.T @ wanted)
    scatter = residuals[: table.fitted].T @ residuals[: table.fitted] / table.fitted
    precision = np.linalg.inv(scatter + 1e-6 * np.eye(len(scatter)))
    weighted = residuals @ precision
    score = _ewma((weighted * residuals).sum(axis=1))
    return table.scaled(score), _ewma(weighted**2 / np.diag(precision))


def pca(table: Table) -> tuple[Floats, Floats]:
    """T² on the components that hold 90% of the variance, and SPE on the rest."""
    values = np.hstack([table.sensors, table.conditions])
    values = values - values[: table.fitted].mean(axis=0)
    _, singular, axes = np.linalg.svd(values[: table.fitted], full_matrices=False)
    kept = int(np.searchsorted(np.cumsum(singular**2), 0.9 * (singular**2).sum())) + 1
    components = values @ axes[:kept].T
    left = (values - components @ axes[:kept]) ** 2
    score = table.scaled(((components / singular[:kept]) ** 2).sum(axis=1))
    if kept < values.shape[1]:
        score = np.maximum(score, table.scaled(left.sum(axis=1)))
    return score, left[:, : len(table.names)]


def river(make: type[ADWIN] | type[PageHinkley], table: Table) -> tuple[Floats, Floats]:
    """One detector a sensor, at River's defaults."""
    fired = np.zeros_like(table.sensors)
    for column, series in enumerate(table.sensors.T):
        detector = make()
        for row, value in enumerate(series.tolist()):
            detector.update(value)
            if detector.drift_detected and row >= table.learned:
                fired[row : row + HOLD, column] = 2
    return fired.max(axis=1), fired


def d_alpha(table: Table) -> tuple[Floats, None]:
    """The pooled d_α of a window against the past, on five sensors at most.

    The window is a seventh of the reference (a day of a week), and is judged 24 times a length.
    """
    chosen, _ = markov.choose_sensors([table.sensors[: table.fitted]], most=5)
    values, bits, window = table.sensors[:, chosen], len(chosen), table.learned // 7
    symbols = markov.symbolise(values, markov.cut_points(values[: table.fitted]))
    order = markov.default_order(window, bits)
    past = markov.count(symbols[: table.fitted], bits, order)
    score, stride = np.zeros(len(symbols)), max(window // 24, 1)
    for end in range(table.fitted + window, len(symbols) + 1, stride):
        recent = markov.count(symbols[end - window : end], bits, order)
        score[end - 1 : end - 1 + stride] = pooled(past, recent, markov.fit(past + recent))
    return table.scaled(score), None


def always_on(table: Table) -> tuple[Floats, None]:
    return np.full(len(table.rows), 2.0), None


def judge(scorer: Scorer, case: Case, together: bool = False) -> Outcome:
    """Score each unit alone, or all of them as one wide table."""
    places = list(range(len(case.settings.units)))
    scores = np.zeros(case.observations.active.shape)
    alerts: list[Alert] = []
    for units in [places] if together else [[place] for place in places]:
        table = _table(case, units)
        if not table.names:
            continue
        score, shares = scorer(table)
        score[: table.learned] = 0
        scores[np.ix_(table.rows, units)] = score[:, None]
        for first, last in _episodes(score > 1):
            alert = Alert(int(table.rows[first]), int(table.rows[last]) + 1, "alarm")
            if shares is not None:
                alert.unit, sensor = table.names[shares[first].argmax()]
                alert.sensors = (sensor,)
            alerts.append(alert)
    return Outcome(scores > 1, sorted(alerts, key=lambda alert: alert.row), {"score": scores})


def _table(case: Case, units: list[int]) -> Table:
    seen, settings = case.observations, case.settings
    rows = np.flatnonzero(seen.active[:, units].all(axis=1))
    learned = int(np.searchsorted(rows, case.learned))
    sensors, live = _standardised(seen.sensors[rows][:, units], learned)
    conditions, _ = _standardised(seen.conditions[rows][:, units], learned)
    names = [(settings.units[unit], sensor) for unit in units for sensor in settings.sensors]
    return Table(rows, sensors, conditions, [names[i] for i in np.flatnonzero(live)], learned)


def _standardised(values: Floats, learned: int) -> tuple[Floats, Bools]:
    values = values.reshape(len(values), -1)
    fitted = np.ma.masked_invalid(values[: 2 * learned // 3])
    live = (fitted.std(axis=0).filled(0) > 1e-9) & (fitted.count(axis=0) > len(fitted) / 2)
    values = values[:, live]
    values = (values - np.nanmean(values[:learned], axis=0)) / np.nanstd(values[:learned], axis=0)
    latest = np.maximum.accumulate(np.isfinite(values) * np.arange(len(values))[:, None])
    return np.nan_to_num(np.take_along_axis(values, latest, axis=0)), live


def _ewma(series: Floats) -> Floats:
    return lfilter([SMOOTHING], [1, SMOOTHING - 1], series, axis=0)


def _episodes(alarm: Bools) -> Iterator[tuple[int, int]]:
    rows = np.flatnonzero(alarm)
    for episode in np.split(rows, np.flatnonzero(np.diff(rows) > HOLD) + 1):
        if len(episode):
            yield episode[0], episode[-1]


PEERS: dict[str, Callable[[Case], Outcome]] = {
    "VAR": partial(judge, var_ewma),
    "VAR, twins together": partial(judge, var_ewma, together=True),
    "PCA T²/SPE": partial(judge, pca),
    "ADWIN": partial(judge, partial(river, ADWIN)),
    "Page-Hinkley": partial(judge, partial(river, PageHinkley)),
    "d_α alone": partial(judge, d_alpha),
    "always on": partial(judge, always_on),
}
