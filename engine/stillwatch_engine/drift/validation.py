"""Stage 1: which readings are evidence, and which sensors have failed.

The usual checks of a single sensor (Narasimhan and Jordache, Data Reconciliation and Gross Error
Detection, 2000, ch. 2): flat lines, gaps, and spikes, which get a median of three. Each is set from
the sensor's own habits. Rows in which a unit has nothing fresh are a gap, and count for nothing.
"""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.tuning import TUNING

Records: TypeAlias = np.ndarray[Any, np.dtype[Any]]

FINE, STUCK, MISSING, PATCHY = range(4)
LARGEST = 1e15  # readings are clipped to this, so that their squares fit in single precision
_EDGE = 0.02  # share of its range within which a sensor is at an end of it
_MARGIN, _ENOUGH, _WHILE_LEARNING = TUNING.run_margin, TUNING.enough_changes, TUNING.learning_rows
_REGULAR, _GAP, _DEAD = TUNING.regular_share, TUNING.longest_gap, TUNING.dead_leaps
_PATCHY, _SHARE_RATE = TUNING.patchy_share, 1 / TUNING.learning_rows

HABITS = np.dtype(
    [
        (name, "f8")
        for name in (
            "learned",
            "usual_repeats",  # more than these are no evidence
            "stuck_after",
            "missing_after",
            "floor",  # at or beyond these the sensor may rest
            "ceiling",
            "lowest",
            "highest",
            "leap",
            "share",  # of the rows that have a reading
        )
    ]
)
MEMORY = np.dtype(
    [
        (name, "f8")
        for name in (
            "last",
            "sound",  # the last value that was passed on
            "repeats",
            "absent",
            "most_repeats",
            "most_absent",
            "changes",
            "lowest",
            "highest",
            "readings",
            "lost",  # recent share of rows without a reading
            "trouble",
            "ran_at",  # indices
            "changed_at",
            "absent_from",
            "losing_from",
        )
    ]
)


@dataclass
class Validator:
    memory: Floats  # [U, S, fields of MEMORY]

    @classmethod
    def create(cls, units: int, sensors: int) -> Self:
        return cls(np.zeros((units, sensors, MEMORY.itemsize // 8)))

    @property
    def sensors(self) -> Records:
        """[U, S] the memory, by field."""
        return self.memory.view(MEMORY).reshape(self.memory.shape[:2])

    def apply(
        self, index: Ints, live: Bools, readings: Floats, fresh: Bools, habits: Floats
    ) -> tuple[Floats, Bools]:
        """From ``readings`` [U, S, n]: the usable ones, and the rows at which a trouble turns."""
        usable, turned = np.full(readings.shape, np.nan), np.zeros(len(index), bool)
        live, fresh, readings = live.copy(), fresh.copy(), readings.copy()  # now in C order
        known = np.ascontiguousarray(habits.view(HABITS)[..., 0])
        _validate(index.copy(), live, readings, fresh, known, self.sensors, usable, turned)
        return usable, turned

    def onset(self, unit: int, sensor: int) -> int:
        """The index at which the sensor's present trouble began."""
        it = self.sensors[unit, sensor]
        field = {STUCK: "changed_at", MISSING: "absent_from", PATCHY: "losing_from"}
        return int(it[field[int(it["trouble"])]])


def habits_of(readings: Singles) -> Floats:
    """From one sensor's reference, which is NaN where it gave no reading."""
    seen, inf = np.flatnonzero(~np.isnan(readings)), np.inf
    habits = np.array([0, inf, inf, inf, -inf, inf, -inf, inf, inf, 0])
    if len(seen) < 2:
        return habits
    it, values = habits.view(HABITS)[0], readings[seen].astype(float)
    it["learned"], it["lowest"], it["highest"] = True, values.min(), values.max()
    it["share"] = len(seen) / len(readings)
    it["missing_after"] = max(TUNING.missing_rows, _MARGIN * _longest(np.diff(seen)))
    steps = np.abs(np.diff(values))
    starts = np.flatnonzero(np.r_[True, steps > 0])
    it["leap"] = TUNING.leap * np.quantile(steps[steps > 0], 0.95) if steps.any() else 0
    if len(starts) < _ENOUGH:
        return habits
    runs, levels = np.diff(starts, append=len(values)), values[starts]
    edge = _EDGE * np.ptp(values)
    if runs[levels <= values.min() + edge].max() > 2:  # it saturates there, or is turned off
        it["floor"] = values.min() + edge
    if runs[levels >= values.max() - edge].max() > 2:
        it["ceiling"] = values.max() - edge
    runs = runs[(levels > it["floor"]) & (levels < it["ceiling"])]
    if len(runs) >= _ENOUGH:
        rounded = np.mean(runs > 1) >= 0.02
        shortest = TUNING.rounded_rows if rounded else TUNING.stuck_rows
        it["stuck_after"] = max(shortest, _MARGIN * _longest(runs) + 5)
        usual = np.quantile(runs, 0.999, method="lower") - 1
        it["usual_repeats"] = max(usual, rounded * shortest / _MARGIN)
    return habits


def without_wild(values: Singles) -> Singles:
    """One channel of a reference, less such values as 2147483647."""
    if np.isnan(values).all():
        return values
    low, high = np.nanquantile(values, [0.002, 0.998], method="nearest").astype(float)
    reach = TUNING.wild * (high - low or 100 * (abs(high) + 1))
    return np.where((values >= low - reach) & (values <= high + reach), values, np.nan)


def _longest(runs: Ints) -> float:
    """The longest run. One or two that dwarf the others were faults, unless they were the rule."""
    top = np.sort(runs)[-3:]
    odd = top > 10 * top[0]
    return float(top[-1] if top[odd].sum() > runs.sum() / 4 else top[~odd].max())


@compiled
def _is_stuck(x: float, index: int, habits: Any, it: Any) -> bool:
    it.readings += 1
    if x != it.last or it.changes == 0:
        it.lowest = x if it.changes == 0 else min(x, it.lowest)
        it.highest = x if it.changes == 0 else max(x, it.highest)
        if it.repeats < 2 * habits.stuck_after:
            it.most_repeats = max(it.most_repeats, it.repeats)
        it.repeats, it.changed_at = 0, index
        it.changes += 1
        return False
    floor, ceiling = habits.floor, habits.ceiling
    limit = max(habits.stuck_after, 2 * it.most_repeats)
    if not habits.learned:
        edge = _EDGE * (it.highest - it.lowest)
        floor, ceiling = it.lowest + edge, it.highest - edge
        if it.changes >= _ENOUGH and 2 * it.changes > it.readings - it.repeats:
            limit = max(2 * _MARGIN * (it.most_repeats + 1), _WHILE_LEARNING)
    # A lively sensor that has leapt out of its range to one exact value has lost its signal.
    beyond = not habits.lowest <= x <= habits.highest
    leapt = beyond and abs(x - it.sound) > habits.leap and habits.stuck_after < np.inf
    # One that went out by degrees is at a stop, and one that is just out repeats itself by chance.
    span, middle = habits.highest - habits.lowest, (habits.highest + habits.lowest) / 2
    sudden = abs(it.sound - middle) < span and abs(x - it.sound) > _DEAD * habits.leap
    dead = leapt and (x == 0 or (sudden and habits.usual_repeats < 2))
    it.repeats += floor < x < ceiling and not (beyond and x in (0, 100))  # a valve at its stop
    return bool(dead or it.repeats >= limit or it.trouble == STUCK)


@compiled
def _validate(
    index: Ints,
    live: Bools,
    readings: Floats,
    fresh: Bools,
    all_habits: Records,
    memory: Records,
    usable: Floats,
    turned: Bools,
) -> None:
    for u in range(readings.shape[0]):
        for s in range(readings.shape[1]):
            habits, it = all_habits[u, s], memory[u, s]
            for r in range(len(index)):
                if not live[u, r]:
                    continue
                x, trouble = readings[u, s, r], it.trouble
                resumed, it.ran_at = index[r] - it.ran_at > _GAP, index[r]
                arrived = fresh[u, s, r] and np.isfinite(x)
                if it.lost < _SHARE_RATE * 2 + 1 - habits.share:
                    it.losing_from = index[r]
                it.lost += _SHARE_RATE * ((0.0 if arrived else 1.0) - it.lost)
                if arrived:
                    x = min(max(x, -LARGEST), LARGEST)
                    if it.changes > 0:
                        it.most_absent = max(it.most_absent, it.absent)
                    if it.absent >= habits.missing_after or (trouble == MISSING):
                        it.lost = 0  # one long absence is no sign of many short ones
                    stuck = _is_stuck(x, index[r], habits, it)
                    least = (1 + _PATCHY) / 2 if trouble == PATCHY else _PATCHY
                    patchy = habits.share > _REGULAR and 1 - it.lost < least * habits.share
                    trouble = STUCK if stuck else PATCHY if patchy else FINE
                    sound = x
                    if abs(x - it.sound) > habits.leap and it.changes > 1 and not resumed:
                        sound = max(min(x, it.last), min(max(x, it.last), it.sound))
                    if not stuck:
                        it.sound = sound
                    if not stuck and it.repeats <= habits.usual_repeats:
                        usable[u, s, r] = sound
                    it.last, it.absent = x, 0
                else:
                    it.absent_from = index[r] if it.absent == 0 else it.absent_from
                    it.absent += 1
                    limit = habits.missing_after
                    if not habits.learned and it.changes >= _ENOUGH:
                        limit = max(_WHILE_LEARNING, _MARGIN * it.most_absent)
                    if it.absent >= limit and not np.isfinite(x):  # a held value stands
                        trouble = MISSING
                turned[r] |= trouble != it.trouble
                it.trouble = trouble
