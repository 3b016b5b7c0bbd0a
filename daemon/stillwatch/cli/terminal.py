"""Prints what may hold users' text, in which nothing must reach a terminal as a control code."""

from typing import TextIO

from stillwatch.model.formatting import printable


def say(*lines: str, file: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=file)
