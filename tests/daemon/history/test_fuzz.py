"""Whatever a file holds, the reader gives a sound history or a UserError."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stillwatch.history import ConfiguredNames
from stillwatch.model.errors import UserError

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)

NAMES = [
    "time",
    "date",
    "tag",
    "value",
    "unit",
    "quality",
    "abv",
    "mode",
    "",
    "t [s]",
    "id",
    "abv q",
]
CELLS = [
    "", " ", "0", "1", "2", "192", "-1.5", "1,5", "1.234", "1,234", "1e308", "-1e308", "nan", "inf",
    "-9999", "Bad", "Good", "a", "b", "abv", "mode", '"', '"x\ny"', "5 kg", "(3)", "٣", "\0", "é",
    "1780272000", "1780272060000", "46174.5", "20260601", "9" * 30, "2026-06-01", "01/02/03",
    "13/01/2026 1:00 PM", "2026-10-25 02:30", "2026-03-29 02:30", "2026-06-01T00:00:00Z", "24:00",
    "12:30", "0001-01-01", "9999-12-31 23:59:60", "1 Mai 26", "2026-06-01 10:00 +99:99", "Total",
]  # fmt: skip
OPTIONS = [
    {}, {"timezone": "Europe/Paris"}, {"date_order": "ymd"}, {"decimal": ","}, {"period": 0.5},
    {"header_line": 0}, {"header_line": 2}, {"time_column": "date+time"}, {"time_column": "none"},
    {"unit_column": "unit"}, {"tag_column": "tag"}, {"missing": ("1", "x")}, {"keep": ("*",)},
    {"unit_pattern": "{unit} {sensor}"}, {"separator": " "}, {"quality_column": "id"},
    {"layout": ConfiguredNames({"a": ["abv", "mode"]}, states={"mode"})},
    {"layout": ConfiguredNames({"a": ["abv"], "b": ["abv"]}, tags={"value": [("b", "abv")]})},
]  # fmt: skip


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5))
    pools = [draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)) for _ in names]
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, pools)), max_size=12))
    return "\n".join(map(draw(st.sampled_from(",;\t")).join, [names, *rows]))


def check(read, content, options):
    try:
        history = read(content, **options)
    except UserError:
        return
    assert history.period > 0
    for unit in history.units:
        assert unit.values.shape == (len(unit.times), len(unit.tags))
        assert (np.diff(unit.times) > 0).all()
        assert np.isfinite(unit.values).any()
        assert not np.isinf(unit.values).any()


@quick
@given(tables(), st.sampled_from(OPTIONS))
def test_tables_of_awkward_cells(read, text, options):
    check(read, text, options)


@quick
@given(
    st.sampled_from([b"", b"PAR1", b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"a,b\n1,2\n"]),
    st.binary(),
)
def test_arbitrary_bytes(read, start, rest):
    check(read, start + rest, {})


@quick
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from([1, 2, 4]),
)
def test_numbers_with_any_marks_read_as_python_reads_them(read, values, marks, places):
    cells = [f"{value:,.{places}f}".translate(str.maketrans(",.", marks)) for value in values]
    [unit] = read("x;y\n" + "".join(f"{cell};7\n" for cell in cells), keep=("x",)).units
    assert unit.values[:, 0].tolist() == [float(f"{value:.{places}f}") for value in values]
