"""``stillwatch demo``"""

from pathlib import Path
from typing import Annotated

import typer

from stillwatch.model.errors import UserError, blaming


def demo(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the status page is served.")
    ] = "127.0.0.1:19883",
    seed: Annotated[int, typer.Option(min=0, help="Another plant of the same kind.")] = 1,
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Only publish the plant, to this mqtt:// test broker."),
    ] = None,
    print_config: Annotated[
        bool, typer.Option("--print-config", help="Print a config that watches that plant.")
    ] = False,
) -> None:
    """Watch a simulated plant at high speed, with nothing to install or configure."""
    import yaml

    from stillwatch.config.broker import Broker
    from stillwatch.config.model import parse_address
    from stillwatch.demo.story import demo_config

    with blaming("--listen"):
        parse_address(listen)
    if print_config:
        config = demo_config(broker or "mqtt://127.0.0.1:1883", listen, Path("state"))
        print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")
        return

    from stillwatch.demo import show

    if broker is None:
        show.run_demo(listen, seed)
        return
    try:
        target = Broker(url=broker)
    except ValueError:
        target = None
    if target is None or not broker.startswith("mqtt://"):
        raise UserError("--broker: write it like mqtt://127.0.0.1:1883")
    print(f"Publishing the simulated plant to {broker}, as soon as it answers.", flush=True)
    show.play(target, seed)
