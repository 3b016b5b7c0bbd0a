"""What is normal for each unit: the times that count, and their samples as they were read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from stillwatch.model.times import MICRO, merged_spans
from stillwatch.store import names
from stillwatch.store.database import Database
from stillwatch.store.readings import VALUES_AT_ONCE, positions
from stillwatch_engine.facts import Growth, Mark, ReferenceSamples, Stretch
from stillwatch_engine.settings import Settings

_ROW = np.dtype([("time", "i8"), ("tag", "i8"), ("value", "f8"), ("held", "?")])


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


def save_growth(db: Database, group: str, settings: Settings, growth: Growth) -> None:
    """Also deletes the samples that the reference has let go. Save the stretches first."""
    period, micros = settings.period, round(settings.period * MICRO)
    for unit, restarted in zip(settings.units, growth.restarted, strict=True):
        db.execute("DELETE FROM grown WHERE unit = ? AND period = ?", (unit, period))
        spans = [(unit, period, first * period, last * period) for first, last in growth.pages]
        db.executemany("INSERT INTO grown VALUES (?, ?, ?, ?)", spans)
        state = growth.admitted * period, growth.seen, growth.fitted * period, restarted * period
        db.execute("REPLACE INTO growth VALUES (?, ?, ?, ?, ?, ?)", (unit, period, *state))
    # The stretches of units and sensors that have left the config count too.
    query = (
        "SELECT DISTINCT first, last FROM stretches WHERE period = ? AND first IS NOT NULL"
        " AND unit IN (SELECT unit FROM units WHERE group_name = ?)"
    )
    anchors = [
        (round(a / period), round(b / period)) for a, b in db.execute(query, (period, group))
    ]
    kept = merged_spans(
        [(a, b + 1) for a, b in (*anchors, *growth.pages)] + [(growth.admitted, 2**62 // micros)]
    )
    numbers = names.known(db, [*settings.units, *settings.channels])
    tags = ", ".join(str(numbers[tag]) for tag in settings.channels if tag in numbers)
    db.executemany(
        f"DELETE FROM reference_samples WHERE unit = ? AND period = {micros}"
        f" AND time >= ? AND time < ? AND tag IN ({tags})",
        [
            (numbers.get(unit), start * micros, end * micros)
            for unit in settings.units
            for (_, start), (end, _) in pairwise([(0, 0), *kept])
        ],
    )


def growth(db: Database, settings: Settings) -> Growth:
    period, pages, states = settings.period, [], []
    for unit in settings.units:
        spans = db.execute(
            "SELECT first, last FROM grown WHERE unit = ? AND period = ?", (unit, period)
        )
        pages += [(round(first / period), round(last / period) + 1) for first, last in spans]
        query = "SELECT admitted, seen, fitted, restarted FROM growth WHERE unit = ? AND period = ?"
        states.append(db.execute(query, (unit, period)).fetchone() or (0, 0, 0, 0))
    admitted, seen, fitted, _ = map(max, zip(*states, strict=True))
    return Growth(
        tuple((first, end - 1) for first, end in merged_spans(pages)),
        round(admitted / period),
        seen,
        round(fitted / period),
        tuple(round(state[3] / period) for state in states),
    )


def save_marks(db: Database, settings: Settings, marks: Iterable[Mark]) -> None:
    """Those of other sensors, and of other periods, stay as they are."""
    period, query = settings.period, "SELECT rowid, sensor FROM marks WHERE unit = ? AND period = ?"
    old = [row for unit in settings.units for row in db.execute(query, (unit, period))]
    db.executemany(
        "DELETE FROM marks WHERE rowid = ?",
        [(at,) for at, sensor in old if sensor in (None, *settings.sensors)],
    )
    db.executemany(
        "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                it.unit,
                it.sensor,
                period,
                it.first * period,
                it.last * period,
                it.source,
                it.normal,
                it.offset,
                it.change,
            )
            for it in marks
        ],
    )


def marks(db: Database, settings: Settings) -> list[Mark]:
    period = settings.period
    query = (
        "SELECT unit, sensor, first, last, source, normal, offset, change FROM marks"
        f" WHERE period = ? AND unit IN ({', '.join('?' * len(settings.units))}) ORDER BY rowid"
    )
    return [
        Mark(unit, sensor, round(first / period), round(last / period), source, bool(normal), *rest)
        for unit, sensor, first, last, source, normal, *rest in db.execute(
            query, (period, *settings.units)
        )
        if sensor in (None, *settings.sensors)
    ]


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
    )
    db.executemany(
        f"REPLACE INTO reference_samples VALUES ({numbers[samples.unit]}, {period}, ?, ?, ?, ?)",
        zip(*(column.tolist() for column in columns), strict=True),
    )


def samples(
    db: Database, settings: Settings, stretches: Iterable[Stretch], grown: Growth
) -> Iterator[ReferenceSamples]:
    """Every unit's samples within the stretches and the later time, a piece at a time."""
    tags, period = settings.sensors + settings.conditions, round(settings.period * MICRO)
    numbers = names.known(db, [*settings.units, *tags])
    places = {numbers[tag]: at for at, tag in enumerate(tags) if tag in numbers}
    spans = merged_spans(
        (a, b + 1) for a, b in (*grown.pages, *(it.span for it in stretches if it.span))
    )
    step = VALUES_AT_ONCE // len(tags)
    query = (
        "SELECT time, tag, value, held FROM reference_samples"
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
                yield ReferenceSamples(unit, index, own["value"], ~own["held"], conditions["value"])
