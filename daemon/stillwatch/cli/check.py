"""``stillwatch check``"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.options import CONFIG
from stillwatch.cli.terminal import say
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import listed
from stillwatch.model.times import duration_label

if TYPE_CHECKING:
    from stillwatch.config import Config


def check(
    config: Annotated[Path | None, CONFIG] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the config's JSON Schema, for editors.")
    ] = False,
) -> None:
    """Validate a config, and say what it leaves unwatched, sets aside or must learn."""
    import json

    from stillwatch.config import load_config
    from stillwatch.config.schema import json_schema

    if schema:
        print(json.dumps(json_schema(), indent=1))
        return
    if config is None:
        raise UserError("give the config with --config FILE")
    loaded = load_config(config)
    try:
        loaded.broker()
        unreadable = list(_unreadable(loaded))
    except UserError as error:
        raise UserError(f"{config}: {error}") from None
    print(f"{config} is valid.")
    for name, group in list(loaded.groups.items())[:10]:
        period, learn = (duration_label(loaded.tuned(name, key)) for key in ("period", "learn"))
        print(
            f"  {name}: {listed(group.units)}; sensors {listed(group.sensors)}; "
            f"a sample every {period}, learning for {learn}"
        )
    if len(loaded.groups) > 10:
        print(f"  and {len(loaded.groups) - 10} more groups")
    for note in (*unreadable, *_unwatched(loaded)):
        say(f"Note: {note}")
    say(*_against_store(loaded))


def _against_store(config: "Config") -> list[str]:
    from stillwatch.store import inventory
    from stillwatch.store.database import FILE_NAME, format_of, reading
    from stillwatch.store.schema import FORMAT_VERSION
    from stillwatch.text.config_changes import consequences

    try:
        if not (config.state_dir / FILE_NAME).exists():
            return []
        with reading(config.state_dir) as db:
            if (version := format_of(db)) < FORMAT_VERSION:
                return [
                    f"The store has format {version}. The next start migrates it, after a copy."
                ]
            notes = consequences(inventory.take(db), config)
    except (UserError, OSError) as error:
        return [f"Note: the config was not compared with the store: {error}"]
    return notes or ["It sets nothing in the store aside, and nothing must be relearned."]


def _unreadable(config: "Config") -> Iterator[str]:
    """A missing file is an error, but variables and credentials may be the service's alone."""
    from stillwatch.config.fields import secrets_and_files

    for needed in secrets_and_files([config.mqtt, config.webhooks, config.heartbeat]):
        file = needed if isinstance(needed, Path) else needed.file
        try:
            if isinstance(needed, Path):
                _find(needed)
            else:
                needed.reveal()
        except UserError as error:
            if file and not file.is_relative_to("/run/credentials"):
                raise
            yield f"{error}. The daemon will need it."


def _find(file: Path) -> None:
    try:
        file.stat()
    except OSError as error:
        raise UserError(f"cannot find {file}: {error.strerror}") from None


def _unwatched(config: "Config") -> Iterator[str]:
    lacks = {
        "stopped_when": "has no stop condition (stopped_when), so a stop will look like a fault",
        "conditions": "has no conditions, so a change of load or set-point may look like a fault",
        "wear": "has no wear indicator (wear), so no cleaning is forecast",
    }
    for key, sentence in lacks.items():
        if names := [name for name, group in config.groups.items() if not getattr(group, key)]:
            yield f"{listed(names)} {sentence}."
    if lone := [name for name, group in config.groups.items() if len(group.units) == 1]:
        yield f"{listed(lone)} has no twin, so a change of feed cannot be told from a fault."
    if not config.webhooks:
        yield "there is no receiver (webhooks), so alerts show only on the page and in the metrics."
