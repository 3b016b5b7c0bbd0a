"""The regressions that say what each sensor should read.

==========  ===========================================================================
level       given the unit's conditions
relation    given those and the unit's other sensors
innovation  given all these and the sensor's own past
twins       the difference of two units' levels, given both's conditions and mean state
==========  ===========================================================================
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.ridge import Ridge
from stillwatch_engine.drift.sample import Sample, taps_of
from stillwatch_engine.settings import Settings

RELATION_TAPS, INNOVATION_TAPS = [0, 2, 3, 4], [0, 1, 2]  # of the sensors
COMMON_TRUST = 0.03  # prior size of a difference in what twins share, beside one in conditions
FLUTTER = 0.6  # share of its spread that a condition must keep when smoothed
LEAST_PENALTY = 3e-4
ALIKE = 0.7  # correlation from which the twins' mean of a sensor stands for their common feed


@dataclass(frozen=True)
class View:
    weights: Floats  # [T, columns]
    offsets: Floats  # [T]
    held_out: Floats  # [T, n]

    @classmethod
    def joined(cls, views: Sequence["View"]) -> "View":
        return cls(*map(np.concatenate, zip(*(vars(view).values() for view in views), strict=True)))

    def residuals(self, columns: Floats) -> Floats:
        return self.weights @ columns + self.offsets[:, None]


def explaining(settings: Settings, sample: Sample) -> tuple[Ints, Ints]:
    """The sensors and the conditions that can explain anything."""
    usable, sensors = np.flatnonzero(sample.varies), len(settings.sensors)
    conditions = usable[(usable >= sensors) & (usable < sensors + len(settings.conditions))]
    return usable[usable < sensors], conditions


def condition_inputs(sample: Sample, conditions: Ints) -> Ints:
    """Their columns. The slow past of a condition that only fluttered would be fitted to noise."""
    spread = sample.inputs[conditions].std(axis=2)
    return taps_of(conditions)[spread >= FLUTTER * spread[:, :1]]


def own_views(settings: Settings, sample: Sample, targets: Ints) -> tuple[View, View, View]:
    sensors, conditions = explaining(settings, sample)
    conditions = condition_inputs(sample, conditions)
    ridge = Ridge(sample.columns)
    level = View(*ridge.on_inputs(targets * TAPS, conditions))
    sensors = np.union1d(sensors, targets)

    def given(taps: list[int], hidden: list[int]) -> View:
        inputs = np.union1d(taps_of(sensors)[:, taps], conditions)
        return View(*ridge.on_rest(taps_of(targets)[:, hidden], inputs))

    return level, given(RELATION_TAPS, RELATION_TAPS), given(INNOVATION_TAPS, [0])


def shared_sensors(settings: Settings, first: Sample, second: Sample) -> Ints:
    sensors = np.intersect1d(explaining(settings, first)[0], explaining(settings, second)[0])
    one, other = (sample.inputs[sensors, 3] for sample in (first, second))
    one, other = (part - part.mean(axis=1, keepdims=True) for part in (one, other))
    alike = 2 * (one * other).sum(axis=1) > ALIKE * (one**2 + other**2).sum(axis=1)
    return sensors[alike]


def twin_view(settings: Settings, first: Sample, second: Sample, level: Floats) -> View:
    """``level`` [T, columns] makes each unit's targets. Twins are taken to move alike unless
    the reference shows otherwise, so a change of feed that it never showed cancels too.
    """
    both, width = np.vstack([first.columns, second.columns]), len(first.columns)
    each, difference = np.eye(2 * width), np.hstack([level, -level])
    shared = taps_of(shared_sensors(settings, first, second))[:, 2:].ravel()
    conditions = np.union1d(
        *(condition_inputs(s, explaining(settings, s)[1]) for s in (first, second))
    )
    apart = each[conditions] - each[width + conditions]
    common = np.r_[shared, conditions]
    mix = np.vstack([difference, apart, each[common] + each[width + common]])
    targets, inputs = np.split(np.arange(len(mix)), [len(difference)])
    trust = np.repeat([1, COMMON_TRUST], [len(difference) + len(apart), len(common)])
    weights, offsets, held_out = Ridge(mix @ both, trust, LEAST_PENALTY).on_inputs(targets, inputs)
    return View(weights @ mix, offsets, held_out)
