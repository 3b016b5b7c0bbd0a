"""The numbers that stand for units and tags in the tables of values."""

from collections.abc import Iterable

from stillwatch.store.database import Database


def known(db: Database, names: Iterable[str]) -> dict[str, int]:
    """The numbers of those names that have one."""
    query = "SELECT id FROM names WHERE name = ?"
    return {name: number for name in set(names) for (number,) in db.execute(query, (name,))}


def numbered(db: Database, names: Iterable[str]) -> dict[str, int]:
    """Gives a number to each name that has none."""
    names = list(dict.fromkeys(names))
    db.executemany("INSERT OR IGNORE INTO names (name) VALUES (?)", [(name,) for name in names])
    return known(db, names)
