"""What an operator asks of the daemon, and its answer."""

from typing import Literal, Self

from msgspec import Struct

Command = Literal[
    "rebaseline",
    "shelve",
    "pause",
    "resume",
    "cleaned",
    "test-alert",
    "forget",
    "rename",
    "accept",
    "confirm",
    "reference",
]


class Request(Struct, kw_only=True, omit_defaults=True):
    """Times are Unix seconds."""

    command: Command
    who: str
    when: float
    why: str = ""
    target: str | None = None  # a unit or a group; None is every unit
    sensor: str | None = None
    kind: str | None = None
    indicator: str | None = None
    start: float | None = None  # of the stored data to learn from, or of a cleaning
    end: float | None = None  # of that data, or of a shelf
    undo: bool = False
    alert: str | None = None  # an id, or the start of one
    exclude: bool = False  # the time is to leave the reference, and not to join it
    name: str | None = None  # of what has left the config
    new_name: str | None = None


class Reply(Struct):
    done: bool
    lines: list[str]

    @classmethod
    def of_trial(cls, outcomes: list[tuple[str, str | None]]) -> Self:
        """From each receiver's name, and why its test alert failed."""
        lines = [f"{name}: {f'FAILED: {why}' if why else 'delivered'}" for name, why in outcomes]
        return cls(not any(why for _, why in outcomes), lines)
