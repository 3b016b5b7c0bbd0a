"""Operator commands, left as files in ``state_dir``, so that only the daemon writes the store.

The daemon journals a command under its file's name, with the reply, and then removes the file.
"""

import logging
import secrets
import time
from pathlib import Path

import msgspec

from stillwatch.model.commands import Reply, Request
from stillwatch.model.errors import UserError
from stillwatch.store import journal
from stillwatch.store.database import Database
from stillwatch.store.files import drafted

log = logging.getLogger(__name__)


def submit(state_dir: Path, request: Request, order: str | None = None) -> str:
    """Returns the key of its reply. Requests are carried out by ``order``: by default, in turn."""
    key = f"request-{order or f'{time.time_ns()}-{secrets.token_hex(4)}'}.json"
    try:
        with drafted(state_dir / key, 0o644) as draft:
            draft.write_bytes(msgspec.json.encode(request))
    except OSError as error:
        hint = "; run this as the daemon's user, or as root" * isinstance(error, PermissionError)
        raise UserError(f"cannot write in {state_dir}: {error.strerror}{hint}") from None
    return key


def waiting(state_dir: Path) -> list[tuple[str, Request]]:
    found = []
    for path in sorted(state_dir.glob("request-*.json")):
        try:
            found.append((path.name, msgspec.json.decode(path.read_bytes(), type=Request)))
        except (OSError, ValueError) as error:
            log.warning("%s is not a command that can be read (%s), and is removed", path, error)
            remove(state_dir, path.name)
    return found


def remove(state_dir: Path, key: str) -> None:
    (state_dir / key).unlink(missing_ok=True)


def answer(db: Database, key: str | None, request: Request, reply: Reply) -> None:
    entry = msgspec.structs.asdict(request) | msgspec.structs.asdict(reply)
    journal.record(db, "command", entry, key)


def reply_to(db: Database, key: str) -> Reply | None:
    entry = journal.find(db, key)
    return None if entry is None else msgspec.json.decode(entry, type=Reply)
