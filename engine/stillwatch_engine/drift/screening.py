"""Which readings are evidence, and which sensors are stuck or missing.

A held value and a value repeated for longer than is usual are no evidence. Rows in
which a unit has nothing fresh are a gap, and count for nothing.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled

FINE, STUCK, MISSING = range(3)
LARGEST = 1e15  # readings are clipped to this, so that their squares fit in single precision

# What is normal for a sensor. NaN in the first place means that it is still learning.
USUAL_REPEATS, STUCK_AFTER, MISSING_AFTER, FLOOR, CEILING = range(5)
# What is remembered of it.
LAST, REPEATS, ABSENT, MOST_REPEATS, MOST_ABSENT, CHANGES, LOWEST, HIGHEST, TROUBLE, SINCE = range(
    10
)

EDGE = 0.02  # share of its range within which a sensor is at an end of it
MARGIN = 3  # times the longest run seen in health
SHORTEST_STUCK = 8
SHORTEST_ROUNDED = 30  # of a sensor that often repeats itself
SHORTEST_MISSING = 15
SHORTEST_WHILE_LEARNING = 60
ENOUGH_CHANGES = 30  # a sensor that has changed less often may rest for any time


@dataclass
class Screen:
    memory: Floats  # [U, S, 10]

    @classmethod
    def create(cls, units: int, sensors: int) -> "Screen":
        return cls(np.zeros((units, sensors, SINCE + 1)))

    def apply(
        self, index: Ints, active: Bools, sensors: Floats, fresh: Bools, habits: Floats
    ) -> tuple[Floats, Bools, Floats]:
        """The usable readings [n, U, S], the rows that count [n, U], and changes of trouble.

        A change is (row, unit, sensor, trouble, index of its onset, last value).
        """
        usable = np.empty(sensors.shape)
        live = np.empty(active.shape, bool)
        changes = np.empty((usable.size, 6))
        count = _screen(
            index,
            active,
            sensors,
            fresh,
            habits,
            self.memory,
            usable,
            live,
            changes,
        )
        return usable, live, changes[:count]


def while_learning() -> Floats:
    return np.array([np.nan, np.inf, np.inf, -np.inf, np.inf])


def learn_habits(readings: Singles) -> Floats:
    """The limits for one sensor, from its reference readings (NaN where it gave none)."""
    seen = np.flatnonzero(~np.isnan(readings))
    habits = while_learning()
    habits[USUAL_REPEATS] = np.inf
    if len(seen) < 2:
        return habits
    habits[MISSING_AFTER] = max(SHORTEST_MISSING, MARGIN * _longest(np.diff(seen)))
    values = readings[seen].astype(float)
    starts = np.flatnonzero(np.r_[True, np.diff(values) != 0])
    if len(starts) < ENOUGH_CHANGES:
        return habits
    runs, levels = np.diff(starts, append=len(values)), values[starts]
    edge = EDGE * np.ptp(values)
    if runs[levels <= values.min() + edge].max() > 2:  # it saturates there, or is turned off
        habits[FLOOR] = values.min() + edge
    if runs[levels >= values.max() - edge].max() > 2:
        habits[CEILING] = values.max() - edge
    runs = runs[(levels > habits[FLOOR]) & (levels < habits[CEILING])]
    if len(runs) >= ENOUGH_CHANGES:
        shortest = SHORTEST_STUCK if np.mean(runs > 1) < 0.02 else SHORTEST_ROUNDED
        habits[STUCK_AFTER] = max(shortest, MARGIN * _longest(runs) + 5)
        usual = np.quantile(runs, 0.999, method="lower") - 1
        habits[USUAL_REPEATS] = (
            usual if shortest == SHORTEST_STUCK else max(usual, shortest / MARGIN)
        )
    return habits


def _longest(runs: Ints) -> float:
    """The longest run. One or two that dwarf the others were faults, unless they were the rule."""
    top = np.sort(runs)[-3:]
    odd = top > 10 * top[0]
    return float(top[-1] if top[odd].sum() > runs.sum() / 4 else top[~odd].max())


@compiled
def _screen(
    index: Ints,
    active: Bools,
    sensors: Floats,
    fresh: Bools,
    habits: Floats,
    memory: Floats,
    usable: Floats,
    live: Bools,
    changes: Floats,
) -> int:
    count = 0
    for r in range(sensors.shape[0]):
        for u in range(sensors.shape[1]):
            heard = False
            for s in range(sensors.shape[2]):
                heard |= fresh[r, u, s]
                usable[r, u, s] = np.nan
            live[r, u] = heard and active[r, u]
            if not live[r, u]:
                continue
            for s in range(sensors.shape[2]):
                x = sensors[r, u, s]
                learning = np.isnan(habits[u, s, USUAL_REPEATS])
                trouble = memory[u, s, TROUBLE]
                if np.isfinite(x) and fresh[r, u, s]:
                    x = min(max(x, -LARGEST), LARGEST)
                    if memory[u, s, CHANGES] > 0:
                        absent = max(memory[u, s, MOST_ABSENT], memory[u, s, ABSENT])
                        memory[u, s, MOST_ABSENT] = absent
                    memory[u, s, ABSENT] = 0
                    if x == memory[u, s, LAST] and memory[u, s, CHANGES] > 0:
                        floor, ceiling = habits[u, s, FLOOR], habits[u, s, CEILING]
                        if learning:
                            floor, ceiling = memory[u, s, LOWEST], memory[u, s, HIGHEST]
                            edge = EDGE * (ceiling - floor)
                            floor, ceiling = floor + edge, ceiling - edge
                        memory[u, s, REPEATS] += floor < x < ceiling
                    else:
                        if x < memory[u, s, LOWEST] or memory[u, s, CHANGES] == 0:
                            memory[u, s, LOWEST] = x
                        if x > memory[u, s, HIGHEST] or memory[u, s, CHANGES] == 0:
                            memory[u, s, HIGHEST] = x
                        # A run that ends by itself soon after the limit was a rest.
                        repeats = memory[u, s, REPEATS]
                        if repeats < 2 * habits[u, s, STUCK_AFTER]:
                            memory[u, s, MOST_REPEATS] = max(memory[u, s, MOST_REPEATS], repeats)
                        memory[u, s, REPEATS] = 0
                        memory[u, s, CHANGES] += 1
                        memory[u, s, SINCE] = index[r]
                    memory[u, s, LAST] = x
                    limit = max(habits[u, s, STUCK_AFTER], 2 * memory[u, s, MOST_REPEATS])
                    if learning and memory[u, s, CHANGES] >= ENOUGH_CHANGES:
                        limit = 2 * MARGIN * (memory[u, s, MOST_REPEATS] + 1)
                        limit = max(limit, SHORTEST_WHILE_LEARNING)
                    stuck = memory[u, s, REPEATS] >= limit
                    stuck |= trouble == STUCK and memory[u, s, REPEATS] > 0
                    trouble = STUCK if stuck else FINE
                    if not (stuck or memory[u, s, REPEATS] > habits[u, s, USUAL_REPEATS]):
                        usable[r, u, s] = x
                elif not np.isfinite(x):
                    if memory[u, s, ABSENT] == 0:
                        memory[u, s, SINCE] = index[r]
                    memory[u, s, ABSENT] += 1
                    limit = habits[u, s, MISSING_AFTER]
                    if learning and memory[u, s, CHANGES] >= ENOUGH_CHANGES:
                        limit = max(SHORTEST_WHILE_LEARNING, MARGIN * memory[u, s, MOST_ABSENT])
                    if memory[u, s, ABSENT] >= limit:
                        trouble = MISSING
                if trouble != memory[u, s, TROUBLE]:
                    memory[u, s, TROUBLE] = trouble
                    changes[count, 0] = r
                    changes[count, 1] = u
                    changes[count, 2] = s
                    changes[count, 3] = trouble
                    changes[count, 4] = memory[u, s, SINCE]
                    changes[count, 5] = memory[u, s, LAST]
                    count += 1
    return count
