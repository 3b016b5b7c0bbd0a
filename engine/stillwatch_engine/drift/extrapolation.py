"""The axes along which a residual's inputs can leave the reference, and what that costs in trust.

No effect can be much larger than the reference would have revealed. So each standard deviation
beyond the learned range widens a limit by a share of the effect that was fitted, and by a few
standard errors, in which an unseen effect could have hidden.
"""

from dataclasses import dataclass, replace

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.filters import TAPS

WELL_SEEN = 1.8  # deviations from its mean within which an input's effect is well known
UNSHOWN = 0.6  # the same, along a combination of conditions that never varied
FAR = 2.5  # half-ranges from the middle beyond which a fitted effect may be wholly wrong
BEND = 0.2  # share of a fitted effect by which it may be wrong outside the learned range
UNLIKE = 0.15  # share of a common move by which twins may differ
HIDDEN = 3.5  # standard errors that one deviation of an input may have caused unseen
RIPPLE = 6.0  # times its median flutter within which a setting is steady
THINNEST = 0.15  # the least spread that a combination of conditions is credited with
SETTLING = 0.25  # share of a move of the conditions that the fitted lags may miss


@dataclass(frozen=True)
class Axes:
    """A axes, and the inflation of T series for each unit by which an axis exceeds its reach."""

    weights: Floats  # [A, columns]
    offsets: Floats  # [A]
    reach: Floats  # [A]
    lasting: Floats  # [T, A]
    passing: Floats  # [T, A]


def least_spread(centre: Floats) -> Floats:
    """The spread credited to a condition that never moved."""
    return np.maximum(1e-3 * np.abs(centre), 1e-6)


def _picks(width: int, channels: Ints, tap: int) -> Floats:
    return np.eye(width)[channels * TAPS + tap]


def _within(
    weights: Floats,
    columns: Floats,
    lasting: Floats,
    passing: Floats,
    seen: float = np.inf,
    least: Floats | float = 0,
) -> Axes:
    """Axes that are trusted over the range that they had, up to ``seen`` deviations."""
    values = weights @ columns
    middle, far = values.mean(axis=1), np.maximum(seen * (values.std(axis=1) + 1e-30), least)
    low = np.maximum(values.min(axis=1), middle - far)
    high = np.minimum(values.max(axis=1), middle + far)
    return Axes(weights, -(low + high) / 2, (high - low) / 2, lasting, passing)


def _settings(
    fast: Floats, slow: Floats, columns: Floats, effects: Floats, shown: Floats, error: Floats
) -> list[Axes]:
    """For settings of the plant, in units of their lasting spread: where they are, and whether
    they are on the move. ``shown`` is how much of that spread the reference had along each.
    """
    ripple = RIPPLE * np.median(np.abs((fast - slow) @ columns[:, ::4]), axis=1)
    hidden = HIDDEN * error[:, None] / shown
    lasting, passing = (
        effects * (BEND + UNSHOWN * (1 - shown)) + hidden,
        SETTLING * effects + hidden,
    )
    return [
        _within(fast, columns, lasting, 0 * lasting, WELL_SEEN, ripple),
        Axes(fast - slow, np.zeros(len(fast)), ripple, passing, passing),
    ]


def _far(picks: Floats, columns: Floats, spread: Floats, effects: Floats) -> Axes:
    """For conditions so far out that nothing is to be guessed."""
    effects = np.abs(effects) * spread
    whole = _within(picks / spread[:, None], columns, effects, effects)
    return replace(whole, reach=FAR * whole.reach)


def condition_axes(
    columns: Floats, conditions: Ints, centre: Floats, effects: Floats, error: Floats
) -> list[Axes]:
    """For one unit. ``effects`` [T, C] is the lasting effect of each condition on each series.

    Conditions that moved only together have not shown which of them had the effect, so the axes
    are their principal components.
    """
    fast, slow = (_picks(len(columns), conditions, tap) for tap in (1, 3))
    values = slow @ columns
    spread = np.maximum(values.std(axis=1), least_spread(centre))
    values = (values - values.mean(axis=1, keepdims=True)) / spread[:, None]
    variances, directions = np.linalg.eigh(values @ values.T / values.shape[1])
    shown, turn = np.sqrt(np.clip(variances, THINNEST**2, 1)), directions.T / spread
    far = _far(_picks(len(columns), conditions, 0), columns, spread, effects)
    effects = (np.abs(effects) * spread) @ np.abs(directions)
    return [far, *_settings(turn @ fast, turn @ slow, columns, effects, shown, error)]


def imbalance_axes(
    both: Floats, conditions: Ints, centre: Floats, effects: Floats, error: Floats
) -> list[Axes]:
    """For twins, whose conditions may differ by more than they did."""
    width = len(both) // 2
    picks = [_picks(width, conditions, tap) for tap in (1, 3)]
    own = [(picks[1] @ half).std(axis=1) for half in (both[:width], both[width:])]
    spread = np.max([*own, least_spread(centre)], axis=0)
    fast, slow = (np.hstack([pick, -pick]) / spread[:, None] for pick in picks)
    shown = np.clip((slow @ both).std(axis=1), THINNEST, 1)
    each = _picks(len(both), np.r_[conditions, conditions + width // TAPS], 0)
    far = _far(each, both, np.tile(spread, 2), np.tile(effects, 2))
    return [far, *_settings(fast, slow, both, np.abs(effects) * spread, shown, error)]


def sensor_axes(columns: Floats, sensors: Ints, spread: Floats, leaks: Floats) -> Axes:
    """For sensors that explain others, by ``leaks`` [T, S], from where they have never been."""
    weights = _picks(len(columns), sensors, 1) / spread[:, None]
    return _within(weights, columns, leaks * spread, 0 * leaks)


def common_axes(
    both: Floats, sensors: Ints, spread: Floats, gains: Floats, peaks: Floats
) -> list[Axes]:
    """For twins that move together, further or faster than they did. A difference in a sensor
    reaches each series by ``gains`` [T, S] in the end, and by ``peaks`` at most.
    """
    now, fast, slow = (_picks(len(both) // 2, sensors, tap) for tap in (1, 2, 4))
    mean, change = (np.hstack([pick, pick]) / (2 * spread[:, None]) for pick in (fast, now - slow))
    far, quick = UNLIKE * gains * spread, 2 * UNLIKE * peaks * spread
    return [_within(mean, both, far, 0 * far, 2.5), _within(change, both, quick, quick)]
