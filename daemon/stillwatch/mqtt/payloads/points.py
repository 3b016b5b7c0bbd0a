"""What every payload parser yields, and why a message may yield nothing."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from stillwatch.config.sources import MAX_NAME

MAX_BYTES = 2 * 2**20
MAX_POINTS = 50_000
MAX_DEPTH = 16

Reason = Literal[
    "unknown_topic", "unknown_unit", "unknown_tag", "malformed", "too_large", "too_deep",
    "no_readings", "not_a_number", "bad_quality", "bad_time", "too_old", "in_future", "retained",
    "no_birth", "no_metadata",
]  # fmt: skip
REASONS: tuple[str, ...] = get_args(Reason)

VALUE = "value"  # the field of a point that has no name of its own
NAME_LABELS = ("sensor", "tag", "name", "id")  # where such a point's name may be
UNIT_LABELS = ("unit", "column", "device", "group")

# The objects around a value, innermost first. Their text fields are its labels.
Scopes = tuple[Mapping[str, Any], ...]
# Scopes, field, time and value, as they were sent. None is no time, or a value of bad quality.
Point = tuple[Scopes, str, Any, Any]
# Whether the config has a use for a field with these labels on this topic.
Wanted = Callable[[str, Scopes, str], bool]


class Rejected(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason = reason
        self.detail = detail


@dataclass(slots=True)
class Parsed:
    format: str
    points: list[Point]
    lost: Rejected | None = None  # why some part of the message could not be read
    notice: bool = False  # a birth, a death or metadata: of use even if it yields no reading


def label(scopes: Scopes, keys: Iterable[str]) -> str | None:
    """The first of these labels that the message has."""
    for key in keys:
        for scope in scopes:
            found = scope.get(key)
            if type(found) in (str, int):
                return str(found)[: MAX_NAME + 1]
    return None


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise Rejected("too_large", f"more than {MAX_POINTS:,} values in one message")


def shown(sent: object) -> str:
    """A short quotation of outside data that is safe on one line of a log or a terminal."""
    if isinstance(sent, dict | list):
        return "an object" if isinstance(sent, dict) else "a list"
    if isinstance(sent, str | bytes):
        return repr(sent[:120]) + ("…" if len(sent) > 120 else "")
    return repr(sent)[:40]
