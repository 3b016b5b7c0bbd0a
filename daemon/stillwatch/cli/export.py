"""``stillwatch export`` and ``stillwatch backup``, which both work beside a running daemon."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.options import ConfigPath, instant
from stillwatch.model.errors import UserError


def export(
    config: ConfigPath,
    events: Annotated[
        bool, typer.Option("--events", help="The journal as JSON lines, in place of samples.")
    ] = False,
    unit: Annotated[str | None, typer.Option(help="Only this unit's or group's samples.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
) -> None:
    """Print the stored samples as CSV, or the journal."""
    from stillwatch.config import load_config
    from stillwatch.store.database import reading

    loaded = load_config(config)
    span = instant("--from", start, loaded) or 0.0, instant("--to", end, loaded) or 2.0**40
    with reading(loaded.state_dir) as db:
        if events:
            from stillwatch.reports.export_journal import write_journal

            write_journal(db, span, sys.stdout.buffer)
        else:
            from stillwatch.reports.export_samples import write_samples

            write_samples(db, loaded, loaded.units_of(unit), span, sys.stdout.buffer)


def backup(
    target: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
    config: ConfigPath,
) -> None:
    """Copy the store to one consistent file."""
    import sqlite3

    from stillwatch.config import load_config
    from stillwatch.store.database import FILE_NAME, check, reading

    state_dir = load_config(config).state_dir
    with reading(state_dir) as db:
        try:
            target.touch(0o600, exist_ok=False)
        except OSError as error:
            raise UserError(f"cannot make {target}: {error.strerror}") from None
        try:
            # In one step, the copy is of one moment, and the daemon's writes cannot restart it.
            with closing(sqlite3.connect(target)) as copy:
                db.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                check(copy, state_dir)
        except BaseException as error:
            target.unlink()
            if isinstance(error, sqlite3.OperationalError):
                raise UserError(f"cannot write {target}: {error}") from None
            raise
    print(f"Saved {target}. To restore, put it in an empty state_dir as {FILE_NAME}.")
