"""Builds figures: plain dicts in plotly.js's format, which may hold NumPy arrays.

``static/charts.js`` adds the house style, and two rules:

- Every string is drawn as plain text, with a newline for a line break. Only the values of keys that
  end in ``template`` or ``format`` are markup, so users' words must reach a ``hovertemplate``
  through ``%{text}`` or ``%{fullData.name}``.
- On an x axis of type ``date``, numbers are Unix seconds, and are shown in the page's time zone.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

Part: TypeAlias = dict[str, Any]  # a trace, a shape or an annotation
Figure: TypeAlias = dict[str, Any]

INK = "#2b3642"
MUTED = "#66727f"
CALM = ("#3d4b5a", "#74a3cc", "#8d949b", "#5f8585", "#a59bb5", "#b5ad94")  # for healthy series
PALETTE = ("#2b6cb0", "#d9730d", "#2f8f6b", "#a2478f", "#7a6a1f", "#56a7d8", "#c53030", "#66727f")
SEVERITY = {"info": "#2b6cb0", "warning": "#d9730d", "critical": "#c53030"}


def colour(index: int, palette: tuple[str, ...] = PALETTE) -> str:
    return palette[index % len(palette)]


def faded(colour: str, opacity: float) -> str:
    """
    >>> faded("#ff8000", 0.2)
    'rgba(255,128,0,0.2)'
    """
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def figure(
    traces: Iterable[Part],
    *,
    x: str = "",
    y: str = "",
    dates: bool = False,
    height: int = 300,
    marks: Iterable[Part] = (),
    link: str | None = None,
    **layout: Any,
) -> Figure:
    """``x`` and ``y`` title the axes, and ``layout`` adds to plotly's layout.

    Figures with the same ``link`` zoom together in x, and each fits its y axis to what is in view.
    """
    xaxis = _titled(x) | ({"type": "date"} if dates else {}) | layout.pop("xaxis", {})
    yaxis = _titled(y) | layout.pop("yaxis", {})
    return {
        "data": list(traces),
        "layout": {"height": height, "xaxis": xaxis, "yaxis": yaxis, "shapes": list(marks)}
        | layout,
        "link": link,
    }


def line(
    x: Any,
    y: Any,
    name: str = "",
    colour: str = INK,
    *,
    width: float = 1.5,
    dash: str = "solid",
    **more: Any,
) -> Part:
    """NaN or None breaks the line. One without a name stays out of the legend."""
    style = {"color": colour, "width": width, "dash": dash}
    return _scatter(x, y, name) | {"mode": "lines", "line": style} | more


def points(
    x: Any, y: Any, name: str = "", colour: str = INK, *, size: float = 7, **more: Any
) -> Part:
    marker = {"color": colour, "size": size}
    return _scatter(x, y, name) | {"mode": "markers", "marker": marker} | more


def band(x: Any, low: Any, high: Any, name: str = "", colour: str = MUTED, **more: Any) -> Part:
    """The area between two lines, which must have no gaps."""
    return area([*x, *x[::-1]], [*low, *high[::-1]], name, colour) | more


def area(x: Any, y: Any, name: str = "", colour: str = MUTED) -> Part:
    """The inside of an outline."""
    fill = {"fill": "toself", "fillcolor": faded(colour, 0.13), "hoverinfo": "skip"}
    return line(x, y, name, colour, width=0) | fill


def level(y: float, text: str = "", colour: str = MUTED) -> Part:
    """A mark: a dashed line across the figure."""
    place = {"xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return _rule(text, colour, {"textposition": "start", "yanchor": "bottom"}) | place


def moment(x: float, text: str = "", colour: str = MUTED, side: str = "right") -> Part:
    """A mark: a dashed line down the figure, with its text at the top, on that side."""
    anchor = "left" if side == "right" else "right"
    label = {"textposition": "end", "textangle": 0, "xanchor": anchor, "yanchor": "top"}
    return _rule(text, colour, label) | {"yref": "paper", "x0": x, "x1": x, "y0": 0, "y1": 1}


def stretch(start: float, end: float, text: str = "", colour: str = MUTED) -> Part:
    """A mark: a shaded range of x."""
    return {
        "type": "rect",
        "layer": "below",
        "yref": "paper",
        **{"x0": start, "x1": end, "y0": 0, "y1": 1},
        "fillcolor": faded(colour, 0.1),
        "line": {"width": 0},
        "label": {"text": text, "textposition": "top left", "font": {"color": colour, "size": 11}},
    }


def flag(start: float, end: float, text: str = "", colour: str = MUTED) -> Part:
    """A mark: a bar along the top of a range of x."""
    bar = _rule(text, colour, {"textposition": "start", "xanchor": "left", "yanchor": "top"})
    place = {"yref": "paper", "x0": start, "x1": end, "y0": 1, "y1": 1}
    return bar | place | {"line": {"color": colour, "width": 4}}


def _titled(text: str) -> Part:
    return {"title": {"text": text}} if text else {}


def _scatter(x: Any, y: Any, name: str) -> Part:
    return {"type": "scatter", "x": x, "y": y, "name": name, "showlegend": bool(name)}


def _rule(text: str, colour: str, label: Part) -> Part:
    return {
        "type": "line",
        "line": {"color": colour, "width": 1.2, "dash": "dash"},
        "label": {"text": text, "font": {"color": colour, "size": 11}, **label},
    }
