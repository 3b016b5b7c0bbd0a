"""Which units and tags have been watched, their latest values, and their pauses."""

from collections.abc import Iterable, Sequence

from stillwatch.store.database import Database
from stillwatch_engine.facts import HeldValue, Pause
from stillwatch_engine.settings import Settings


def save(
    db: Database, group: str, settings: Settings, analysed: float, held: Iterable[HeldValue]
) -> None:
    """A group that had any of these units before is left without a cache, as that is now stale."""
    query = "SELECT group_name FROM units WHERE unit = ? AND group_name != ?"
    for unit in settings.units:
        for (former,) in db.execute(query, (unit, group)).fetchall():
            drop_cache(db, former)
        db.execute("REPLACE INTO units VALUES (?, ?, ?)", (unit, group, analysed))
        db.execute("UPDATE tags SET watched = 0 WHERE unit = ?", (unit,))
    db.executemany(
        "INSERT INTO tags (unit, tag, watched) VALUES (?, ?, 1)"
        " ON CONFLICT (unit, tag) DO UPDATE SET watched = 1",
        [(unit, tag) for unit in settings.units for tag in settings.channels],
    )
    db.executemany(
        "UPDATE tags SET time = ?, value = ?, lasting = ? WHERE unit = ? AND tag = ?",
        [(it.time, it.value, it.lasting, it.unit, it.tag) for it in held],
    )


def drop_cache(db: Database, group: str) -> None:
    db.execute("DELETE FROM cache WHERE group_name = ?", (group,))
    db.execute("DELETE FROM cache_inputs WHERE group_name = ?", (group,))


def groups(db: Database) -> dict[str, float]:
    """Every group that a unit was last in, and how far it has been analysed."""
    return dict(db.execute("SELECT group_name, max(analysed) FROM units GROUP BY group_name"))


def analysed(db: Database, units: Sequence[str]) -> float | None:
    """None if none of the units has been watched."""
    query = "SELECT analysed FROM units WHERE unit = ?"
    return max((time for unit in units for (time,) in db.execute(query, (unit,))), default=None)


def unwatched(db: Database, settings: Settings) -> list[tuple[str, str]]:
    """Each unit and sensor that is back in the config."""
    query = "SELECT tag FROM tags WHERE unit = ? AND NOT watched"
    left = ((unit, tag) for unit in settings.units for (tag,) in db.execute(query, (unit,)))
    return [(unit, tag) for unit, tag in left if tag in settings.sensors]


def held_values(db: Database, settings: Settings) -> list[HeldValue]:
    query = "SELECT tag, time, value, lasting FROM tags WHERE unit = ? AND value IS NOT NULL"
    return [
        HeldValue(unit, tag, time, value, bool(lasting))
        for unit in settings.units
        for tag, time, value, lasting in db.execute(query, (unit,))
        if tag in settings.channels
    ]


def pause(db: Database, unit: str, start: float) -> None:
    db.execute("INSERT INTO pauses VALUES (?, ?, NULL)", (unit, start))


def resume(db: Database, unit: str, end: float) -> None:
    db.execute("UPDATE pauses SET end = ? WHERE unit = ? AND end IS NULL", (end, unit))


def pauses(db: Database, units: Sequence[str]) -> list[Pause]:
    rows = db.execute("SELECT unit, start, end FROM pauses ORDER BY start, rowid")
    return [Pause(*row) for row in rows if row[0] in units]
