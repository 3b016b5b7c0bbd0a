"""Deletes what has left the config, or gives it to a new name. Nothing else does either."""

from stillwatch.store import names
from stillwatch.store.database import Database
from stillwatch.store.inventory import SetAside
from stillwatch_engine.sampling.expression import renamed

_OF_VALUES = ("readings", "reference_samples")  # by the numbers of names
_OF_UNITS = (
    "units",
    "tags",
    "pauses",
    "reprieves",
    "dissimilarities",
    "grown",
    "growth",
    "marks",
    "changes",
)
_OF_TAGS = (("marks", "sensor"), ("changes", "tag"))
_OF_INDICATORS = ("wear_hours", "wear_conditions", "cleanings")
_ITS_INDICATORS = "indicator IN (SELECT id FROM indicators WHERE unit = ?)"


def forget(db: Database, item: SetAside) -> None:
    numbers = names.numbered(db, [item.unit, item.name])
    if item.kind == "unit":
        for table in _OF_VALUES:
            db.execute(f"DELETE FROM {table} WHERE unit = ?", (numbers[item.unit],))
        for table in ("stretches", *_OF_UNITS):
            db.execute(f"DELETE FROM {table} WHERE unit = ?", (item.unit,))
    elif item.kind == "tag":
        key = item.unit, item.name
        for table in _OF_VALUES:
            query = f"DELETE FROM {table} WHERE unit = ? AND tag = ?"
            db.execute(query, [numbers[name] for name in key])
        for table, column in ("stretches", "sensor"), *_OF_TAGS:
            db.execute(f"DELETE FROM {table} WHERE unit = ? AND {column} = ?", key)
        db.execute("DELETE FROM tags WHERE unit = ? AND tag = ?", key)
        db.execute(f"DELETE FROM wear_conditions WHERE {_ITS_INDICATORS} AND tag = ?", key)
    for number, name, formula in _indicators(db, item.unit):
        if item.kind == "unit" or (name, formula) == (item.name, item.formula):
            _drop_indicator(db, number)


def clashes(db: Database, item: SetAside, new: str) -> bool:
    """Whether the two names have read different values at one time, and so are not one thing."""
    numbers = names.known(db, [item.unit, item.name, new])
    if item.kind == "indicator" or new not in numbers:
        return False
    other = "b.unit = :new AND b.tag = a.tag"
    if item.kind == "tag":
        other = "a.tag = :old AND b.unit = a.unit AND b.tag = :new"
    given = {"unit": numbers.get(item.unit), "old": numbers.get(item.name), "new": numbers[new]}
    for table, key in ("readings", ""), ("reference_samples", " AND b.period = a.period"):
        query = (
            f"SELECT 1 FROM {table} AS a CROSS JOIN {table} AS b WHERE a.unit = :unit AND {other}"
            f"{key} AND b.time = a.time AND abs(a.value - b.value) > 1e-6 * abs(a.value) LIMIT 1"
        )
        if db.execute(query, given).fetchone():
            return True
    return False


def rename(db: Database, item: SetAside, new: str) -> None:
    """What the new name has gathered meanwhile is kept too. The two must not clash."""
    unit, old = item.unit, item.name
    numbers = names.numbered(db, [unit, old, new])
    if item.kind == "unit":
        for table in _OF_VALUES:
            query = f"UPDATE OR REPLACE {table} SET unit = ? WHERE unit = ?"
            db.execute(query, (numbers[new], numbers[old]))
        db.execute("UPDATE OR REPLACE grown SET unit = ? WHERE unit = ?", (new, old))
        for table in _OF_UNITS:  # of these, the newer is the truer
            db.execute(f"UPDATE OR IGNORE {table} SET unit = ? WHERE unit = ?", (new, old))
            db.execute(f"DELETE FROM {table} WHERE unit = ?", (old,))
        query = "SELECT DISTINCT sensor FROM stretches WHERE unit = ?"
        for (sensor,) in db.execute(query, (old,)).fetchall():
            _move_stretches(db, (old, sensor), (new, sensor))
        for number, name, formula in _indicators(db, old):
            _move_indicator(db, number, (new, name, formula))
    elif item.kind == "tag":
        for table in _OF_VALUES:
            query = f"UPDATE OR REPLACE {table} SET tag = ? WHERE unit = ? AND tag = ?"
            db.execute(query, (numbers[new], numbers[unit], numbers[old]))
        db.execute("UPDATE OR IGNORE tags SET tag = ? WHERE unit = ? AND tag = ?", (new, unit, old))
        db.execute("DELETE FROM tags WHERE unit = ? AND tag = ?", (unit, old))
        query = f"UPDATE OR REPLACE wear_conditions SET tag = ? WHERE {_ITS_INDICATORS} AND tag = ?"
        db.execute(query, (new, unit, old))
        for table, column in _OF_TAGS:
            query = f"UPDATE {table} SET {column} = ? WHERE unit = ? AND {column} = ?"
            db.execute(query, (new, unit, old))
        _move_stretches(db, (unit, old), (unit, new))
        for number, name, formula in _indicators(db, unit):
            if (changed := renamed(formula, old, new)) != formula:
                _move_indicator(db, number, (unit, name, changed))
    else:
        for number, name, formula in _indicators(db, unit):
            if (name, formula) == (old, item.formula):
                _move_indicator(db, number, (unit, new, formula))


def _move_stretches(db: Database, old: tuple[str, str], new: tuple[str, str]) -> None:
    """If the new name has finished learning meanwhile, ``rebaseline --undo`` brings that back."""
    where = "unit = ? AND sensor = ? AND period = ?"
    query = "SELECT period, complete FROM stretches WHERE unit = ? AND sensor = ? AND NOT replaced"
    learned = dict(db.execute(query, new))
    for period, complete in db.execute(query, old).fetchall():
        if learned.get(period):
            if complete:
                query = (
                    f"UPDATE OR REPLACE stretches SET replaced = 1 WHERE {where} AND NOT replaced"
                )
                db.execute(query, (*new, period))
            conflict = "IGNORE"
        else:
            conflict = "REPLACE"
        query = f"UPDATE OR {conflict} stretches SET unit = ?, sensor = ? WHERE {where}"
        db.execute(query, (*new, *old, period))
    db.execute("DELETE FROM stretches WHERE unit = ? AND sensor = ?", old)


def _indicators(db: Database, unit: str) -> list[tuple[int, str, str]]:
    return db.execute("SELECT id, name, formula FROM indicators WHERE unit = ?", (unit,)).fetchall()


def _move_indicator(db: Database, number: int, key: tuple[str, str, str]) -> None:
    query = "SELECT id FROM indicators WHERE unit = ? AND name = ? AND formula = ? AND id != ?"
    for (other,) in db.execute(query, (*key, number)).fetchall():
        # An indicator under a new name has gone through the stored readings, old hours included.
        query = (
            "DELETE FROM wear_hours WHERE indicator = ? AND"
            " start < (SELECT max(start + running) FROM wear_hours WHERE indicator = ?) AND"
            " start >= (SELECT min(start) FROM wear_hours WHERE indicator = ?)"
        )
        db.execute(query, (other, number, number))
        for table in _OF_INDICATORS:
            query = f"UPDATE OR IGNORE {table} SET indicator = ? WHERE indicator = ?"
            db.execute(query, (number, other))
        _drop_indicator(db, other)
    db.execute("UPDATE indicators SET unit = ?, name = ?, formula = ? WHERE id = ?", (*key, number))


def _drop_indicator(db: Database, number: int) -> None:
    for table in _OF_INDICATORS:
        db.execute(f"DELETE FROM {table} WHERE indicator = ?", (number,))
    db.execute("DELETE FROM indicators WHERE id = ?", (number,))
