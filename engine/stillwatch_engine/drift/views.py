"""The regressions that say what each sensor should read.

==========  ===========================================================================
level       given the unit's conditions
relation    given those and the unit's other sensors
innovation  given all these and the sensor's own past
twins       the difference of two units' levels, given both's conditions and mean state
==========  ===========================================================================
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.ridge import Ridge
from stillwatch_engine.drift.sample import Sample, taps_of
from stillwatch_engine.settings import Settings

ALIKE = 0.7  # correlation from which the twins' mean of a sensor stands for their common feed


@dataclass(frozen=True)
class View:
    weights: Floats  # [T, columns]
    offsets: Floats  # [T]
    held_out: Floats  # [T, n]

    def residuals(self, columns: Floats) -> Floats:
        return self.weights @ columns + self.offsets[:, None]


def explaining(settings: Settings, sample: Sample) -> tuple[Ints, Ints]:
    """The sensors and the conditions that can explain anything."""
    usable, sensors = np.flatnonzero(sample.varies), len(settings.sensors)
    conditions = usable[(usable >= sensors) & (usable < sensors + len(settings.conditions))]
    return usable[usable < sensors], conditions


def own_views(settings: Settings, sample: Sample, targets: Ints) -> tuple[View, View, View]:
    sensors, conditions = explaining(settings, sample)
    ridge = Ridge(sample.columns)
    level = View(*ridge.on_inputs(targets * TAPS, taps_of(conditions).ravel()))
    inputs = taps_of(np.union1d(np.r_[sensors, conditions], targets)).ravel()
    relation = View(*ridge.on_rest(taps_of(targets), inputs))
    return level, relation, View(*ridge.on_rest(taps_of(targets)[:, :1], inputs))


def shared_sensors(settings: Settings, first: Sample, second: Sample) -> Ints:
    sensors = np.intersect1d(explaining(settings, first)[0], explaining(settings, second)[0])
    one, other = (sample.inputs[sensors, 3] for sample in (first, second))
    one, other = (part - part.mean(axis=1, keepdims=True) for part in (one, other))
    alike = 2 * (one * other).sum(axis=1) > ALIKE * (one**2 + other**2).sum(axis=1)
    return sensors[alike]


def twin_view(settings: Settings, first: Sample, second: Sample, difference: Floats) -> View:
    """``difference`` [T, columns of both] makes the targets. Twins are taken to move alike unless
    the reference shows otherwise, so a change of feed that it never showed cancels too.
    """
    both, width = np.vstack([first.columns, second.columns]), len(first.columns)
    each = np.eye(2 * width)
    shared = taps_of(shared_sensors(settings, first, second))[:, 2:].ravel()
    conditions = [taps_of(explaining(settings, sample)[1]).ravel() for sample in (first, second)]
    mix = np.vstack([
        difference, each[shared] + each[width + shared],
        each[conditions[0]], each[width + conditions[1]],
    ])  # fmt: skip
    targets, inputs = np.split(np.arange(len(mix)), [len(difference)])
    weights, offsets, held_out = Ridge(mix @ both).on_inputs(targets, inputs)
    return View(weights @ mix, offsets, held_out)
