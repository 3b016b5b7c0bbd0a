"""``stillwatch compare``: the Markov paper's analysis of history files."""

from pathlib import Path
from typing import Annotated

import typer

from stillwatch.cli.file_options import print_notes, with_file_options
from stillwatch.cli.options import AsJson
from stillwatch.cli.progress import progress
from stillwatch.history.model import ReadOptions
from stillwatch.model.errors import UserError, blaming
from stillwatch.model.times import MICRO


@with_file_options
def compare(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="History files, usually one a unit.")
    ],
    split: Annotated[
        int, typer.Option(min=1, metavar="N", help="Cut each unit into this many equal samples.")
    ] = 2,
    order: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Rows of memory; by default from the samples' size."),
    ] = None,
    alpha: Annotated[
        float, typer.Option(metavar="X", help="The BIC's α; a larger one gives a finer model.")
    ] = 2.0,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a self-contained report.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Do these units behave alike, and has any of them changed over time?"""
    from stillwatch.history import read_history
    from stillwatch.reports.compare.summary import summarise
    from stillwatch_engine.markov import Series, study

    if html and html.resolve() in {file.resolve() for file in files}:
        raise UserError(f"--html {html} is one of the files to compare; give the report a new name")
    history = read_history(files, options)
    print_notes(history.notes)
    period = history.period * MICRO
    units = [Series.on_grid(unit.name, unit.times, unit.values, period) for unit in history.units]
    samples = len(units) * split
    with progress("Comparing", samples * (samples - 1) // 2) as advance, blaming("compare"):
        result = study(units, split, order, alpha, advance)
    summary = summarise(result, history)

    if as_json:
        import msgspec

        print(msgspec.json.format(msgspec.json.encode(summary)).decode())
    else:
        from stillwatch.reports.compare.terminal import show

        show(summary)
    if html:
        from stillwatch.reports.compare.page import render_compare

        page = render_compare(summary, history, options.timezone or "UTC")
        try:
            html.write_text(page, encoding="utf-8")
        except OSError as error:
            raise UserError(f"--html: cannot write {html}: {error.strerror}") from None
        print_notes([f"Wrote {html}"])
