"""A linear state-space plant, whose couplings are drawn anew for each seed.

Its feed never steps, but wanders within the hour. Each column also wanders on its own for days.
Noise is heavy-tailed, rounding is coarse, and now and then a reading is lost. The operator moves
to any value in a range, every one to three days, so the learning week does not show all of it.
A feed change is a lasting shift of the ordinary feed.
"""

import numpy as np

from alert_parts.physics import Pushes, Truth
from stillwatch.demo.plant import Scenario
from stillwatch.demo.plant.signals import lag, steps, wander
from stillwatch_engine.arrays import Floats

_MEAN = np.array([92.0, 50.0, 78.0, 101.0, 1.20])
_SCALE = np.array([0.4, 4.0, 1.5, 0.8, 0.03])
_RESOLUTION = np.array([0.1, 1.0, 0.5, 0.1, 0.01])
_STEAM = np.array([-0.9, 0.3, 0.0, -1.0, -0.7])
_FEED = np.array([[1.0, -0.5, 0.2, -0.7, 0.4], [0.1, 0.6, 0.9, 0.4, 0.7]])


def truth(scenario: Scenario, pushes: Pushes) -> Truth:
    rows, design = scenario.rows, scenario.random("design")
    coupling = np.eye(5) + design.uniform(-0.15, 0.15, (5, 5)) * (1 - np.eye(5))
    rates = 1 / design.uniform(3, 12, 5)
    feed_gains = _FEED * design.uniform(0.7, 1.3, _FEED.shape)
    operator_gains = design.choice([-1, 1], (2, 5)) * design.uniform(0.3, 1.2, (2, 5))
    feed = np.column_stack(
        [wander(scenario.random("feed", k), rows, memory) for k, memory in enumerate((30, 55))]
    )
    feed[:, 0] += pushes.feed
    day = 0.3 * np.sin(2 * np.pi * np.arange(rows) / 1440)[:, None]

    sensors, conditions = [], []
    for column in range(scenario.columns):
        build = scenario.random("build", column)
        moves = np.column_stack(
            [steps(scenario.random("moves", column, k), rows, 1440, 4320) for k in range(2)]
        ) * [scenario.load_changes, scenario.setpoint_steps]
        moves[:, 0] = lag(moves[:, 0], 20)
        slow = [wander(scenario.random("slow", column, k), rows, 2000) for k in range(5)]
        drive = feed @ (feed_gains * build.uniform(0.95, 1.05, _FEED.shape)) + day
        drive += moves @ operator_gains + 0.12 * np.column_stack(slow)
        drive += 0.5 * scenario.random("shocks", column).standard_t(4, (rows, 5))
        drive += pushes.steam[:, column, None] * _STEAM + pushes.valves[:, column]
        speed = rates * build.uniform(0.9, 1.1, 5)
        state = _respond(np.eye(5) - speed[:, None] * coupling, drive * speed)
        sensors.append(_MEAN + _SCALE * (state + build.normal(0, 1, 5)))
        conditions.append(([100, 92] + moves * [15, 0.5]).round(2))
    return Truth(np.stack(sensors, axis=1), np.stack(conditions, axis=1))


def _respond(transition: Floats, inputs: Floats) -> Floats:
    """x[t] = transition @ x[t - 1] + inputs[t], by repeated squaring."""
    state = inputs.copy()
    for doubling in range(10):
        state[2**doubling :] += state[: -(2**doubling)] @ transition.T
        transition = transition @ transition
    return state


def sense(scenario: Scenario, sensors: Floats) -> Floats:
    return sensors + 0.1 * _SCALE * scenario.random("noise").standard_t(3, sensors.shape)


def record(scenario: Scenario, sensors: Floats) -> Floats:
    lost = scenario.random("lost").random(sensors.shape) < 0.001
    return np.where(lost, np.nan, np.round(sensors / _RESOLUTION) * _RESOLUTION)
