"""A store with an outbox, and couriers that run in virtual time."""

import asyncio
from contextlib import ExitStack

import msgspec

from stillwatch.notify.courier import Courier
from stillwatch.notify.destination import destinations
from stillwatch.notify.roster import Roster
from stillwatch.store import journal, outbox
from stillwatch.store.database import own, transaction
from support.notices import config_with


class PostOffice(ExitStack):
    """Plays the service loop's part."""

    def __init__(self, state_dir):
        super().__init__()
        self.state_dir = state_dir
        self.db = self.enter_context(own(state_dir))
        self.db.execute("PRAGMA synchronous = OFF")
        self.runner = self.enter_context(asyncio.Runner())
        self.callback(self._dismiss)
        self.couriers = {}
        self.now = 0.0

    def configure(self, *webhooks, **keys):
        self._dismiss()
        self.config = config_with(state_dir=self.state_dir, webhooks=webhooks, **keys)
        found = destinations(self.config)
        roster = Roster(self.state_dir, found)
        roster.settle(self.db)
        self.couriers = {item.name: Courier(item, roster, lambda: self.now) for item in found}
        return self.config

    def post(self, *notices):
        with transaction(self.db):
            for notice in notices:
                outbox.enqueue(self.db, self.config, notice)
                self.db.execute("DELETE FROM alerts WHERE alert_id = ?", (notice.alert_id,))
                if notice.status == "firing":
                    row = notice.alert_id, msgspec.json.encode(notice)
                    self.db.execute("INSERT INTO alerts VALUES (?1, ?2, ?2)", row)

    def run(self, seconds=0.0):
        """Lets so much virtual time pass."""
        self.runner.run(self._run(self.now + seconds))

    def waiting(self):
        return self.db.execute("SELECT count(*) FROM outbox").fetchone()[0]

    def outcomes(self):
        entries = map(msgspec.json.decode, reversed(journal.latest(self.db, "delivery", 1000)))
        return [(entry["outcome"], entry.get("id")) for entry in entries]

    async def _run(self, end):
        while True:
            pause = min([await courier.step() for courier in self.couriers.values()], default=1e9)
            if pause > 0 and self.now >= end:
                return
            self.now = min(end, self.now + max(0.0, pause))

    def _dismiss(self):
        for courier in self.couriers.values():
            self.runner.run(courier.finish())
        self.couriers = {}


def ids(requests):
    return [request.headers["webhook-id"] for request in requests]
