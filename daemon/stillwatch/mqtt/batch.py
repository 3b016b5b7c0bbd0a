"""Readings on their way from the socket to the store."""

from collections import Counter
from dataclasses import dataclass, field

from stillwatch.model.readings import Reading


@dataclass
class Batch:
    """What the messages since the last commit have yielded, in arrival order."""

    readings: list[Reading] = field(default_factory=list)
    undated: list[Reading] = field(default_factory=list)  # queued without a time: never analysed
    rejected: Counter[str] = field(default_factory=Counter)  # by reason
    examples: dict[str, str] = field(default_factory=dict)  # a short case of each reason, to log
    memory: dict[str, bytes] = field(default_factory=dict)  # births and metadata, to be stored
    requests: list[tuple[str, bytes]] = field(default_factory=list)  # topic and payload to publish
