"""From the socket to the store: read, commit, and only then acknowledge."""

import logging
import secrets
import time
from collections import Counter
from functools import partial

import numpy as np

from stillwatch.config import Config
from stillwatch.model.readings import Reading
from stillwatch.model.throttle import Throttle
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.client import Link
from stillwatch.mqtt.payloads import REASONS, Decoder
from stillwatch.service.site import Site
from stillwatch.store import journal, meta
from stillwatch.store.ledger import Ledger
from stillwatch.store.readings import ROW, Rows

log = logging.getLogger(__name__)

LINGER = 0.02  # seconds for which a commit waits for more messages to share it
FULL_BATCH = 1000  # messages that are worth a commit at once
SMALLEST_WINDOW = 10  # no broker allows fewer unacknowledged messages by default
MOST_UNSAVED = 200_000  # readings held while the store fails; the rest wait at the broker
MEMORY = "memory/"


class Intake:
    def __init__(self, config: Config, ledger: Ledger) -> None:
        self.rejected = Counter(dict.fromkeys((*REASONS, "duplicate"), 0))
        self.problems: list[str] = []
        self._ledger, self._db = ledger, ledger.db
        self._batch = Batch()
        self._undated: list[Reading] = []  # in the ledger, but not yet committed
        self._eager_until = 0.0
        self._warn = Throttle(log).warn
        self._connections = self._sessions_lost = 0
        self._channels: list[tuple[str, str]] = []
        self._counts = np.zeros(0, np.int64)
        self._heard = np.zeros(0)
        self._own_id = meta.get(self._db, "client_id", str) or f"stillwatch{secrets.token_hex(6)}"
        ledger.add(partial(meta.put, self._db, "client_id", self._own_id))
        self.link, decoder = self.prepare(config)
        self.configure(config, self.link, decoder)

    def prepare(self, config: Config) -> tuple[Link, Decoder]:
        """The part of a reload that can fail. It changes nothing."""
        broker = config.broker()
        decoder = Decoder(config, meta.starting(self._db, MEMORY, bytes))
        previous = meta.get(self._db, "filters", list[str])
        client_id = broker.client_id or self._own_id
        link = Link(broker, client_id, decoder.filters, self._receive, previous=previous)
        return link, decoder

    def configure(self, config: Config, link: Link, decoder: Decoder) -> None:
        """Call with nothing unsaved. The broker's session queues what comes in between."""
        if link is not self.link and not link.same_as(self.link):
            self.link.close()
            self.link, self._connections, self._sessions_lost = link, 0, 0
        self._decoder = decoder
        kept = dict(zip(self._channels, zip(self._counts, self._heard, strict=True), strict=True))
        self._channels = config.channels
        self._counts = np.array([kept.get(key, (0, 0.0))[0] for key in self._channels], np.int64)
        self._heard = np.array([kept.get(key, (0, 0.0))[1] for key in self._channels], float)
        groups = [group for group in config.groups.values() for _ in group.units]
        self._units = list(config.group_of)
        self._firsts = np.cumsum([0] + [len(group.channels) for group in groups])[:-1]
        self._is_sensor = np.array([tag in it.sensors for it in groups for tag in it.channels])

    def counts(self) -> dict[str, int]:
        """Each unit's accepted values since the daemon started."""
        totals = np.add.reduceat(self._counts, self._firsts)
        return dict(zip(self._units, totals.tolist(), strict=True))

    def heard(self) -> dict[str, float]:
        """When each unit's latest valid sensor reading was stored, if there has been one."""
        latest = np.maximum.reduceat(self._heard * self._is_sensor, self._firsts)
        return {unit: at for unit, at in zip(self._units, latest.tolist(), strict=True) if at}

    def listen(self, timeout: float) -> None:
        if not self.link.connected:
            self._decoder.reconnected()  # before the next connection's first message
        unsaved = len(self._batch.readings) + len(self._undated)
        count = self.link.poll(timeout, read=unsaved < MOST_UNSAVED)
        if 0 < count < FULL_BATCH and time.monotonic() >= self._eager_until:
            time.sleep(LINGER)
            if not self.link.poll(0) and count >= SMALLEST_WINDOW:
                # The broker may be waiting for acknowledgements, and then lingering only slows it.
                self._eager_until = time.monotonic() + 1

    def commit(self, site: Site) -> bool:
        """Commits the batch together with all else in the ledger. False if that failed."""
        batch = self._batch
        for key, value in batch.memory.items():
            self._ledger.add(partial(meta.put, self._db, MEMORY + key, value))
        if batch.undated:
            self._ledger.add(partial(site.writer.add, batch.undated))
            self._undated += batch.undated
        batch.memory, batch.undated = {}, []
        if batch.readings:
            if (new := site.store(batch.readings)) is None:
                return False
            batch.rejected["duplicate"] += len(batch.readings) - len(new)
            self._count(new)
        elif not self._ledger.commit():
            return False
        self.link.acknowledge()
        if self._undated:
            self._count(np.array(self._undated, ROW))
            self._undated = []
        for topic, payload in batch.requests:
            self.link.publish(topic, payload)
        self.rejected.update(batch.rejected)
        for reason, example in batch.examples.items():
            self._warn(reason, f"Rejected ({reason}): {example}. Others like it are only counted.")
        self._batch = Batch()
        return True

    def take_stock(self) -> None:
        """Records what the broker's session holds, when it was lost, and what sources lack."""
        link, known, self.problems = self.link, self.problems, self._decoder.problems()
        if new := [sentence for sentence in self.problems if sentence not in known]:
            self._warn("problems", " ".join(new[:5]))
        if link.subscribed and self._connections != link.connections:
            self._connections = link.connections
            self._ledger.add(partial(meta.put, self._db, "filters", link.filters))
        if (lost := link.status().sessions_lost) > self._sessions_lost:
            self._sessions_lost = lost
            entry = {"cause": "the broker lost the session, and with it any queued readings"}
            self._ledger.add(partial(journal.record, self._db, "outage", entry))

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        self._decoder.decode(self._batch, topic, payload, time.time(), retained, self.link.draining)

    def _count(self, rows: Rows) -> None:
        valid = rows["channel"][~np.isnan(rows["value"])]
        np.add.at(self._counts, valid, 1)
        self._heard[valid] = time.time()
