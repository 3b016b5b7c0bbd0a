"""``stillwatch import``"""

from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.file_options import print_notes, with_file_options
from stillwatch.cli.operate import who
from stillwatch.cli.options import ConfigPath
from stillwatch.cli.progress import progress
from stillwatch.cli.terminal import say
from stillwatch.history import ReadOptions
from stillwatch.model.times import duration_label, duration_words


@with_file_options
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="History files.")],
    config: ConfigPath,
    *,
    options: ReadOptions,
) -> None:
    """Load history, so that the daemon need not learn for a week first."""
    from stillwatch.config import load_config
    from stillwatch.history.archive import read_configured
    from stillwatch.service.describe import group_status, wear_views
    from stillwatch.service.importing import import_history
    from stillwatch.store.retention import REPRIEVE
    from stillwatch_engine.drift import describe

    loaded = load_config(config)
    history = read_configured(files, options, loaded)
    print_notes(history.notes)
    entry = {"command": "import", "who": who(), "files": [str(file) for file in files]}
    with progress("Importing", sum(unit.values.size for unit in history.units)) as advance:
        result = import_history(loaded, history, entry, advance)

    known = f"; {result.known:,} were there already" if result.known else ""
    print(f"Stored {result.added:,} readings{known}.")
    for unit in history.units:
        monitor = result.groups.runners[loaded.group_of[unit.name]].monitor
        view = describe(monitor.detector, monitor.settings.units.index(unit.name))
        state = "has its reference" if view.learned else f"has learned {view.progress:.0%}"
        print(f"  {unit.name} {state}.")
    if result.late:
        print(
            f"{result.late:,} readings are older than what the daemon has seen, so they were not "
            "analysed. To learn from them, use: stillwatch rebaseline UNIT --from TIME"
        )
    if result.expired:
        print(
            f"Some are older than retention ({duration_label(loaded.retention)}). The daemon keeps "
            f"them for {duration_words(REPRIEVE)} from its next start, so that rebaseline --from "
            "can use them."
        )
    say(*result.problems)
    for alert in result.alerts.statuses():
        if alert.notice.group in result.groups.runners:
            say(f"Still firing, and sent when the daemon starts: {alert.notice.summary}")
    for runner in result.groups.runners.values():
        for change in group_status(loaded, runner.monitor, {}, wear_views(runner.monitor)).standing:
            say(f"Standing change {change.id[:8]}: {change.summary}")
