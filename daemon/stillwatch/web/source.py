"""What the HTTP server asks of the daemon."""

from typing import Protocol

from stillwatch.model.notice import Notice
from stillwatch.model.status import Status, Trends


class StatusSource(Protocol):
    """Every method is called from the server's threads, perhaps from several at once."""

    def status(self) -> Status: ...

    def trends(self, group: str, sensors: list[str], start: float, end: float) -> Trends:
        """Sensors and d_α from ``start`` to ``end``, and the recent cycles of wear.

        Raises KeyError for an unknown name.
        """

    def past_alerts(self, count: int) -> list[Notice]:
        """The newest events, firing and resolved, newest first."""

    def healthy(self) -> bool: ...

    def ready(self) -> bool: ...
