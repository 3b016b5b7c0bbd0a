"""``stillwatch replay``"""

from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.file_options import print_notes, with_file_options
from stillwatch.cli.progress import progress
from stillwatch.cli.terminal import say
from stillwatch.history import ReadOptions
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import counted
from stillwatch.model.times import duration_label, plant_time

MOST_PRINTED = 20


@with_file_options
def replay(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="History files.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the three result files go.")],
    learn: Annotated[
        str | None,
        typer.Option(metavar="SPAN", help="How much is the reference: 7d, or 400 for 400 rows."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Without one, the files are twins.")
    ] = None,
    conditions: Annotated[
        str,
        typer.Option(metavar="A,B", help="Without a config: columns that are set, not watched."),
    ] = "",
    stopped_when: Annotated[
        str | None, typer.Option(metavar="TEST", help="Without a config: such as 'feed < 5'.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Show what would have fired on past data, with the same monitor as the daemon."""
    from stillwatch.config import load_config
    from stillwatch.history import read_history
    from stillwatch.history.archive import read_configured
    from stillwatch.replay import outputs, running, setup
    from stillwatch.service.describe import group_status, wear_views
    from stillwatch.text.notices import notice_for
    from stillwatch_engine.monitor import Monitor

    if config is None:
        history, learn = read_history(files, options), learn or "7d"
        named = [name.strip() for name in conditions.split(",") if name.strip()]
        loaded = setup.implied_config(history, options.timezone, named, stopped_when)
    elif conditions or stopped_when:
        raise UserError(f"set conditions and stopped_when in {config}, not as options beside it")
    else:
        loaded = load_config(config)
        history = read_configured(files, options, loaded)
    print_notes(history.notes)
    loaded.check_widths()

    groups = dict.fromkeys(loaded.group_of[unit.name] for unit in history.units)
    with progress("Replaying", sum(unit.values.size for unit in history.units)) as advance:
        runs = [
            run
            for name in groups
            for settings in [setup.settings_for(loaded, name, history, learn)]
            if (run := running.run(Monitor.create(name, settings), history, advance))
        ]
    if not any(map(outputs.learned_at, runs)):
        span = learn or duration_label(loaded.learn)
        raise UserError(f"learning for {span} leaves no data to watch; give a shorter --learn")

    events = sorted((event for run in runs for event in run.events), key=lambda it: it.time)
    notices = [notice_for(event, loaded) for event in events]
    try:
        out.mkdir(parents=True, exist_ok=True)
        outputs.write_alerts(out / "alerts.jsonl", notices)
        outputs.write_scores(out / "scores.csv", runs)
        outputs.write_report(out / "report.html", loaded, runs, notices, history.notes, files)
    except OSError as error:
        raise UserError(f"--out: cannot write {error.filename or out}: {error.strerror}") from None

    for notice in notices[:MOST_PRINTED]:
        say(f"{plant_time(notice.time, loaded.zone)}  {notice.status:<8}  {notice.summary}")
    if len(notices) > MOST_PRINTED:
        print(f"… and {len(notices) - MOST_PRINTED:,} more events.")
    for run in runs:
        status = group_status(loaded, run.monitor, {}, wear_views(run.monitor))
        say(*(f"Still standing at the end: {it.summary}" for it in status.standing))
        say(*(f"{unit.label}: {it}" for unit in status.units for it in unit.blind))
    count = len({notice.alert_id for notice in notices})
    alerts = counted(count, "alert") if count else "No alert"
    print(f"{alerts} would have fired. Open {out / 'report.html'}")
