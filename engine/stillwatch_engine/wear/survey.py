"""From raw history to cycles: the direction of wear, the clean level, load effects, cleanings."""

from dataclasses import replace

import numpy as np

from stillwatch_engine.wear.cleanings import SIDE, find_steps, least_drop
from stillwatch_engine.wear.history import FINE_ROWS, LEVEL, START, medians, robust_sd
from stillwatch_engine.wear.load import fit_load
from stillwatch_engine.wear.model import Record, Scale
from stillwatch_engine.wear.screening import LOWEST

_SETTLED = 120  # rows at the old end of the fine history, in which cleanings are not sought again


def survey(record: Record, previous: Scale) -> Scale:
    """Cleanings in the fine history are sought afresh, as later readings can explain a step."""
    scale = _survey(record, previous)
    # The span is the measure of a step, so a new one calls for a second look.
    return scale if 0.7 < scale.span / previous.span < 1.4 else _survey(record, scale)


def _survey(record: Record, previous: Scale) -> Scale:
    scale = _with_clean(record, previous, _direction(record, previous))
    recent = [rows[-FINE_ROWS:] for rows in record.rows]
    scale = replace(scale, loads=tuple(fit_load(rows, record.loads, scale.span) for rows in recent))
    steps, least = [], []
    for unit, rows in enumerate(recent):
        shares = scale.shares(unit, rows)
        settled = rows[_SETTLED, START] if len(rows) == FINE_ROWS else -np.inf
        oldest = record.rows[unit][0, START] if len(rows) else np.inf
        kept = [time for time in previous.steps[unit] if oldest < time < settled]
        # Until cleanings have shown the clean level, it may lie far below the first readings.
        known = record.indicator.clean is not None or sum(map(len, previous.steps)) > 1
        found = find_steps(rows, shares, LOWEST if known else 25 * LOWEST)
        steps.append((*kept, *(time for time in found if time >= settled)))
        least.append(least_drop(shares))
    scale = replace(scale, steps=tuple(steps), least_steps=tuple(least))
    return _with_clean(record, scale, np.sign(scale.span))


def _direction(record: Record, previous: Scale) -> float:
    """Towards the limit. If the level has been on both sides of it, the way that it creeps."""
    if record.indicator.clean is not None:
        return float(np.sign(previous.span))
    days = [medians(rows[len(rows) % 24 :, LEVEL].reshape(-1, 24)) for rows in record.rows]
    below = np.concatenate(days) < record.indicator.limit
    changes = np.concatenate([np.diff(each) for each in days])
    if len(changes) >= 4 and below.any() and not below.all():
        typical, spread = float(medians(changes)), robust_sd(changes)
        if abs(typical) * np.sqrt(len(changes)) > 4 * spread:
            return float(np.sign(typical))
    return float(np.sign(previous.span))


def _with_clean(record: Record, scale: Scale, direction: float) -> Scale:
    """The clean level is where the better cleanings have brought the units."""
    if record.indicator.clean is not None:
        return scale
    margins = [
        direction * (record.indicator.limit - medians(load.levels(cycle[:SIDE])))
        for unit, load in enumerate(scale.loads)
        for cycle in scale.cycles(record, unit)
        if len(cycle)
    ]
    span = direction * (abs(np.quantile(margins, 0.75, method="higher")) or 1.0)
    return replace(scale, clean=float(record.indicator.limit - span), span=float(span))
