"""Migrates a store of format 1, which kept each group's monitor as one MessagePack blob.

The blob is read as plain data, by the field names that it had then. Its facts go to their tables,
and the rest is left for the next start to rebuild.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stillwatch.model.commands import Request
from stillwatch.model.notice import decode_notice
from stillwatch.model.status import Shelf
from stillwatch.store import alerts, journal, meta, outbox, references, requests, units, wear
from stillwatch.store.database import FILE_NAME, Database, damaged
from stillwatch.store.schema import STATEMENTS
from stillwatch_engine.facts import Cleanings, HeldValue, ReferenceSamples, Stretch, WearHours
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.settings import Indicator, Settings

Plain = dict[str, Any]

_NEVER, _FOREVER = -(2**60), 2**40
_INPUT = np.dtype([("channel", "<i8"), ("time", "<i8"), ("value", "<f8"), ("lasting", "?")])


def migrate(db: Database, state_dir: Path) -> None:
    db.execute("ALTER TABLE alerts RENAME TO firing")
    for statement in STATEMENTS:
        db.execute(statement)
    commands = [entry for _, kind, entry in journal.entries(db, 0, np.inf) if kind == "command"]
    for (group,) in db.execute("SELECT name FROM checkpoints").fetchall():
        (blob,) = db.execute("SELECT state FROM checkpoints WHERE name = ?", (group,)).fetchone()
        if zlib.crc32(packed := memoryview(blob)[4:]).to_bytes(4) != blob[:4]:
            raise damaged(state_dir / FILE_NAME, "a saved monitor does not match its checksum")
        _group(db, msgspec.msgpack.decode(packed), commands)
    _alerts(db)
    _receivers(db)
    _requests(db, state_dir)
    for table in ("checkpoints", "inputs", "firing", "requests"):
        db.execute(f"DROP TABLE {table}")
    db.execute("DELETE FROM meta WHERE key IN ('shelves', 'receivers', 'silence')")
    db.execute("DELETE FROM meta WHERE key LIKE 'told:%'")


def _array(packed: list[Any]) -> Any:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)


def _group(db: Database, monitor: Plain, commands: list[Plain]) -> None:
    old = monitor["settings"]
    settings = Settings(
        tuple(old["units"]),
        tuple(old["sensors"]),
        old["period"],
        old["learn"],
        tuple(old["conditions"]),
        tuple(old["states"]),
        tuple(
            Indicator(it["name"], Expression(it["expression"]).formula, it["limit"])
            for it in old["indicators"]
        ),
        settle=old["settle"],
    )
    analysed = _analysed(monitor["grid"]) * settings.period
    held = list(_held_values(db, monitor, settings))
    units.save(db, monitor["name"], settings, analysed, held)
    _pauses(db, monitor, settings, analysed, commands)
    stretches = []
    for at, unit in enumerate(settings.units):
        reference = monitor["detector"]["library"]["references"][at]
        counts = monitor["windows"]["units"][at]
        current = reference["stretches"], counts["track"], counts["lesson"]
        stretches += _stretches(settings, unit, *current, replaced=False)
        for older in reference["undo"]:
            earlier = older, counts["replaced"], counts["interrupted"]
            stretches += _stretches(settings, unit, *earlier, replaced=True)
        lasting = {it.tag for it in held if it.unit == unit and it.lasting}
        holds = _array(monitor["grid"]["holds"])[: len(settings.sensors)]
        holds = np.where([tag in lasting for tag in settings.sensors], _FOREVER, holds)
        if reference["size"]:
            references.add_samples(db, settings, _samples(settings, unit, reference, holds))
    references.save_stretches(db, settings, stretches)
    for name, tracker in monitor["trackers"].items():
        _wear(db, settings, name, tracker)


def _analysed(grid: Plain) -> int:
    """The index after the newest sample that the grid had released."""
    _, closed, _, filled, _, head, waiting = _array(grid["units"]).T
    queued = _array(grid["queue_index"])[np.arange(len(head)), head]
    return max(int(np.where(waiting > 0, queued, np.minimum(closed, filled + 1)).max()), 0)


def _held_values(db: Database, monitor: Plain, settings: Settings) -> Iterator[HeldValue]:
    """A later one for a tag replaces an earlier."""
    held, holds = _array(monitor["grid"]["held"]), _array(monitor["grid"]["holds"])
    for (u, c), value in np.ndenumerate(held[..., 0]):
        _, since, until = held[u, c].tolist()
        if until > _NEVER and np.isfinite(value):
            lasting = bool(until >= _FOREVER > holds[c])
            about = settings.units[u], settings.channels[c]
            yield HeldValue(*about, since * settings.period, float(value), lasting)
    query = "SELECT readings FROM inputs WHERE name = ? ORDER BY id"
    for (blob,) in db.execute(query, (monitor["name"],)).fetchall():
        rows = np.frombuffer(blob, _INPUT)
        for channel, time, value, _ in rows[rows["lasting"] & np.isfinite(rows["value"])].tolist():
            u, c = divmod(channel, len(settings.channels))
            yield HeldValue(settings.units[u], settings.channels[c], time / 1e6, value, True)


def _pauses(
    db: Database, monitor: Plain, settings: Settings, analysed: float, commands: list[Plain]
) -> None:
    """Past pauses are known only from the journal, and so by the wall clock."""
    for at, unit in enumerate(settings.units):
        start = None
        for it in commands:
            if it.get("target") in (None, unit, monitor["name"]) and it.get("when", 0) <= analysed:
                if it["command"] == "pause":
                    start = start or it["when"]
                elif it["command"] == "resume" and start:
                    units.pause(db, unit, start)
                    units.resume(db, unit, it["when"])
                    start = None
        if _array(monitor["gate"]["paused"])[at]:
            last = int(_array(monitor["detector"]["filters"]["last"])[at])  # its last running row
            units.pause(db, unit, max(last + 1, 0) * settings.period)


def _stretches(
    settings: Settings,
    unit: str,
    arrays: Plain,
    track: Plain | None,
    lesson: Plain | None,
    *,
    replaced: bool,
) -> list[Stretch]:
    """The stretch from which d_α had learned, or was learning, is that of the last rebaseline."""
    first, last, rows, done = (_array(arrays[key]) for key in ("first", "last", "rows", "done"))
    began = track["first"] if track else _NEVER
    if lesson and lesson["kept"]:
        began = _array(lesson["index"])[0]
    distance = np.abs(first - began)
    latest = (distance == distance.min()) * (1 if replaced else 2)
    return [
        Stretch(unit, sensor, (start, end) if count else None, count, complete, number, replaced)
        for sensor, start, end, count, complete, number in zip(
            settings.sensors,
            *(array.tolist() for array in (first, last, rows, done, latest)),
            strict=True,
        )
    ]


def _samples(settings: Settings, unit: str, reference: Plain, holds: Any) -> ReferenceSamples:
    """Format 1 kept only fresh readings, so the values that were held between them are put back."""
    size, sensors = reference["size"], len(settings.sensors)
    kept, newest = np.unique(_array(reference["index"])[:size][::-1], return_index=True)
    values = _array(reference["values"])[size - 1 - newest].astype(float)
    # A gap that is shorter than the settling after a stop was running time with nothing fresh.
    gaps = np.diff(kept, append=kept[-1] + 1)
    repeats = np.where(gaps <= min(holds.max(), settings.settle) + 1, gaps, 1)
    row = np.repeat(np.arange(len(kept)), repeats)
    index = kept[row] + np.arange(len(row)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    readings = values[row, :sensors]
    fresh = np.isfinite(readings) & (index == kept[row])[:, None]
    source = np.maximum.accumulate(np.where(fresh, np.arange(len(row))[:, None], 0))
    standing = np.take_along_axis(readings, source, axis=0)
    standing[index[:, None] - index[source] > holds] = np.nan
    conditions = values[row, sensors : sensors + len(settings.conditions)]
    return ReferenceSamples(unit, index, standing, fresh, conditions)


def _wear(db: Database, settings: Settings, name: str, tracker: Plain) -> None:
    model = tracker["last"]["model"]
    for at, unit in enumerate(settings.units):
        log, marks = tracker["logs"][at], tracker["marks"][at]
        start, age, running, level, *columns = _array(log["rows"]).T
        unrecorded = np.diff(age + running, prepend=0) - running
        tags = dict(zip(tracker["tags"], columns, strict=True))
        hours = WearHours(unit, name, start, running, unrecorded, level, tags, log["folded"])
        wear.add_hours(db, settings, hours)
        detected = model["scale"]["steps"][at] if model else ()
        told = marks["told"], marks["withdrawn"], marks["told_at"]
        wear.save_cleanings(db, settings, Cleanings(unit, name, detected, *told))


def _alerts(db: Database) -> None:
    """The journal has every event of every alert."""
    episodes: dict[str, dict[str, int]] = defaultdict(dict)  # by alert, then blamed sensor
    for (entry,) in db.execute("SELECT entry FROM journal WHERE type = 'alert' ORDER BY id"):
        notice = decode_notice(entry)
        told = episodes[notice.alert_id]
        for it in notice.evidence:
            told[it.sensor] = max(told.get(it.sensor, 0), it.episode)
        alerts.save(db, alerts.Alert(notice, tuple(told), sum(told.values())))
    alerts.save_shelves(db, meta.get(db, "shelves", list[Shelf]) or [])


def _receivers(db: Database) -> None:
    known = meta.get(db, "receivers", list[dict[str, str]]) or []
    rows = [outbox.Identity(it["name"], it["type"], it["address"]) for it in known]
    db.executemany("INSERT INTO receivers VALUES (?, ?, ?)", rows)
    for alert_id, sent in db.execute("SELECT alert_id, sent FROM firing WHERE sent IS NOT NULL"):
        notice, severities = decode_notice(sent), meta.get(db, f"told:{alert_id}", dict[str, str])
        told = {
            receiver: msgspec.structs.replace(notice, severity=severity)
            for receiver, severity in (severities or {}).items()
        }
        alerts.save_told(db, alert_id, told)


def _requests(db: Database, state_dir: Path) -> None:
    """Commands that were waiting come before any given since."""
    for left in state_dir.glob("request-0-*.json"):  # by a migration that was interrupted
        left.unlink()
    for number, request in db.execute("SELECT id, request FROM requests WHERE reply IS NULL"):
        requests.submit(state_dir, msgspec.json.decode(request, type=Request), f"0-{number:012}")
