"""Reads a config file, within bounds."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from stillwatch.config.mistakes import explain
from stillwatch.config.model import Config
from stillwatch.model.errors import UserError

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 1_000_000  # with aliases expanded
_PLAIN_TAGS: dict[type[yaml.Node], list[str]] = {
    kind: [f"tag:yaml.org,2002:{name}" for name in names]
    for kind, names in (
        (yaml.ScalarNode, ["str", "null", "merge"]),
        (yaml.SequenceNode, ["seq"]),
        (yaml.MappingNode, ["map"]),
    )
}


class _Loader(yaml.CSafeLoader):
    """Takes plain values as text, so that a unit called 01, NO or 1:30 keeps its name."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def load_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: cannot read the config: {error.strerror}") from None
    return parse_config(text, path)


def parse_config(text: str | bytes, path: Path = Path("stillwatch.yaml")) -> Config:
    """``path`` names the file in messages, and anchors the relative paths in it."""
    if len(text) > MAX_BYTES:
        raise UserError(f"{path}: a config may have at most {MAX_BYTES // 2**20} MiB")
    try:
        _check_size(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{path}: a config is a YAML mapping with mqtt, groups and sources")
        _check_nodes(root)
        given = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        tab = "; indent with spaces, not tabs" if "any token" in str(error.problem) else ""
        raise UserError(f"{path}, line {line}: {error.problem}{tab}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path}: not UTF-8 YAML: {str(error).splitlines()[0]}") from None
    try:
        return Config.model_validate(given, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = dict.fromkeys(explain(path, root, detail) for detail in error.errors())
        raise UserError("\n".join(list(problems)[:10])) from None


def _refuse(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_size(text: str | bytes) -> None:
    """Bounds nesting and alias expansion before anything recursive sees the document."""
    total = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # so that one which contains itself is refused
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH or total > MAX_VALUES:
            limits = f"{MAX_DEPTH} levels and {MAX_VALUES:,} values"
            raise _refuse(f"a config may have at most {limits}", event.start_mark)


def _check_nodes(node: yaml.Node) -> None:
    """Refuses what YAML would take amiss: it lets the second of two equal keys replace the first.

    An unquoted secret may be taken for a tag or a key, and PyYAML's own errors would repeat it.
    """
    if node.tag not in _PLAIN_TAGS[type(node)]:
        raise _refuse("put quotes around a value that starts with !", node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_nodes(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refuse("put quotes around a value that starts with {", key.start_mark)
            if key.value in seen:
                named = "a key" if value.tag.endswith(":null") else f"the key {key.value!r}"
                raise _refuse(f"{named} is given twice", key.start_mark)
            seen.add(key.value)
            _check_nodes(key)
            _check_nodes(value)
