"""What planning, the operators, the weather and the faults do to the tray plant. Times are days."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from stillwatch_engine.arrays import Bools, Floats, Ints

DAYS, DAY = 112, 1440
UNITS = ("C-101", "C-201")
T_PER_H = 12.0  # a model flow of 1
RUN, STOP, STARTUP = range(3)

# By grade: the methanol fraction of the feed, reflux over feed, and the control tray's set-point.
_GRADES = np.array([(0.50, 0.95, 86.0), (0.44, 1.05, 88.0), (0.58, 1.20, 83.0)])
_CAMPAIGN_STARTS = (0, 4.3, 11.3, 17.4, 23.3, 30.4, 41.3, 46.4, 56.2, 66.3, 73.4, 84.3, 93.4, 99.3)
_CAMPAIGN_GRADES = (1, 2, 1, 3, 2, 1, 3, 2, 1, 3, 1, 2, 3, 1)
_WEEKENDS = [(day + 0.25, day + 2.17) for day in (12, 33, 54, 75, 96)]
CLEANING = (62.3, 63.7)  # of the first column, while the second takes more load
RECALIBRATION = 80.4  # the second column's dP gains 2 mbar
_DAY_OF_ROW = np.arange(DAYS * DAY) / DAY


@dataclass(frozen=True)
class Fault:
    unit: str | None  # None is both
    first: float
    last: float
    sensors: tuple[str, ...]  # that an engineer would accept as the lead

    @property
    def during(self) -> Bools:
        return during(self.first, self.last)


FAULTS = {
    "valve stiction": Fault("C-201", 37.4, 40.4, ("reflux", "reflux_op")),
    "steam header loss": Fault(None, 44.4, 44.62, ("header", "steam_op", "steam")),
    "thermocouple drift": Fault("C-201", 47.0, 59.4, ("t_ctl", "t_bot", "t_upper")),
    "flooding onset": Fault("C-101", 68.3, 70.5, ("dp",)),
    "tray damage": Fault("C-201", 102.4, DAYS, ("dp", "t_upper", "t_top", "lab")),
}


@dataclass(frozen=True)
class Schedule:
    """Arrays are [n], or [n, 2] by column."""

    grade: Ints
    mode: Ints
    feed: Floats
    ambient: Floats
    methanol: Floats
    reflux_sp: Floats
    t_sp: Floats
    t_feed: Floats
    header: Floats
    barometer: Floats


@dataclass(frozen=True)
class Harm:
    """Arrays are [n, 4]: both columns with their faults, then both without."""

    fouling: Floats
    stiction: Floats  # per cent of the valve's travel
    header_loss: Floats  # bar
    bias: Floats  # of the control tray's thermocouple, inside its loop
    foam: Floats
    damage: Floats
    recalibration: Floats


def during(first: float, last: float = np.inf) -> Bools:
    return (first <= _DAY_OF_ROW) & (last > _DAY_OF_ROW)


def wander(rng: np.random.Generator, sd: float, minutes: float, *shape: int) -> Floats:
    keep = np.exp(-1 / minutes)
    shocks = rng.standard_normal((DAYS * DAY, *shape))
    return lfilter([sd * np.sqrt(1 - keep**2)], [1, -keep], shocks, axis=0)


def lag(x: Floats, minutes: float) -> Floats:
    keep = np.exp(-1 / minutes)
    return x[0] + lfilter([1 - keep], [1, -keep], x - x[0], axis=0)


def plan(rng: np.random.Generator, shuffled: bool) -> Schedule:
    """``shuffled`` draws the order of the grades too."""
    grades = np.array(_CAMPAIGN_GRADES)
    if shuffled:
        grades = np.cumsum(rng.integers(1, 3, len(grades))) % 3 + 1
    grade = grades[np.searchsorted(_CAMPAIGN_STARTS, _DAY_OF_ROW, "right") - 1]
    methanol, ratio, t_sp = _GRADES[grade - 1].T
    rate, day = np.ones(len(grade)), 1.4
    while day < DAYS:
        rate[during(day)] = round(rng.uniform(*((0.88, 1.04) if day < 7 else (0.75, 1.08))), 2)
        day += rng.uniform(1.5, 5)
    t_trim, reflux_trim = _trims(rng)
    mode, load = _stops()
    feed = lag(rate, 15)[:, None] * load * [1.0, 0.96]
    ambient = 4 + 16 * _DAY_OF_ROW / DAYS - 4.5 * np.cos(2 * np.pi * (_DAY_OF_ROW - 0.12))
    ambient += wander(rng, 2.5, 3 * DAY)
    reflux = np.maximum(feed, 0.5) * ratio[:, None] * reflux_trim * (mode != STOP) * T_PER_H
    return Schedule(
        grade,
        mode,
        feed,
        ambient,
        methanol=lag(methanol, 90) + wander(rng, 0.008, 600),
        reflux_sp=reflux.round(1),
        t_sp=t_sp[:, None] + t_trim + [0, 0.3],
        t_feed=62 + 0.3 * lag(ambient, 400) + wander(rng, 0.5, 200),
        header=7.0 + wander(rng, 0.07, 25) + 0.06 * np.sin(2 * np.pi * 3 * _DAY_OF_ROW),
        barometer=wander(rng, 7, 2 * DAY),
    )


def _trims(rng: np.random.Generator) -> tuple[Floats, Floats]:
    t_trim, reflux_trim = np.zeros((DAYS * DAY, 2)), np.ones((DAYS * DAY, 2))
    for column in range(2):
        day = rng.uniform(0.5, 2)
        while day < DAYS:
            if rng.random() < 0.6:
                t_trim[during(day), column] = round(rng.normal(0, 0.5), 1)
            else:
                reflux_trim[during(day), column] = 1 + round(rng.normal(0, 0.025), 2)
            day += rng.uniform(0.7, 3.5)
    return t_trim, reflux_trim


def _stops() -> tuple[Ints, Floats]:
    mode, load = np.full((DAYS * DAY, 2), RUN), np.ones((DAYS * DAY, 2))
    stops = [(column, weekend) for weekend in _WEEKENDS for column in range(2)]
    for column, (first, last) in [*stops, (0, CLEANING)]:
        last += 0.06 * column  # one crew starts them one after the other
        mode[during(first, last), column] = STOP
        mode[during(last, last + 3 / 24), column] = STARTUP
        ramp = np.clip((_DAY_OF_ROW - last - 1 / 24) * 12, 0, 1)
        load[:, column] *= np.where(during(first), ramp, 1)
    load[during(*CLEANING), 1] *= 1.12
    return mode, load


def harm(rng: np.random.Generator, schedule: Schedule) -> Harm:
    it = Harm(*np.zeros((7, DAYS * DAY, 4)))
    sticky = np.where(schedule.grade == 3, 1.8, 1) * during(10)
    for column, per_day in enumerate((0.0115, 0.002)):
        speed = per_day / DAY * schedule.feed[:, column] * sticky
        it.fouling[:, column] = np.cumsum(speed * rng.gamma(4 / DAY, DAY / 4, DAYS * DAY))
    washed = int(CLEANING[1] * DAY)
    it.fouling[washed:, 0] -= 0.95 * it.fouling[washed, 0]
    it.stiction[FAULTS["valve stiction"].during, 1] = 3.0
    it.header_loss[:, :2] = lag(4.0 * FAULTS["steam header loss"].during, 10)[:, None]
    drift, flooding = FAULTS["thermocouple drift"], FAULTS["flooding onset"]
    it.bias[:, 1] = 0.25 * (_DAY_OF_ROW - drift.first) * drift.during
    it.foam[:, 0] = np.clip((_DAY_OF_ROW - flooding.first) / 1.5, 0, 1) * flooding.during
    it.damage[FAULTS["tray damage"].during, 1] = 1
    it.recalibration[during(RECALIBRATION), 1] = 2
    return it
