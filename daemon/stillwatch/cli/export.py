"""``stillwatch export``, which works beside a running daemon."""

import sys
from typing import Annotated

import typer

from stillwatch.cli.options import ConfigPath, instant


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
