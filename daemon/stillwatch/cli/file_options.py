"""The flags of every command that reads history files."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

import typer

from stillwatch.cli.terminal import say
from stillwatch.history.model import ReadOptions
from stillwatch.model.errors import UserError
from stillwatch.model.times import parse_duration

_Text = str | None
_Texts = list[str] | None
_MARKS: dict[str, Literal[".", ","]] = {"point": ".", ".": ".", "comma": ",", ",": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

# Each flag's type, placeholder and help.
_TABLE_FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "timezone": (_Text, "ZONE", "Zone of times that name none, such as Europe/Paris."),
    "day_first": (bool, None, "01/02/2024 is 1 February."),
    "month_first": (bool, None, "01/02/2024 is 2 January."),
    "year_first": (bool, None, "24/01/02 is 2 January 2024."),
    "decimal": (_Text, "point|comma", "The decimal mark."),
    "missing": (_Texts, "CODE", "A value that means no reading, such as -9999. Repeatable."),
    "separator": (_Text, "CHAR", "What divides the columns: a character, tab or space."),
    "encoding": (_Text, "NAME", "The text's encoding, such as cp1251."),
    "sheet": (_Text, "NAME", "The workbook's sheet, by name or number."),
    "header_line": (int | None, "N", "The line with the column names; 0 for none."),
    "time_column": (_Text, "NAME", "The column of times; DATE+TIME for two, or none."),
}
_HISTORY_FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "period": (_Text, "SPAN", "The time between rows, such as 20s."),
    "columns": (_Texts, "A,B", "Read only these sensors; * is a wildcard."),
    "ignore": (_Texts, "A,B", "Leave these sensors out."),
    "keep": (_Texts, "A,B", "Read these as they are, even if they look like labels or codes."),
    "unit_column": (_Text, "NAME", "The column that names each row's unit, or none."),
    "unit_pattern": (_Text, "TEXT", "Split names into units, such as 'Still {unit} {sensor}'."),
    "tag_column": (_Text, "NAME", "With one reading a row: the column of tag names, or none."),
    "value_column": (_Text, "NAME", "With one reading a row: the column of values."),
    "quality_column": (_Text, "NAME", "The column of quality flags, or none."),
    "good_quality": (_Texts, "FLAG", "A quality flag that means good. Repeatable."),
}

_Command = Callable[..., None]


def with_file_options(command: _Command) -> _Command:
    """Replaces the command's ``options: ReadOptions`` parameter by the flags of read_history."""
    return _with_flags(command, _TABLE_FLAGS | _HISTORY_FLAGS)


def with_table_options(command: _Command) -> _Command:
    """Replaces the command's ``options: ReadOptions`` parameter by the flags of read_table."""
    return _with_flags(command, _TABLE_FLAGS)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, file=sys.stderr)


def _with_flags(command: _Command, flags: dict[str, tuple[Any, str | None, str]]) -> _Command:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = _read_options({name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != "options"]
    for name, (kind, metavar, text) in flags.items():
        flag = typer.Option(
            f"--{name.replace('_', '-')}",
            metavar=metavar,
            help=text,
            rich_help_panel="Reading files (seldom needed)",
        )
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=Annotated[kind, flag],
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _read_options(flags: dict[str, Any]) -> ReadOptions:
    named = {"dmy": "day_first", "mdy": "month_first", "ymd": "year_first"}
    orders = [order for order, flag in named.items() if flags.pop(flag)]
    if len(orders) > 1:
        raise UserError("give only one of --day-first, --month-first and --year-first")
    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in flags.items()
        if value is not None
    }
    if orders:
        given["date_order"] = orders[0]
    if "decimal" in given:
        if given["decimal"].lower() not in _MARKS:
            raise UserError(f"--decimal is point or comma, not {given['decimal']!r}")
        given["decimal"] = _MARKS[given["decimal"].lower()]
    if "separator" in given:
        given["separator"] = _SEPARATORS.get(given["separator"].lower(), given["separator"])
    if "period" in given:
        try:
            given["period"] = parse_duration(given["period"])
        except ValueError as error:
            raise UserError(f"--period: {error}") from None
    return ReadOptions(**given)
