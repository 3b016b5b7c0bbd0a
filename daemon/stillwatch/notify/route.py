"""Which receiver is to be sent which notice, also after the list of receivers has been edited."""

from collections.abc import Sequence

from msgspec.structs import replace

from stillwatch.config.receivers import Receiver
from stillwatch.model.notice import Notice
from stillwatch.store.outbox import Identity
from stillwatch.text.notices import superseded

_KEYED_ON_SEVERITY = ("webhook", "alertmanager", "pagerduty")
_LIKENESS = (("address", "name"), ("address",), ("name",), ("type",))


def owed(receiver: Receiver, told: Notice | None, latest: Notice) -> list[Notice]:
    """What brings a receiver from the notice that it was last ``told`` to an alert's ``latest``.

    Whoever has heard of an alert hears the rest of it, whatever its filter is by then.
    """
    if told is None:
        return [latest] if latest.status == "firing" and receiver.wants(latest.severity) else []
    latest = replace(latest, change=told.change)  # the label that the receiver knows it by
    if latest.status == "resolved":
        return [replace(latest, severity=told.severity)]
    if told.id == latest.id:
        return []
    if told.severity != latest.severity and receiver.type in _KEYED_ON_SEVERITY:
        return [superseded(latest, told.severity), latest]
    return [latest]


def heirs(before: Sequence[Identity], after: Sequence[Identity]) -> dict[str, str]:
    """The new name of each old receiver that lives on.

    That is in the one with the same address; failing that, the same name; failing that, the only
    new one of its type, if it is the only one of that type to have gone.
    """
    found: dict[str, str] = {}
    for keys in _LIKENESS:
        gone = [it for it in before if it.name not in found]
        new = [it for it in after if it.name not in found.values()]
        for old in gone:
            rivals, matches = (
                [it for it in side if all(getattr(it, key) == getattr(old, key) for key in keys)]
                for side in (gone, new)
            )
            if len(rivals) == len(matches) == 1:
                found[old.name] = matches[0].name
    return found
