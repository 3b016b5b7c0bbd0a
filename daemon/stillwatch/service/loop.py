"""The service loop. One thread owns the socket, the monitors and all writing but the outbox's."""

import logging
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from stillwatch.config import Config
from stillwatch.model.errors import UserError
from stillwatch.notify import Couriers
from stillwatch.service import logs
from stillwatch.service.alerts import Alerts
from stillwatch.service.board import Board
from stillwatch.service.commands import Commands
from stillwatch.service.intake import Intake
from stillwatch.service.refits import PartitionRefits, WearRefits
from stillwatch.service.retention import Retention
from stillwatch.service.silence import Silence
from stillwatch.service.site import Site
from stillwatch.service.systemd import Notifier
from stillwatch.service.warm_up import warm_up
from stillwatch.store import journal, meta
from stillwatch.store.database import own
from stillwatch.store.ledger import Ledger
from stillwatch.web.server import Server

log = logging.getLogger(__name__)

ANALYSE_EVERY = 0.05  # seconds; under load, this many readings share one pass of the monitor
CHORES_EVERY = 0.25


@contextmanager
def open_service(config: Config, load: Callable[[], Config]) -> Iterator["Service"]:
    """``load`` reads the config again, at each reload."""
    with ExitStack() as stack:
        db = stack.enter_context(own(config.state_dir))
        service = Service(config, load, db)
        stack.callback(service.close)
        yield service


class Service:
    """A signal only sets ``stopping`` or ``reloading``; the loop acts on it."""

    def __init__(self, config: Config, load: Callable[[], Config], db: sqlite3.Connection) -> None:
        self.stopping = self.reloading = False
        self.config_problem: str | None = None
        self._load = load
        self._systemd = Notifier()
        self._analysed_at = self._chores_at = 0.0
        self.ledger = Ledger(db, config.state_dir)
        self.couriers = Couriers(config)
        self.intake = Intake(config, self.ledger)
        self.alerts = Alerts(config, self.ledger)
        self.site = Site(config, self.ledger, self.alerts)
        self.silence = meta.get(db, "silence", Silence) or Silence()
        self.partitions = PartitionRefits(self.ledger)
        self._wear = WearRefits()
        self._wear.waiting.update(config.groups)
        self._commands = Commands(self.site, self.alerts, self.ledger)
        self._retention = Retention(self.ledger)
        self.board = Board(self)
        self._server = Server(config.address, self.board)

    def handle_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "reloading", True))

    def run(self) -> None:
        self._server.start()
        log.info("The status page is at %s/", self.site.config.page_url)
        warm_up()
        # Each socket call gives up the GIL, and would wait 5 ms for it while a refit runs.
        sys.setswitchinterval(0.0002)
        self.silence.excuse(self.site.config.group_of, time.time())
        self.couriers.start()
        self._commit()  # the client id is stored before it is used
        self._systemd.send("READY=1")
        while not self.stopping:
            self._turn()
        self._systemd.send("STOPPING=1")
        if self._commit():
            for watch in self.site.watches.values():
                if watch.logged:
                    watch.checkpoint()
                    self._commit()
        log.info("Stopped")

    def close(self) -> None:
        self.intake.link.close()
        self.couriers.close()
        self._server.close()

    def _turn(self) -> None:
        eager = self.site.touched or self._wear.busy
        self.intake.listen(ANALYSE_EVERY / 5 if eager else CHORES_EVERY)
        saved = self._commit()
        now = time.monotonic()
        if self.site.touched and now - self._analysed_at >= ANALYSE_EVERY:
            self._analysed_at = now
            analysed = self.site.analyse()
            self._wear.waiting |= analysed
            self.board.stale |= analysed
        self.board.touch(self._wear.tend(self.site))
        saved = saved and self._commit()
        if now - self._chores_at >= CHORES_EVERY:
            self._chores_at = now
            self._chores(saved)

    def _commit(self) -> bool:
        if not self.intake.commit(self.site):
            return False
        if self.alerts.committed():
            self.couriers.wake()
        return True

    def _chores(self, saved: bool) -> None:
        self._systemd.beat()
        self._check_silence(saved)
        self.board.touch(self.partitions.tend(self.site))
        if saved:
            self.couriers.beat()
            self.intake.take_stock()
            self.alerts.expire_shelves()
            self._retention.tend(self.site.config)
            if self.reloading:
                self._reload()
            elif self._commands.tend():
                self._start_over()
            self._commit()
        self.board.refresh()

    def _check_silence(self, saved: bool) -> None:
        config, broker = self.site.config, self.intake.link.status()
        if not saved:  # readings may well be arriving
            self.silence.excuse(config.group_of, time.time())
            return
        heard, paused = self.intake.heard(), self.site.paused()
        if events := self.silence.review(config, heard, paused, broker.connected, time.time()):
            causes = [broker.detail] if broker.detail else self.intake.problems[:1]
            self.alerts.tell(events, *causes)
            self.ledger.add(partial(meta.put, self.ledger.db, "silence", self.silence))

    def _start_over(self) -> None:
        """After a command or a reload, which may have changed any monitor."""
        self._wear.abandon()
        self._wear.waiting.update(self.site.watches)
        for name in self.site.watches:
            self.board.touch(name)

    def _reload(self) -> None:
        self.reloading = False
        self._systemd.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._replace_config(self._load())
        except (UserError, sqlite3.OperationalError) as error:
            self.config_problem = str(error)
            log.error("The new config is refused, and the old one stays in use: %s", error)
            self.ledger.add(
                partial(journal.record, self.ledger.db, "config", {"refused": str(error)})
            )
        else:
            self.config_problem = None
            log.info("The config is reloaded")
        self._systemd.send("READY=1")

    def _replace_config(self, config: Config) -> None:
        """All that can refuse the new config comes before anything changes."""
        old = self.site.config
        if config.state_dir != old.state_dir:
            raise UserError("a change of state_dir needs a restart")
        if config.address != old.address and config.address[1] == old.address[1]:
            raise UserError("a change of only the host in listen needs a restart")
        link, decoder = self.intake.prepare(config)
        couriers = Couriers(config)
        server = (
            self._server if config.address == old.address else Server(config.address, self.board)
        )
        self.site.configure(config)
        self.intake.configure(config, link, decoder)
        self.couriers.close()
        self.couriers = couriers
        couriers.start()
        if server is not self._server:
            self._server.close()
            self._server = server
            server.start()
        logs.set_up(config.log)
        self.partitions.forget()
        self._start_over()
