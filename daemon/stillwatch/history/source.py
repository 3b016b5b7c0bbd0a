"""Opens a file, and tells its format by its first bytes, since extensions often lie."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from stillwatch.history import limits
from stillwatch.history.cells import Cells
from stillwatch.history.delimited import read_delimited
from stillwatch.history.model import ReadOptions
from stillwatch.model.errors import UserError

_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)


def read_grid(path: Path, options: ReadOptions) -> Cells:
    label = str(path)
    try:
        limits.check_bytes(label, path.stat().st_size)
        with path.open("rb") as file:
            raw = file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{label}: {error.strerror}") from None
    try:
        raw = _unpack(label, raw)
    except _DAMAGE as error:
        raise UserError(f"{label} is damaged or cut short: {error}") from None
    limits.check_bytes(label, len(raw))
    if raw.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        from stillwatch.history.workbook import read_workbook

        return read_workbook(label, raw, options)
    if raw.startswith(b"PAR1"):
        return _read_parquet(label, raw)
    if raw[:200].lstrip().lower().startswith((b"<?xml", b"<html", b"<!doctype", b"{", b"[{")):
        raise UserError(f"{label} is XML, HTML or JSON; save it as CSV, xlsx or Parquet")
    return read_delimited(label, raw, options)


def _unpack(label: str, raw: bytes) -> bytes:
    """The file inside a gzip or zip. A workbook, which is a zip too, is only measured."""
    if raw.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(raw)) as file:
            # A gzip states no size that can be trusted, so it is measured before it is kept.
            limits.check_bytes(label, size := file.seek(limits.MAX_BYTES + 1))
            file.seek(0)
            return file.read(size)
    if not raw.startswith(b"PK\3\4"):
        return raw
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        limits.check_bytes(label, sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(names):
            files = [name for name in names if not name.endswith("/")]
            if len(files) != 1:
                raise UserError(f"{label} is an archive of {len(files)} files; unpack it first")
            return archive.read(files[0])
        from stillwatch.history.workbook import check_extents

        if damaged := archive.testzip():
            raise zipfile.BadZipFile(damaged)
        check_extents(label, archive)
    return raw


def _read_parquet(label: str, raw: bytes) -> Cells:
    try:
        scan = pl.scan_parquet(io.BytesIO(raw))
        schema = scan.collect_schema()
        limits.check_shape(label, scan.select(pl.len()).collect().item(), len(schema))
        frame = pl.DataFrame([_simple(column) for column in scan.collect() if _is_flat(column)])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"{label} cannot be read as Parquet: {error}") from None
    if frame.is_empty():
        raise UserError(f"{label} has no rows of numbers or times")
    return Cells(label, frame, np.arange(1, frame.height + 1), [], row_word="row")


def _is_flat(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype != pl.Binary


def _simple(column: pl.Series) -> pl.Series:
    """As text, numbers or instants."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype in (pl.Date, pl.Datetime):  # Polars cannot print a date far out of range
        column = pl.select(pl.when(column.dt.epoch("d").abs() < 100_000).then(column)).to_series()
    if column.dtype.is_integer() or column.dtype == pl.Datetime:
        return column
    return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)
