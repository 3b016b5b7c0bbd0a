"""Runs the slow fits on threads of their own, so that ingest and alerts never wait for them."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from stillwatch.service.describe import Dissimilarities, measure
from stillwatch.service.groups import Groups
from stillwatch.service.runner import GroupRunner
from stillwatch.service.wear_jobs import run_job
from stillwatch.store import dissimilarities
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch_engine.drift import Fit, Model
from stillwatch_engine.markov import Comparison
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.wear import Outcome

log = logging.getLogger(__name__)

SHARE_OF_A_CORE = 0.04  # for partition fits in the long run, however many groups there are
BURST = 5.0  # CPU seconds that they may take ahead of that share
SHORTEST_REST = 2.0  # seconds between two fits of one group


@dataclass
class _Fitted:
    revision: int = -1
    at: float = 0.0


class PartitionRefits:
    """They feed only gauges, so each takes the latest counts of the group that waited longest."""

    def __init__(self, work: UnitOfWork) -> None:
        self.results: dict[str, Dissimilarities] = {}  # by group
        self.count = self.failures = 0
        self._work = work
        self._pool = ThreadPoolExecutor(1, "partition")
        self._running: tuple[GroupRunner, float, Future[tuple[Dissimilarities, float]]] | None = (
            None
        )
        self._fitted: dict[str, _Fitted] = {}
        self._spent_until = 0.0

    def tend(self, groups: Groups) -> str | None:
        """Returns the name of a group whose results have just changed."""
        now = time.monotonic()
        if self._running:
            return self._collect(now) if self._running[2].done() else None
        if self._spent_until - now > BURST / SHARE_OF_A_CORE:
            return None
        for name in groups.runners.keys() - self._fitted.keys():
            self._fitted[name] = _Fitted()
        due = (
            it for name, it in groups.runners.items() if it.revision != self._fitted[name].revision
        )
        runner = min(due, key=lambda it: self._fitted[it.monitor.name].at, default=None)
        if runner and now - self._fitted[runner.monitor.name].at >= SHORTEST_REST:
            self._fitted[runner.monitor.name] = _Fitted(runner.revision, now)
            job = self._pool.submit(_timed, runner.monitor.windows.comparisons())
            self._running = runner, runner.monitor.clock, job
        return None

    def forget(self) -> None:
        """After a reload, when names may mean something else."""
        self._running = None
        self.results.clear()
        self._fitted.clear()

    def _collect(self, now: float) -> str:
        assert self._running
        (runner, clock, job), self._running = self._running, None
        name = runner.monitor.name
        if error := job.exception():
            self.failures += 1
            if self.failures.bit_count() == 1:
                log.error("d_α of group %r could not be computed", name, exc_info=error)
            self.results.pop(name, None)
            return name
        results, cost = job.result()
        self.results[name] = results
        self.count += bool(results)
        self._spent_until = max(self._spent_until, now) + cost / SHARE_OF_A_CORE
        if results and not self._work.problem:
            period = runner.monitor.settings.period
            self._work.add(dissimilarities.add, results, clock, period)
        return name


def _timed(comparisons: list[Comparison]) -> tuple[Dissimilarities, float]:
    start = time.thread_time()
    return measure(comparisons), time.thread_time() - start


class DriftRefits:
    """One at a time, and first those for which samples are waiting."""

    def __init__(self) -> None:
        self.waiting: set[str] = set()  # groups that may have a job
        self._running: tuple[GroupRunner, Fit, Future[Model | None]] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def tend(self, groups: Groups) -> None:
        if self._running and self._running[2].done():
            (runner, job, result), self._running = self._running, None
            if runner.monitor.fit_job() is job:
                runner.attempt(lambda: runner.monitor.finish_fit(job, result.result()))
            groups.touched |= {runner.name} & groups.runners.keys()
            self.waiting.add(runner.name)
        if self.waiting and not self._running:
            runners = [it for name, it in groups.runners.items() if name in self.waiting]
            jobs = [(it, fit) for it in runners if (fit := it.monitor.fit_job())]
            self.waiting = {it.name for it, _ in jobs}
            if jobs:
                runner, job = max(jobs, key=lambda it: it[0].fitting)
                self._running = runner, job, _aside(job)


def _aside(job: Fit) -> Future[Model | None]:
    """On a thread that does not keep the daemon from stopping, as a pool's would."""
    result: Future[Model | None] = Future()

    def run() -> None:
        try:
            result.set_result(job.run())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="fit", daemon=True).start()
    return result


class WearRefits:
    """Every job is run, in order, because alerts depend on them."""

    def __init__(self) -> None:
        self.waiting: set[str] = set()  # groups that may have a job
        self._pool = ThreadPoolExecutor(1, "wear")
        self._running: tuple[GroupRunner, Monitor, str, Future[Outcome | None]] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def tend(self, groups: Groups) -> str | None:
        """Returns the name of a group whose forecast has just changed."""
        finished = self._finish() if self._running and self._running[3].done() else None
        while self.waiting and not self._running:
            name = next(iter(self.waiting))
            runner = groups.runners.get(name)
            if runner and (queued := runner.monitor.wear_job()):
                job = self._pool.submit(run_job, queued[1])
                self._running = runner, runner.monitor, queued[0], job
            else:
                self.waiting.remove(name)
        return finished

    def abandon(self) -> None:
        """Before a command or reload changes a tracker. The job stays queued, and is run again."""
        self._running = None

    def _finish(self) -> str:
        assert self._running
        (runner, monitor, indicator, job), self._running = self._running, None
        if runner.monitor is monitor:  # and not one that has replaced it meanwhile
            runner.attempt(lambda: runner.changed(monitor.finish_wear(indicator, job.result())))
        return runner.monitor.name
