"""Loads history into the store, as if the daemon had been running."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from stillwatch.config import Config
from stillwatch.history import History
from stillwatch.history.archive import in_time_order
from stillwatch.model.errors import UserError
from stillwatch.model.times import EARLIEST, MICRO, MOST_AHEAD, rfc3339
from stillwatch.service.alerts import Alerts
from stillwatch.service.groups import Groups
from stillwatch.service.runner import GroupRunner
from stillwatch.store import journal, references, retention
from stillwatch.store.database import own
from stillwatch.store.readings import Rows
from stillwatch.store.unit_of_work import UnitOfWork


@dataclass
class Imported:
    groups: Groups
    alerts: Alerts
    added: int = 0
    known: int = 0  # readings that the store already had
    late: int = 0  # stored, but older than what a learned monitor has already seen
    expired: bool = False  # some are older than retention
    problems: list[str] = field(default_factory=list)


def import_history(
    config: Config, history: History, entry: Mapping[str, object], advance: Callable[[int], None]
) -> Imported:
    """Only the groups in the files are touched.

    Their alerts are journaled, and the daemon sends those that are still firing at the end.
    """
    config.check_widths()
    _check_times(history)
    names = list(dict.fromkeys(config.group_of[unit.name] for unit in history.units))
    with own(config.state_dir) as db:
        work = UnitOfWork(db, config.state_dir)
        alerts = Alerts(config, work)
        result = Imported(Groups(config, work, alerts, names), alerts)
        result.groups.rebuild(math.inf)
        for unit in history.units:
            work.add(retention.reprieve, unit.name, unit.times[0] / MICRO, unit.times[-1] / MICRO)
        for name in names:
            _import_group(result, result.groups.runners[name], history, work, advance)
        work.add(journal.record, "command", {**entry, "added": result.added})
        work.require()
        for unit in history.units:
            _, newest = retention.extent(db, unit.name) or (0, 0)
            result.expired |= bool(newest - unit.times[0] > config.retention * MICRO)
    return result


def _import_group(
    result: Imported,
    runner: GroupRunner,
    history: History,
    work: UnitOfWork,
    advance: Callable[[int], None],
) -> None:
    groups, settings = result.groups, runner.settings
    first = groups.config.channels.index((settings.units[0], settings.channels[0]))
    runner.bring_up_to_date()
    work.require()
    # A monitor that has heard something but learned nothing starts over, with the history first.
    start_over = bool(runner.monitor.clock) and not references.any_complete(work.db, settings.units)
    if start_over:
        result.alerts.end(runner.name, runner.monitor.clock, "history was imported")
        runner.discard("history was imported")
    late, added = _late(runner), list[Rows]()
    for part in in_time_order(history, settings.units, settings.channels):
        columns = (part.channel + first, part.time, part.value, part.lasting)
        groups.store(list(zip(*(column.tolist() for column in columns), strict=True)), added.append)
        work.require()
        groups.analyse()
        new = len(added.pop())
        result.added, result.known = result.added + new, result.known + len(part) - new
        advance(len(part))
    result.late += max(_late(runner) - late, 0)
    if not runner.ready:
        runner.rebuild(len(groups.config.channels), start_over=start_over)
    runner.analyse(finish=not start_over)
    runner.catch_up()
    runner.checkpoint()
    work.require()
    if problem := runner.failures.problem(groups.config.zone):
        result.problems.append(f"{runner.name}: {problem}")


def _late(runner: GroupRunner) -> int:
    return sum(map(runner.monitor.grid.late, range(len(runner.settings.units))))


def _check_times(history: History) -> None:
    if not history.timed:
        raise UserError("import needs a column of dates and times; name it with --time-column")
    for unit in history.units:
        for moment in (unit.times[0] / MICRO, unit.times[-1] / MICRO):
            if not EARLIEST <= moment <= time.time() + MOST_AHEAD:
                raise UserError(
                    f"{unit.name} has a reading at {rfc3339(moment)}, which is before 2000 or in "
                    "the future; remove that row, or check --timezone and the date order"
                )
