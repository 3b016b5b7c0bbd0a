"""What an operator does to a running daemon: each command is a request left in its state_dir."""

import getpass
import os
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.cli.options import ConfigPath, instant
from stillwatch.cli.terminal import say
from stillwatch.model.errors import UserError, blaming
from stillwatch.model.times import parse_duration

if TYPE_CHECKING:
    from stillwatch.config import Config
    from stillwatch.model.commands import Command, Reply

PATIENCE = 120.0  # seconds

Target = Annotated[
    str, typer.Argument(metavar="UNIT", help="A unit, or a group for all its units.")
]
AnyTarget = Annotated[
    str | None, typer.Argument(metavar="[UNIT]", help="A unit or a group. By default, all units.")
]
Sensor = Annotated[str | None, typer.Option(help="Only this sensor.")]
Within = Annotated[
    str | None, typer.Option("--unit", help="For a tag or an indicator: only this unit or group.")
]
AlertId = Annotated[
    str, typer.Argument(metavar="ID", help="From the alert or from status; its start is enough.")
]
Why = Annotated[str, typer.Option("--why", "--reason", help="The reason, for the journal.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take the last one back.")]


def rebaseline(
    target: Target,
    config: ConfigPath,
    sensor: Sensor = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Learn at once, from stored readings."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Where those end.")
    ] = None,
    undo: Undo = False,
    why: Why = "",
) -> None:
    """Accept a new normal for a unit, or for one sensor such as a replaced transmitter."""
    loaded = _load(config)
    if end and not start:
        raise UserError("--to needs --from")
    times = {"start": instant("--from", start, loaded), "end": instant("--to", end, loaded)}
    _ask(loaded, "rebaseline", target=target, sensor=sensor, undo=undo, why=why, **times)


def accept(alert: AlertId, config: ConfigPath, undo: Undo = False, why: Why = "") -> None:
    """Say that an alert or a standing change is normal. It ends, and joins the reference."""
    _ask(_load(config), "accept", alert=alert, undo=undo, why=why)


def confirm(alert: AlertId, config: ConfigPath, undo: Undo = False, why: Why = "") -> None:
    """Say that it is a real fault. It fires until the unit is back, and is never learned."""
    _ask(_load(config), "confirm", alert=alert, undo=undo, why=why)


def reference(
    target: Target,
    config: ConfigPath,
    add: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FROM TO", help="This time was normal.")
    ] = None,
    exclude: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FROM TO", help="This time was not.")
    ] = None,
    undo: Undo = False,
    why: Why = "",
) -> None:
    """List the times that count as normal for a unit, or change them."""
    loaded = _load(config)
    if sum(map(bool, (add, exclude, undo))) > 1:
        raise UserError("give only one of --add, --exclude and --undo")
    if span := add or exclude:
        option = "--add" if add else "--exclude"
        start, end = (instant(option, it, loaded) or 0.0 for it in span)
        if end <= start:
            raise UserError(f"{option}: TO must be later than FROM")
        _ask(loaded, "reference", target=target, start=start, end=end, exclude=not add, why=why)
    elif undo:
        _ask(loaded, "reference", target=target, undo=True, why=why)
    else:
        from stillwatch.service.verdicts import listing

        say(*listing(loaded, target))


def shelve(
    config: ConfigPath,
    target: AnyTarget = None,
    span: Annotated[
        str | None, typer.Option("--for", metavar="SPAN", help="How long, such as 8h or 3d.")
    ] = None,
    sensor: Sensor = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind of alert.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="End the shelf now.")] = False,
    why: Why = "",
) -> None:
    """Mute a unit, a sensor or a kind of alert for a stated time."""
    if not (span or undo):
        raise UserError("say how long, as in --for 8h")
    with blaming("--for"):
        end = time.time() + parse_duration(span) if span else None
    _ask(
        _load(config),
        "shelve",
        target=target,
        sensor=sensor,
        kind=kind,
        end=end,
        undo=undo,
        why=why,
    )


def pause(config: ConfigPath, target: AnyTarget = None, why: Why = "") -> None:
    """Stop watching for a shutdown or a season. Not even silence alerts."""
    _ask(_load(config), "pause", target=target, why=why)


def resume(config: ConfigPath, target: AnyTarget = None, why: Why = "") -> None:
    """Watch again after a pause."""
    _ask(_load(config), "resume", target=target, why=why)


def cleaned(
    target: Target,
    config: ConfigPath,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When. By default, its latest reading.")
    ] = None,
    indicator: Annotated[str | None, typer.Option(help="Only this wear indicator.")] = None,
    undo: Undo = False,
    why: Why = "",
) -> None:
    """Record a cleaning, now or afterwards."""
    loaded = _load(config)
    start = instant("--at", at, loaded)
    _ask(loaded, "cleaned", target=target, start=start, indicator=indicator, undo=undo, why=why)


def forget(
    config: ConfigPath,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A group, unit, tag or wear indicator.")
    ] = None,
    unit: Within = None,
    expired: Annotated[
        bool, typer.Option("--expired", help="In place of NAME: readings older than retention.")
    ] = False,
    why: Why = "",
) -> None:
    """Delete for good what is kept for something that has left the config."""
    if (name is None) != expired:
        raise UserError("give either a name or --expired; stillwatch check lists what is set aside")
    _ask(_load(config), "forget", name=name, target=unit, why=why)


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The name that has left the config.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The name that it has there now.")],
    config: ConfigPath,
    unit: Within = None,
    why: Why = "",
) -> None:
    """Carry the history of a unit, a tag or a wear indicator over to its new name."""
    _ask(_load(config), "rename", name=old, new_name=new, target=unit, why=why)


def test_alert(config: ConfigPath) -> None:
    """Send a test alert to each receiver, and say why one failed."""
    from stillwatch.store.lock import is_owned

    loaded = _load(config)
    if not loaded.webhooks:
        raise UserError(f"{config} has no receiver under webhooks")
    if is_owned(loaded.state_dir):  # the daemon has the secrets, and its own view of the network
        reply = _request(loaded, "test-alert")
    else:
        from stillwatch.model.commands import Reply
        from stillwatch.notify.trial import try_receivers

        reply = Reply.of_trial(try_receivers(loaded))
    say(*reply.lines)
    raise typer.Exit(0 if reply.done else 1)


def _load(path: ConfigPath) -> "Config":
    from stillwatch.config import load_config

    return load_config(path)


def _ask(config: "Config", command: "Command", **details: Any) -> None:
    reply = _request(config, command, **details)
    if not reply.done:
        raise UserError("\n".join(reply.lines))
    say(*reply.lines)


def _request(config: "Config", command: "Command", **details: Any) -> "Reply":
    from stillwatch.model.commands import Reply, Request
    from stillwatch.store import requests
    from stillwatch.store.database import reading
    from stillwatch.store.lock import is_owned

    request = Request(command=command, who=who(), when=time.time(), **details)
    request.why = request.why.encode(errors="replace").decode()
    config.units_meant(request)
    with reading(config.state_dir) as db:
        if command in ("forget", "rename") and not is_owned(config.state_dir):
            from stillwatch.service.set_aside import without_daemon

            return without_daemon(request, config)
        key = requests.submit(config.state_dir, request)
        deadline = time.monotonic() + PATIENCE
        while (reply := requests.reply_to(db, key)) is None:
            if not is_owned(config.state_dir):
                return Reply(True, ["The daemon is not running; it will do this when it starts."])
            if time.monotonic() > deadline:
                raise UserError("the daemon has not answered yet; the command stays queued for it")
            time.sleep(0.03)
    return reply


def who() -> str:
    """The person at the keyboard, for the journal."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user need not have a name
        return f"uid {os.getuid()}"
