"""Keeps the log bounded."""

import logging
import time


class Throttle:
    """Each subject gets one warning in ten minutes."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._quiet_until: dict[str, float] = {}

    def warn(self, subject: str, sentence: str) -> bool:
        """Returns whether it was logged."""
        if due := time.monotonic() >= self._quiet_until.get(subject, 0.0):
            self._quiet_until[subject] = time.monotonic() + 600
            self._log.warning("%s", sentence)
        return due
