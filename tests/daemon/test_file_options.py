import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from stillwatch.cli.file_options import print_notes, with_file_options
from stillwatch.history import ReadOptions
from stillwatch.model.errors import UserError


def run(line):
    app, seen = typer.Typer(), []

    @app.command()
    @with_file_options
    def command(name: str, split: int = 2, *, options: ReadOptions) -> None:
        seen.append((name, split, options))

    CliRunner().invoke(app, line, catch_exceptions=False)
    return seen[0]


def test_flags_become_one_options_object():
    assert run("a.csv") == ("a.csv", 2, ReadOptions())
    assert run(
        "a.csv --split 3 --timezone Europe/Paris --month-first --decimal comma --separator tab"
        " --missing -9999 --missing 888,8 --period 20s"
    )[1:] == (
        3,
        ReadOptions(
            timezone="Europe/Paris",
            date_order="mdy",
            decimal=",",
            separator="\t",
            missing=("-9999", "888,8"),
            period=20,
        ),
    )


@pytest.mark.parametrize("flags", ["--day-first --month-first", "--decimal x", "--period soon"])
def test_bad_flags_are_named(flags):
    with pytest.raises(UserError, match=flags.split()[0]):
        run(f"a.csv {flags}")


def test_notes_go_to_stderr_without_control_characters(capsys):
    print_notes(["a\x1b[2Jb"])
    assert tuple(capsys.readouterr()) == ("", "a\\x1b[2Jb\n")


def test_declaring_the_flags_loads_no_numerical_library():
    code = "import sys, stillwatch.cli.file_options; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
