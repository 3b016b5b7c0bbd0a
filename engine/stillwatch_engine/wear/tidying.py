"""What a table of readings may need before it is a set of wear paths."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stillwatch_engine.arrays import Ints
from stillwatch_engine.wear.history import medians, robust_sd
from stillwatch_engine.wear.paths import Paths

_DEVIATIONS = 8.0
_LEAST_READINGS = 12
_FIRST_STEP = 5.0


def starts_from_zero(paths: Paths) -> Paths | None:
    """With 0 at time 0 put before the paths that start later, if their growth leads back to it."""
    late = paths.first[paths.time[paths.first] > 0]
    if not len(late):
        return None
    if paths.duration.any():
        # A first reading that comes many steps after time 0 is on a clock that started earlier.
        if np.median(paths.time[late]) > _FIRST_STEP * np.quantile(paths.steps()[1], 0.9):
            return None
        pace = (paths.level[paths.last] - paths.level[paths.first]).sum() / paths.duration.sum()
        expected = pace * paths.time[late].sum()
        if not (expected and 0.25 < paths.level[late].sum() / expected < 4):
            return None
    time, level = np.insert(paths.time, late, 0.0), np.insert(paths.level, late, 0.0)
    return Paths(np.insert(paths.path, late, paths.path[late]), time, level)


def resets(paths: Paths) -> Ints:
    """The readings at which a path suddenly loses half its range, against its way of creeping."""
    found = [np.empty(0, dtype=np.int64)]
    for path in np.flatnonzero(paths.last - paths.first >= _LEAST_READINGS):
        level = paths.one(int(path))[1]
        steps = np.diff(level)
        side = int(np.clip(len(level) // 100, 3, 30))
        if (steps >= 0).all() or (steps <= 0).all():
            continue
        smooth = medians(sliding_window_view(level, side))
        least = max(np.ptp(smooth) / 2, _DEVIATIONS * robust_sd(steps) / np.sqrt(side))
        jumps = smooth[side:] - smooth[:-side]
        large = np.flatnonzero(abs(jumps) > least)
        runs = np.split(large, np.flatnonzero(np.diff(large) > side) + 1) if len(large) else []
        sizes = np.array([jumps[run[abs(jumps[run]).argmax()]] for run in runs])
        creep = smooth[-1] - smooth[0] - sizes.sum()
        for run, size in zip(runs, sizes, strict=True):
            if size * creep < 0 and abs(creep) > 0.8 * abs(size):
                around = steps[run[0] : run[-1] + 2 * side - 1] * np.sign(size)
                found.append(np.array([paths.first[path] + run[0] + around.argmax() + 1]))
    return np.concatenate(found)


def despiked(paths: Paths) -> Paths:
    """Readings far off their neighbours take the median of five. Steady growth is left as it is."""
    if len(paths.level) < _LEAST_READINGS:
        return paths
    middle = medians(sliding_window_view(paths.level, 5))
    inside = paths.path[4:] == paths.path[:-4]
    steps = abs(paths.steps()[2])
    spiked = inside & (abs(paths.level[2:-2] - middle) > _DEVIATIONS * np.quantile(steps, 0.75))
    level = paths.level.copy()
    level[2:-2][spiked] = middle[spiked]
    return paths.at(level)
