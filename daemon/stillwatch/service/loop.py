"""The service loop. Its one thread owns the socket and the monitors, and does all the writing."""

import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from stillwatch.config import Config
from stillwatch.model.errors import UserError
from stillwatch.notify.notifier import Notifier
from stillwatch.service import logs
from stillwatch.service.alerts import Alerts
from stillwatch.service.commands import Commands
from stillwatch.service.config_changes import record_config
from stillwatch.service.groups import Groups
from stillwatch.service.intake import Intake
from stillwatch.service.refits import DriftRefits, PartitionRefits, WearRefits
from stillwatch.service.retention import Retention
from stillwatch.service.silence import Silence
from stillwatch.service.status_source import LiveStatus
from stillwatch.service.systemd import Systemd
from stillwatch.service.warm_up import warm_up
from stillwatch.store import journal, outbox
from stillwatch.store.database import Database, own
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch.web.server import Server

log = logging.getLogger(__name__)

ANALYSE_EVERY = 0.05  # seconds; under load, this many readings share one pass of the monitor
CHORES_EVERY = 0.25
REBUILD_AT_START = 20.0  # seconds; after these the loop turns, with rebuilds between its turns
REBUILD_IN_A_TURN = 0.5


@contextmanager
def open_service(config: Config, load: Callable[[], Config]) -> Iterator["Service"]:
    """``load`` reads the config again, at each reload."""
    with ExitStack() as stack:
        db = stack.enter_context(own(config.state_dir, Systemd().ask_for_time))
        service = Service(config, load, db)
        stack.callback(service.close)
        yield service


class Service:
    """A signal only sets ``stopping`` or ``reloading``; the loop acts on it."""

    def __init__(self, config: Config, load: Callable[[], Config], db: Database) -> None:
        self.stopping = self.reloading = False
        self._load = load
        self._systemd = Systemd()
        self._analysed_at = self._chores_at = 0.0
        self._work = work = UnitOfWork(db, config.state_dir)
        self._notifier = Notifier(config)
        self._intake = Intake(config, work)
        self._alerts = Alerts(config, work)
        self._silence = Silence(config, self._alerts.firing(silent=True))
        self._partitions, self._wear = PartitionRefits(work), WearRefits()
        self._fits = DriftRefits()
        self.status = LiveStatus(work, self._intake, self._alerts, self._silence, self._partitions)
        self._server = Server(config.address, self.status)  # the last that can refuse the config
        record_config(config, work)
        self._alerts.route_to(self._notifier.destinations, self._notifier.wake)
        self._groups = Groups(config, work, self._alerts, waits=True)
        self._commands = Commands(self._groups, self._alerts, work)
        self._retention = Retention(self._groups, work)

    def handle_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "reloading", True))

    def run(self) -> None:
        self._start()
        while not self.stopping:
            self._turn()
        self._stop()

    def close(self) -> None:
        self._intake.link.close()
        self._notifier.close()
        self._server.close()

    def _start(self) -> None:
        config = self._groups.config
        warm_up()
        self._groups.analyse()
        self._groups.rebuild(REBUILD_AT_START)
        self._revisit_groups()
        self._work.then(self._notifier.start)
        self._work.commit()
        self.status.refresh(self._groups, self._notifier)
        self._server.start()
        log.info("The status page is at %s/", config.page_url)
        # Each socket call gives up the GIL, and would wait 5 ms for it while a refit runs.
        sys.setswitchinterval(0.0002)
        self._silence.excuse(config.group_of, time.time())
        self._systemd.send("READY=1")

    def _stop(self) -> None:
        self._systemd.send("STOPPING=1")
        self._notifier.close()
        self._record_deliveries()
        if self._work.commit():
            for runner in self._groups.runners.values():
                if runner.logged:
                    runner.checkpoint()
                    self._work.commit()
        log.info("Stopped")

    def _turn(self) -> None:
        """One way down: read, commit, acknowledge, analyse, and commit the alerts."""
        groups, work = self._groups, self._work
        eager = groups.touched or self._wear.busy or self._fits.busy or groups.waiting()
        self._intake.listen(ANALYSE_EVERY / 5 if eager else CHORES_EVERY)
        self._intake.hand_over(groups)
        if saved := work.commit():
            self._intake.acknowledge()
        now = time.monotonic()
        if groups.touched and now - self._analysed_at >= ANALYSE_EVERY:
            self._analysed_at = now
            analysed = groups.analyse()
            self._wear.waiting |= analysed
            self._fits.waiting |= analysed
            self.status.stale |= analysed
        self._fits.tend(groups)
        self.status.touch(self._wear.tend(groups))
        if saved:
            self._rebuild()
        saved = saved and work.commit()
        if now - self._chores_at >= CHORES_EVERY:
            self._chores_at = now
            self._chores(saved)

    def _rebuild(self) -> None:
        began = time.time()
        for name in self._groups.rebuild(REBUILD_IN_A_TURN, self._systemd.beat):
            self._wear.waiting.add(name)
            self._fits.waiting.add(name)
            self.status.touch(name)
        if time.time() - began > 2 * REBUILD_IN_A_TURN:  # in which nothing could be heard
            self._silence.excuse(self._groups.config.group_of, time.time())

    def _chores(self, saved: bool) -> None:
        self._systemd.beat()
        self._check_silence(saved)
        self._record_deliveries()
        self.status.touch(self._partitions.tend(self._groups))
        if saved and self._work.commit():
            self._notifier.beat()
            self._intake.take_stock()
            self._alerts.expire_shelves()
            self._retention.tend()
            if self.reloading:
                self._reload()
            elif self._commands.tend():
                self._revisit_groups()
                self._rebuild()
            self._work.commit()
        self.status.refresh(self._groups, self._notifier)

    def _record_deliveries(self) -> None:
        for receipt in self._notifier.receipts():
            self._work.add(outbox.remove, *receipt)

    def _check_silence(self, saved: bool) -> None:
        config, broker = self._groups.config, self._intake.link.status()
        if not saved:  # readings may well be arriving
            self._silence.excuse(config.group_of, time.time())
            return
        heard, paused = self._intake.heard(), self._groups.paused()
        events = self._silence.review(config, heard, paused, broker.connected, time.time())
        causes = [broker.detail] if broker.detail else self._intake.problems[:1]
        self._alerts.tell(events, *causes)

    def _revisit_groups(self) -> None:
        """After a command or a reload, which may have changed any monitor."""
        self._wear.abandon()
        self._wear.waiting.update(self._groups.runners)
        self._fits.waiting.update(self._groups.runners)
        for name in self._groups.runners:
            self.status.touch(name)

    def _reload(self) -> None:
        self.reloading = False
        self._systemd.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._replace_config(self._load())
        except UserError as error:
            self.status.config_problem = str(error)
            log.error("The new config is refused, and the old one stays in use: %s", error)
            self._work.add(journal.record, "config", {"refused": str(error)})
        else:
            self.status.config_problem = None
            log.info("The config is reloaded")
        self._systemd.send("READY=1")

    def _replace_config(self, config: Config) -> None:
        """All that can refuse the new config comes before anything changes."""
        old = self._groups.config
        if config.state_dir != old.state_dir:
            raise UserError("a change of state_dir needs a restart")
        if config.address != old.address and config.address[1] == old.address[1]:
            raise UserError("a change of only the host in listen needs a restart")
        link, decoder = self._intake.prepare(config)
        notifier = Notifier(config)
        self._groups.prepare(config)
        if config.address != old.address:
            server, self._server = self._server, Server(config.address, self.status)
            server.close()
            self._server.start()
        logs.set_up(config.log)
        self._notifier.close()
        self._record_deliveries()
        self._groups.save_changing(config)
        record_config(config, self._work)
        self._notifier = notifier
        self._alerts.route_to(notifier.destinations, notifier.wake)
        self._work.then(notifier.start)
        self._groups.configure(config)
        self._intake.configure(config, link, decoder)
        self._partitions.forget()
        self._revisit_groups()
        self._rebuild()
