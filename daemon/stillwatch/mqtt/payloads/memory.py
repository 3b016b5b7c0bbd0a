"""Births and metadata: sent once, and needed to read all that follows, even after a restart."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

import msgspec

from stillwatch.mqtt.batch import Batch

T = TypeVar("T")

# Entries and bytes. What the config has no use for is kept only while there is room to spare, so
# that a unit can be added later, and strangers on the broker can never crowd out a real node.
ROOM = (20_000, 16 * 2**20)
SPARE_ROOM = (1000, 2**20)


class Memory:
    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self._stored = dict(stored)
        self._bytes = sum(len(key) + len(blob) for key, blob in stored.items())

    def recall(self, prefix: str, kind: type[T]) -> Iterator[tuple[str, T]]:
        """The stored entries of one kind, by what follows the prefix in their keys."""
        for key, blob in self._stored.items():
            if key.startswith(prefix):
                with suppress(msgspec.DecodeError):
                    yield key.removeprefix(prefix), msgspec.json.decode(blob, type=kind)

    def keep(self, batch: Batch, key: str, entry: object, wanted: bool) -> bool:
        """Stores an entry with the batch, unless there is no room for it."""
        blob, old = msgspec.json.encode(entry), self._stored.get(key)
        growth = len(key) + len(blob) if old is None else len(blob) - len(old)
        entries, size = ROOM if wanted else SPARE_ROOM
        if growth > 0 and (
            self._bytes + growth > size or (old is None and len(self._stored) >= entries)
        ):
            return False
        if blob != old:
            self._stored[key] = batch.memory[key] = blob
            self._bytes += growth
        return True

    def __contains__(self, key: str) -> bool:
        return key in self._stored


class Problems:
    """A few sentences about what is missing, each of which lapses unless it is noted again."""

    MOST = 20
    LAPSE = 3600.0

    def __init__(self) -> None:
        self._noted: dict[str, tuple[float, str]] = {}
        self._swept = 0.0

    def note(self, key: str, sentence: str, now: float) -> None:
        if key in self._noted or len(self._noted) < self.MOST:
            self._noted[key] = now, sentence

    def clear(self, key: str) -> None:
        self._noted.pop(key, None)

    def sweep(self, now: float) -> None:
        if abs(now - self._swept) > 60:
            self._swept = now
            self._noted = {k: v for k, v in self._noted.items() if now - v[0] < self.LAPSE}

    def sentences(self) -> list[str]:
        return [sentence for _, sentence in self._noted.values()]
