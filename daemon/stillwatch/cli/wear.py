"""``stillwatch wear``: Gamma clusters and remaining life from a table of paths."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.file_options import print_notes, with_table_options
from stillwatch.cli.options import AsJson
from stillwatch.cli.progress import progress
from stillwatch.history.model import ReadOptions
from stillwatch.model.errors import UserError, blaming

_PAPER = "The published method"


class Method(StrEnum):
    gate = "gate"
    radius = "radius"
    neighbours = "neighbours"


@with_table_options
def wear(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows of path, time and value.")],
    covariates: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns of conditions that may set the rate of wear."),
    ] = None,
    limit: Annotated[
        float | None, typer.Option(metavar="X", help="Forecast the time until this value.")
    ] = None,
    clusters: Annotated[
        int | None,
        typer.Option(min=1, max=20, metavar="K", help="How many; by default the data decide."),
    ] = None,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a self-contained report.")
    ] = None,
    path_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that names each row's path.")
    ] = None,
    value_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of the wear indicator.")
    ] = None,
    method: Annotated[
        Method | None,
        typer.Option(
            help="radius or neighbours: the paper's local posterior, tuned from the data.",
            rich_help_panel=_PAPER,
        ),
    ] = None,
    radius: Annotated[
        float | None,
        typer.Option(min=0, metavar="X", help="In the covariates' units.", rich_help_panel=_PAPER),
    ] = None,
    neighbours: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Counted in increments.", rich_help_panel=_PAPER),
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Which conditions wear faster, and how long is left until the limit?"""
    sizes = {Method.radius: radius, Method.neighbours: neighbours}
    asked = {name for name, size in sizes.items() if size is not None} | (
        {method} if method else set()
    )
    if len(asked) > 1:
        raise UserError("--method, --radius and --neighbours ask for different methods; give one")
    method = asked.pop() if asked else Method.gate
    if method != Method.gate and not covariates:
        raise UserError("the published method judges a path with its neighbours; add --covariates")
    if not all(math.isfinite(number or 0) for number in (limit, radius)):
        raise UserError("--limit and --radius must be finite numbers")
    if html and html.resolve() == file.resolve():
        raise UserError(f"--html {html} is the file to analyse; give the report a new name")

    from stillwatch.history.wear_table import read_paths
    from stillwatch.reports.wear.summary import summarise
    from stillwatch_engine.wear.study import Published, study

    published = None
    if method != Method.gate:
        published = Published("radius" if method == Method.radius else "neighbours", sizes[method])
    with progress("Analysing", 2) as advance:
        table = read_paths(file, options, covariates or [], path_column, value_column)
        advance(1)
        with blaming(str(file)):
            found = study(
                table.paths, table.covariates, limit=limit, clusters=clusters, published=published
            )
    print_notes(table.notes)
    summary = summarise(table, found, limit)

    if as_json:
        import msgspec

        print(msgspec.json.format(msgspec.json.encode(summary)).decode())
    else:
        from stillwatch.reports.wear.terminal import show

        show(summary)
    if html:
        from stillwatch.reports.wear.page import render_wear

        page = render_wear(summary, table, found)
        try:
            html.write_text(page, encoding="utf-8")
        except OSError as error:
            raise UserError(f"--html: cannot write {html}: {error.strerror}") from None
        print_notes([f"Wrote {html}"])
