"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.model.errors import blaming
from stillwatch.model.times import parse_instant

if TYPE_CHECKING:
    from stillwatch.config import Config

CONFIG = typer.Option("--config", "-c", envvar="STILLWATCH_CONFIG", help="The config file.")
ConfigPath = Annotated[Path, CONFIG]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


def instant(option: str, text: str | None, config: "Config") -> float | None:
    """An option's time, which is on the plant's clock unless it names a zone."""
    with blaming(option):
        return None if text is None else parse_instant(text, config.zone)
