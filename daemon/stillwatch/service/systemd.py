"""Tells systemd how the daemon is doing, by the protocol of sd_notify(3)."""

import os
import socket
import time
from contextlib import suppress


class Systemd:
    """Does nothing when systemd did not ask for it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6
        self._next_beat = 0.0

    def send(self, *assignments: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto("\n".join(assignments).encode(), self._address)

    def ask_for_time(self) -> None:
        """For a migration, which copies the whole store."""
        self.send(f"EXTEND_TIMEOUT_USEC={6 * 3600 * 10**6}")

    def beat(self) -> None:
        """Only the service loop calls this, so the watchdog notices when that stops turning."""
        if self._interval and time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + self._interval
            self.send("WATCHDOG=1")
