"""The starter config, as commented YAML."""

import re
from collections.abc import Iterator
from math import inf
from typing import Any

import yaml

from stillwatch.model.errors import UserError
from stillwatch.model.times import duration_label, duration_words
from stillwatch.mqtt.discovery.grouping import GroupGuess, guess_groups
from stillwatch.mqtt.discovery.mapping import SourceGuess, guess_sources
from stillwatch.mqtt.discovery.survey import Survey
from stillwatch.mqtt.discovery.twins import guess_names
from stillwatch_engine.settings import DAY

FEWEST_PERIODS = 200  # to learn from

SHAPES = {
    "bare": "a bare value", "value": "JSON with one value", "flat": "flat JSON",
    "kepware": "Kepware IoT Gateway", "telegraf": "Telegraf JSON", "umh": "UMH",
    "influx": "Influx line protocol", "ignition": "Ignition", "neuron": "Neuron",
    "siemens": "Siemens Industrial Edge", "opcua": "OPC UA PubSub JSON", "sparkplug": "Sparkplug B",
}  # fmt: skip
_ROLES = {
    "sensors": "watched; delete those that say nothing about the unit's health",
    "conditions": "explain the sensors, and are never blamed",
    "states": "read only by stopped_when",
}
_ON_CHANGE = ("kepware", "siemens", "opcua", "ignition")
_RESERVED = re.compile(r"y|n|yes|no|on|off|true|false|null", re.I)


def starter_config(
    survey: Survey, mqtt: dict[str, Any], timezone: str, rebirth: bool = False
) -> tuple[str, list[GroupGuess]]:
    guesses = guess_names(list(survey.series.values()))
    if not (groups := guess_groups(guesses)):
        raise UserError(
            "no message held a reading that could be named, so there is no config to print; "
            "docs/connecting.md lists the payload shapes"
        )
    period = groups[0].period
    lines = [
        "# A starter config from `stillwatch discover`. Read its guesses over,",
        "# then run `stillwatch check --config FILE` and `stillwatch run --config FILE`.",
        "mqtt:",
        *(f"  {key}: {_yaml(value)}" for key, value in mqtt.items()),
        "listen: 127.0.0.1:19883  # the status page and /metrics",
        "state_dir: ./state",
        f"timezone: {_yaml(timezone)}  # for messages, and for times that name no zone",
        *_timing(groups[0], ""),
        "",
        "groups:  # each holds twins: units on one feed, with the same tags",
        *(line for group in groups for line in _group(group, period)),
        "",
        "sources:",
        *(
            line
            for each in guess_sources(survey, guesses, groups)
            for line in _source(each, rebirth)
        ),
        "",
        "# Until there is a receiver, alerts show only on the status page and in the metrics.",
        "# webhooks:",
        "#   - url: http://127.0.0.1:9000/hook",
    ]
    return "\n".join(lines) + "\n", groups


def pace(spacing: float) -> str:
    return f"{spacing:.2g} seconds" if spacing < 0.95 else duration_words(spacing)


def _timing(group: GroupGuess, indent: str) -> Iterator[str]:
    heard = f"one came about every {pace(group.spacing)}" if group.spacing else "none came twice"
    learn = duration_label(max(7, -(-FEWEST_PERIODS * group.period // DAY)) * DAY)
    yield f"{indent}period: {duration_label(group.period)}  # readings are averaged; {heard}"
    yield f"{indent}learn: {learn}  # of healthy running; `stillwatch import` takes it from history"


def _group(group: GroupGuess, period: float) -> Iterator[str]:
    yield f"  {_yaml(group.name)}:"
    alone = "  # no twin was heard: it is compared with its own past" * (len(group.units) == 1)
    yield f"    units: {_yaml(list(group.units))}{alone}"
    for role, tags in group.roles.items():
        if tags:
            yield f"    {role}:  # {_ROLES[role]}"
        width = min(30, max((len(_yaml(tag)) for tag in tags), default=0))
        yield from (f"      - {_yaml(tag):<{width}}  # {_remark(group, tag)}" for tag in tags)
    if group.left_out:
        yield f"    # {group.left_out:,} more tags were heard than a group can hold."
    if group.period != period:
        yield from _timing(group, "    ")
    if any(s.format in _ON_CHANGE for tag in group.roles["sensors"] for s in group.heard(tag)):
        yield "    # hold: 12h  # if tags are published only when they change"
    yield "    # stopped_when: feed < 5  # so that stops and cleanings raise no alert"


def _remark(group: GroupGuess, tag: str) -> str:
    examples = [series.example for series in group.heard(tag) if series.example]
    remark = ", ".join(examples[:3]) or "no good value yet"
    if silent := [unit for unit, tags in group.units.items() if tag not in tags]:
        remark += f"; not heard from {', '.join(silent[:3])}{', …' * (len(silent) > 3)}"
    if any(len(tags.get(tag, ())) > 1 for tags in group.units.values()):
        remark += "; it comes in more than one way: keep one source"
    return remark


def _source(source: SourceGuess, rebirth: bool) -> Iterator[str]:
    formats = dict.fromkeys(series.format for series in source.heard)
    shapes = ", ".join(SHAPES.get(format, format) for format in formats)
    yield f"  - topic: {_yaml(source.keys['topic'], braces=True)}  # {shapes}"
    for key, value in source.keys.items():
        if key == "tags":
            yield "    tags:  # the plant's name: unit/sensor"
            yield from (f"      {_yaml(tag)}: {_yaml(target)}" for tag, target in value.items())
        elif key != "topic":
            yield f"    {key}: {_yaml(value, braces=True)}"
    if any(series.bad_clock for series in source.heard):
        yield "    # Some of its times were refused: check the sender's clock, and timezone above."
    if "sparkplug" in formats:
        yield "    # Data may be unreadable until the node's next birth, unless stillwatch may ask:"
        yield f"    {'' if rebirth else '# '}rebirth: true"


def _yaml(value: Any, braces: bool = False) -> str:
    """On one line, and quoted unless every YAML reader would take it as the same text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_yaml(item)}' for key, item in value.items())}}}"
    plain = r"[A-Za-z_/][\w./+{}-]*" if braces else r"([a-z]+://[\w.-]+:\d+|[A-Za-z_/][\w./-]*)"
    if re.fullmatch(plain, value, re.ASCII) and not _RESERVED.fullmatch(value):
        return str(value)
    quoted = yaml.dump(value, default_style='"', width=inf, allow_unicode=value.isprintable())
    return quoted.rstrip("\n")
