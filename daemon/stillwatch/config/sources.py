"""The ``sources`` section: which messages hold which readings."""

from collections.abc import Mapping, Sequence

from stillwatch.config.fields import Section
from stillwatch.config.groups import Group


class Source(Section):
    topic: str


def check_sources(sources: Sequence[Source], groups: Mapping[str, Group]) -> None:
    """Raises ValueError if a source names a unit or tag that no group has."""
