"""Learning how a group's cycles grow: the warp, the scatter, and the regimes of operation."""

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.wear.cleanings import SIDE
from stillwatch_engine.wear.model import Growth, Model, Record, Regimes, Scale, in_effort
from stillwatch_engine.wear.regimes import find_regimes, swings
from stillwatch_engine.wear.scatter import Progress, clarity, noisy_scatter, progress
from stillwatch_engine.wear.screening import unbroken, without_upsets
from stillwatch_engine.wear.warp import fit_warp

_CYCLES = 24  # of each unit; older ones no longer describe the plant
_LEAST_ROWS = 36


def refit(record: Record, scale: Scale, regimes: Regimes | None, recluster: bool) -> Model:
    cycles, finished = _paths(record, scale)
    if max((len(rows) for rows, _ in cycles), default=0) < _LEAST_ROWS and sum(finished) < 2:
        return Model(scale)

    def speeds() -> list[Floats]:
        return [regimes.speed(rows) if regimes else np.ones(len(rows)) for rows, _ in cycles]

    speed = speeds()
    paths = in_effort(cycles, speed)
    warp = fit_warp(paths)
    cycles = [(rows, warp(shares)) for rows, shares in cycles]
    paths = paths.at(warp(paths.level))
    scatter = noisy_scatter(paths)
    if scatter is None:
        return Model(scale)
    state = progress(paths, scatter)
    if clarity(paths, scatter, state) < (0.4 if regimes else 1):  # once given, it is not soon lost
        return Model(scale)
    if recluster or regimes is None:
        regimes = find_regimes(cycles, record.covariates, scatter, regimes)
        speed = speeds()
        paths = in_effort(cycles, speed)
        scatter = noisy_scatter(paths) or scatter
        state = progress(paths, scatter)
    ended_state = Progress(*(values[np.array(finished)] for values in vars(state).values()))
    return Model(scale, regimes, Growth(warp, scatter, ended_state, swings(cycles, speed, regimes)))


def _paths(record: Record, scale: Scale) -> tuple[list[tuple[Floats, Floats]], list[bool]]:
    """The rows and shares of each stretch to learn from, and whether it has ended."""
    paths, finished = [], []
    for unit in range(len(record.rows)):
        *ended, running = scale.cycles(record, unit)[-_CYCLES:]
        # A row at either end may straddle a cleaning, and the newest rows may hold one that
        # cannot be recognised yet.
        cycles = [*(cycle[1:-1] for cycle in ended), running[1:-SIDE]]
        pieces = [piece for rows in cycles for piece in unbroken(rows, scale.shares(unit, rows))]
        for number, piece in enumerate(pieces, 1):
            if len(piece[0]) >= SIDE:
                paths.append(without_upsets(*piece))
                finished.append(number < len(pieces))
    return paths, finished
