"""CSV files of samples: ``time,unit`` and then columns of numbers."""

import csv
import io
from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from stillwatch_engine.arrays import Floats, Ints


def write_header(out: BinaryIO, columns: Sequence[str]) -> None:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(["time", "unit", *map(_as_text, columns)])
    out.write(line.getvalue().encode())


def write_rows(
    out: BinaryIO, times: Ints, units: Sequence[str], unit: Ints, columns: Sequence[Floats | Ints]
) -> None:
    """In time order. Times are Unix microseconds, ``unit`` indexes ``units``, and NaN is blank."""
    frame = pl.DataFrame(
        [
            pl.Series("time", times).cast(pl.Datetime("us")),
            pl.Series("unit", [_as_text(name) for name in units]).gather(unit),
            *(pl.Series(str(at), column, nan_to_null=True) for at, column in enumerate(columns)),
        ]
    ).sort("time", maintain_order=True)
    text = io.BytesIO()
    frame.write_csv(text, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
    out.write(text.getbuffer())


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
