"""The daemon's store, groups, alerts and commands in this process, without a broker or a loop."""

import math
import sqlite3
import time
from contextlib import ExitStack, closing

import numpy as np

from stillwatch.config import Config
from stillwatch.model.commands import Request
from stillwatch.notify.destination import destinations
from stillwatch.service.alerts import Alerts
from stillwatch.service.commands import Commands
from stillwatch.service.config_changes import record_config
from stillwatch.service.groups import Groups
from stillwatch.store import journal, requests
from stillwatch.store.database import FILE_NAME, own
from stillwatch.store.unit_of_work import UnitOfWork
from support.daemon import START


class Site(ExitStack):
    """Leaving the block is a kill: only ``stop`` saves the monitors."""

    def __init__(self, config):
        super().__init__()
        with ExitStack() as opening:
            self.db = opening.enter_context(own(config.state_dir))
            self.db.execute("PRAGMA synchronous = OFF")
            self.work = UnitOfWork(self.db, config.state_dir)
            self.alerts = Alerts(config, self.work)
            record_config(config, self.work)
            self.alerts.route_to(destinations(config), lambda: None)
            self.groups = Groups(config, self.work, self.alerts)
            self._commands = Commands(self.groups, self.alerts, self.work)
            self.settle()
            self.enter_context(opening.pop_all())

    def settle(self):
        """Does all that the loop would, given the time."""
        self.groups.analyse()
        self.groups.rebuild(math.inf)
        for runner in self.groups.runners.values():
            runner.catch_up()
        self.work.require()
        while self._commands.tend():
            self.settle()

    def store(self, readings):
        self.groups.store(readings, lambda _: None)
        self.work.require()
        self.settle()

    def feed(self, recording, rows, names=None, start=START):
        """The recording's rows, for the units and tags that the config has under ``names``."""
        names, readings = names or {}, []
        channels = {key: number for number, key in enumerate(self.groups.config.channels)}
        numbers = [
            channels.get((names.get(unit, unit), names.get(tag, tag)), -1)
            for unit in recording.units
            for tag in recording.channels
        ]
        for row in rows:
            values = recording.values[row].ravel().tolist()
            readings += [
                (number, (start + 60 * row) * 10**6, value, False)
                for number, value in zip(numbers, values, strict=True)
                if number >= 0 and not np.isnan(value)
            ]
        self.store(readings)

    def reload(self, config):
        self.groups.prepare(config)
        self.groups.save_changing(config)
        record_config(config, self.work)
        self.groups.configure(config)
        self.settle()

    def command(self, command, **details):
        request = Request(command=command, who="tester", when=time.time(), **details)
        key = requests.submit(self.work.state_dir, request)
        self.settle()
        return requests.reply_to(self.db, key)

    def stop(self):
        for runner in self.groups.runners.values():
            runner.checkpoint()
        self.work.require()

    @property
    def monitor(self):
        (runner,) = self.groups.runners.values()
        assert runner.ready
        return runner.monitor

    def firing(self):
        return [(it.notice.kind, it.notice.unit) for it in self.alerts.statuses()]

    def journal(self, kind):
        return [entry for _, its, entry in journal.entries(self.db, 0, math.inf) if its == kind]

    def count(self, table):
        return self.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def config_in(folder, groups, **keys):
    return Config.model_validate({"state_dir": folder, "groups": groups, **keys})


def execute(state_dir, statement):
    """On the store of a daemon that has stopped."""
    with closing(sqlite3.connect(state_dir / FILE_NAME)) as db, db:
        return db.execute(statement).fetchall()
