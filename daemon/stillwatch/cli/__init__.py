"""The ``stillwatch`` command. Each module is thin, and imports heavy libraries only when run."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from stillwatch import __version__
from stillwatch.cli import (
    backup,
    check,
    compare,
    demo,
    discover,
    export,
    importing,
    operate,
    replay,
    run,
    status,
    wear,
)
from stillwatch.cli.terminal import say
from stillwatch.model.errors import UserError

app = typer.Typer(
    help="Has a column changed, is it the column or the feed, and when is the next cleaning due?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


_PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Getting started": {
        "demo": demo.demo,
        "discover": discover.discover,
        "check": check.check,
        "import": importing.import_files,
        "run": run.run,
    },
    "History files": {
        "compare": compare.compare,
        "replay": replay.replay,
        "wear": wear.wear,
    },
    "A running daemon": {
        "status": status.status,
        "accept": operate.accept,
        "confirm": operate.confirm,
        "reference": operate.reference,
        "rebaseline": operate.rebaseline,
        "shelve": operate.shelve,
        "pause": operate.pause,
        "resume": operate.resume,
        "cleaned": operate.cleaned,
        "test-alert": operate.test_alert,
    },
    "The store": {
        "export": export.export,
        "backup": backup.backup,
        "restore": backup.restore,
        "rename": operate.rename,
        "forget": operate.forget,
    },
}
for _panel, _commands in _PANELS.items():
    for _name, _command in _commands.items():
        app.command(_name, rich_help_panel=_panel)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stillwatch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The matrices are small, so BLAS threads only spin; one thread also makes sums repeatable.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing the numerical libraries makes many objects and no garbage, and so does exiting.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (UserError, OSError) as error:
        say(*f"stillwatch: {error}".split("\n"), file=sys.stderr)
        sys.exit(2)
