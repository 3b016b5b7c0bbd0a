"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigPath = Annotated[
    Path,
    typer.Option("--config", "-c", envvar="STILLWATCH_CONFIG", help="The config file."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
