"""Takes a payload of any shape apart into points."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from math import inf
from typing import Any

import msgspec

from stillwatch.config.sources import SPARKPLUG
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads.influx import read_lines
from stillwatch.mqtt.payloads.layouts import Shape, recognise
from stillwatch.mqtt.payloads.memory import Memory, Problems
from stillwatch.mqtt.payloads.points import (
    MAX_BYTES,
    MAX_POINTS,
    VALUE,
    Parsed,
    Rejected,
    Wanted,
)
from stillwatch.mqtt.payloads.siemens import Siemens, is_metadata
from stillwatch.mqtt.payloads.sparkplug import Sparkplug
from stillwatch.mqtt.payloads.values import MAX_WORD

_decode = msgspec.json.Decoder().decode
_preset = cache(Shape)
# A string, to be left alone, or what printf and Python write for a float that JSON cannot hold.
_NOT_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|[-+]?(?:nan|inf(?:inity)?)', re.I | re.S)


class Reader:
    def __init__(
        self, stored: Mapping[str, bytes], wanted: Wanted, may_ask: Callable[[str], bool | None]
    ) -> None:
        memory = Memory(stored)
        self.problems = Problems()
        self.sparkplug = Sparkplug(memory, self.problems, wanted, may_ask)
        self._siemens = Siemens(memory, self.problems, wanted)

    def read(
        self,
        batch: Batch,
        topic: str,
        payload: bytes,
        now: float,
        retained: bool,
        format: str = "auto",
        shape: Shape | None = None,
    ) -> list[tuple[str, Parsed]]:
        """Each part of a message with the topic that it speaks for. Raises ``Rejected``."""
        if len(payload) > MAX_BYTES:
            raise Rejected("too_large", f"{len(payload):,} bytes; the limit is {MAX_BYTES:,}")
        if topic.startswith(f"{SPARKPLUG}/"):
            return self.sparkplug.read(batch, topic, payload, now, retained)
        if format == "influx":
            return [(topic, read_lines(_text(payload)))]
        document = _document(payload)
        if type(document) is Parsed:
            return [(topic, document)]
        if type(document) is dict and is_metadata(document):
            return [(topic, self._siemens.learn(batch, document))]
        parsed = Parsed(format, [])
        for message in document if type(document) is list else [document]:
            if type(message) is dict:
                if format in ("auto", "bare") and not shape:
                    parsed.format = recognise(message)
                (shape or _preset(parsed.format)).read(message, parsed)
        if parsed.format == "siemens":
            self._siemens.name(topic, parsed, now)
        return [(topic, parsed)]


def _text(payload: bytes) -> str:
    return payload.decode("utf-8-sig", errors="replace").strip(" \t\r\n\0")


def _document(payload: bytes) -> Any:
    """A JSON object or list; anything else comes back already parsed."""
    if len(payload) > MAX_POINTS and payload.count(b"{") + payload.count(b"[") > 4 * MAX_POINTS:
        raise Rejected("too_large", f"more than {4 * MAX_POINTS:,} objects and lists")
    try:
        try:
            document = _decode(payload)
        except (msgspec.DecodeError, UnicodeError):
            document = _loose(_text(payload))
    except RecursionError:
        raise Rejected("too_deep", "JSON nested hundreds of levels deep") from None
    if type(document) in (dict, list, Parsed):
        return document
    return Parsed("bare", [((), VALUE, None, document)])


def _loose(text: str) -> Any:
    """What is not strict JSON: one NaN or one stray byte must not cost the other readings."""
    if text.startswith(("{", "[", '"')):
        try:
            return json.loads(
                _NOT_FINITE.sub(lambda match: match[1] or '"nan"', text),
                strict=False,
                parse_int=lambda digits: int(digits) if len(digits) < 30 else inf,
            )
        except ValueError as error:
            raise Rejected("malformed", f"not valid JSON: {error}") from None
    if "=" in text and " " in text:
        return read_lines(text)
    if len(text) > MAX_WORD or "\ufffd" in text or not text.isprintable():
        raise Rejected("malformed", "not JSON, a value or line protocol")
    return text
