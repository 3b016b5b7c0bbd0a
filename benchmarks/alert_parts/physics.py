"""Turns a model of a plant into a simulator with the same scenarios and faults as the demo's."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from stillwatch.demo.plant import ROWS_PER_DAY, SENSORS, Fault, Recording, Scenario
from stillwatch.demo.plant.faults import misread
from stillwatch_engine.arrays import Floats

_PROBE = 0.1


@dataclass(frozen=True)
class Pushes:
    """Faults of the process, in whatever units the model likes."""

    feed: Floats  # [n]
    steam: Floats  # [n, U]
    valves: Floats  # [n, U, S]


@dataclass(frozen=True)
class Truth:
    sensors: Floats  # [n, U, S]
    conditions: Floats  # [n, U, C]


class Model(Protocol):
    def truth(self, scenario: Scenario, pushes: Pushes) -> Truth: ...
    def sense(self, scenario: Scenario, sensors: Floats) -> Floats: ...
    def record(self, scenario: Scenario, sensors: Floats) -> Floats: ...


def simulate(model: Model, scenario: Scenario) -> Recording:
    """A fault of the process is tried small, then scaled to move its chief sensor by its size."""
    truth = healthy = model.truth(scenario, _pushes(scenario, []))
    week = model.sense(scenario, healthy.sensors)[: 7 * ROWS_PER_DAY]
    sd = np.subtract(*np.percentile(week, [84.1, 15.9], axis=0)) / 2
    sized = []
    for fault in scenario.faults:
        if fault.process_effects:
            tried = model.truth(scenario, _pushes(scenario, [replace(fault, size=_PROBE)]))
            moved = np.abs(tried.sensors - healthy.sensors)[fault.rows] / sd
            reach = np.percentile(moved, 95, axis=0).max()
            sized.append(replace(fault, size=_PROBE * fault.size / reach))
    if sized:
        truth = model.truth(scenario, _pushes(scenario, sized))
    sensors = model.sense(scenario, truth.sensors)
    for column, unit in enumerate(scenario.units):
        faults = [fault for fault in scenario.faults if fault.unit == unit]
        misread(sensors[:, column], sd[column], faults, scenario.seed)
    values = np.concatenate([model.record(scenario, sensors), truth.conditions], axis=2)
    shape = values.shape[:2]
    return Recording(scenario.units, values, np.ones(shape, dtype=bool), np.zeros(shape))


def _pushes(scenario: Scenario, faults: list[Fault]) -> Pushes:
    shape = (scenario.rows, scenario.columns, len(SENSORS))
    pushes = Pushes(np.zeros(shape[0]), np.zeros(shape[:2]), np.zeros(shape))
    for fault in faults:
        course = fault.course(scenario.rows)
        if fault.unit is None:
            pushes.feed[:] += course
        elif fault.sensor is None:
            pushes.steam[:, scenario.units.index(fault.unit)] += course
        else:
            place = SENSORS.index(fault.sensor)
            pushes.valves[:, scenario.units.index(fault.unit), place] += course
    return pushes
