"""Carries out what an operator asks, and journals who asked, when and why."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from stillwatch.model.commands import Reply, Request
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.status import Shelf
from stillwatch.model.times import duration_words, plant_time
from stillwatch.notify.trial import try_receivers
from stillwatch.service import recall, set_aside, verdicts
from stillwatch.service.alerts import Alerts
from stillwatch.service.groups import Groups
from stillwatch.service.runner import AFTER_A_FAILURE, GroupRunner
from stillwatch.store import requests, units
from stillwatch.store.database import StoreError
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch_engine.errors import Refusal
from stillwatch_engine.sampling.grid import Readings

log = logging.getLogger(__name__)


class Commands:
    """A command's effect, its journal entry and its reply are committed together."""

    def __init__(self, groups: Groups, alerts: Alerts, work: UnitOfWork) -> None:
        self._groups, self._alerts, self._work = groups, alerts, work
        self._pool = ThreadPoolExecutor(1, "test-alert")
        self._trials: dict[str, Future[list[tuple[str, str | None]]]] = {}

    def tend(self) -> bool:
        """Call when the last commit has succeeded. Returns whether a command was carried out."""
        state_dir = self._work.state_dir
        busy = self._groups.waiting() or any(it.fitting for it in self._groups.runners.values())
        for key, request in [] if busy else requests.waiting(state_dir):
            if requests.reply_to(self._work.db, key):  # the daemon was killed just after that
                requests.remove(state_dir, key)
                continue
            if request.command == "test-alert":
                if key not in self._trials:
                    self._trials[key] = self._pool.submit(try_receivers, self._groups.config)
                if not self._trials[key].done():
                    continue
            try:
                if key in self._trials:
                    reply = Reply.of_trial(self._trials.pop(key).result())
                else:
                    reply = self._carry_out(request)
            except UserError as error:
                reply = Reply(False, [str(error)])
            except StoreError:
                raise
            except Exception as error:
                log.exception("The command %s failed", request.command)
                reply = Reply(False, [f"the command failed ({error!r}); see the daemon's log"])
            log.info("%s by %s: %s", request.command, request.who, " ".join(reply.lines))
            self._work.add(requests.answer, key, request, reply)
            self._work.then(partial(requests.remove, state_dir, key))
            return True
        return False

    def _carry_out(self, request: Request) -> Reply:
        config = self._groups.config
        meant = config.units_meant(request)
        match request.command:
            case "shelve":
                return Reply(True, [self._shelve(request)])
            case "forget":
                return Reply(True, set_aside.forget(request, config, self._work))
            case "rename":
                return Reply(True, self._rename(request))
            case "accept" | "confirm":
                return self._judge(request)
        reply = Reply(True, [])
        names = dict.fromkeys(config.group_of[unit] for unit in meant)
        runners = [self._groups.runners[name] for name in names]
        self._bring_up_to_date(runners)
        for runner in runners:
            for at, unit in enumerate(runner.settings.units):
                if unit in meant:
                    try:
                        said = self._act_on(runner, at, request)
                    except Refusal as error:
                        reply.done, said = False, f"nothing was done: {error}"
                    reply.lines.append(f"{unit}: {said}.")
            runner.checkpoint()
        return reply

    def _judge(self, request: Request) -> Reply:
        db = self._work.db
        notice = verdicts.alert_meant(db, self._groups, request.alert or "")
        runner, name = self._groups.runners[notice.group], notice.alert_id[:8]
        self._bring_up_to_date([runner])
        act = partial(verdicts.accept, db) if request.command == "accept" else verdicts.confirm
        try:
            said = self._guarded(runner, partial(act, runner, notice, request.undo))
        except Refusal as error:
            return Reply(False, [f"{name}: nothing was done: {error}."])
        runner.checkpoint()
        return Reply(True, [f"{name}: {said}."])

    def _bring_up_to_date(self, runners: list[GroupRunner]) -> None:
        for runner in runners:
            runner.bring_up_to_date()
        self._work.require()

    def _act_on(self, runner: GroupRunner, unit: int, request: Request) -> str:
        acts: dict[str, Callable[[GroupRunner, int, Request], str]] = {
            "pause": self._pause,
            "resume": self._resume,
            "rebaseline": self._rebaseline,
            "reference": partial(verdicts.reference, self._work.db, self._groups.config),
            "cleaned": self._cleaned,
        }
        return self._guarded(runner, partial(acts[request.command], runner, unit, request))

    def _guarded(self, runner: GroupRunner, act: Callable[[], str]) -> str:
        if not runner.ready:
            raise Refusal("its analysis has failed; see the daemon's log")
        try:
            return act()
        except Refusal:
            raise
        except Exception:
            runner.discard(AFTER_A_FAILURE)  # its monitor may be half changed
            raise

    def _rename(self, request: Request) -> list[str]:
        config, old, new = self._groups.config, request.name, request.new_name
        runners = [self._groups.runners[name] for name in set_aside.groups_of(new, config)]
        self._bring_up_to_date(runners)
        lines = set_aside.rename(request, config, self._work, self._alerts)
        for runner in runners:
            runner.discard(f"{old} was renamed")
        return lines

    def _pause(self, runner: GroupRunner, unit: int, _: Request) -> str:
        if not runner.monitor.stops.paused[unit]:
            runner.changed(runner.monitor.pause(unit))
            self._work.add(units.pause, runner.settings.units[unit], runner.monitor.analysed)
        return "paused until you resume it; its reference and wear history are kept"

    def _resume(self, runner: GroupRunner, unit: int, _: Request) -> str:
        if not runner.monitor.stops.paused[unit]:
            return "was not paused"
        runner.changed(runner.monitor.resume(unit))
        self._work.add(units.resume, runner.settings.units[unit], runner.monitor.analysed)
        settings = runner.monitor.settings
        return f"resumed, and watched after {duration_words(settings.settle * settings.period)}"

    def _rebaseline(self, runner: GroupRunner, unit: int, request: Request) -> str:
        monitor, settings = runner.monitor, runner.monitor.settings
        if request.undo:
            runner.changed(monitor.undo_rebaseline(unit))
            return "the reference from before the last rebaseline is back"
        sensor = None if request.sensor is None else settings.sensors.index(request.sensor)
        history = None if request.start is None else self._history(runner, request)
        runner.changed(*monitor.rebaseline(unit, sensor, history))
        what = f"a new normal for {request.sensor}" if request.sensor else "a new normal"
        if history is not None:
            return f"learned {what} from stored readings"
        return f"learning {what} over the next {duration_words(settings.learn * settings.period)}"

    def _history(self, runner: GroupRunner, request: Request) -> Readings:
        settings = runner.monitor.settings
        start = request.start or 0.0
        longest = recall.LONGEST_HISTORY * settings.learn * settings.period
        end = min(request.end or runner.monitor.clock, start + longest)
        if (history := recall.history(self._work.db, settings, start, end)) is None:
            raise Refusal("no readings are stored for that time")
        return history

    def _cleaned(self, runner: GroupRunner, unit: int, request: Request) -> str:
        trackers, zone = runner.monitor.trackers, self._groups.config.zone
        if not trackers:
            raise Refusal("its group has no wear indicator in the config")
        if request.indicator is not None and request.indicator not in trackers:
            hint = suggest(request.indicator, trackers)
            raise Refusal(f"there is no wear indicator {request.indicator!r}; {hint}")
        chosen = [it for name, it in trackers.items() if request.indicator in (None, name)]
        runner.changed([])
        if request.undo:
            times = [at for tracker in chosen if (at := tracker.undo_cleaned(unit)) is not None]
            if not times:
                raise Refusal("it has no cleaning to undo")
            return f"the cleaning of {plant_time(max(times), zone)} is withdrawn"
        at = request.start or runner.monitor.grid.clock(unit)
        if at is None:
            raise Refusal("it has no readings yet")
        for tracker in chosen:
            tracker.cleaned(unit, at)
        return f"cleaned at {plant_time(at, zone)}"

    def _shelve(self, request: Request) -> str:
        key = request.target, request.sensor, request.kind
        others = [it for it in self._alerts.shelves if (it.unit, it.sensor, it.kind) != key]
        what = " ".join(
            [f"{request.kind} alerts" if request.kind else "All alerts"]
            + [f"on {request.sensor}"] * bool(request.sensor)
            + [f"for {request.target}"] * bool(request.target)
        )
        if request.undo or request.end is None:
            if others == self._alerts.shelves:
                raise UserError("no such shelf stands; status lists those that do")
            self._alerts.shelve(others)
            return f"{what} are no longer shelved."
        shelf = Shelf(
            until=request.end,
            unit=request.target,
            sensor=request.sensor,
            kind=request.kind,
            who=request.who,
            why=request.why,
        )
        self._alerts.shelve([*others, shelf])
        return f"{what} are shelved until {plant_time(request.end, self._groups.config.zone)}."
