"""Fills the templates, and finds the scripts and styles that go with them."""

import math
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from stillwatch import __version__
from stillwatch.times import duration_words, parse_zone

_HERE = Path(__file__).parent
UNKNOWN = "–"


@cache
def assets() -> dict[str, Path]:
    """Every script and stylesheet, by name. Only the data of the plotly package is used."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin, "plotly is a dependency"
    return {
        "plotly.js": Path(plotly.origin).parent / "package_data" / "plotly.min.js",
        **{path.name: path for path in (_HERE / "static").iterdir()},
    }


def fingerprint(name: str) -> str:
    """Changes when an asset does, so that browsers may keep it until then."""
    stat = assets()[name].stat()
    return f"{stat.st_mtime_ns:x}-{stat.st_size:x}"


def render_report(template: str, *, title: str, timezone: str = "UTC", **context: Any) -> str:
    """A whole page. Times in it are shown on the clock of ``timezone``. Save it as UTF-8."""
    return _environment.get_template(template).render(title=title, timezone=timezone, **context)


def number(value: float | None, digits: int = 4) -> str:
    """A figure for people: that many significant digits, and an exponent only at the extremes.

    >>> number(104.5321), number(123456.7), number(0.000123456, 2), number(None)
    ('104.5', '123,457', '0.00012', '–')
    """
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e12 else f"{value:,.{digits}g}"


@pass_context
def _when(context: Context, seconds: float | None, form: str = "%Y-%m-%d %H:%M") -> str:
    if seconds is None:
        return UNKNOWN
    return datetime.fromtimestamp(seconds, parse_zone(context["timezone"])).strftime(form)


def _figure_json(figure: object) -> Markup:
    """JSON that cannot end its script element. NaN becomes null, which breaks a line."""
    text = msgspec.json.encode(figure, enc_hook=lambda array: array.tolist()).decode()
    return Markup(text.replace("<", r"\u003c"))


_environment = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(
    number=number, when=_when, duration=duration_words, figure_json=_figure_json
)
_environment.globals.update(
    version=__version__,
    asset=lambda name: f"static/{name}?{fingerprint(name)}",
    inline=lambda name: Markup(assets()[name].read_text(encoding="utf-8")),
)
