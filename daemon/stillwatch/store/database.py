"""Opens the store, and refuses one that must not be touched."""

import fcntl
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from stillwatch.model.errors import UserError
from stillwatch.store.schema import APPLICATION_ID, FORMAT_VERSION, TABLES

FILE_NAME = "stillwatch.db"
CHECK_SECONDS = 0.3


def connect(state_dir: Path, *, read_only: bool = False) -> sqlite3.Connection:
    """A connection for one thread, to a store that exists. Write inside ``transaction``."""
    path = state_dir.absolute() / FILE_NAME
    try:
        path.stat()
    except FileNotFoundError:
        raise UserError(f"{state_dir} holds no store yet; run or import makes one") from None
    except OSError as error:
        raise UserError(f"cannot open {path}: {error.strerror}") from None
    uri = f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}"
    try:
        db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
    except sqlite3.OperationalError as error:
        raise _unusable(state_dir, error) from None
    except sqlite3.DatabaseError as error:
        raise damaged(state_dir, error) from None
    if application != APPLICATION_ID:
        raise damaged(state_dir, "it is not a stillwatch store")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, from a newer stillwatch; this one reads format "
            f"{FORMAT_VERSION}. Upgrade stillwatch, or restore a backup. The store is untouched."
        )
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA journal_size_limit = 16777216")
    return db


@contextmanager
def reading(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """A connection that cannot write, and that reports damage where it meets some."""
    with closing(connect(state_dir, read_only=True)) as db, _explaining(state_dir):
        yield db


@contextmanager
def writing(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """The same for a command that writes beside the daemon."""
    with closing(connect(state_dir)) as db, _explaining(state_dir):
        yield db


@contextmanager
def _explaining(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_ERROR:  # a fault of ours, in the SQL
            raise
        raise _unusable(state_dir, error) from None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(state_dir, error) from None
        raise


def _unusable(state_dir: Path, error: sqlite3.Error) -> UserError:
    no_room = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    hint = "is the disk full?" if no_room else "run this as the daemon's user, or as root"
    return UserError(f"cannot use {state_dir / FILE_NAME}: {error}; {hint}")


def damaged(state_dir: Path, cause: object) -> UserError:
    return UserError(
        f"{state_dir / FILE_NAME} is damaged: {cause}. Restore a backup, or move the folder away "
        "to start afresh. The store is untouched."
    )


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def own(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """The connection of the one process that may analyse: makes the store, or checks it."""
    try:
        state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        # The folder itself is locked, so there is no lock file to be left with the wrong owner.
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise UserError(f"cannot use {state_dir} as state_dir: {error.strerror}") from None
    try:
        if not _lock(folder, fcntl.LOCK_EX):
            time.sleep(0.2)  # is_owned holds the lock for an instant
            if not _lock(folder, fcntl.LOCK_EX):
                raise UserError(f"another stillwatch is running on {state_dir}; stop it first")
        if not (state_dir / FILE_NAME).exists():
            _create(state_dir)
            os.fsync(folder)
        with reading(state_dir) as db:
            check(db, state_dir, CHECK_SECONDS)
        with writing(state_dir) as db:
            db.execute("PRAGMA journal_mode = WAL")  # a restored backup is not in WAL mode
            yield db
    finally:
        os.close(folder)


def is_owned(state_dir: Path) -> bool:
    """Whether a daemon is running on ``state_dir``."""
    try:
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return False
    except OSError as error:
        raise UserError(f"cannot open {state_dir}: {error.strerror}") from None
    try:
        return not _lock(folder, fcntl.LOCK_SH)
    finally:
        os.close(folder)


def _lock(folder: int, mode: int) -> bool:
    try:
        fcntl.flock(folder, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _create(state_dir: Path) -> None:
    """Builds the store under another name, so that a crash cannot leave half of one."""
    draft = state_dir / f"{FILE_NAME}.new"
    try:
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(
                f"BEGIN; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; {TABLES} COMMIT;"
            )
        if os.geteuid() == 0:  # root acts for the service's user, who must be able to open it
            owner = state_dir.stat()
            os.chown(draft, owner.st_uid, owner.st_gid)
        draft.rename(state_dir / FILE_NAME)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"cannot make a store in {state_dir}: {error}") from None


def check(db: sqlite3.Connection, state_dir: Path, seconds: float = math.inf) -> None:
    """Looks for damage, for at most ``seconds``, so that a start does not slow with age."""
    deadline = time.monotonic() + seconds
    db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            return
        raise damaged(state_dir, error) from None
    finally:
        db.set_progress_handler(None, 0)
    if verdict != "ok":
        raise damaged(state_dir, verdict.splitlines()[-1])
