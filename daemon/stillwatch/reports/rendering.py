"""Fills the templates, and finds the scripts and styles that go with them."""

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
from stillwatch.model.formatting import UNKNOWN, number
from stillwatch.model.times import duration_words, parse_zone

_HERE = Path(__file__).parent


@cache
def assets() -> dict[str, Path]:
    """The scripts and styles that every page has, by name."""
    plotly = find_spec("plotly")  # only its data is used
    assert plotly and plotly.origin, "plotly is a dependency"
    return {
        "plotly.js": Path(plotly.origin).parent / "package_data" / "plotly.min.js",
        **{path.name: path for path in (_HERE / "static").iterdir()},
    }


def render_report(template: str, *, title: str, timezone: str = "UTC", **context: Any) -> str:
    """A whole page. Times in it are shown on the clock of ``timezone``. Save it as UTF-8."""
    return environment.get_template(template).render(title=title, timezone=timezone, **context)


@pass_context
def _when(context: Context, seconds: float | None, form: str = "%Y-%m-%d %H:%M") -> str:
    if seconds is None:
        return UNKNOWN
    return datetime.fromtimestamp(seconds, parse_zone(context["timezone"])).strftime(form)


def _figure_json(figure: object) -> Markup:
    """JSON that cannot end its script element. NaN becomes null, which breaks a line."""
    text = msgspec.json.encode(figure, enc_hook=lambda array: array.tolist()).decode()
    return Markup(text.replace("<", r"\u003c"))


environment = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters.update(
    number=number, when=_when, duration=duration_words, figure_json=_figure_json
)
environment.globals.update(
    version=__version__,
    inline=lambda name: Markup(assets()[name].read_text(encoding="utf-8")),
)
