"""How a column's sensors answer to the feed, the weather, its operation and its faults.

Effects are worked out in each sensor's normal sd, and turned into its own units last.
"""

import numpy as np

from stillwatch.demo.plant.faults import misread
from stillwatch.demo.plant.operation import Operation, operate
from stillwatch.demo.plant.scenario import Recording, Scenario
from stillwatch.demo.plant.signals import lag, steps, wander
from stillwatch.demo.plant.tags import (
    CHANNELS,
    LEAST_FLOW,
    ROWS_PER_DAY,
    SENSORS,
    TAGS,
    WEAR_CLEAN,
    WEAR_LIMIT,
    WEAR_SENSOR,
)
from stillwatch_engine.arrays import Floats

_NOMINAL = np.array([TAGS[name].nominal for name in SENSORS])
_SD = np.array([TAGS[name].sd for name in SENSORS])
_IDLE = np.array([TAGS[name].idle for name in SENSORS])
_WEAR_SPAN = (WEAR_LIMIT - WEAR_CLEAN) / TAGS[WEAR_SENSOR].sd

# Columns of these tables: abv, level, t_in, t_out, p_vapor.
_GAINS = np.array(
    [
        [0.85, -0.60, -0.15, -0.60, 0.35],  # the batch's strength
        [0.15, -0.45, 0.80, 0.25, 0.20],  # the batch's temperature
        [-0.25, 0.20, 0.50, 0.35, 0.30],  # the time of day
        [0.30, -0.50, 0.10, 0.60, 0.80],  # the steam header
        [0.12, -0.12, 0.03, 0.15, 0.15],  # this column's own boil-up
        [-5.0, 10.0, -6.0, -4.0, 8.0],  # load, as a share of nominal
        [4.0, 0.6, 0.0, 1.2, 1.5],  # the set-point, in % vol
    ]
)
_FOULED = np.array([-1.0, 1.5, -3.0, 2.5, _WEAR_SPAN])
_RESTART = np.array([-3.0, 4.0, -1.0, -2.0, 3.0])
_LAG = np.array([18.0, 10.0, 6.0, 12.0, 4.0])  # minutes
_OWN = np.array([0.16, 0.20, 0.12, 0.15, 0.14])  # disturbances that one sensor alone sees
_OWN_MEMORY = np.array([60.0, 25.0, 45.0, 50.0, 30.0])
_NOISE = np.array([0.13, 0.17, 0.10, 0.12, 0.15])


def simulate(scenario: Scenario) -> Recording:
    """The same scenario gives the same recording, and a longer one begins with the shorter."""
    operation = operate(scenario)
    shared = _shared(scenario)
    values = np.empty((scenario.rows, scenario.columns, len(CHANNELS)))
    for column in range(scenario.columns):
        values[:, column] = _readings(scenario, operation, shared, column)
    running = values[:, :, CHANNELS.index("feed_flow")] >= LEAST_FLOW
    return Recording(scenario.units, values, running, operation.fouling, operation.cleanings)


def _shared(scenario: Scenario) -> list[Floats]:
    """What all columns feel, each with a variance near 1. Batches last 3 to 9 hours."""
    rows = scenario.rows
    qualities = lag(steps(scenario.random("batch"), rows, 180, 540, count=2), 12)
    batches = [
        1.7 * quality + 0.2 * wander(scenario.random("feed", number), rows, 120)
        for number, quality in enumerate(qualities.T)
    ]
    daily = -1.3 * np.cos(2 * np.pi * (np.arange(rows) / ROWS_PER_DAY - 1 / 8))
    weather = 0.3 * wander(scenario.random("weather"), rows, 600)
    return [*batches, daily + weather, wander(scenario.random("steam"), rows, 70)]


def _readings(
    scenario: Scenario, operation: Operation, shared: list[Floats], column: int
) -> Floats:
    rows, valve = scenario.rows, operation.valve[:, column]
    faults = [fault for fault in scenario.faults if fault.unit in (None, scenario.units[column])]
    build = scenario.random("build", column)
    gains = _GAINS * build.uniform(0.88, 1.12, _GAINS.shape)
    gains[-1, 0] = _GAINS[-1, 0]  # the controller holds abv at its set-point
    lags = _LAG * build.uniform(0.8, 1.25, len(SENSORS))
    offsets = build.uniform(-0.6, 0.6, len(SENSORS))

    load, setpoint = operation.load[:, column], operation.setpoint[:, column]
    boil_up = wander(scenario.random("boil-up", column), rows, 90)
    effects = gains.T @ np.array([*shared, boil_up, load - 1, setpoint])
    for fault in faults:
        for name, share in fault.process_effects.items():
            # A valve's swing is sized as the sensor shows it, after the column has damped it.
            place = SENSORS.index(name)
            damping = np.hypot(1, 2 * np.pi * lags[place] / fault.cycle)
            undamped = damping if fault.kind == "oscillation" else 1.0
            effects[place] += share * undamped * fault.course(rows)

    warm = lag(valve, 3)
    overshoot = np.maximum(warm - lag(valve, 8), 0)
    for place in range(len(SENSORS)):
        own = wander(scenario.random("own", column, place), rows, _OWN_MEMORY[place])
        effects[place] = lag(effects[place], lags[place]) + _OWN[place] * own
        effects[place] += _FOULED[place] * operation.fouling[:, column]
        effects[place] += offsets[place] + _RESTART[place] * overshoot
    sensors = _IDLE + warm[:, None] * (_NOMINAL + _SD * effects.T - _IDLE)
    sensors += _SD * _NOISE * scenario.random("noise", column).standard_normal(sensors.shape)
    misread(sensors, _SD, faults, scenario.seed)

    feed = TAGS["feed_flow"]
    ripple = feed.sd * wander(scenario.random("flow", column), rows, 3)
    flow = valve * (feed.nominal * load + ripple)
    channels = [*sensors.T, flow, TAGS["abv_setpoint"].nominal + setpoint]
    return np.column_stack(
        [values.round(TAGS[name].decimals) for name, values in zip(CHANNELS, channels, strict=True)]
    )
