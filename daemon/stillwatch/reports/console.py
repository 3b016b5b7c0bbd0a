"""Terminal output that holds users' names, in which nothing is markup or a control character."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stillwatch.model.formatting import printable


def make_console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 100
    return console


def table(headings: list[str], rows: list[list[str]]) -> Table:
    """A column of names, then columns of figures."""
    columns = (
        Column(plain(heading), justify="right" if at else "left", overflow="fold")
        for at, heading in enumerate(headings)
    )
    drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, *cells in rows:
        drawn.add_row(plain(name), *cells)
    return drawn


def bullets(sentences: list[str]) -> Table:
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for sentence in sentences:
        grid.add_row("-", plain(sentence))
    return grid


def plain(text: str) -> Text:
    return Text(printable(text))
