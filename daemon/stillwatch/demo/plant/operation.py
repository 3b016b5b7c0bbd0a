"""How the columns are run: their load, set-points, stops, fouling and cleanings."""

from dataclasses import dataclass

import numpy as np

from stillwatch.demo.plant.scenario import Fouling, Scenario, Stop
from stillwatch.demo.plant.signals import lag, steps
from stillwatch.demo.plant.tags import row
from stillwatch_engine.arrays import Bools, Floats

_HOUR = 60
_STRONG_GRADE = 1.0  # % vol above the nominal set-point
_EXTRA_LOAD = 0.2  # what the others take between them while a column is cleaned
_HIGH_LOAD = 1.03  # above this a column fouls in the fast regime
_FAST = 2.0  # times the slow regime's rate
_SHAPE = 100.0  # of the Gamma process over one cycle, so that cycles vary by a tenth
_RAMP = 4  # minutes in which the feed valve opens or shuts


@dataclass(frozen=True)
class Operation:
    load: Floats  # [n, U] as a share of the nominal feed flow, were the column running
    valve: Floats  # [n, U] the feed valve, from 0 to 1
    setpoint: Floats  # [n, U] above the nominal one, in % vol
    fouling: Floats  # [n, U]
    cleanings: tuple[Stop, ...]


def operate(scenario: Scenario) -> Operation:
    load = np.ones((scenario.rows, scenario.columns))
    setpoint = np.zeros_like(load)
    if scenario.load_changes:
        load += 0.08 * _moves(scenario, "throughput", 0)[:, None]
    for column in range(scenario.columns):
        if scenario.load_changes:
            load[:, column] += 0.04 * _moves(scenario, "share", column)
        if scenario.setpoint_steps:
            setpoint[:, column] = 0.3 * _moves(scenario, "setpoint", column)
    for first, last in scenario.campaigns:
        setpoint[row(first) : row(last)] = _STRONG_GRADE

    stopped = _during(scenario, scenario.stops)
    fouling, cleanings = np.zeros_like(load), tuple[Stop, ...]()
    if scenario.fouling:
        fouling, cleanings = _foul(scenario, scenario.fouling, load, stopped)
        cleaning = _during(scenario, cleanings)
        stopped |= cleaning
        helping = cleaning.any(axis=1, keepdims=True) & ~cleaning
        load += helping * _EXTRA_LOAD / max(scenario.columns - 1, 1)
    opened = np.pad(~stopped, ((_RAMP - 1, 0), (0, 0)), mode="edge")
    valve = np.mean([opened[age : age + scenario.rows] for age in range(_RAMP)], axis=0)
    return Operation(lag(load, 3), valve, setpoint, fouling, cleanings)


def _moves(scenario: Scenario, what: str, column: int) -> Floats:
    """An operator's choice of low, middle or high (-1, 0, 1), made about once a day."""
    levels = steps(scenario.random(what, column), scenario.rows, 8 * _HOUR, 36 * _HOUR)
    return np.round(1.5 * levels[:, 0])


def _during(scenario: Scenario, stops: tuple[Stop, ...]) -> Bools:
    during = np.zeros((scenario.rows, scenario.columns), dtype=bool)
    for stop in stops:
        during[stop.rows, scenario.units.index(stop.unit)] = True
    return during


def _foul(
    scenario: Scenario, plan: Fouling, load: Floats, stopped: Bools
) -> tuple[Floats, tuple[Stop, ...]]:
    """Grow each column's fouling by the hour. One crew cleans them, a little before the limit."""
    columns = range(scenario.columns)
    hours = len(load[::_HOUR])
    shapes = _SHAPE / (24 * np.resize(plan.cycle_days, scenario.columns))
    growth = np.column_stack(
        [scenario.random("fouling", c).gamma(shapes[c], 1 / _SHAPE, hours) for c in columns]
    )
    growth *= ~stopped[::_HOUR]
    crews = [scenario.random("cleaning", column) for column in columns]
    due = [crew.uniform(0.93, 0.99) for crew in crews]

    level = np.empty((hours + 1, scenario.columns))
    level[0] = np.resize(plan.phase, scenario.columns)
    cleanings = []
    cleaned, free_at = 0, 0
    for hour in range(hours):
        if hour >= free_at and (over := level[hour] - due).max() >= 0:
            cleaned, free_at = int(over.argmax()), hour + plan.cleaning_hours
            due[cleaned] = crews[cleaned].uniform(0.93, 0.99)
            cleanings.append(Stop(scenario.units[cleaned], hour / 24, free_at / 24))
        fast = (load[hour * _HOUR] > _HIGH_LOAD) | (hour < free_at)
        level[hour + 1] = level[hour] + growth[hour] * np.where(fast, _FAST, 1)
        if hour < free_at:
            level[hour + 1, cleaned] = level[hour, cleaned] * (1 - 1 / (free_at - hour))
    times = np.arange(scenario.rows) / _HOUR
    by_minute = [np.interp(times, np.arange(hours + 1), level[:, column]) for column in columns]
    return np.column_stack(by_minute), tuple(cleanings)
