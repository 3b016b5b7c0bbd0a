"""The real alerts and outbox, and receivers' stages that run in virtual time."""

import asyncio
from contextlib import ExitStack

import msgspec

from stillwatch.notify.delivery import Delivery
from stillwatch.notify.destination import destinations
from stillwatch.service.alerts import Alerts
from stillwatch.store import journal, outbox
from stillwatch.store.alerts import Alert
from stillwatch.store.database import own, reading
from stillwatch.store.unit_of_work import UnitOfWork
from support.notices import config_with


class PostOffice(ExitStack):
    """Plays the service loop's part, and the clock's."""

    def __init__(self, state_dir):
        super().__init__()
        self.state_dir = state_dir
        self.db = self.enter_context(own(state_dir))
        self.db.execute("PRAGMA synchronous = OFF")
        self.work = UnitOfWork(self.db, state_dir)
        self._reader = self.enter_context(reading(state_dir))
        self._runner = self.enter_context(asyncio.Runner())
        self.callback(self._dismiss)
        self.senders, self._tasks, self._sleepers = {}, {}, []
        self.time = 0.0

    def configure(self, *webhooks, **keys):
        self._dismiss()
        self.config = config_with(state_dir=self.state_dir, webhooks=webhooks, **keys)
        found = destinations(self.config)
        self.senders = {it.name: Delivery(it, self._receive, self) for it in found}
        self.alerts = Alerts(self.config, self.work)
        self.alerts.route_to(found, self._wake)
        self.work.require()
        return self.config

    def post(self, *notices):
        for notice in notices:
            self.alerts.record(Alert(notice, notice.sensors, 0))
        self.work.require()

    def run(self, seconds=0.0):
        """Lets so much virtual time pass."""
        self._runner.run(self._run(self.time + seconds))
        self.work.commit()

    def status(self, name):
        return self.senders[name].health.status

    def waiting(self):
        return self.db.execute("SELECT count(*) FROM outbox").fetchone()[0]

    def outcomes(self):
        entries = map(msgspec.json.decode, reversed(journal.latest(self.db, "delivery", 1000)))
        return [(entry["outcome"], entry.get("id")) for entry in entries]

    def now(self):
        return self.time

    async def sleep(self, seconds, unless=None):
        sleeper = self.time + seconds, unless or asyncio.Event(), asyncio.Event()
        self._sleepers.append(sleeper)
        await sleeper[2].wait()

    async def _run(self, end):
        for name in self.senders.keys() - self._tasks.keys():
            self._tasks[name] = asyncio.create_task(self.senders[name].run(self._reader))
        while self._tasks:
            while len(self._sleepers) < len(self._tasks):  # some request is under way
                await asyncio.sleep(0.0005)
                assert not any(
                    task.done() and task.result() is None for task in self._tasks.values()
                )
            first = min(self._sleepers, key=lambda it: -1 if it[1].is_set() else it[0])
            if not first[1].is_set():
                if first[0] > end:
                    break
                self.time = max(self.time, first[0])
            self._sleepers.remove(first)
            first[2].set()
        self.time = end

    def _receive(self, receipt):
        self.work.add(outbox.remove, *receipt)

    def _wake(self):
        for sender in self.senders.values():
            sender.woken.set()

    def _dismiss(self):
        for task in self._tasks.values():
            task.cancel()
        for sender in self.senders.values():
            self._runner.run(sender.client.close())
        self.senders, self._tasks, self._sleepers = {}, {}, []


def ids(requests):
    return [request.headers["webhook-id"] for request in requests]
