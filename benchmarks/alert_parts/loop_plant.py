"""A nonlinear plant under PI control, with dead time.

Level, inlet temperature and strength are held by loops, so a disturbance overshoots and then
moves to another sensor. The twins differ by up to a factor of two in their lags. Batches are
lognormal in length and strength, the analyser reports every five minutes, and the learning week
has two upsets: a dip in the steam header, and a surge into one sump. The loops have transmitters
of their own, so they do not hide a bad reading. A feed change makes the feed foam.
"""

import numpy as np

from alert_parts.physics import Pushes, Truth
from stillwatch.demo.plant import ROWS_PER_DAY, Scenario
from stillwatch.demo.plant.signals import lag, steps, wander
from stillwatch_engine.arrays import Floats
from stillwatch_engine.compiled import compiled

_NOISE = np.array([0.008, 0.15, 0.04, 0.02, 0.12])
_DISTURBANCE = np.array([0.02, 0.004, 0.25, 0.03, 0.003])
_VALVE = np.array([1.0, 0.2, 10.0, 2.0, 0.1])


def truth(scenario: Scenario, pushes: Pushes) -> Truth:
    rows = scenario.rows
    draws = scenario.random("batches").standard_normal((rows // 60 + 1, 3))
    ends = np.cumsum(60 + 200 * np.exp(0.5 * draws[:, 0]))
    batch = draws[np.searchsorted(ends, np.arange(rows))]
    strength = lag(np.exp(0.12 * batch[:, 1]), 25)
    warmth = lag(1.5 * batch[:, 2], 25) + 3 * np.sin(2 * np.pi * np.arange(rows) / ROWS_PER_DAY)
    header = 1 + 0.025 * lag(wander(scenario.random("header"), rows, 35), 4)
    upsets = scenario.random("upsets")
    dip, surge = upsets.integers(ROWS_PER_DAY // 2, 6 * ROWS_PER_DAY, 2)
    header[dip : dip + upsets.integers(15, 40)] -= 0.15

    sensors = np.empty((scenario.columns, rows, 5))
    conditions = []
    for column in range(scenario.columns):
        build = scenario.random("build", column)
        moves = [steps(scenario.random("moves", column, k), rows, 600, 2400) for k in range(2)]
        load = 1 + 0.05 * scenario.load_changes * lag(np.round(2 * moves[0][:, 0]) / 2, 10)
        setpoint = 94.6 + 0.2 * scenario.setpoint_steps * np.round(1.5 * moves[1][:, 0])
        own = [wander(scenario.random("own", column, k), rows, 20) for k in range(5)]
        swing = pushes.valves[:, column]
        sticking = np.sign(swing) * np.abs(swing).max(axis=0)
        kicks = _DISTURBANCE * np.column_stack(own) + _VALVE * sticking
        if column == 0:
            kicks[surge : surge + 20, 1] += 0.12
        delay = int(build.integers(3, 13))
        arriving = np.concatenate([np.full(delay, strength[0]), strength[:-delay]])
        steam = np.sqrt(header) * (1 - 0.05 * pushes.steam[:, column])
        inputs = np.column_stack([arriving, warmth, steam, load, setpoint, pushes.feed])
        lags = np.array([25.0, 1.0, 8.0, 10.0, 3.0]) * build.uniform(0.7, 1.4, 5)
        _run(inputs, kicks, lags, build.uniform(0.8, 1.2, 5), sensors[column])
        flow = 250 * load + scenario.random("flow", column).normal(0, 0.8, rows)
        conditions.append(np.column_stack([flow.round(1), setpoint]))
    return Truth(sensors.transpose(1, 0, 2), np.stack(conditions, axis=1))


@compiled
def _run(inputs: Floats, kicks: Floats, lags: Floats, gains: Floats, out: Floats) -> None:
    abv, level, t_in, t_out, pressure = 94.6, 50.0, 80.0, 103.0, 140.0
    reflux_sum = level_sum = heat_sum = 0.0
    for step in range(-1500, len(out)):  # the first rows bring the loops to rest
        row = max(step, 0)
        strength, warmth, steam = inputs[row, 0], inputs[row, 1], inputs[row, 2]
        load, setpoint, foam = inputs[row, 3], inputs[row, 4], inputs[row, 5]

        heat_sum += (80 - t_in) / 400
        heat = 0.8 * (80 - t_in) + heat_sum + kicks[row, 2]
        t_in += (55 + gains[2] * warmth + (25 + heat) * steam / load - t_in) / lags[2]

        error = setpoint - (out[row - 8, 0] if row >= 8 else abv)
        reflux_sum += error / 150
        reflux = 0.5 * error + reflux_sum
        vapour = load * steam * (1 + 0.004 * (t_in - 80))
        purity = reflux + kicks[row, 0] + 1.5 * gains[0] * np.log(strength * (vapour / load) ** 2)
        abv += (96 - 1.4 * np.exp(0.2 * foam - purity) - abv) / lags[0]

        drop = 39 * gains[4] * (vapour + kicks[row, 4]) ** 2 * (1 + 0.04 * reflux + 0.1 * foam)
        pressure += (101 + drop - pressure) / lags[4]
        slip = gains[3] * strength * (load / vapour) ** 4
        boiling = 100 + 0.12 * (pressure - 101) - 1.5 * slip - foam + kicks[row, 3]
        t_out += (boiling - t_out) / lags[3]

        level_sum += (level - 50) / 6000
        drain = (0.6 + 0.01 * (level - 50) + level_sum) * np.sqrt(max(level, 0.0) / 50)
        inflow = load * (1.1 - 0.2 * strength) + 0.03 * reflux - 0.3 * vapour + kicks[row, 1]
        level += 3 * gains[1] * (inflow - drain) / lags[1]
        out[row, 0], out[row, 1], out[row, 2] = abv, level, t_in
        out[row, 3], out[row, 4] = t_out, pressure


def sense(scenario: Scenario, sensors: Floats) -> Floats:
    return sensors + _NOISE * scenario.random("noise").standard_normal(sensors.shape)


def record(scenario: Scenario, sensors: Floats) -> Floats:
    readings = sensors.round(3)
    readings[:, :, 0] = readings[np.arange(scenario.rows) // 5 * 5, :, 0]
    return readings
