"""Arithmetic and comparisons on named tags, safe to take from a config file.

>>> Expression("(t_in - t_out) / 2").evaluate({"t_in": 78.0, "t_out": 64.0}).item()
7.0
>>> stopped = Expression("feed < 5 or mode == 'CIP'")
>>> stopped.names
('feed', 'mode')
>>> stopped.evaluate({"feed": 20.0, "mode": word_code("cip")}).item()
1.0
"""

import ast
import re
import zlib
from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stillwatch_engine.arrays import Floats

# NumPy's functions go by name, so that checking a config need not import NumPy.
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide",
    ast.Pow: "power", ast.USub: "negative", ast.UAdd: "positive", ast.Not: "logical_not",
    ast.And: "logical_and", ast.Or: "logical_or", ast.Eq: "equal", ast.NotEq: "not_equal",
    ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal",
}  # fmt: skip
_FUNCTIONS = {
    "abs": ("absolute", 1), "sqrt": ("sqrt", 1), "log": ("log", 1), "exp": ("exp", 1),
    "min": ("minimum", 2), "max": ("maximum", 2),
}  # fmt: skip
SWITCH_WORDS = {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0}

# A tag, a number, or the name of a NumPy function followed by its arguments.
_Term = str | float | tuple[Any, ...]


def word_code(word: str) -> float:
    """The number that stands for a state tag's word, such as RUN or CIP, in any letter case."""
    folded = word.strip().casefold()
    return SWITCH_WORDS.get(folded, float(zlib.crc32(folded.encode(errors="replace"))))


class Expression:
    """Raises ValueError for anything but tags, numbers, quoted words, operators and functions.

    A tag whose name is not a plain word goes in backticks: `` `Feed rate` < 5 ``. ``formula`` is
    the same for all that differ only in spaces, brackets, backticks or how a number is written.

    >>> Expression("(dp)/`steam`**2.0").formula, Expression("dp / steam ** 2").formula
    ('`dp` / `steam` ** 2.0', '`dp` / `steam` ** 2.0')
    """

    def __init__(self, text: str) -> None:
        self._quoted: dict[str, str] = {}
        self.names: tuple[str, ...] = ()
        try:
            tree = ast.parse(re.sub(r"`([^`]+)`", self._quote, text).strip(), mode="eval")
            self._term = self._read(tree.body)
            self.formula = self._spell(tree)
        except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
            raise ValueError(
                f"{text!r} is not an expression; put a tag with spaces or dashes in `backticks`"
            ) from error

    def evaluate(self, tags: Mapping[str, "Floats | float"]) -> "Floats":
        """Element by element. True is 1, and NaN is unknown: missing inputs decide nothing."""
        import numpy as np

        def value(term: _Term) -> Any:
            if not isinstance(term, tuple):
                return np.asarray(tags[term] if isinstance(term, str) else term, dtype=float)
            arguments = [value(argument) for argument in term[1:]]
            result = getattr(np, term[0])(*arguments)
            if result.dtype != bool:
                return result
            unknown = reduce(np.logical_or, map(np.isnan, arguments))
            if term[0] == "logical_or":
                unknown &= ~reduce(np.logical_or, (abs(side) > 0 for side in arguments))
            elif term[0] == "logical_and":
                unknown &= result
            return np.where(unknown, np.nan, result)

        with np.errstate(all="ignore"):
            result = value(self._term)
        return np.where(np.isfinite(result), result, np.nan)

    def _quote(self, match: re.Match[str]) -> str:
        alias = f"_quoted_{len(self._quoted)}"
        self._quoted[alias] = match[1]
        return f" {alias} "

    def _spell(self, tree: ast.AST) -> str:
        functions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node not in functions:
                node.id = f"`{self._quoted.get(node.id, node.id)}`"
            elif isinstance(node, ast.Constant) and isinstance(node.value, int):
                node.value = float(node.value)
        return ast.unparse(tree)

    def _read(self, node: ast.expr) -> _Term:
        match node:
            case ast.Name(id=alias):
                name = self._quoted.get(alias, alias)
                self.names = tuple(dict.fromkeys((*self.names, name)))
                return name
            case ast.Constant(value=str(word)):
                return word_code(word)
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], self._read(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], self._read(left), self._read(right)
            case ast.BoolOp(op=op, values=values):
                return _chain(_OPERATORS[type(op)], [self._read(side) for side in values])
            case ast.Compare(left=left, ops=ops, comparators=rest) if all(
                type(op) in _OPERATORS for op in ops
            ):
                sides = [self._read(side) for side in (left, *rest)]
                tests: list[_Term] = [
                    (_OPERATORS[type(op)], sides[i], sides[i + 1]) for i, op in enumerate(ops)
                ]
                return _chain("logical_and", tests)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if (
                name in _FUNCTIONS and len(arguments) == _FUNCTIONS[name][1]
            ):
                return _FUNCTIONS[name][0], *map(self._read, arguments)
        raise ValueError(
            f"{ast.unparse(node)!r} is not allowed in an expression; use tags, numbers, "
            f"+ - * / **, comparisons, and, or, not, and the functions {', '.join(_FUNCTIONS)}"
        )


def renamed(formula: str, old: str, new: str) -> str:
    """
    >>> renamed("`a` + `ab`", "a", "c")
    '`c` + `ab`'
    """
    return re.sub(r"`([^`]+)`", lambda tag: f"`{new}`" if tag[1] == old else tag[0], formula)


def _chain(function: str, terms: list[_Term]) -> _Term:
    return reduce(lambda left, right: (function, left, right), terms)
