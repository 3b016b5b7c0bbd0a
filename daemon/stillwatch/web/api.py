"""The status as JSON, for ``/api/status`` and ``status --json``."""

from dataclasses import is_dataclass

import msgspec

from stillwatch.model.status import Status
from stillwatch.model.times import rfc3339

_INSTANTS = frozenset(
    {
        *("time", "started", "since", "until", "clock"),
        *("last_seen", "last_cleaning", "last_refit", "oldest_waiting"),
    }
)


def status_json(status: Status) -> bytes:
    """Instants are RFC 3339, durations are seconds, and a figure that is not known is null."""
    return msgspec.json.encode(_plain(status))


def _plain(value: object) -> object:
    """Goes by field names, and so leaves alone the keys of dicts, which are users' names."""
    if isinstance(value, float):
        return float(value)  # perhaps NumPy's
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
    else:
        assert is_dataclass(value), value
        fields = vars(value)
    return {
        name: rfc3339(item) if name in _INSTANTS and item is not None else _plain(item)
        for name, item in fields.items()
    }
