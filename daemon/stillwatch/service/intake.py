"""From the socket to the unit of work. A message is acknowledged only after its commit."""

import logging
import secrets
import time
from collections import Counter
from functools import partial

import numpy as np

from stillwatch.config import Config
from stillwatch.model.throttle import Throttle
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.client import Link
from stillwatch.mqtt.payloads import REASONS, Decoder
from stillwatch.service.groups import Groups
from stillwatch.store import journal, meta
from stillwatch.store.readings import ROW, Rows
from stillwatch.store.unit_of_work import UnitOfWork

log = logging.getLogger(__name__)

LINGER = 0.02  # seconds for which a commit waits for more messages to share it
FULL_BATCH = 1000  # messages that are worth a commit at once
SMALLEST_WINDOW = 10  # no broker allows fewer unacknowledged messages by default
MOST_UNSAVED = 200_000  # readings held while the store fails; the rest wait at the broker
MEMORY = "memory/"


class Intake:
    def __init__(self, config: Config, work: UnitOfWork) -> None:
        self.rejected = Counter(dict.fromkeys((*REASONS, "duplicate"), 0))
        self.problems: list[str] = []
        self._work, self._db = work, work.db
        self._batch = Batch()
        self._unsaved = 0  # readings that have been handed over, but not yet committed
        self._eager_until = 0.0
        self._warn = Throttle(log).warn
        self._connections = self._sessions_lost = 0
        self._channels: list[tuple[str, str]] = []
        self._counts = np.zeros(0, np.int64)
        self._heard = np.zeros(0)
        self._own_id = meta.get(self._db, "client_id", str) or f"stillwatch{secrets.token_hex(6)}"
        work.add(meta.put, "client_id", self._own_id)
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
        count = self.link.poll(timeout, read=self._unsaved < MOST_UNSAVED)
        if 0 < count < FULL_BATCH and time.monotonic() >= self._eager_until:
            time.sleep(LINGER)
            if not self.link.poll(0) and count >= SMALLEST_WINDOW:
                # The broker may be waiting for acknowledgements, and then lingering only slows it.
                self._eager_until = time.monotonic() + 1

    def hand_over(self, groups: Groups) -> None:
        """Adds what has been heard to the unit of work."""
        batch, self._batch = self._batch, Batch()
        for key, value in batch.memory.items():
            self._work.add(meta.put, MEMORY + key, value)
        if batch.undated:
            self._work.add(groups.writer.add, batch.undated)
        if batch.readings:
            groups.store(batch.readings, partial(self._count_new, len(batch.readings)))
        self._unsaved += len(batch.readings) + len(batch.undated)
        if batch.undated or batch.requests or batch.rejected:
            self._work.then(partial(self._follow_up, batch))

    def acknowledge(self) -> None:
        """Call once all that was handed over has been committed."""
        self.link.acknowledge()
        self._unsaved = 0

    def take_stock(self) -> None:
        """Records what the broker's session holds, when it was lost, and what sources lack."""
        link, known, self.problems = self.link, self.problems, self._decoder.problems()
        if new := [sentence for sentence in self.problems if sentence not in known]:
            self._warn("problems", " ".join(new[:5]))
        if link.subscribed and self._connections != link.connections:
            self._connections = link.connections
            self._work.add(meta.put, "filters", link.filters)
        if (lost := link.status().sessions_lost) > self._sessions_lost:
            self._sessions_lost = lost
            entry = {"cause": "the broker lost the session, and with it any queued readings"}
            self._work.add(journal.record, "outage", entry)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        self._decoder.decode(self._batch, topic, payload, time.time(), retained, self.link.draining)

    def _follow_up(self, batch: Batch) -> None:
        self._count(np.array(batch.undated, ROW))
        for topic, payload in batch.requests:
            self.link.publish(topic, payload)
        self.rejected.update(batch.rejected)
        for reason, example in batch.examples.items():
            self._warn(reason, f"Rejected ({reason}): {example}. Others like it are only counted.")

    def _count_new(self, heard: int, new: Rows) -> None:
        self.rejected["duplicate"] += heard - len(new)
        self._count(new)

    def _count(self, rows: Rows) -> None:
        valid = rows["channel"][~np.isnan(rows["value"])]
        np.add.at(self._counts, valid, 1)
        self._heard[valid] = time.time()
