"""How large a history file may be."""

from stillwatch.model.errors import UserError

MAX_BYTES = 2**30  # of a file, and of what it unpacks to
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_LINE_BYTES = 2**20


def check_bytes(label: str, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{label} holds more than 1 GiB of data; split it by month or by unit")


def check_shape(label: str, rows: int, columns: int, most: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{label} has over {MAX_COLUMNS:,} columns; export only the tags you need")
    if rows * columns > most:
        raise UserError(
            f"{label} spans {rows:,} rows by {columns:,} columns, and the limit is {most:,} cells;"
            " use fewer tags or a shorter time"
        )
