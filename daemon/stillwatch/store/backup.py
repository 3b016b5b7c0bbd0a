"""Copies of the store: making one, and putting one in its place."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stillwatch.model.errors import UserError
from stillwatch.store import alerts, database, meta
from stillwatch.store.database import FILE_NAME, Database
from stillwatch.store.files import drafted
from stillwatch.store.lock import locked
from stillwatch.store.schema import FORMAT_VERSION


class Restored(NamedTuple):
    replaced: Path | None  # where the store that was there has gone
    receivers_known: bool  # that store said what the receivers had been told


def back_up(state_dir: Path, target: Path) -> None:
    with database.reading(state_dir) as db:
        try:
            target.touch(0o600, exist_ok=False)
        except OSError as error:
            raise UserError(f"cannot make {target}: {error.strerror}") from None
        try:
            database.copy(db, target)
            with database.opened(target) as copy:
                database.check(copy, state_dir / FILE_NAME)
        except BaseException:
            target.unlink()
            raise


def restore(state_dir: Path, backup: Path) -> Restored:
    """The receivers have heard more than the backup knows, so that part is carried over."""
    store = state_dir / FILE_NAME
    replaced = store.with_name(f"{FILE_NAME}.replaced-{time.strftime('%Y%m%d-%H%M%S')}")
    with locked(state_dir), drafted(store) as draft:
        with database.opened(backup) as source:
            database.check(source, backup)
            database.copy(source, draft)
        with database.opened(draft, writable=True) as db, database.transaction(db):
            database.bring_up_to_date(db, state_dir)
            known = _carry_over(state_dir, db)
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{store}{suffix}").rename(f"{replaced}{suffix}")
    return Restored(replaced if replaced.exists() else None, known)


def _carry_over(state_dir: Path, db: Database) -> bool:
    """What the present store has told receivers, or has yet to. Returns whether that is all."""
    try:
        with database.reading(state_dir) as present:
            if database.format_of(present) != FORMAT_VERSION:
                return False
            ids = [meta.get(it, "client_id", str) for it in (db, present)]
            receivers = present.execute("SELECT * FROM receivers").fetchall()
            told = alerts.told(present)
            queue = present.execute(
                "SELECT receiver, queued, notice FROM outbox ORDER BY id"
            ).fetchall()
    except UserError:  # it is gone, or cannot be read
        return False
    if went_on := ids[0] in (None, ids[1]):  # from the backup; and was not made afresh since
        db.execute("DELETE FROM receivers")
        db.execute("DELETE FROM outbox")
    db.executemany("REPLACE INTO receivers VALUES (?, ?, ?)", receivers)
    known = alerts.told(db)
    for alert_id, notices in told.items():  # so that no notice of the backup's is sent again
        own = known.get(alert_id, {})
        news = {
            to: it for to, it in notices.items() if to not in own or own[to].severity != it.severity
        }
        alerts.save_told(db, alert_id, own | news)
    db.executemany("INSERT INTO outbox (receiver, queued, notice) VALUES (?, ?, ?)", queue)
    db.execute("DELETE FROM told WHERE receiver NOT IN (SELECT name FROM receivers)")
    return went_on
