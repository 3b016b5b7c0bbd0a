"""Log lines for a terminal, for journald, or as JSON."""

import json
import logging
import os
import sys

from stillwatch.config.model import Log
from stillwatch.model.formatting import printable
from stillwatch.model.times import rfc3339

_SYSLOG = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        stream = os.fstat(2)
        self._journald = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"

    def format(self, record: logging.LogRecord) -> str:
        when, message = rfc3339(round(record.created)), record.getMessage()
        trace = self.formatException(record.exc_info) if record.exc_info else None
        priority = f"<{_SYSLOG[record.levelname]}>" if self._journald else ""
        if self._as_json:
            entry = {"time": when, "level": record.levelname.lower(), "message": message}
            return priority + json.dumps(entry | ({"trace": trace} if trace else {}))
        prefix = priority or f"{when} {record.levelname:<7} "
        return "\n".join(
            prefix + line for line in [printable(message), *(trace or "").splitlines()]
        )


def set_up(log: Log) -> None:
    """Libraries say only what is wrong: at lower levels they would log URLs, which hold secrets."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(log.format == "json"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("stillwatch").setLevel(log.level.upper())
