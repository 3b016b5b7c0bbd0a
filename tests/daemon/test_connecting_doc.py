"""The examples and tables in docs/connecting.md agree with the code."""

import re
from pathlib import Path
from typing import get_args

import pytest

from stillwatch.config import parse_config
from stillwatch.config.sources import Format, Layout, Source
from stillwatch.mqtt.payloads import REASONS
from support.payloads import Feed

PAGE = (Path(__file__).parents[2] / "docs/connecting.md").read_text(encoding="utf-8")
GROUP = {"units": ["column-1", "column-2"], "sensors": ["abv", "t_in"], "conditions": ["feed"]}
SHAPES = re.findall(r"^\| `(\w+)`[^|]*\| `([^`]*94\.6[^`]*)`", PAGE, re.M)


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", PAGE, re.S), ids=len)
def test_configs_load(example):
    config = parse_config(f"{example}groups: {{stills: {GROUP}}}")
    assert config.sources or config.mqtt


@pytest.mark.parametrize(("shape", "payload"), [each for each in SHAPES if each[0] != "siemens"])
def test_example_payloads_are_read(shape, payload):
    feed = Feed({"topic": "p/{unit}/{sensor}", "format": shape}, group=GROUP)
    assert feed("p/column-1/abv", payload) == {("column-1", "abv"): 94.6}


def test_every_name_is_explained():
    names = {*REASONS, *get_args(Format), *Layout.model_fields, *Source.model_fields} - {"auto"}
    assert [name for name in names if not re.search(f"`{name}`|{name}:", PAGE)] == []
