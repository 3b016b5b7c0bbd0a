from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch_engine.sampling.expression import Expression, word_code

TAGS = {"a": 3.0, "b": -2.0, "Feed rate": 8.0, "gone": np.nan, "mode": word_code("Run")}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a * b + 1", -5),
        ("`Feed rate` / 2 ** 2", 2),
        ("max(abs(b), sqrt(a + 1))", 2),
        ("0 < a <= 3", 1),
        ("mode != 'RUN' or not a", 0),
        ("gone < 5 or a > 0", 1),
        ("gone < 5 and a < 0", 0),
        ("gone < 5 or a < 0", np.nan),
        ("gone < 5 and a > 0", np.nan),
        ("not gone", np.nan),
        ("a / 0", np.nan),
        ("a ** 9 ** 9 ** 9", np.nan),
    ],
)
def test_values(text, value):
    np.testing.assert_equal(Expression(text).evaluate(TAGS), value)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.real",
        "a[0]",
        "lambda: a",
        "a if b else 1",
        "min(a)",
        "a b",
        "",
        "(" * 400,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="expression"):
        Expression(text)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from([*"ab19.+-*/()<=`', \0\n", " and ", "not ", "log(", "e999"])))
@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_any_text_is_refused_or_can_be_evaluated(pieces):
    expression = None
    with suppress(ValueError):
        expression = Expression("".join(pieces))
    if expression:
        assert not np.isinf(expression.evaluate(dict.fromkeys(expression.names, 2.0)))
