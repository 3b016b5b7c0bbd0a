"""The axes along which a view's inputs can leave the reference, and what that costs in trust.

No effect can be much larger than the reference would have revealed. So each standard deviation
beyond the learned range widens a line by a share of the effect that was fitted, and by the slow
scatter that was left, in which an unseen effect could have hidden.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.filters import TAPS

WELL_SEEN = 1.5  # deviations from its mean within which an input's effect is well known
BEND = 0.3  # share of a fitted effect by which it may be wrong outside the learned range
UNLIKE = 0.15  # share of a common move by which twins may differ
HIDDEN = 3.5  # slow residual deviations that one deviation of an input may have caused unseen
THINNEST = 0.15  # the least spread that a combination of conditions is credited with
SETTLING = 0.3  # share of a move of the conditions that the fitted lags may miss


@dataclass(frozen=True)
class Axes:
    """A axes, and the slack of T series for each unit by which an axis exceeds its reach."""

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
    deviations: float = WELL_SEEN,
) -> Axes:
    """Axes that are trusted over the range that they had."""
    values = weights @ columns
    middle, well_seen = values.mean(axis=1), deviations * (values.std(axis=1) + 1e-30)
    low = np.maximum(values.min(axis=1), middle - well_seen)
    high = np.minimum(values.max(axis=1), middle + well_seen)
    return Axes(weights, -(low + high) / 2, (high - low) / 2, lasting, passing)


def _moving(weights: Floats, columns: Floats, slack: Floats) -> Axes:
    """Axes that are trusted only while as steady as they usually were."""
    reach = 6 * np.median(np.abs(weights @ columns[:, ::4]), axis=1)
    return Axes(weights, np.zeros(len(weights)), reach, slack, slack)


def condition_axes(
    columns: Floats, conditions: Ints, centre: Floats, effects: Floats, scatter: Floats
) -> list[Axes]:
    """For one unit. ``effects`` [T, C] is the lasting effect of each condition on each series."""
    fast, slow = (_picks(len(columns), conditions, tap) for tap in (1, 3))
    spread = np.maximum((fast @ columns).std(axis=1), least_spread(centre))
    standard = fast / spread[:, None]
    values = standard @ columns
    values -= values.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(values @ values.T / values.shape[1])
    shown = np.sqrt(np.clip(variances, THINNEST**2, 1))
    effects = np.abs(effects) * spread
    # Conditions that moved only together have not shown which of them had the effect.
    fitted = (effects @ np.abs(directions)) * (BEND + 1 - shown)
    lasting = fitted + HIDDEN * scatter[:, None] / shown
    unknown = (values.std(axis=1) < 0.5) * HIDDEN * scatter[:, None]
    return [
        _within(directions.T @ standard, columns, lasting, 0 * lasting),
        _moving((fast - slow) / spread[:, None], columns, SETTLING * effects + unknown),
    ]


def sensor_axes(columns: Floats, sensors: Ints, spread: Floats, leaks: Floats) -> Axes:
    """For sensors that explain others, by ``leaks`` [T, S], from where they have never been."""
    weights = _picks(len(columns), sensors, 0) / spread[:, None]
    return _within(weights, columns, leaks * spread, 0 * leaks, np.inf)


def imbalance_axes(
    both: Floats, conditions: Ints, centre: Floats, effects: Floats, scatter: Floats
) -> list[Axes]:
    """For twins, whose conditions may differ by more than they did, or be on the move."""
    width = len(both) // 2
    fast, slow = (_picks(width, conditions, tap) for tap in (1, 3))
    apart = np.hstack([fast, -fast])
    own = np.maximum((fast @ both[:width]).std(axis=1), least_spread(centre))
    spread = np.maximum((apart @ both).std(axis=1), THINNEST * own)
    effects = np.abs(effects) * spread
    shown = np.minimum(spread / own, 1)
    lasting = effects * (BEND + (1 - shown) / 2) + HIDDEN * scatter[:, None]
    unknown = (shown <= THINNEST) * HIDDEN * scatter[:, None]
    change = np.hstack([fast - slow, slow - fast])
    return [
        _within(apart / spread[:, None], both, lasting, 0 * lasting),
        _moving(change / spread[:, None], both, SETTLING * effects + unknown),
    ]


def common_axes(both: Floats, sensors: Ints, spread: Floats) -> list[Axes]:
    """For twins that move together, further or faster than they did."""
    now, fast, slow = (_picks(len(both) // 2, sensors, tap) for tap in (0, 2, 4))
    mean, change = (np.hstack([pick, pick]) / (2 * spread[:, None]) for pick in (fast, now - slow))
    slack = UNLIKE * np.diag(spread)
    return [
        _within(mean, both, slack, 0 * slack, 2.5),
        _within(change, both, 2 * slack, 2 * slack, np.inf),
    ]
