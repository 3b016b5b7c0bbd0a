"""The one reader of history files.

A file becomes a ``Table`` of named columns (``table``), the table becomes blocks of readings
(``blocks``), and the blocks of all files are joined into units (``reader``). The two functions
are imported on first use, so that a command can declare its options without loading Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stillwatch.history.model import NO_TIME, ConfiguredNames, History, ReadOptions, UnitHistory

if TYPE_CHECKING:
    from stillwatch.history.reader import read_history
    from stillwatch.history.table import Table, read_table

__all__ = [
    "NO_TIME",
    "ConfiguredNames",
    "History",
    "ReadOptions",
    "Table",
    "UnitHistory",
    "read_history",
    "read_table",
]
_LAZY = {"read_history": "reader", "read_table": "table", "Table": "table"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
