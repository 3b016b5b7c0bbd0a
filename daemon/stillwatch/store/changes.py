"""The changes that are not over: those with an alert, standing ones, and accepted ones."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import groupby
from typing import Any

from stillwatch.store.database import Database
from stillwatch_engine.facts import Change, Symptom
from stillwatch_engine.settings import Settings

_OF_CHANGE = [it.name for it in fields(Change) if it.name not in ("unit", "symptoms")]
_OF_SYMPTOM = [it.name for it in fields(Symptom)]
_COLUMNS = ["period", "place", "of_unit", *_OF_CHANGE, *_OF_SYMPTOM]
_INDICES = ("fired", "moved", "due", "settled", "back", "since", "stirred")
_FLAGS = ("confirmed", "twin_absent", "after_repair", "against_twin", "given_others")


def save(db: Database, settings: Settings, changes: Sequence[Change]) -> None:
    """Those of other tags, and of other periods, stay as they are."""
    period, tags = settings.period, settings.sensors + settings.conditions
    query = "SELECT rowid, tag FROM changes WHERE unit = ? AND period = ?"
    old = [row for unit in settings.units for row in db.execute(query, (unit, period))]
    db.executemany("DELETE FROM changes WHERE rowid = ?", [(at,) for at, tag in old if tag in tags])
    rows: list[dict[str, Any]] = []
    for change in changes:
        for it in change.symptoms:
            row = {name: getattr(change, name) for name in _OF_CHANGE} | asdict(it)
            row |= {name: row[name] * period for name in _INDICES if row[name] is not None}
            rows.append(row | {"period": period, "place": len(rows), "of_unit": bool(change.unit)})
    values = ", ".join(f":{name}" for name in _COLUMNS)
    db.executemany(f"INSERT INTO changes ({', '.join(_COLUMNS)}) VALUES ({values})", rows)


def load(db: Database, settings: Settings) -> list[Change]:
    query = f"SELECT {', '.join(_COLUMNS)} FROM changes WHERE unit = ? AND period = ?"
    rows = [
        _typed(dict(zip(_COLUMNS, row, strict=True)))
        for unit in settings.units
        for row in db.execute(query, (unit, settings.period))
    ]
    rows.sort(key=lambda row: (row["fired"], row["id"], row["place"]))
    changes = []
    for _, group in groupby(rows, key=lambda row: row["id"]):
        own = list(group)
        symptoms = [Symptom(**{name: row[name] for name in _OF_SYMPTOM}) for row in own]
        unit = own[0]["unit"] if own[0]["of_unit"] else None
        changes.append(
            Change(unit=unit, symptoms=symptoms, **{name: own[0][name] for name in _OF_CHANGE})
        )
    return changes


def _typed(row: dict[str, Any]) -> dict[str, Any]:
    """SQLite has no booleans, and keeps a NaN as NULL."""
    row |= {name: round(row[name] / row["period"]) for name in _INDICES if row[name] is not None}
    row |= {name: bool(row[name]) for name in _FLAGS}
    return row | {name: float("nan") for name in _OF_SYMPTOM if row[name] is None}
