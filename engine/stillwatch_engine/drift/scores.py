"""One score a unit against its past and one against its twins, from those of all the series."""

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift.layout import SeriesLayout


def unit_scores(layout: SeriesLayout, each: Singles, watched: Bools, live: Bools) -> Floats:
    """[2, U, n] from ``each`` [N, n]: the highest among the ``watched`` series, or NaN."""
    units, size = len(layout.own), layout.own[0].size
    count = layout.own.size + layout.between.size
    blocks = each[:count].reshape(-1, size, each.shape[1]).max(axis=1)
    blocks[~watched[:count].reshape(-1, size).any(axis=1)] = np.nan
    scores = np.full((2, units, each.shape[1]), np.nan)
    scores[0] = blocks[:units]
    for block, pair in zip(blocks[units:], layout.pairs, strict=True):
        for unit, twin in pair, pair[::-1]:
            np.fmax(scores[1, unit], block, out=scores[1, unit], where=live[:, twin])
    np.copyto(scores, np.nan, where=~live.T)
    return scores
