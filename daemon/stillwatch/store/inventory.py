"""What the store keeps for each unit, and which of that a config leaves out."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stillwatch.config import Config
from stillwatch.store import meta
from stillwatch.store.database import Database
from stillwatch.store.retention import extent


@dataclass
class Kept:
    group: str | None  # the last that it was in
    tags: set[str] = field(default_factory=set)  # that have given a value
    watched: set[str] = field(default_factory=set)  # tags that have been in a config
    learning: set[str] = field(default_factory=set)  # sensors that have begun to
    learned: set[tuple[str, float]] = field(default_factory=set)  # sensor and period
    wear: dict[tuple[str, str], float] = field(default_factory=dict)  # seconds, by name and formula


@dataclass
class Inventory:
    units: dict[str, Kept]  # without those that never gave a reading
    retention: float | None  # of the last config that a daemon ran


class SetAside(NamedTuple):
    kind: Literal["unit", "tag", "indicator"]
    unit: str
    name: str
    formula: str | None = None


def take(db: Database) -> Inventory:
    groups = dict(db.execute("SELECT unit, group_name FROM units"))
    names = [name for (name,) in db.execute("SELECT name FROM names ORDER BY id")]
    kept = {unit: Kept(groups.get(unit)) for unit in names if extent(db, unit)}

    def of(unit: str) -> Kept:
        return kept.setdefault(unit, Kept(groups.get(unit)))

    for unit, tag in db.execute("SELECT unit, tag FROM tags WHERE value IS NOT NULL"):
        of(unit).tags.add(tag)
    query = "SELECT unit, sensor, period FROM stretches WHERE complete AND NOT replaced"
    for unit, sensor, period in db.execute(query):
        of(unit).learned.add((sensor, period))
        of(unit).tags.add(sensor)
    end = "(SELECT {}(start) FROM wear_hours WHERE indicator = id)"
    query = f"SELECT unit, name, formula, {end.format('max')} - {end.format('min')} FROM indicators"
    for unit, name, formula, seconds in db.execute(query):
        if seconds is not None:
            of(unit).wear[name, formula] = seconds
    for unit, tag in db.execute("SELECT unit, tag FROM tags"):
        if unit in kept:
            kept[unit].watched.add(tag)
    for unit, sensor in db.execute("SELECT unit, sensor FROM stretches WHERE NOT complete"):
        if unit in kept and sensor in kept[unit].tags:
            kept[unit].learning.add(sensor)
    return Inventory(kept, (meta.get(db, "config", dict) or {}).get("retention"))


def set_aside(kept: Inventory, config: Config) -> list[SetAside]:
    """A unit that is set aside stands for its tags and indicators too."""
    found = []
    for unit, it in kept.units.items():
        if unit not in config.group_of:
            found.append(SetAside("unit", unit, unit))
            continue
        group = config.groups[config.group_of[unit]]
        found += [
            SetAside("tag", unit, tag) for tag in sorted(it.tags) if tag not in group.channels
        ]
        present = {(name, wear.formula(name)) for name, wear in group.wear.items()}
        found += [SetAside("indicator", unit, *key) for key in it.wear if key not in present]
    return found
