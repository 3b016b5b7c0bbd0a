"""Measures how one sensor takes part in a change: which way, how far, and whether it is back."""

from dataclasses import replace

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, crossings
from stillwatch_engine.drift.isolation import Excursion
from stillwatch_engine.drift.moment import Moment, Series
from stillwatch_engine.drift.relations import ALONE, GIVEN_OTHERS
from stillwatch_engine.drift.stages import SCATTER
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.facts import Symptom

SHIFTS, SCATTERS = ("high", "low"), ("noisy", "oscillating")
_PIECE = 32  # rows within which scatter is measured, so that a slow wander adds little


def found(now: Moment, it: Excursion, unit: int) -> Symptom:
    """From the excursion in which a unit's sensor has just shown."""
    settings, chart = now.settings, now.charts[it.chart]
    names = settings.units[unit], settings.sensors[it.series.sensor]
    symptom = Symptom(*names, "high", now.index, horizon=max(chart.horizon, 2), stirred=now.index)
    symptom.against_twin = it.series.panel >= len(settings.units)
    symptom.given_others = it.series.view == GIVEN_OTHERS
    series, sign = series_of(now, symptom)
    step, (index, values) = now.step(series, symptom.horizon), now.trace(series)
    symptom.since, count = step.since, min(step.rows, 2 * symptom.horizon)
    if it.family == SCATTER:
        symptom.since, symptom.horizon = _scatter_onset(index, values, now.index), _PIECE
        _measure_scatter(now, symptom, series, values[index >= symptom.since], renames=True)
    elif chart.is_change:
        symptom.before = sign * step.before
    else:
        centre = float(now.model.limits.centre[it.chart, series.panel, series.sensor])
        symptom.before = sign * centre
        if abs(step.after - step.before) < abs(step.after - centre) / 2 and len(index):
            count = symptom.horizon  # it was there before the step, if there was one
            symptom.since = int(index[-16 * count :][0])
    if it.family != SCATTER and measure(now, symptom, count) and symptom.pattern in SHIFTS:
        symptom.pattern = "high" if symptom.size > 0 else "low"
    symptom.peak = symptom.size
    return symptom


def of_twin(it: Symptom, twin: str) -> Symptom:
    """A symptom of the gap between a pair, as the other one shows it."""
    if it.pattern in SCATTERS:
        return replace(it, unit=twin)
    flipped = replace(it, unit=twin, size=-it.size, peak=-it.peak, before=-it.before)
    flipped.pattern = "low" if it.pattern == "high" else "high"
    return flipped


def as_gap(now: Moment, it: Symptom) -> None:
    """Where neither twin is blamed, the figures are those of the first less the second."""
    unit, sensor = now.settings.units.index(it.unit), now.settings.sensors.index(it.tag)
    if it.pattern in SHIFTS and (twins := now.running_twins(unit)):
        ours, theirs = (now.reading(u, sensor, 2 * it.horizon) for u in (unit, twins[0]))
        way = 1 if unit < twins[0] else -1
        it.observed, it.expected = way * (ours - theirs), way * (ours - theirs - it.size)


def series_of(now: Moment, it: Symptom) -> tuple[Series, int]:
    unit, sensor = now.settings.units.index(it.unit), now.settings.sensors.index(it.tag)
    if it.against_twin and now.live.sum() < 2:  # while its twins are stopped
        return now.series(unit, sensor, twin=False, given=True)
    return now.series(unit, sensor, twin=it.against_twin, given=it.given_others)


def measure(now: Moment, it: Symptom, count: int) -> bool:
    """Bring its figures up to date from so many readings. False if it cannot be seen now.

    A shift that turns out to swing about its old level becomes scatter.
    """
    (series, sign), unit = series_of(now, it), now.settings.units.index(it.unit)
    index, values = now.trace(series)
    after = values[index >= it.since]
    if not (len(after) and now.live[unit]):
        return False
    twins_sound = np.delete(now.known.trusted[: len(now.live), series.sensor], unit).all()
    if it.offset and it.against_twin and not twins_sound:  # the gap moves with their alert
        return False
    if it.against_twin and now.live.sum() < 2 and not now.level_limit(series, count) < abs(it.peak):
        return False
    swings = not it.offset and _swings(now, series, sign * after[-8 * _PIECE :] - it.before)
    if it.pattern in SCATTERS or swings:
        reconsiders = len(after) >= 4 * _PIECE and not it.episode
        _measure_scatter(now, it, series, after, renames=it.pattern in SHIFTS or reconsiders)
    else:
        if (share := now.model.profile.share[unit, series.sensor]) < TUNING.seldom:
            count = max(round(count * share), 1)
        it.before = _normal(now, it) if it.offset else it.before
        it.size = sign * float(after[-count:].mean()) - it.before + it.offset
        it.observed = now.reading(unit, series.sensor, min(count, len(after)))
        lowest, highest = now.plausible(unit)[:, series.sensor]
        expected = it.observed - it.size
        it.expected = float(np.clip(expected, lowest, highest))
    return True


def is_back(now: Moment, it: Symptom, count: int) -> bool:
    series = series_of(now, it)[0]
    scatter = _scatter_score(now, series)
    values = now.trace(series)[1][-max(count, _PIECE) :]
    lately = _scatter(values) / _usual(now, series)[0]
    if it.pattern in SCATTERS:
        calm = scatter < TUNING.release and lately < (1 + it.peak) / 2
        return len(values) >= _PIECE and bool(calm or (lately < 1.1 and it.peak > 2))
    if scatter >= TUNING.release and lately > 1.5:
        return False
    way, limit = np.sign(it.peak), now.level_limit(series, count)
    size, before = way * it.size, way * (it.before - _normal(now, it))
    returned = (
        size < TUNING.undone * abs(it.peak) and size + min(before, 0) < TUNING.release * limit
    )
    # Or it is at the reference's level, though it was not there before.
    near = min(TUNING.undone * limit, (before + abs(it.peak)) / 2, before + 0.75 * abs(it.peak))
    return bool(returned or size + before < near)


def is_slight(now: Moment, it: Symptom, *, step: bool) -> bool:
    """Whether an excursion has too little to show for it, or is only a step back to the usual."""
    if it.pattern in SCATTERS:
        return it.size < 1 + TUNING.least_scatter
    settings, (series, sign) = now.settings, series_of(now, it)
    unit, size = settings.units.index(it.unit), abs(it.size)
    if step and it.size and len(values := now.trace(series)[1]):
        lately, after = sign * float(np.median(values)), it.before + it.size
        to_usual = (lately - it.before) / it.size > 1 - TUNING.undone
        if to_usual or abs(after) < TUNING.undone * min(size, abs(it.before)):
            return True
    least = TUNING.least_shift * now.model.profile.spread[unit, series.sensor]
    return bool(it.horizon >= TUNING.slow and size < least)


def has_arrived(now: Moment, it: Symptom) -> bool:
    """Whether a shift has only undone an error of the expected value, and leaves nothing."""
    return it.pattern in SHIFTS and _departure(now, it) * it.size < TUNING.undone * it.size**2


def has_grown(now: Moment, it: Symptom, count: int) -> bool:
    if it.pattern in SCATTERS:
        return it.size > TUNING.regrown * it.peak
    limit = now.level_limit(series_of(now, it)[0], count)
    return bool(np.sign(it.peak) * it.size > abs(it.peak) + min(limit, abs(it.peak)) / 2)


def has_stepped_back(now: Moment, it: Symptom, size_before: float, count: int) -> bool:
    if it.pattern in SCATTERS:
        return False
    fallen = np.sign(it.peak) * (size_before - it.size)
    limit = now.level_limit(series_of(now, it)[0], count)
    return bool(fallen > max(TUNING.undone * abs(it.peak), limit / 2))


def settle(now: Moment, it: Symptom, *, alone: bool) -> None:
    """Give a shift the offset that is from now on taken from its readings.

    That moves every series of the sensor, so it comes from the plainest one that shows the shift:
    the gap to the twins if the unit moved ``alone``, or else its own residual.
    """
    count, twins = TUNING.memory // 4, alone and len(now.live) > 1
    plain = replace(it, against_twin=twins, given_others=False)
    if (plain.against_twin, False) != (it.against_twin, it.given_others):
        plain.before = 0.0
        series = series_of(now, plain)[0]
        wander = 3 * now.deviation[now.level_chart(count), ALONE, series.panel, series.sensor]
        seen = measure(now, plain, count) and plain.pattern in SHIFTS
        if seen and (
            plain.size / (it.size or 1) > 0.5 if twins else abs(plain.size - it.size) > wander
        ):
            vars(it).update(vars(plain))
    if not has_arrived(now, it):
        it.size = min(it.size, _departure(now, it), key=abs)
    it.offset = it.peak = it.size
    it.pattern, it.before = "high" if it.size > 0 else "low", _normal(now, it)


def unnamed_shifts(now: Moment, unit: str, named: set[str]) -> list[Symptom]:
    """The unit's other sensors that have left its twins by most of their limit."""
    found, count = [], TUNING.memory // 4
    for sensor in (it for it in now.settings.sensors if it not in named):
        it = Symptom(unit, sensor, "high", now.index, against_twin=True, horizon=_PIECE)
        series = series_of(now, it)[0]
        if len(index := now.trace(series)[0][-count:]):
            it.since, limit = int(index[0]), now.level_limit(series, len(index))
            seen = measure(now, it, count) and it.pattern in SHIFTS
            if seen and abs(it.size) > TUNING.release * limit:
                found.append(it)
    return found


def _normal(now: Moment, it: Symptom) -> float:
    """The residual of a sensor that is as expected. For a creep, that is where its anchor lies."""
    if it.given_others or not it.against_twin or it.horizon < now.charts[-1].horizon:
        return 0.0
    series, sign = series_of(now, it)
    return sign * float(now.model.limits.centre[-1, series.panel, series.sensor])


def _departure(now: Moment, it: Symptom) -> float:
    """From there, whereas its size counts from where it was just before."""
    return it.size + it.before - _normal(now, it)


def _measure_scatter(
    now: Moment, it: Symptom, series: Series, after: Floats, *, renames: bool
) -> None:
    usual, noise = _usual(now, series)
    if it.peak and it.pattern in SCATTERS and len(after) < _PIECE:  # the charts have just restarted
        return
    lately = after[-8 * _PIECE :] if len(after) >= 12 else now.trace(series)[1][-12:]
    it.observed = _scatter(lately)
    it.expected, it.size = usual, it.observed / usual
    if renames and (it.pattern in SHIFTS or it.size > TUNING.release * it.peak):  # not as it fades
        # Added noise doubles its variance from one reading to the next, and a slow swing does not.
        rough = np.mean(np.diff(lately) ** 2) - noise**2 > 1.1 * (it.observed**2 - usual**2)
        it.peak = it.size if it.pattern in SHIFTS else it.peak
        it.pattern = "noisy" if rough else "oscillating"


def _swings(now: Moment, series: Series, shifts: Floats) -> bool:
    """Whether a departure goes to and fro by about as much as it is off."""
    if len(shifts) < 8 or not _scatter_score(now, series) >= TUNING.swinging:
        return False
    scatter = float(np.sqrt(np.median(_variances(shifts))))  # which one step leaves as it is
    if scatter < 2 * _usual(now, series)[0]:
        return False
    return bool(crossings(shifts, scatter / 2) >= 3 and abs(shifts.mean()) < 1.5 * shifts.std())


def _scatter_score(now: Moment, series: Series) -> float:
    return float(np.fmax.reduce(now.recent.scatter[:, series.panel, series.sensor]))


def _scatter(values: Floats) -> float:
    return float(np.sqrt(_variances(values).mean())) if len(values) else 0.0


def _variances(values: Floats) -> Floats:
    pieces = values[len(values) % _PIECE :].reshape(-1, _PIECE) if len(values) > _PIECE else values
    variances: Floats = np.atleast_1d(pieces.var(axis=-1))
    return variances


def _usual(now: Moment, series: Series) -> tuple[float, float]:
    """The healthy size of `_scatter`, and of the change from one reading to the next."""
    jump, fast = now.deviation[:2, series.view, series.panel, series.sensor].tolist()
    return float(np.hypot(1.55 * jump, 1.4 * fast)), 2.8 * jump


def _scatter_onset(index: Ints, values: Floats, now: int) -> int:
    """The likeliest row at which the variance rose (Inclán and Tiao, 1994)."""
    if len(values) < 16:
        return int(index[0]) if len(index) else now
    power = (values[3:] - values[:-3]) ** 2
    return int(index[3 + (power - power.mean()).cumsum().argmin()])
