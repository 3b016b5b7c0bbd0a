"""Copies of the store: making one, and putting one in its place."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stillwatch.model.errors import UserError
from stillwatch.store import database
from stillwatch.store.database import FILE_NAME
from stillwatch.store.files import drafted
from stillwatch.store.lock import locked
from stillwatch.store.schema import FORMAT_VERSION

_WHAT_RECEIVERS_KNOW = ("receivers", "told", "outbox")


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
        known = _what_receivers_know(state_dir)
        with database.opened(draft, writable=True) as db, database.transaction(db):
            database.bring_up_to_date(db, state_dir)
            for table, rows in known.items():
                db.execute(f"DELETE FROM {table}")
                for row in rows:
                    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{store}{suffix}").rename(f"{replaced}{suffix}")
    return Restored(replaced if replaced.exists() else None, bool(known))


def _what_receivers_know(state_dir: Path) -> dict[str, list[Any]]:
    """Nothing, if the store is gone or cannot be read."""
    with suppress(UserError), database.reading(state_dir) as db:
        if database.format_of(db) == FORMAT_VERSION:
            return {it: db.execute(f"SELECT * FROM {it}").fetchall() for it in _WHAT_RECEIVERS_KNOW}
    return {}
