"""Stage 7: a new change is pending until it is clear that people should hear of it.

==============================================  ==========================================
it waits while                                  and nobody is told if
==============================================  ==========================================
it is unclear which twin moved                  it goes away meanwhile
it may be a spike, of a sensor that has those   it has faded
an older change shrinks, as in a repair         it has faded too, once that is over
it heads for a level that was once accepted     it arrives there
==============================================  ==========================================

The second is an inverse-time delay, as on an overload relay: a gross step does not wait.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stillwatch_engine.drift import symptoms
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.symptoms import SHIFTS
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.facts import Change, Symptom

_FEW = 3  # readings that say where a series is now


def decide(
    now: Moment, change: Change, older: Sequence[Symptom], accepted: Sequence[float]
) -> Literal["wait", "fire", "faded", "repair"] | float:
    """``older`` are the shifts of other changes on its unit, and ``accepted`` the sizes at which
    its lead would be at an accepted level. One of those is returned if it is there.
    """
    settings, lead = now.settings, change.symptoms[0]
    if change.kind == "twins_differ":
        # What took hours to show can wait for a share of that.
        shortest, longest = (rows(settings, it, 2) for it in TUNING.undecided)
        wait = np.clip((change.fired - lead.since) // 4, shortest, longest)
        if now.index - change.fired < wait or change.back is not None:
            return "wait"

    hold = min(rows(settings, TUNING.hold, 0), round(TUNING.hold / 60))
    present = replace(lead)
    is_shift = symptoms.measure(now, present, _FEW) and present.pattern in SHIFTS
    faded = is_shift and present.size / (lead.peak or np.inf) < TUNING.undone
    spiky = is_shift and _may_be_spike(now, lead)
    ahead = [it for it in accepted if is_shift and 0 < present.size / it < 1 + TUNING.same_level]
    if now.index - change.fired < rows(settings, TUNING.together):
        index = now.trace(symptoms.series_of(now, lead)[0])[0]
        young = now.index - max(lead.since, index[0] if len(index) else now.index) < hold
        sudden = spiky and lead.horizon <= TUNING.abrupt
        if young and (older or ahead or sudden or change.after_repair):
            return "wait"
        if spiky and faded and _has_swung(now, lead):
            return "wait"
        pace = _pace(now, lead, hold) * lead.size
        shrinking = [it.tag for it in older if _pace(now, it, hold) * it.peak < 0]
        if shrinking and (pace < 0 or not is_shift or lead.tag in shrinking):
            change.after_repair = True
            return "wait"
        if (ahead and pace > 0) or (change.after_repair and pace < 0):
            return "wait"
    for size in ahead:
        if present.size / size > 1 - TUNING.same_level:
            return size
    if change.after_repair and (faded or not is_shift):
        return "repair"
    return "faded" if faded and spiky else "fire"


def _may_be_spike(now: Moment, it: Symptom) -> bool:
    series = symptoms.series_of(now, it)[0]
    place = series.view, series.panel, series.sensor
    score = np.fmax.reduce(np.abs(now.recent.shift[:, :, series.panel, series.sensor]), axis=None)
    heavy_tailed = now.model.limits.limit[1][place] > TUNING.spiky
    plain = it.horizon <= TUNING.abrupt or abs(it.peak) > TUNING.spiky * now.deviation[1][place]
    return bool(plain and heavy_tailed and not score >= TUNING.gross_score)


def _has_swung(now: Moment, it: Symptom) -> bool:
    """As far to the other side. That is no spike, and may turn out to be a sticking valve."""
    series, sign = symptoms.series_of(now, it)
    index, values = now.trace(series)
    return bool(((sign * values[index >= it.since] - it.before) * it.peak < -(it.peak**2)).any())


def _pace(now: Moment, it: Symptom, hold: int) -> float:
    """How far its series has moved within the last ``hold`` rows, or 0 if that may be noise."""
    series, sign = symptoms.series_of(now, it)
    index, values = now.trace(series)
    values = values[index >= now.index - hold + _FEW]
    if len(values) < 2 * _FEW:
        return 0.0
    move = sign * float(values[-_FEW:].mean() - values[:_FEW].mean())
    noise = now.deviation[1, series.view, series.panel, series.sensor]
    return move if abs(move) > TUNING.moving * noise else 0.0
