"""Gathers from the store what a rebuild of one group needs: its facts, and enough readings."""

from collections.abc import Iterator

import numpy as np

from stillwatch.model.times import MICRO, merged_spans
from stillwatch.store import changes, readings, references, retention, units, wear
from stillwatch.store.database import Database
from stillwatch.store.readings import ALWAYS, ROW, VALUES_AT_ONCE, Rows
from stillwatch_engine.facts import Facts
from stillwatch_engine.sampling.grid import Readings
from stillwatch_engine.settings import Settings

READINGS = 5_000_000  # that the rebuild of a whole site goes through again, unless that leaves
FEWEST_SAMPLES = 10_080  # fewer than these, after which every EWMA chart has forgotten its start
LAST_SAMPLES = 4320  # of a unit that fell silent long ago
LONGEST_HISTORY = 4  # times `learn` that a command reads, which leaves room for stops and gaps
WEAR_DEPTH = 4  # times as far back go the wear jobs, which cost that much less

Span = tuple[int, int]  # microseconds


def facts(db: Database, settings: Settings) -> Facts:
    """Units that were never watched learn from now on, not from what happens to be stored."""
    if (analysed := units.analysed(db, settings.units)) is None:
        analysed = max(_newest(db, settings).values(), default=0) / MICRO
    stretches, growth = references.stretches(db, settings), references.growth(db, settings)
    return Facts(
        analysed,
        stretches,
        references.samples(db, settings, stretches, growth),
        growth,
        references.marks(db, settings),
        changes.load(db, settings),
        list(wear.history(db, settings)),
        list(wear.cleanings(db, settings)),
        units.pauses(db, settings.units),
        units.unwatched(db, settings),
    )


def facts_to_start_over(db: Database, settings: Settings) -> Facts:
    """Only what operators have said, so that all stored readings are learned from the first."""
    cleanings = list(wear.cleanings(db, settings))
    return Facts(0.0, cleanings=cleanings, pauses=units.pauses(db, settings.units))


def depth(settings: Settings, channels: int) -> float:
    """How many seconds back a rebuild goes, on a site with so many channels."""
    return max(READINGS // channels, FEWEST_SAMPLES) * settings.period


def history(db: Database, settings: Settings, start: float, end: float) -> Readings | None:
    """The stored readings of a time, for a reference to learn from."""
    stored = readings.stored(
        db, settings.units, settings.channels, (round(start * MICRO), round(end * MICRO))
    )
    if not len(stored):
        return None
    # A set-point or a state may have been sent only once, long before.
    return readings.as_readings(
        np.concatenate([standing(db, settings, int(stored["time"][0])), stored])
    )


def stored_readings(db: Database, settings: Settings, since: float) -> Iterator[Readings]:
    """In time order: all from ``since`` on, and each unit's last ones."""
    period, newest = round(settings.period * MICRO), _newest(db, settings)
    spans = [(round(since * MICRO), ALWAYS[1])]
    spans += [_around(settings, time / MICRO) for time in newest.values()]
    held = units.held_values(db, settings)
    lasting = [_channel(settings, it.unit, it.tag) for it in held if it.lasting]
    samples = max(VALUES_AT_ONCE // (len(settings.units) * len(settings.channels)), 1)
    for span in merged_spans(spans):
        for number, piece in enumerate(readings.pieces(db, settings.units, span, period, samples)):
            rows = readings.stored(db, settings.units, settings.channels, piece)
            if number == 0:
                rows = np.concatenate([standing(db, settings, piece[0]), rows])
            rows["lasting"] = np.isin(rows["channel"], lasting)
            yield readings.as_readings(rows)


def standing(db: Database, settings: Settings, time: int) -> Rows:
    """As readings at ``time``, the values that were sent earlier and hold until replaced."""
    newest, found = _newest(db, settings), []
    for it in units.held_values(db, settings):
        if (it.lasting or it.tag not in settings.sensors) and newest.get(it.unit, 0) >= time:
            unchanged = it.time * MICRO < time
            value = it.value if unchanged else readings.last_before(db, it.unit, it.tag, time)
            if value is not None:
                found.append((_channel(settings, it.unit, it.tag), time - 1, value, it.lasting))
    return np.array(found, ROW)


def _around(settings: Settings, time: float) -> Span:
    reach = LAST_SAMPLES * settings.period
    return round((time - reach) * MICRO), round((time + reach) * MICRO)


def _newest(db: Database, settings: Settings) -> dict[str, int]:
    return {unit: times[1] for unit in settings.units if (times := retention.extent(db, unit))}


def _channel(settings: Settings, unit: str, tag: str) -> int:
    return settings.units.index(unit) * len(settings.channels) + settings.channels.index(tag)
