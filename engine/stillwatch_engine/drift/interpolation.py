"""Gives a historian's export its noise back.

A historian keeps only the corners of a trend (swinging door; Bristol, 1990), and exports straight
lines between them. Limits learned from those would call every live reading noisy. The lines are
found by their second differences (Thornhill et al., Journal of Process Control 14, 2004), and get
noise of the size that the corners show.
"""

import numpy as np

from stillwatch_engine.arrays import Singles

_SHARP = 8  # times the rounding by which a corner typically bends
_DEVIATIONS = 2.0  # sd by which a corner typically lies off the line through its neighbours


def with_noise(values: Singles, piece: int) -> Singles:
    """One sensor's reference, looked at in pieces of so many rows."""
    values = values.copy()
    for start in range(0, len(values) - 50, piece):
        part = values[start : start + piece]
        seen = np.flatnonzero(~np.isnan(part))
        levels = part[seen].astype(float)
        steps = np.diff(levels)
        bends = np.abs(np.diff(steps))
        if len(bends) < 50 or not steps.any():
            continue
        rounding = np.diff(np.unique(levels)).min() + 2 * np.spacing(np.abs(part[seen]).max())
        straight = bends <= 2 * rounding
        corners, slopes = seen[1:-1][~straight], steps[1:][straight]
        sloping = (steps[:-1][straight] * slopes).sum() > 0.7 * (slopes**2).sum() and np.mean(
            slopes != 0
        ) > 0.5
        if (
            straight.mean() > 0.5
            and sloping
            and len(corners) > 10
            and np.median(bends[~straight]) > _SHARP * rounding
        ):
            before, at, after = corners[:-2], corners[1:-1], corners[2:]
            line = part[before] + (part[after] - part[before]) * (at - before) / (after - before)
            sd = min(
                np.median(np.abs(part[at] - line)) / _DEVIATIONS, 2 * np.median(bends[~straight])
            )
            part += np.random.default_rng([start, abs(hash(float(sd)))]).normal(0, sd, len(part))
    return values
