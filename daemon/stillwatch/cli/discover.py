"""``stillwatch discover``"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.model.errors import UserError

if TYPE_CHECKING:
    from stillwatch.config.broker import Broker

PASSWORD_ENV = "STILLWATCH_MQTT_PASSWORD"


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, metavar="FILE", help=help)


def discover(
    url: Annotated[str, typer.Argument(help="Such as mqtt://host:1883 (or mqtts, ws, wss).")],
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0.1, help="How long to listen. By default 20, or up to 70 if it is quiet."
        ),
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILTER", help="Listen only here, such as 'plant/#'. May be repeated."
        ),
    ] = None,
    username: Annotated[
        str | None, typer.Option(help=f"The password is asked for, unless {PASSWORD_ENV} is set.")
    ] = None,
    password_file: Annotated[Path | None, _file("A file that holds the password.")] = None,
    password_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="A variable that holds the password.")
    ] = None,
    ca: Annotated[Path | None, _file("The private CA of the broker's certificate.")] = None,
    cert: Annotated[Path | None, _file("A client certificate.")] = None,
    key: Annotated[Path | None, _file("The client certificate's key.")] = None,
    timezone: Annotated[str, typer.Option(help="The plant's, such as Europe/Paris.")] = "UTC",
    rebirth: Annotated[
        bool,
        typer.Option("--rebirth", help="Ask Sparkplug nodes for their births. This publishes."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the config to this new file.")
    ] = None,
) -> None:
    """Listen to a broker for a while, show what it carries, and print a starter config."""
    from rich.console import Console

    from stillwatch.config.patterns import check_topic, literal
    from stillwatch.model.times import parse_zone
    from stillwatch.mqtt.discovery.listening import listen
    from stillwatch.mqtt.discovery.starter import starter_config
    from stillwatch.mqtt.discovery.survey import Survey
    from stillwatch.reports.discovery import show_groups, show_survey

    filters = [each for each in topic or () if each] or ["#"]
    try:
        survey = Survey(parse_zone(timezone), rebirth)
        for each in filters:
            check_topic(literal(each))
    except ValueError as error:
        raise UserError(str(error)) from None
    if out and (out.exists() or not out.parent.is_dir()):
        raise UserError(f"{out}: give --out a new file in a folder that exists")
    files = {"ca": ca, "cert": cert, "key": key}
    broker, section = _broker(url, username, password_file, password_env, files)

    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    with console.status("Connecting") as status:

        def progress(elapsed: float) -> None:
            heard = f"{survey.messages:,} messages, {len(survey.series):,} tags"
            status.update(f"Listening for {elapsed:.0f} s: {heard}. Ctrl-C ends early.")

        elapsed = listen(broker, filters, survey, seconds, progress)
    if not survey.messages:
        raise UserError(
            f"heard nothing in {elapsed:.0f} s. Listen for longer with --seconds, or give --topic: "
            "a broker may silently withhold the topics that this user may not read."
        )
    show_survey(console, survey, elapsed)
    text, groups = starter_config(survey, section, timezone, rebirth)
    show_groups(console, groups)
    console.print()
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"{out}: cannot write the config: {error.strerror}") from None
    console.print(f"Wrote {out}. Read it over, then: stillwatch check --config {out}")


def _broker(
    url: str,
    username: str | None,
    password_file: Path | None,
    password_env: str | None,
    files: dict[str, Path | None],
) -> tuple["Broker", dict[str, Any]]:
    """How to connect now, and the config's ``mqtt`` section, which holds no secret."""
    from pydantic import ValidationError

    from stillwatch.config.broker import Broker

    section: dict[str, Any] = {"url": url if "://" in url else f"mqtt://{url}"}
    typed = {}
    if username:
        section["username"] = username
    if password_file:
        section["password"] = {"file": str(password_file.absolute())}
    elif password_env or (username and PASSWORD_ENV in os.environ):
        section["password"] = {"env": password_env or PASSWORD_ENV}
    elif username and sys.stdin.isatty():
        password = typer.prompt("Password", "", hide_input=True, show_default=False, err=True)
        if password:
            section["password"], typed = {"env": PASSWORD_ENV}, {"password": password}
            typer.echo(f"The config will read the password from {PASSWORD_ENV}.", err=True)
    if tls := {name: str(path.absolute()) for name, path in files.items() if path}:
        section["tls"] = tls
    try:
        broker = Broker.model_validate(section | typed)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise UserError(f"the broker's address and options: {problem}") from None
    section["url"], _, query = broker.url.partition("?")
    if query:
        typer.echo("The config leaves out the URL's query, which may be a secret.", err=True)
    return broker, section
