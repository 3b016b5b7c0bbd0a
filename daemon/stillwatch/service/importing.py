"""Loads history into the store, as if the daemon had been running."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from stillwatch.config import Config
from stillwatch.history import History
from stillwatch.history.archive import in_time_order
from stillwatch.model.errors import UserError
from stillwatch.model.times import EARLIEST, MICRO, MOST_AHEAD, rfc3339
from stillwatch.service.alerts import Alerts
from stillwatch.service.site import Site
from stillwatch.service.watch import Watch
from stillwatch.store import journal, readings
from stillwatch.store.database import own
from stillwatch.store.ledger import Ledger
from stillwatch_engine.monitor import Monitor

SAMPLES_AT_ONCE = 20_000


@dataclass
class Imported:
    site: Site
    alerts: Alerts
    added: int = 0
    known: int = 0  # readings that the store already had
    late: int = 0  # stored, but older than what a learned monitor has already seen


def import_history(
    config: Config, history: History, entry: Mapping[str, object], advance: Callable[[int], None]
) -> Imported:
    """Its alerts are journaled. Only those still firing at the end are sent, by the daemon."""
    _check_times(history)
    with own(config.state_dir) as db:
        ledger = Ledger(db, config.state_dir)
        alerts = Alerts(config, ledger, deliver=False)
        result = Imported(Site(config, ledger, alerts), alerts)
        ledger.require()
        for name in dict.fromkeys(config.group_of[unit.name] for unit in history.units):
            _import_group(result, result.site.watches[name], history, ledger, advance)
        ledger.add(lambda: journal.record(db, "command", {**entry, "added": result.added}))
        ledger.require()
        alerts.committed()
    return result


def _import_group(
    result: Imported, watch: Watch, history: History, ledger: Ledger, advance: Callable[[int], None]
) -> None:
    site, settings = result.site, watch.monitor.settings
    units = range(len(settings.units))
    first = site.config.channels.index((settings.units[0], settings.channels[0]))
    # A monitor that has heard something but learned nothing starts over, with the history first.
    afresh = watch.monitor.clock and watch.monitor.on_first_reference
    late = sum(map(watch.monitor.grid.late, units))
    for part in in_time_order(history, settings.units, settings.channels):
        columns = (part.channel + first, part.time, part.value, part.lasting)
        batch = list(zip(*(column.tolist() for column in columns), strict=True))
        if (rows := site.store(batch)) is None:
            raise UserError(ledger.problem)
        result.added += len(rows)
        result.known += len(batch) - len(rows)
        site.analyse()
        advance(len(batch))
    if afresh:
        _start_over(watch, ledger)
    else:
        result.late += sum(map(watch.monitor.grid.late, units)) - late
    watch.analyse(finish=not afresh)
    watch.catch_up()
    watch.checkpoint()
    ledger.require()


def _start_over(watch: Watch, ledger: Ledger) -> None:
    old, settings = watch.monitor, watch.monitor.settings
    watch.retire("history was imported")
    watch.monitor = Monitor.create(old.name, settings)
    watch.monitor.drift_alerts, watch.monitor.wear_alerts = old.drift_alerts, old.wear_alerts
    period = round(settings.period * MICRO)
    for span in readings.stretches(
        ledger.db, settings.units, readings.ALWAYS, period, SAMPLES_AT_ONCE
    ):
        watch.take(readings.stored(ledger.db, settings.units, settings.channels, span))
        watch.analyse()
    for unit in np.flatnonzero(old.stops.paused):
        watch.changed(watch.monitor.pause(int(unit)))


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
