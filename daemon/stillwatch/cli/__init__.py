"""The ``stillwatch`` command. Each module is thin, and imports heavy libraries only when run."""

import os
import sys

import typer

from stillwatch.errors import UserError

app = typer.Typer(
    help="Has a column changed, is it the column or the feed, and when is the next cleaning due?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    # The matrices are small, so BLAS threads only spin; one thread also makes sums repeatable.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except UserError as error:
        print(f"stillwatch: {error}", file=sys.stderr)
        sys.exit(2)
