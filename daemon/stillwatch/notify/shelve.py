"""Whether an operator has muted an alert."""

from collections.abc import Iterable

from stillwatch.config import Config
from stillwatch.model.notice import Notice
from stillwatch.model.status import Shelf


def is_shelved(notice: Notice, shelves: Iterable[Shelf], config: Config) -> bool:
    """A sensor's shelf mutes an alert only while no other sensor is blamed."""
    covered = {
        shelf.sensor
        for shelf in shelves
        if shelf.kind in (None, notice.kind) and _covers(shelf.unit, notice, config)
    }
    return None in covered or (bool(notice.sensors) and covered.issuperset(notice.sensors))


def _covers(target: str | None, notice: Notice, config: Config) -> bool:
    """A unit's shelf also covers a difference between it and its twin."""
    if target in (None, notice.unit, notice.group):
        return True
    return notice.kind == "twins_differ" and config.group_of.get(target or "") == notice.group
