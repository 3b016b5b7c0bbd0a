"""Each unit's level, regime and remaining life, from the model and its running cycle."""

from dataclasses import replace

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.findings import Life
from stillwatch_engine.wear.cleanings import SIDE
from stillwatch_engine.wear.history import AGE, LEVEL, START
from stillwatch_engine.wear.life import BOUNDS, NORMAL, UNIFORM, Fleet
from stillwatch_engine.wear.model import Model, Reading, Record, Regimes, Swings, in_effort
from stillwatch_engine.wear.scatter import Progress, progress
from stillwatch_engine.wear.screening import HIGHEST, LOWEST, unbroken

_REACHED = Life(0.0, 0.0, 0.0)
_UNCLEAR = "too little history: no clear growth yet"
_UNBELIEVABLE = "the readings are far outside the range from clean to the limit"
_PROVEN = 3  # cleanings in the group
_LOYALTY = 1.5  # log odds by which a unit stays in its cluster
_STAY = -np.log(UNIFORM[5])


def forecast(record: Record, model: Model, previous: tuple[Reading, ...]) -> tuple[Reading, ...]:
    scale, growth, regimes = model.scale, model.growth, model.regimes
    readings, cycles, ended = [], {}, 0
    for unit, (rows, marks) in enumerate(zip(record.rows, record.marks, strict=True)):
        cleanings = marks.cleanings(rows, scale.steps[unit])
        reading, ended = Reading(cycle=max(cleanings, default=0.0)), ended + len(cleanings)
        running = scale.running(record, unit)
        if len(running):
            shares = scale.shares(unit, running)
            share, read = _recent(shares), _recent(running[:, LEVEL])
            believable = LOWEST < share < HIGHEST
            if believable and len((piece := unbroken(running, shares)[-1])[0]):
                cycles[unit] = piece
            reason = _UNCLEAR if believable or not growth else _UNBELIEVABLE
            reading = replace(
                reading,
                level=scale.clean + scale.span * share,
                life=_REACHED if share >= 1 else None,
                reason=None if share >= 1 else reason,
                past_limit=read if (read - scale.clean) / scale.span >= 1 else None,
            )
        elif len(rows):
            reading = replace(reading, reason="waiting for readings after the cleaning")
        readings.append(reading)
    if not (growth and regimes and cycles):
        return tuple(readings)

    warped = [(rows, growth.warp(shares)) for rows, shares in cycles.values()]
    speeds = [regimes.speed(rows) for rows, _ in warped]
    state = progress(in_effort(warped, speeds), growth.scatter)
    pairs = zip(vars(state).values(), vars(growth.finished).values(), strict=True)
    everyone = Progress(*(np.concatenate(pair) for pair in pairs))
    if everyone.growth.sum() <= 0:
        return tuple(readings)
    fleet = Fleet(
        everyone, np.ones((1, len(everyone.level))), growth.scatter.shapes[None], growth.warp
    )
    efforts = np.concatenate(list(fleet.lives(np.arange(len(cycles)), np.zeros((1, len(cycles))))))
    present = np.array([[speed[-SIDE:].mean()] for speed in speeds])
    lives = np.sort(_in_running_time(efforts, present, growth.swings))[:, BOUNDS]
    shares = growth.warp.inverse(state.level)
    for unit, cycle, share, life in zip(cycles, warped, shares.tolist(), lives, strict=True):
        readings[unit] = replace(
            readings[unit],
            level=scale.clean + scale.span * share,
            life=_REACHED if share >= 1 else Life(*life.tolist()),
            reason=None,
            proven=ended >= _PROVEN,
            cluster=_cluster(regimes, *cycle, previous[unit].cluster),
        )
    return tuple(readings)


def just_stepped(record: Record, model: Model) -> bool:
    """Whether a unit's level has just jumped by more than the model explains."""
    scale = model.scale
    for unit, rows in enumerate(record.rows):
        rows = rows[-3 * SIDE :]
        rows = rows[rows[:, START].searchsorted(max(scale.steps[unit], default=0)) :]
        if len(rows) < 2 * SIDE:
            continue
        shares, least = scale.shares(unit, rows).tolist(), scale.least_steps[unit]
        earlier, before, now = (
            _recent(shares[: max(len(rows) - ago, SIDE)]) for ago in (2 * SIDE, SIDE, 0)
        )
        if max(earlier, before) - now > least or now - before > 2 * least:
            return True
    return False


def _recent(values: Floats | list[float]) -> float:
    ordered = sorted(values[-SIDE:])
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _in_running_time(effort: Floats, present: Floats, swings: Swings) -> Floats:
    """The present speed holds for a while, and the rest passes at an average of other speeds."""
    if not swings.variance:
        return effort
    held = np.minimum(swings.memory * _STAY, effort / present)
    rest = effort - held * present
    spells = rest / (swings.mean * swings.memory)
    variance = np.log1p(swings.variance / swings.mean**2 / (1 + spells / 2))
    return np.asarray(
        held + rest / swings.mean * np.exp(variance / 2 + np.sqrt(variance) * NORMAL[6])
    )


def _cluster(regimes: Regimes, rows: Floats, level: Floats, previous: int | None) -> int:
    """From the present conditions and the growth over the last window."""
    if len(regimes.pace) == 1:
        return 0
    evidence = np.log(regimes.expected[regimes.nearest(rows[-SIDE:])].mean(0) + 1e-9)
    if previous is not None and previous < len(evidence):
        evidence[previous] += _LOYALTY
    start = max(int(rows[:, AGE].searchsorted(rows[-1, AGE] - regimes.window)), SIDE)
    if start < len(rows):
        duration, pace = rows[-1, AGE] - rows[start - 1, AGE], regimes.pace + regimes.lift
        grown = max(_recent(level) - _recent(level[:start]) + regimes.lift * duration, 0)
        evidence -= regimes.shape * (grown / pace + duration * np.log(pace))
    return int(evidence.argmax())
