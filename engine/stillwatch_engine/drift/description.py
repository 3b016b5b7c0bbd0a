"""What a user is told about each sensor: what it should read, and what would go unseen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.detector import Detector
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.symptoms import SHIFTS, series_of
from stillwatch_engine.drift.tuning import TUNING

_BAND = 3.0  # standard deviations of one reading about its expected value
_STEP_SHOWN = 0.5  # share of a step that its chart reaches


@dataclass(frozen=True)
class SensorView:
    name: str
    state: Literal["learning", "watched", "constant", "no data"]
    low: float | None = None  # the normal range
    high: float | None = None
    detectable: float | None = None  # the smallest lasting shift that alerts
    blind: bool = False  # only a move of nearly its whole range would alert
    upsets: bool = False  # its first stretch holds some, which were set aside
    expected: tuple[float, float, float] | None = None  # the low edge, the value, the high edge
    unfamiliar: bool = False  # a condition that is outside its learned range now


@dataclass(frozen=True)
class ReferenceView:
    progress: float  # 0 to 1; of the sensor that is furthest on
    learned: bool  # some sensor has its reference
    sensors: list[SensorView]
    conditions: list[SensorView]  # low and high are the learned range


def describe(detector: Detector, unit: int) -> ReferenceView:
    settings, stretches, now = (
        detector.settings,
        detector.reference.stretches[unit],
        detector.moment(),
    )
    learned = bool(stretches.done.any())
    progress = 1.0 if learned else min(int(stretches.rows.max()) / settings.learn, 1.0)
    sensors = [SensorView(name, "learning") for name in settings.sensors]
    conditions = [SensorView(name, "learning") for name in settings.conditions]
    if now is None or not learned:
        return ReferenceView(progress, learned, sensors, conditions)

    profile, own = now.model.profile, _panels(len(settings.units), unit)
    limits = (now.deviation * now.model.limits.limit)[:, :, own]
    if len(own) > 1:
        shown = now.model.regressions.share_shown(*panels.gap_panel(len(settings.units), unit))
        limits[:, :, 1] /= np.maximum(shown, 1e-3)
    smallest = limits.min(axis=(1, 2))
    lasting = smallest[[it.kind == "level" for it in now.charts]].min(axis=0)
    sudden = smallest[[it.is_change for it in now.charts]].min(axis=0) / _STEP_SHOWN
    whole = np.diff(profile.extremes[:, unit, : len(sensors)], axis=0)[0]
    blind = (np.minimum(lasting, sudden) >= TUNING.blind * whole) & profile.varies[
        unit, : len(sensors)
    ]
    accepted, expected = np.zeros(len(sensors)), _expected(detector, now, unit)
    for change, it, its_unit, sensor in detector.changes.each():
        if change.state == "accepted" and its_unit == unit:
            accepted[sensor] += it.offset
            lasting[sensor] = np.inf if change.kind == "sensor" else lasting[sensor]
    for at in np.flatnonzero(stretches.done).tolist():
        low, high = (profile.band[:, unit, at] + accepted[at]).tolist()
        sensors[at] = SensorView(settings.sensors[at], "no data")
        if lasting[at] < np.inf and not np.isnan(low):
            now_expected = (
                None if np.isnan(expected[:, at]).any() else tuple(expected[:, at].tolist())
            )
            figures = (
                low,
                high,
                float(lasting[at]),
                bool(blind[at]),
                bool(now.model.upsets[unit, at]),
            )
            sensors[at] = SensorView(
                settings.sensors[at],
                "watched" if high > low else "constant",
                *figures,
                now_expected,
            )
    outside = profile.beyond(now.conditions[..., None])[unit, :, 0] > TUNING.novel
    for at, name in enumerate(settings.conditions):
        low, high = profile.band[:, unit, len(sensors) + at].tolist()
        conditions[at] = SensorView(name, "no data")
        if not np.isnan(low):
            unfamiliar = bool(outside[at] and now.live[unit])
            conditions[at] = SensorView(
                name, "watched" if high > low else "constant", low, high, unfamiliar=unfamiliar
            )
    return ReferenceView(progress, learned, sensors, conditions)


def _panels(units: int, unit: int) -> list[int]:
    return [unit, panels.gap_panel(units, unit)[0]] if units > 1 else [unit]


def _expected(detector: Detector, now: Moment, unit: int) -> Floats:
    """[3, S] at the unit's last row, by the series that knows each sensor best.

    A sensor that a change names goes by that change's series, as its alert does.
    """
    units, recent, known = len(now.live), now.recent, detector.known
    place = int(np.argmax(recent.index == detector.ran[unit]))
    own, signs = _panels(units, unit), np.array([1, panels.gap_panel(units, unit)[1]])
    errors = now.errors_at(place)[:, own] * signs[: len(own), None]
    spreads = now.deviation[now.level_chart(0)][:, own] * 3**0.5  # of one reading, not of a mean
    usable = ~np.isnan(errors) & (now.model.limits.limit[now.level_chart(0)][:, own] < np.inf)
    usable[:, 1:] &= known.trusted[own[1:]]
    spreads = np.where(usable, spreads, np.inf).reshape(-1, errors.shape[2])
    best, sensors = spreads.argmin(axis=0), np.arange(errors.shape[2])
    error, spread = (
        errors.reshape(spreads.shape)[best, sensors].astype(float),
        spreads[best, sensors],
    )
    for change, it, its_unit, sensor in detector.changes.each():
        if its_unit == unit and it.pattern in SHIFTS and change.state != "accepted":
            series, sign = series_of(now, it)
            named = sign * now.errors_at(place)[series.view, series.panel, sensor] - it.before
            error[sensor] = (error[sensor] if np.isnan(named) else named) + it.offset
    readings = recent.readings[unit, :, place]
    expected = (
        readings
        - error
        + np.array([[-_BAND], [0], [_BAND]]) * np.where(spread < np.inf, spread, np.nan)
    )
    lowest, highest = now.plausible(unit)
    return np.where(now.live[unit], expected.clip(lowest, highest), np.nan)
