"""Writes the sources that route each series to its guessed unit and sensor.

Patterns are tried first, then checked with the daemon's own router. A topic that they get wrong
has its tags listed one by one instead.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import topic_matches_sub

from stillwatch.config import Config
from stillwatch.config.patterns import ANY, literal
from stillwatch.config.sources import Source
from stillwatch.mqtt.discovery.grouping import GroupGuess
from stillwatch.mqtt.discovery.survey import Survey, TagSeries
from stillwatch.mqtt.discovery.twins import Guess, Slot
from stillwatch.mqtt.payloads.points import VALUE
from stillwatch.mqtt.payloads.routing import Router
from stillwatch.mqtt.payloads.siemens import metadata_filter


@dataclass
class SourceGuess:
    keys: dict[str, Any]  # as they stand in the config
    heard: list[TagSeries] = field(default_factory=list)


def guess_sources(
    survey: Survey, guesses: list[Guess], groups: list[GroupGuess]
) -> list[SourceGuess]:
    sections = {group.name: {"units": list(group.units), **group.roles} for group in groups}
    plain = Config.model_validate({"groups": sections})
    numbers = {pair: number for number, pair in enumerate(plain.channels)}
    guesses = [guess for guess in guesses if (guess.unit, guess.sensor) in numbers]
    # A layout applies to every topic that its source matches, so it must be the only one there.
    time_keys = defaultdict(set)
    for series in survey.series.values():
        time_keys[series.topic.partition("/")[0]].add(series.time_key)

    by_pattern: dict[str, SourceGuess] = {}
    patterned: dict[TagSeries, SourceGuess] = {}
    for guess in guesses:
        series = guess.address.series
        alone = len(time_keys[series.topic.partition("/")[0]]) == 1
        if guess.sensor_slots and (alone or not series.time_key):
            keys = _by_pattern(guess) | _for_shape(survey, series)
            if repr(keys) in by_pattern or _is_valid(keys):
                patterned[series] = by_pattern.setdefault(repr(keys), SourceGuess(keys))
    sources = tuple(Source.model_validate(source.keys) for source in by_pattern.values())
    router = Router(plain.model_copy(update={"sources": sources}))

    def is_right(guess: Guess) -> bool:
        series = guess.address.series
        route = router.route(series.topic)
        found = router.channels(route, (dict(series.labels),), series.name or VALUE)
        return series in patterned and found == (numbers[guess.unit, guess.sensor],)

    listed = defaultdict(list)
    for guess in guesses:
        series = guess.address.series
        if is_right(guess):
            patterned[series].heard.append(series)
        else:
            listed[series.topic, tuple(key for key, _ in series.labels)].append(guess)
    tables = [_by_table(survey, each) for each in listed.values()]
    return [*tables, *(source for source in by_pattern.values() if source.heard)]


def _is_valid(keys: dict[str, Any]) -> bool:
    try:
        Source.model_validate(keys)
    except ValueError:
        return False
    return True


def _by_pattern(guess: Guess) -> dict[str, Any]:
    address, keys = guess.address, dict[str, Any]()
    marks: dict[Slot, str] = {}
    for key, slots in (("unit", guess.unit_slots), ("sensor", guess.sensor_slots)):
        parts = [slot for slot in slots if slot[0] == "part"]
        others = [slot for slot in slots if slot[0] != "part"]
        whole = bool(parts) and 2 * len(parts) > len(address.pieces)
        if not slots or (
            key == "unit" and slots == [("topic", 0)] and slots[0] not in guess.varied
        ):
            keys[key] = literal(guess.unit)
            continue
        alone = len(others) + bool(parts) == 1
        for slot in others:
            marks[slot] = slot[1] if slot[0] == "label" else key if alone else f"level{slot[1] + 1}"
        names = [marks[slot] for slot in others]
        if parts:
            names.append("field" if whole else key if alone else f"{key}_part")
            marks |= {} if whole else dict.fromkeys(parts, names[-1])
        if not alone or slots[0][0] == "label":
            keys[key] = "/".join(f"{{{name}}}" for name in names)

    def written(slot: Slot, anything: str) -> str:
        if slot in marks:
            return f"{{{marks[slot]}}}"
        varies = slot in guess.varied or address.slots[slot] == address.series.name
        return anything if varies and slot[1] else literal(address.slots[slot])

    topic = "/".join(written(slot, "+") for slot in address.slots if slot[0] == "topic")
    if any(slot[0] == "part" for slot in marks):
        pattern = ""
        for at, slot in enumerate(address.own):
            if not (slot in marks and marks[slot] == marks.get(("part", at - 1))):
                pattern += (address.pieces[2 * at - 1] if at else "") + written(slot, f"{{{ANY}}}")
        keys = {"pattern": pattern} | keys
    return {"topic": topic} | keys


def _by_table(survey: Survey, guesses: list[Guess]) -> SourceGuess:
    heard = [guess.address.series for guess in guesses]
    keys: dict[str, Any] = {"topic": literal(heard[0].topic)}
    if len(heard) == 1 and not heard[0].name and not heard[0].labels:
        keys |= {"unit": literal(guesses[0].unit), "sensor": literal(guesses[0].sensor)}
    else:
        fields = [key for key, _ in heard[0].labels] + ["field"] * any(s.name for s in heard)
        if fields != ["field"]:
            keys["tag"] = "/".join(f"{{{key}}}" for key in fields)
        keys["tags"] = {}
        for guess, series in zip(guesses, heard, strict=True):
            parts = [*(text for _, text in series.labels), series.name or VALUE]
            target = {"unit": guess.unit, "sensor": guess.sensor}
            keys["tags"]["/".join(parts[: len(fields)])] = (
                target if "/" in guess.unit else f"{guess.unit}/{guess.sensor}"
            )
    return SourceGuess(keys | _for_shape(survey, heard[0]), heard)


def _for_shape(survey: Survey, series: TagSeries) -> dict[str, Any]:
    if series.time_key:
        return {"layout": {"time": series.time_key}}
    if metadata := survey.metadata_topics.get(series.topic):
        usual = metadata_filter(Source(topic=literal(series.topic)))
        if not (usual and topic_matches_sub(usual, metadata)):
            return {"metadata_topic": literal(metadata)}
    return {}
