"""Each wear indicator's history, hour by hour, and the cleanings in it."""

from collections.abc import Iterator

import numpy as np

from stillwatch.store.database import Database
from stillwatch_engine.facts import Cleanings, WearHours
from stillwatch_engine.settings import Settings

_FIND = "SELECT id FROM indicators WHERE unit = ? AND name = ? AND formula = ?"
_SOURCES = ("detected", "told", "withdrawn")


def add_hours(db: Database, settings: Settings, hours: WearHours) -> None:
    """They replace any rows that begin within them."""
    number, start = _number(db, settings, hours.unit, hours.indicator), hours.start.tolist()
    query = "DELETE FROM wear_hours WHERE indicator = ? AND start >= ? AND start < ?"
    ends = (hours.start + hours.running).tolist()
    db.executemany(query, [(number, *span) for span in zip(start, ends, strict=True)])
    merged = np.arange(len(start)) < hours.merged
    columns = [it.tolist() for it in (hours.running, hours.unrecorded, hours.level, merged)]
    db.executemany(
        "REPLACE INTO wear_hours VALUES (?, ?, ?, ?, ?, ?)",
        [(number, *row) for row in zip(start, *columns, strict=True)],
    )
    for tag, values in hours.tags.items():
        known = np.isfinite(values)
        rows = zip(hours.start[known].tolist(), values[known].tolist(), strict=True)
        query = "REPLACE INTO wear_conditions VALUES (?, ?, ?, ?)"
        db.executemany(query, [(number, tag, *row) for row in rows])


def history(db: Database, settings: Settings) -> Iterator[WearHours]:
    for unit, name, number in _known(db, settings):
        query = (
            "SELECT start, running, unrecorded, level, merged FROM wear_hours"
            " WHERE indicator = ? ORDER BY start"
        )
        rows = np.array(db.execute(query, (number,)).fetchall(), float).reshape(-1, 5)
        start, running, unrecorded, level, merged = rows.T
        query = (
            "SELECT value FROM wear_hours AS hours LEFT JOIN wear_conditions AS it"
            " ON it.indicator = hours.indicator AND it.tag = ? AND it.start = hours.start"
            " WHERE hours.indicator = ? ORDER BY hours.start"
        )
        kept = "SELECT DISTINCT tag FROM wear_conditions WHERE indicator = ?"
        tags = {
            tag: np.array(db.execute(query, (tag, number)).fetchall(), float).ravel()
            for (tag,) in db.execute(kept, (number,)).fetchall()
        }
        yield WearHours(unit, name, start, running, unrecorded, level, tags, int(merged.sum()))


def save_cleanings(db: Database, settings: Settings, cleanings: Cleanings) -> None:
    number = _number(db, settings, cleanings.unit, cleanings.indicator)
    db.execute(
        "DELETE FROM cleanings WHERE indicator = ? AND (source != 'detected' OR time > ?)",
        (number, cleanings.sought_from),
    )
    told_at = {("told", time): cleanings.told_at for time in cleanings.told[-1:]}
    db.executemany(
        "REPLACE INTO cleanings VALUES (?, ?, ?, ?)",
        [
            (number, source, time, told_at.get((source, time)))
            for source in _SOURCES
            for time in getattr(cleanings, source)
        ],
    )


def cleanings(db: Database, settings: Settings) -> Iterator[Cleanings]:
    query = "SELECT source, time, told_at FROM cleanings WHERE indicator = ? ORDER BY rowid"
    for unit, name, number in _known(db, settings):
        rows = db.execute(query, (number,)).fetchall()
        detected, told, withdrawn = (
            tuple(time for of, time, _ in rows if of == source) for source in _SOURCES
        )
        told_at = max((at for *_, at in rows if at), default=0.0)
        yield Cleanings(unit, name, tuple(sorted(detected)), told, withdrawn, told_at)


def _known(db: Database, settings: Settings) -> list[tuple[str, str, int]]:
    return [
        (unit, indicator.name, number)
        for indicator in settings.indicators
        for unit in settings.units
        for (number,) in db.execute(_FIND, (unit, indicator.name, indicator.expression))
    ]


def _number(db: Database, settings: Settings, unit: str, name: str) -> int:
    (formula,) = (it.expression for it in settings.indicators if it.name == name)
    key = unit, name, formula
    db.execute("INSERT OR IGNORE INTO indicators (unit, name, formula) VALUES (?, ?, ?)", key)
    return int(db.execute(_FIND, key).fetchone()[0])
