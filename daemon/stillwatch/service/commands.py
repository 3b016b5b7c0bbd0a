"""Carries out what an operator asks, and journals who asked, when and why."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import msgspec
import numpy as np

from stillwatch.model.errors import UserError, suggest
from stillwatch.model.status import Shelf
from stillwatch.model.times import MICRO, duration_words, plant_time
from stillwatch.notify.trial import try_receivers
from stillwatch.service.alerts import Alerts
from stillwatch.service.site import Site
from stillwatch.service.watch import Watch
from stillwatch.store import journal, readings, requests
from stillwatch.store.ledger import Ledger
from stillwatch.store.requests import Reply, Request
from stillwatch_engine.sampling.grid import Readings

log = logging.getLogger(__name__)


class Commands:
    """A command's effect, its journal entry and its reply are committed together."""

    def __init__(self, site: Site, alerts: Alerts, ledger: Ledger) -> None:
        self._site, self._alerts, self._ledger = site, alerts, ledger
        self._pool = ThreadPoolExecutor(1, "test-alert")
        self._trials: dict[int, Future[list[tuple[str, str | None]]]] = {}

    def tend(self) -> bool:
        """Call with nothing unsaved. Returns whether a command was carried out."""
        for number, request in requests.waiting(self._ledger.db):
            if request.command == "test-alert":
                if number not in self._trials:
                    self._trials[number] = self._pool.submit(try_receivers, self._site.config)
                if not self._trials[number].done():
                    continue
            try:
                if number in self._trials:
                    reply = Reply.of_trial(self._trials.pop(number).result())
                else:
                    reply = self._carry_out(request)
            except UserError as error:
                reply = Reply(False, [str(error)])
            except Exception as error:
                log.exception("The command %s failed", request.command)
                reply = Reply(False, [f"the command failed ({error!r}); see the daemon's log"])
            log.info("%s by %s: %s", request.command, request.who, " ".join(reply.lines))
            entry = msgspec.structs.asdict(request) | msgspec.structs.asdict(reply)
            self._ledger.add(partial(journal.record, self._ledger.db, "command", entry))
            self._ledger.add(partial(requests.answer, self._ledger.db, number, reply))
            return True
        return False

    def _carry_out(self, request: Request) -> Reply:
        units = request.units(self._site.config)
        if request.command == "shelve":
            return Reply(True, [self._shelve(request)])
        act = {
            "pause": self._pause,
            "resume": self._resume,
            "rebaseline": self._rebaseline,
            "cleaned": self._cleaned,
        }[request.command]
        reply = Reply(True, [])
        watches = {}
        for unit in units:
            group = self._site.config.group_of[unit]
            watch = watches[group] = self._site.watches[group]
            watch.catch_up()
            try:
                said = act(watch, watch.monitor.settings.units.index(unit), request)
            except ValueError as error:
                reply.done, said = False, f"nothing was done: {error}"
            reply.lines.append(f"{unit}: {said}.")
        for watch in watches.values():
            watch.checkpoint()
        return reply

    def _pause(self, watch: Watch, unit: int, _: Request) -> str:
        watch.changed(watch.monitor.pause(unit))
        return "paused until you resume it; its reference and wear history are kept"

    def _resume(self, watch: Watch, unit: int, _: Request) -> str:
        if not watch.monitor.stops.paused[unit]:
            return "was not paused"
        watch.changed(watch.monitor.resume(unit))
        settings = watch.monitor.settings
        return f"resumed, and watched after {duration_words(settings.settle * settings.period)}"

    def _rebaseline(self, watch: Watch, unit: int, request: Request) -> str:
        monitor, settings = watch.monitor, watch.monitor.settings
        if request.undo:
            watch.changed(monitor.undo_rebaseline(unit))
            return "the reference from before the last rebaseline is back"
        sensor = None if request.sensor is None else settings.sensors.index(request.sensor)
        history = None if request.start is None else self._history(watch, request)
        watch.changed(monitor.rebaseline(unit, sensor, history))
        what = f"a new normal for {request.sensor}" if request.sensor else "a new normal"
        if history is not None:
            return f"learned {what} from stored readings"
        return f"learning {what} over the next {duration_words(settings.learn * settings.period)}"

    def _history(self, watch: Watch, request: Request) -> Readings:
        settings = watch.monitor.settings
        start = request.start or 0.0
        # Only the first running time is learned; this leaves room for stops and gaps.
        end = min(request.end or watch.monitor.clock, start + 4 * settings.learn * settings.period)
        span = round(start * MICRO), round(end * MICRO)
        group = self._ledger.db, settings.units, settings.channels
        # A set-point or a state may have been sent only once, long before.
        held = readings.standing(*group, len(settings.sensors), span[0])
        return readings.as_readings(np.concatenate([held, readings.stored(*group, span)]))

    def _cleaned(self, watch: Watch, unit: int, request: Request) -> str:
        trackers, zone = watch.monitor.trackers, self._site.config.zone
        if not trackers:
            raise ValueError("its group has no wear indicator in the config")
        if request.indicator is not None and request.indicator not in trackers:
            hint = suggest(request.indicator, trackers)
            raise ValueError(f"there is no wear indicator {request.indicator!r}; {hint}")
        chosen = [it for name, it in trackers.items() if request.indicator in (None, name)]
        watch.changed([])
        if request.undo:
            times = [at for tracker in chosen if (at := tracker.undo_cleaned(unit)) is not None]
            if not times:
                raise ValueError("it has no cleaning to undo")
            return f"the cleaning of {plant_time(max(times), zone)} is withdrawn"
        at = request.start or watch.monitor.grid.clock(unit)
        if at is None:
            raise ValueError("it has no readings yet")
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
        return f"{what} are shelved until {plant_time(request.end, self._site.config.zone)}."
