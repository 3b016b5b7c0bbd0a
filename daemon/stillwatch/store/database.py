"""Opens the store, and refuses one that must not be touched."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from stillwatch.model.errors import UserError
from stillwatch.store.files import drafted
from stillwatch.store.lock import locked
from stillwatch.store.schema import APPLICATION_ID, FORMAT_VERSION, STATEMENTS

log = logging.getLogger(__name__)

Database: TypeAlias = sqlite3.Connection
StoreError: TypeAlias = sqlite3.Error

FILE_NAME = "stillwatch.db"
CHECK_SECONDS = 0.3


def reading(state_dir: Path) -> AbstractContextManager[Database]:
    """A connection for one thread, which cannot write."""
    with suppress(PermissionError):  # which is named below
        if not (state_dir / FILE_NAME).exists():
            raise UserError(f"{state_dir} holds no store yet; run or import makes one")
    return opened(state_dir / FILE_NAME)


@contextmanager
def own(state_dir: Path, before_migrating: Callable[[], None] = lambda: None) -> Iterator[Database]:
    """The one connection that writes. Makes the store, or checks it and migrates it."""
    path = state_dir / FILE_NAME
    with locked(state_dir):
        if not path.exists():
            _create(path)
        with opened(path) as db:
            check(db, path, CHECK_SECONDS)
            if (version := format_of(db)) < FORMAT_VERSION:
                kept = path.with_name(f"{FILE_NAME}.format-{version}")
                log.info(
                    "Migrating the store to format %d, with a copy in %s", FORMAT_VERSION, kept
                )
                before_migrating()
                with drafted(kept, 0o600) as draft:
                    copy(db, draft)
        with opened(path, writable=True) as db:
            if version < FORMAT_VERSION:
                with transaction(db):
                    bring_up_to_date(db, state_dir)
            db.execute("PRAGMA journal_mode = WAL")  # a restored backup is not in WAL mode
            yield db


@contextmanager
def opened(path: Path, *, writable: bool = False) -> Iterator[Database]:
    """Refuses what is no store or a newer one, and names the cause of what SQLite raises later."""
    try:
        path.stat()
    except OSError as error:
        raise UserError(f"cannot open {path}: {error.strerror}") from None
    uri = f"{path.absolute().as_uri()}?mode={'rw' if writable else 'ro'}"
    with (
        _explaining(path),
        closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)) as db,
    ):
        if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise damaged(path, "it is not a stillwatch store")
        if (version := format_of(db)) > FORMAT_VERSION:
            raise UserError(
                f"{path} has format {version}, from a newer stillwatch; this one reads format "
                f"{FORMAT_VERSION}. Upgrade stillwatch, or restore a backup. It is untouched."
            )
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 16777216")
        yield db


def format_of(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def bring_up_to_date(db: Database, state_dir: Path) -> None:
    """Call it in a transaction, so that an interruption leaves the store as it was."""
    if format_of(db) == 1:
        from stillwatch.store.format_1 import migrate  # needs NumPy

        migrate(db, state_dir)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def copy(db: Database, target: Path) -> None:
    """In one step, so that the copy is of one moment, and the daemon's writes cannot restart it."""
    try:
        with closing(sqlite3.connect(target)) as other:
            db.backup(other)
            other.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot write {target}: {error}; is the disk full?") from None


def check(db: Database, path: Path, seconds: float = math.inf) -> None:
    """Looks for damage, for at most ``seconds``, so that a start does not slow with age."""
    deadline = time.monotonic() + seconds
    db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            return
        raise damaged(path, error) from None
    finally:
        db.set_progress_handler(None, 0)
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])


def damaged(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path} is damaged: {cause}. Restore a backup, or move the folder away to start afresh. "
        "The store is untouched."
    )


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, error) from None
        if code == sqlite3.SQLITE_ERROR or not isinstance(error, sqlite3.OperationalError):
            raise  # a fault of ours, in the SQL
        no_room = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        hint = "is the disk full?" if no_room else "run this as the daemon's user, or as root"
        raise UserError(f"cannot use {path}: {error}; {hint}") from None


def _create(path: Path) -> None:
    try:
        with drafted(path) as draft, closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(f"BEGIN; {';'.join(STATEMENTS)}; COMMIT;")
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"cannot make a store in {path.parent}: {error}") from None
