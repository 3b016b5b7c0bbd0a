"""Says where a config is wrong, and why.

These messages reach the log, the journal and the status page. A secret that is typed without
quotes can end up in any key or value of its section, so there they repeat no text from the file.
"""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import yaml
from pydantic_core import ErrorDetails

from stillwatch.config.broker import Broker, Tls
from stillwatch.config.fields import UnknownKey
from stillwatch.config.receivers import Heartbeat, Receiver

_SECTIONS_WITH_SECRETS = ("mqtt", "webhooks", "heartbeat")
_THEIR_KEYS = [
    *_SECTIONS_WITH_SECRETS,
    *(key for section in (Broker, Tls, Receiver, Heartbeat) for key in section.model_fields),
]


def explain(path: Path, root: yaml.Node, detail: ErrorDetails) -> str:
    cause = detail.get("ctx", {}).get("error")
    steps = [*detail["loc"], *([cause.key] if isinstance(cause, UnknownKey) else [])]
    guarded = bool(steps) and steps[0] in _SECTIONS_WITH_SECRETS
    line, found = _locate(root, steps)
    if guarded:
        found = [step for step in found if isinstance(step, int) or step in _THEIR_KEYS]
    if detail["type"] == "missing":
        message = f"the key {steps[-1]!r} is missing"
    elif detail["type"] in ("model_type", "dict_type"):
        message = "give keys and values here"
    elif detail["type"] == "tuple_type":
        message = "give a list here"
    elif guarded and isinstance(cause, UnknownKey) and not _is_misspelling(cause.key):
        message = f"unknown key (not shown, as it may hold a secret); {cause.hint}"
    else:
        message = str(cause) if cause else detail["msg"][0].lower() + detail["msg"][1:]
        if guarded:
            message = message.replace(repr(detail["input"]), "the value")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in found)
    return f"{path}, line {line}, {place[1:]}: {message}" if place else f"{path}: {message}"


def _is_misspelling(key: str) -> bool:
    return bool(re.fullmatch("[a-z_]+", key) and get_close_matches(key, _THEIR_KEYS, cutoff=0.8))


def _locate(node: yaml.Node, steps: Sequence[str | int]) -> tuple[int, list[str | int]]:
    """The line of the deepest place in the file along ``steps``, and the steps that lead there."""
    line, found = 0, []
    for step in steps:
        if isinstance(node, yaml.MappingNode):
            children = {key.value: (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {at: (item, item) for at, item in enumerate(node.value)}
        else:
            break
        if step in children:
            mark, node = children[step]
            line = mark.start_mark.line + 1
            found.append(step)
    return line, found
