"""Gathers the events of each alert, from firing to resolved."""

from collections.abc import Iterable
from dataclasses import dataclass

from stillwatch.model.notice import Notice

_URGENCY = {"critical": 3, "warning": 2, "info": 1}


@dataclass
class Episode:
    told: list[Notice]  # its first event and its updates; the resolution, if no other is known
    resolved: Notice | None = None
    shelved: bool = False

    @property
    def notice(self) -> Notice:
        return self.told[-1]

    @property
    def title(self) -> str:
        return self.notice.title.removeprefix("Update: ")

    @property
    def sensors(self) -> list[str]:
        """All that it has blamed. Like its title, this begins with the lead."""
        return list(dict.fromkeys(name for told in self.told for name in told.sensors))

    @property
    def settled(self) -> bool:
        """It closed as a standing change."""
        return self.resolved is not None and self.resolved.settled

    @property
    def tone(self) -> str:
        """Its severity while it needs attention, and else nothing."""
        return "" if self.resolved or self.shelved else self.notice.severity


def gather(notices: Iterable[Notice]) -> dict[str, Episode]:
    """By alert id, from events that come oldest first."""
    episodes: dict[str, Episode] = {}
    for notice in notices:
        episode = episodes.setdefault(notice.alert_id, Episode([]))
        if notice.status == "firing" or not episode.told:
            episode.told.append(notice)
        episode.resolved = notice if notice.status == "resolved" else None
    return episodes


def urgency(tone: str) -> int:
    return _URGENCY.get(tone, 0)


def worst(tones: Iterable[str]) -> str:
    return max(tones, key=urgency, default="")
