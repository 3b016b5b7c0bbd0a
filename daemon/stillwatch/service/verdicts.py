"""``accept``, ``confirm`` and ``reference``: what an operator says is normal, and what is not."""

from dataclasses import replace

from stillwatch.config import Config
from stillwatch.model.commands import Request
from stillwatch.model.errors import UserError
from stillwatch.model.notice import Notice
from stillwatch.model.times import plant_time
from stillwatch.service import recall
from stillwatch.service.groups import Groups
from stillwatch.service.runner import GroupRunner
from stillwatch.store import alerts
from stillwatch.store.database import Database, format_of, reading
from stillwatch.store.schema import FORMAT_VERSION
from stillwatch.text.reference import holdings
from stillwatch_engine.drift import restoring, verdicts
from stillwatch_engine.drift.changes import Changes
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import Mark, Source
from stillwatch_engine.findings import OF_CHANGES
from stillwatch_engine.sampling.observations import Observations


def alert_meant(db: Database, groups: Groups, given: str) -> Notice:
    """The last notice of the one alert whose id begins so."""
    found = alerts.beginning_with(db, given.strip().lower())
    if not found:
        raise UserError(f"there is no alert with the id {given!r}; stillwatch status lists the ids")
    if len(found) > 1:
        raise UserError(f"several alerts have an id that begins with {given!r}; give more of it")
    if found[0].kind not in OF_CHANGES:
        instead = "stillwatch cleaned" if found[0].kind == "wear" else "stillwatch pause"
        raise UserError(
            f"a {found[0].kind} alert is no change to be learned; use {instead}, or shelve it"
        )
    if found[0].group not in groups.runners:
        raise UserError(f"that alert was about {found[0].group!r}, which has left the config")
    return found[0]


def accept(db: Database, runner: GroupRunner, notice: Notice, undo: bool) -> str:
    detector, settings = runner.monitor.detector, runner.settings
    if undo:
        verdicts.withdraw(detector, notice.alert_id)
        return "it is no longer accepted; if it is still there, it is a standing change"
    first, last = (round(it / settings.period) for it in (notice.since, notice.time))
    if change := detector.changes.find(notice.alert_id):
        learned = verdicts.accept(detector, change, _latest(db, runner, first, detector.index))
        runner.changed(runner.monitor.review(verdicts.ACCEPTED), learned)
        if change.kind == "sensor":
            return "accepted; the sensor is neither watched nor learned until it reads again"
        return "accepted as normal; the unit is judged around it from now on"
    if notice.settled:
        raise Refusal(
            "that standing change is over, or part of a later one; stillwatch status lists those"
        )
    if notice.kind == "sensor":
        raise Refusal("it is over, and what a failed sensor read is not learned")
    if (history := _latest(db, runner, first, last)) is None:
        raise Refusal("it is over, and its readings are no longer stored")
    sensors = [None] if notice.kind == "operating_point" else [*notice.sensors]
    marks = [
        Mark(unit, sensor, first, last, "accepted", normal=True, change=notice.alert_id)
        for unit in settings.units
        for sensor in sensors
        if notice.unit in (unit, None) and sensor in (None, *settings.sensors)
    ]
    runner.changed([], verdicts.mark(detector, marks, history))
    return "that alert has ended; its time has joined the reference, whose limits widen to hold it"


def confirm(runner: GroupRunner, notice: Notice, undo: bool) -> str:
    detector = runner.monitor.detector
    if (change := detector.changes.find(notice.alert_id)) is None:
        raise Refusal("it is over, or goes on under another id; stillwatch status lists those")
    if undo:
        if not change.confirmed:
            raise Refusal("it has not been confirmed")
        change.confirmed = False
        return "it is no longer confirmed, and may settle into a standing change"
    firing = verdicts.confirm(detector, change)
    runner.changed(runner.monitor.review(None))
    again = f" again, as {firing.id[:8]}," * (firing is not change)
    return f"confirmed as a fault; it fires{again} until the unit is back, and is never learned"


def reference(
    db: Database, config: Config, runner: GroupRunner, unit: int, request: Request
) -> str:
    detector, settings = runner.monitor.detector, runner.settings
    if request.undo or request.start is None or request.end is None:
        mark = verdicts.unmark(detector, settings.units[unit])
        done = f"is no longer {mark.source}"
    else:
        first, last = (round(it / settings.period) for it in (request.start, request.end))
        source: Source = "excluded" if request.exclude else "added"
        mark = Mark(
            settings.units[unit],
            None,
            first,
            min(last - 1, detector.index),
            source,
            not request.exclude,
        )
        if mark.last < mark.first:
            raise Refusal("that time lies after its latest reading")
        history, done = None, "is left out of its reference"
        if not request.exclude:
            history, done = _latest(db, runner, first, mark.last), "has joined its reference"
            if history is None or not history.active[:, unit].any():
                raise Refusal("no running samples of it are stored for that time")
            if (earliest := int(history.index[0])) > first + settings.settle:
                mark = replace(mark, first=earliest)
                done += (
                    "; what came before is not stored, or is more than one command takes "
                    f"({recall.LONGEST_HISTORY} times learn)"
                )
        runner.changed([], verdicts.mark(detector, [mark], history))
    start, end = (
        plant_time(it * settings.period, config.zone) for it in (mark.first, mark.last + 1)
    )
    return f"the time from {start} to {end} {done}"


def listing(config: Config, target: str) -> list[str]:
    """What the store has as the units' references. It needs no daemon."""
    units, lines = config.units_of(target), list[str]()
    settings = config.settings(config.group_of[units[0]])
    with reading(config.state_dir) as db:
        if format_of(db) < FORMAT_VERSION:
            raise UserError("the store has an earlier format; start the daemon once to migrate it")
        facts = recall.facts(db, settings)
    now = round(facts.analysed / settings.period) - 1
    marks = [
        *facts.marks,
        *Changes(settings, restoring.fitting(settings, facts.changes)).open_marks(now),
    ]
    for unit in units:
        lines += holdings(config, unit, facts.stretches, facts.growth, marks)
    return lines


def _latest(db: Database, runner: GroupRunner, first: int, last: int) -> Observations | None:
    """The stored samples between two indices; of a long time, the last few references' worth."""
    settings = runner.settings
    first = max(first, last - recall.LONGEST_HISTORY * settings.learn)
    stored = recall.history(db, settings, first * settings.period, (last + 1) * settings.period)
    return None if stored is None else runner.monitor.observe(stored)
