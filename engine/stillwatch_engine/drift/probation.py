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
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from stillwatch_engine.drift import symptoms
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.symptoms import SHIFTS
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.facts import Change, Symptom

_FEW = 3  # readings that say where a series is now


@dataclass(frozen=True)
class _Lead:
    """Where a pending change's first symptom is now."""

    size: float
    is_shift: bool  # and can be seen
    faded: bool
    spiky: bool
    ahead: list[float]  # accepted sizes that it has not passed

    @classmethod
    def of(cls, now: Moment, it: Symptom, accepted: Sequence[float]) -> Self:
        present = replace(it)
        if not (symptoms.measure(now, present, _FEW) and present.pattern in SHIFTS):
            return cls(present.size, is_shift=False, faded=False, spiky=False, ahead=[])
        return cls(
            present.size,
            is_shift=True,
            faded=present.size / (it.peak or np.inf) < TUNING.undone,
            spiky=_may_be_spike(now, it),
            ahead=[size for size in accepted if 0 < present.size / size < 1 + TUNING.same_level],
        )


def decide(
    now: Moment, change: Change, older: Sequence[Symptom], accepted: Sequence[float]
) -> Literal["wait", "fire", "faded", "repair"] | float:
    """``older`` are the shifts of other changes on its unit, and ``accepted`` the sizes at which
    its lead would be at an accepted level. One of those is returned if it is there.
    """
    if change.kind == "twins_differ" and _waits_for_blame(now, change):
        return "wait"
    lead = _Lead.of(now, change.symptoms[0], accepted)
    is_recent = now.index - change.fired < rows(now.settings, TUNING.together)
    if is_recent and _waits_to_come_to_rest(now, change, lead, older):
        return "wait"
    for size in lead.ahead:
        if lead.size / size > 1 - TUNING.same_level:
            return size
    if change.after_repair and (lead.faded or not lead.is_shift):
        return "repair"
    return "faded" if lead.faded and lead.spiky else "fire"


def _waits_for_blame(now: Moment, change: Change) -> bool:
    """What took hours to show can wait for a share of that."""
    shortest, longest = (rows(now.settings, it, 2) for it in TUNING.undecided)
    wait = np.clip((change.fired - change.symptoms[0].since) // 4, shortest, longest)
    return bool(now.index - change.fired < wait or change.back is not None)


def _waits_to_come_to_rest(
    now: Moment, change: Change, lead: _Lead, older: Sequence[Symptom]
) -> bool:
    """Notes on the change if an older one is shrinking meanwhile."""
    first = change.symptoms[0]
    hold = min(rows(now.settings, TUNING.hold, 0), round(TUNING.hold / 60))
    index = now.trace(symptoms.series_of(now, first)[0])[0]
    young = now.index - max(first.since, index[0] if len(index) else now.index) < hold
    sudden = lead.spiky and first.horizon <= TUNING.abrupt
    if young and (older or lead.ahead or sudden or change.after_repair):
        return True
    if lead.spiky and lead.faded and _has_swung(now, first):
        return True
    pace = _pace(now, first, hold) * first.size
    shrinking = [it.tag for it in older if _pace(now, it, hold) * it.peak < 0]
    if shrinking and (pace < 0 or not lead.is_shift or first.tag in shrinking):
        change.after_repair = True
        return True
    return bool((lead.ahead and pace > 0) or (change.after_repair and pace < 0))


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
