"""What is normal for each unit: the stretches of time, and their samples as they were read."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stillwatch.model.times import MICRO, merged_spans
from stillwatch.store import names
from stillwatch.store.database import Database
from stillwatch.store.readings import VALUES_AT_ONCE, positions
from stillwatch_engine.facts import ReferenceSamples, Stretch
from stillwatch_engine.settings import Settings

_ROW = np.dtype([("time", "i8"), ("tag", "i8"), ("value", "f8"), ("held", "?"), ("suspect", "?")])


def save_stretches(db: Database, settings: Settings, stretches: Iterable[Stretch]) -> None:
    """Those of other sensors, and of other periods, stay as they are."""
    period = settings.period
    db.executemany(
        "DELETE FROM stretches WHERE unit = ? AND sensor = ? AND period = ?",
        [(unit, sensor, period) for unit in settings.units for sensor in settings.sensors],
    )
    for it in stretches:
        first, last = (it.span[0] * period, it.span[1] * period) if it.span else (None, None)
        key = it.unit, it.sensor, period, it.replaced
        db.execute(
            "INSERT INTO stretches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*key, first, last, it.samples, it.complete, it.rebaseline),
        )


def stretches(db: Database, settings: Settings) -> list[Stretch]:
    query = (
        "SELECT sensor, first, last, samples, complete, rebaseline, replaced FROM stretches"
        " WHERE unit = ? AND period = ?"
    )
    period, found = settings.period, []
    for unit in settings.units:
        for sensor, first, last, count, done, number, replaced in db.execute(query, (unit, period)):
            if sensor in settings.sensors:
                span = None if first is None else (round(first / period), round(last / period))
                found.append(Stretch(unit, sensor, span, count, bool(done), number, bool(replaced)))
    return found


def any_complete(db: Database, units: Sequence[str]) -> bool:
    """Whether any of the units has ever finished learning, under any sensors or period."""
    query = "SELECT 1 FROM stretches WHERE unit = ? AND complete"
    return any(db.execute(query, (unit,)).fetchone() for unit in units)


def add_samples(db: Database, settings: Settings, samples: ReferenceSamples) -> None:
    tags, period = settings.sensors + settings.conditions, round(settings.period * MICRO)
    numbers = names.numbered(db, [samples.unit, *tags])
    values = np.hstack([samples.sensors, samples.conditions])
    row, column = np.nonzero(np.isfinite(values))
    padding = (0, 0), (0, len(settings.conditions))
    columns = (
        samples.index[row] * period,
        np.array([numbers[tag] for tag in tags])[column],
        values[row, column],
        np.pad(~samples.fresh, padding)[row, column].astype(int),
        np.pad(samples.suspect, padding)[row, column].astype(int),
    )
    db.executemany(
        f"REPLACE INTO reference_samples VALUES ({numbers[samples.unit]}, {period}, ?, ?, ?, ?, ?)",
        zip(*(column.tolist() for column in columns), strict=True),
    )


def samples(
    db: Database, settings: Settings, stretches: Iterable[Stretch]
) -> Iterator[ReferenceSamples]:
    """Every unit's samples within these stretches, a piece at a time."""
    tags, period = settings.sensors + settings.conditions, round(settings.period * MICRO)
    numbers = names.known(db, [*settings.units, *tags])
    places = {numbers[tag]: at for at, tag in enumerate(tags) if tag in numbers}
    spans = merged_spans((it.span[0], it.span[1] + 1) for it in stretches if it.span)
    step = VALUES_AT_ONCE // len(tags)
    query = (
        "SELECT time, tag, value, held, suspect FROM reference_samples"
        " WHERE unit = ? AND period = ? AND time >= ? AND time < ?"
    )
    for unit in settings.units:
        for first, end in spans:
            for start in range(first, end, step):
                piece = start * period, min(start + step, end) * period
                rows = np.fromiter(db.execute(query, (numbers.get(unit), period, *piece)), _ROW)
                column = positions(rows["tag"], places)
                rows, column = rows[column >= 0], column[column >= 0]
                index, row = np.unique(rows["time"] // period, return_inverse=True)
                table = np.zeros((len(index), len(tags)), _ROW)
                table["value"], table["held"] = np.nan, True
                table[row, column] = rows
                own, conditions = np.split(table, [len(settings.sensors)], axis=1)
                yield ReferenceSamples(
                    unit, index, own["value"], ~own["held"], own["suspect"], conditions["value"]
                )
