"""``stillwatch backup`` and ``stillwatch restore``"""

from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.options import ConfigPath


def backup(
    target: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
    config: ConfigPath,
) -> None:
    """Copy the store to one consistent file, also beside a running daemon."""
    from stillwatch.config import load_config
    from stillwatch.store.backup import back_up

    back_up(load_config(config).state_dir, target)
    print(f"Saved {target}. To go back to it, stop the daemon and use: stillwatch restore FILE")


def restore(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="A file that backup made.")],
    config: ConfigPath,
) -> None:
    """Put a backup in the place of the store. Stop the daemon first."""
    from stillwatch.config import load_config
    from stillwatch.store import backup

    result = backup.restore(load_config(config).state_dir, source)
    print(f"Restored {source}.")
    if result.replaced:
        print(f"The store that was there is now {result.replaced}.")
    if result.receivers_known:
        print("When the daemon starts, receivers hear the end of each alert that fired since.")
    else:
        print(
            "What receivers were told after the backup is not known. Close by hand any alert "
            "that they still show from that time."
        )
