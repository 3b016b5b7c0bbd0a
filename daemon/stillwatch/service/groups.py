"""All the groups of one config: their runners, and the way that readings reach them."""

import time
from collections.abc import Callable, Iterable
from itertools import chain, pairwise

import numpy as np

from stillwatch.config import Config
from stillwatch.model.readings import Reading
from stillwatch.service.alerts import Alerts
from stillwatch.service.runner import GroupRunner
from stillwatch.store import cache, names, units
from stillwatch.store.database import Database
from stillwatch.store.readings import ROW, Rows, Writer
from stillwatch.store.unit_of_work import UnitOfWork


class Groups:
    def __init__(
        self,
        config: Config,
        work: UnitOfWork,
        alerts: Alerts,
        only: Iterable[str] | None = None,
        *,
        waits: bool = False,
    ) -> None:
        """With ``only``, no other group is touched, whether or not it is in the config.

        With ``waits``, the caller runs the groups' fits: see `DriftRefits`.
        """
        self._waits = waits
        self.runners: dict[str, GroupRunner] = {}
        self.touched: set[str] = set()  # groups with readings yet to analyse
        self._work, self._alerts = work, alerts
        self.prepare(config)
        self.configure(config, only)

    def prepare(self, config: Config) -> None:
        """The part of a reload that can fail, on a full disk. It changes nothing that is in use."""
        self._work.add(names.numbered, list(chain.from_iterable(config.channels)))
        self._work.require()

    def save_changing(self, config: Config) -> None:
        """Brings the facts up to date for each group that a new config changes or leaves out."""
        for name, runner in self.runners.items():
            if name not in config.groups or config.settings(name) != runner.settings:
                runner.catch_up()
                runner.checkpoint()
        self._work.commit()

    def configure(self, config: Config, only: Iterable[str] | None = None) -> None:
        """A group whose settings have changed waits for a rebuild. Nothing learned is deleted."""
        settings = {name: config.settings(name) for name in only or config.groups}
        self.runners = {n: it for n, it in self.runners.items() if it.settings == settings.get(n)}
        if only is None:
            self._retire_others(config)
        self.config = self._alerts.config = config
        self.writer = Writer(self._work.db, config.channels)
        self._names = list(config.groups)
        sizes = [len(group.units) * len(group.channels) for group in config.groups.values()]
        self._starts = np.cumsum([0, *sizes])
        for name in settings:
            if name not in self.runners:
                self.runners[name] = GroupRunner(name, settings[name], self._work, self._alerts)
                self.runners[name].waits = self._waits
        self.touched = set(self.runners)

    def _retire_others(self, config: Config) -> None:
        analysed = units.groups(self._work.db)
        for name in {*analysed, *(it.group for it in self._alerts.firing())} - config.groups.keys():
            self._alerts.end(name, analysed.get(name, 0.0), "the config changed")
            self._work.add(units.drop_cache, name)

    def waiting(self) -> list[GroupRunner]:
        """Those whose rebuild is due."""
        now = time.monotonic()
        return [
            it
            for it in self.runners.values()
            if not (it.ready or it.fitting) and it.retry_at <= now
        ]

    def rebuild(self, seconds: float, beat: Callable[[], None] = lambda: None) -> list[str]:
        """Rebuilds one waiting group, and more for so long. Returns their names."""
        deadline, done = time.monotonic() + seconds, []
        for runner in self.waiting():
            runner.rebuild(len(self.config.channels), beat)
            done.append(runner.name)
            if time.monotonic() > deadline:
                break
        return done

    def store(self, readings: list[Reading], then: Callable[[Rows], None]) -> None:
        """With the next commit. ``then`` is given the readings that were new."""

        def hand_on(written: tuple[Rows, list[tuple[str, int, Rows]]]) -> None:
            rows, inputs = written
            for name, number, part in inputs:
                self.runners[name].take(number, part)
                self.touched.add(name)
            then(rows)

        self._work.add_then(lambda db: self._write(db, readings), hand_on)

    def _write(
        self, db: Database, readings: list[Reading]
    ) -> tuple[Rows, list[tuple[str, int, Rows]]]:
        rows = np.array(self.writer.add(db, readings), ROW)
        owner = self._starts.searchsorted(rows["channel"], side="right") - 1
        order = owner.argsort(kind="stable")
        ordered, owner = rows[order], owner[order]
        ordered["channel"] -= self._starts[owner]
        cuts = [0, *(np.flatnonzero(owner[1:] != owner[:-1]) + 1).tolist(), len(rows)]
        parts = [(self._names[owner[a]], ordered[a:b]) for a, b in pairwise(cuts) if b > a]
        return rows, [
            (name, cache.log(db, name, part), part)
            for name, part in parts
            if self.runners[name].ready
        ]

    def analyse(self) -> set[str]:
        """Returns the groups that had new readings."""
        touched, self.touched = self.touched, set()
        for name in sorted(touched):
            self.runners[name].analyse()
        # One at a time, or many groups that fill their logs together would hold up the loop.
        if due := next((name for name in touched if self.runners[name].checkpoint_due), None):
            self.runners[due].checkpoint()
        return touched

    def paused(self) -> set[str]:
        waiting = [
            unit for it in self.runners.values() if not it.ready for unit in it.settings.units
        ]
        stored = units.pauses(self._work.db, waiting) if waiting else []
        paused = {unit for runner in self.runners.values() for unit in runner.monitor.paused}
        return paused | {it.unit for it in stored if it.end is None}
