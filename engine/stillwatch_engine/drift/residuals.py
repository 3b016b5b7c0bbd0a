"""The regressions that say what each sensor should read.

==========  ===========================================================================
level       given the unit's conditions
relation    given those and the unit's other sensors
innovation  given all these and the sensor's own past
==========  ===========================================================================

The difference between two twins has the same three residuals, as if it were a unit of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.ridge import Ridge
from stillwatch_engine.drift.training import TrainingSet, taps_of
from stillwatch_engine.settings import Settings

RELATION_TAPS, INNOVATION_TAPS = [0, 2, 3, 4], [0, 1, 2]  # of the sensors
COMMON_TRUST = 0.03  # prior size of a difference in what twins share, beside one in conditions
FLUTTER = 0.6  # share of its spread that a condition must keep when smoothed
LEAST_PENALTY = 3e-4  # between twins
ALIKE = 0.7  # correlation from which the twins' mean of a sensor stands for their common feed


@dataclass(frozen=True)
class Regression:
    weights: Floats  # [T, columns]
    offsets: Floats  # [T]
    held_out: Floats  # [T, n]

    @classmethod
    def joined(cls, regressions: Sequence["Regression"]) -> "Regression":
        return cls(
            *map(
                np.concatenate,
                zip(*(vars(regression).values() for regression in regressions), strict=True),
            )
        )

    def residuals(self, columns: Floats) -> Floats:
        return self.weights @ columns + self.offsets[:, None]


def explaining(settings: Settings, sample: TrainingSet) -> tuple[Ints, Ints]:
    """The sensors and the conditions that can explain anything."""
    usable, sensors = np.flatnonzero(sample.varies), len(settings.sensors)
    conditions = usable[(usable >= sensors) & (usable < sensors + len(settings.conditions))]
    return usable[usable < sensors], conditions


def condition_inputs(sample: TrainingSet, conditions: Ints) -> Ints:
    """Their columns. The slow past of a condition that only fluttered would be fitted to noise."""
    spread = sample.inputs[conditions].std(axis=2)
    columns: Ints = taps_of(conditions)[spread >= FLUTTER * spread[:, :1]]
    return columns


def own_regressions(settings: Settings, sample: TrainingSet, targets: Ints) -> list[Regression]:
    sensors, conditions = explaining(settings, sample)
    conditions, sensors = condition_inputs(sample, conditions), np.union1d(sensors, targets)
    ridge = Ridge(sample.columns)
    level = Regression(*ridge.on_inputs(targets * TAPS, conditions))
    return [level, *_given_others(ridge, targets, sensors, conditions)]


def twin_regressions(
    settings: Settings, a: TrainingSet, b: TrainingSet, targets: Ints, level: Floats
) -> list[Regression]:
    """``level`` [T, columns] is what the twins' own level residuals have in common.

    Twins are taken to move alike unless the reference shows otherwise, so a change of feed that it
    never showed cancels too.
    """
    width, each = len(a.columns), np.eye(len(a.columns))
    conditions = np.union1d(*(condition_inputs(s, explaining(settings, s)[1]) for s in (a, b)))
    common = np.r_[taps_of(_shared_sensors(settings, a, b))[:, 2:].ravel(), conditions]
    # The columns: every difference, the targets, and the sums of what the twins share.
    mix = np.block([[each, -each], [level, -level], [each[common], each[common]]])
    levels, sums = np.split(np.arange(width, len(mix)), [len(level)])
    apart = a.columns - b.columns
    columns = np.vstack([apart, level @ apart, a.columns[common] + b.columns[common]])
    trust = np.repeat([1, COMMON_TRUST], [width + len(level), len(common)])
    ridge, conditions = Ridge(columns, trust, LEAST_PENALTY), np.r_[conditions, sums]
    sensors = np.intersect1d(explaining(settings, a)[0], explaining(settings, b)[0])
    regressions = (
        Regression(*ridge.on_inputs(levels, conditions)),
        *_given_others(ridge, targets, sensors, conditions),
    )
    return [
        Regression(regression.weights @ mix, regression.offsets, regression.held_out)
        for regression in regressions
    ]


def _given_others(
    ridge: Ridge, targets: Ints, sensors: Ints, conditions: Ints
) -> Iterator[Regression]:
    """Relation and innovation."""
    for taps, hidden in (RELATION_TAPS, RELATION_TAPS), (INNOVATION_TAPS, [0]):
        inputs = np.union1d(taps_of(sensors)[:, taps], conditions)
        yield Regression(*ridge.on_rest(taps_of(targets)[:, hidden], inputs))


def _shared_sensors(settings: Settings, first: TrainingSet, second: TrainingSet) -> Ints:
    sensors = np.intersect1d(explaining(settings, first)[0], explaining(settings, second)[0])
    one, other = (sample.inputs[sensors, 3] for sample in (first, second))
    one, other = (part - part.mean(axis=1, keepdims=True) for part in (one, other))
    alike = 2 * (one * other).sum(axis=1) > ALIKE * (one**2 + other**2).sum(axis=1)
    return np.compress(alike, sensors)
