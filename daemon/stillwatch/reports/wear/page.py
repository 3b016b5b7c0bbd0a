"""The report of ``stillwatch wear``."""

import numpy as np

from stillwatch.history.wear_table import PathTable
from stillwatch.reports import charts
from stillwatch.reports.rendering import render_report
from stillwatch.reports.wear.summary import Curves, WearSummary, most_urgent
from stillwatch.reports.wear.tables import cluster_rows, left_out, path_rows
from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.settings import DAY
from stillwatch_engine.wear.fan import fan
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.study import WearStudy

_MOST_ROWS = 200
_MOST_LINES = 300
_MOST_POINTS = 3000
_MOST_FANS = 6
_MOST_MAPS = 6
_READINGS = 200  # drawn for a typical path


def render_wear(summary: WearSummary, table: PathTable, found: WearStudy) -> str:
    paths = table.paths.blocks(table.paths.typical_duration / _READINGS)[0]
    return render_report(
        "wear.html",
        title="Wear",
        summary=summary,
        clusters=cluster_rows(summary),
        rows=path_rows(summary, _MOST_ROWS),
        notes=left_out(summary, _MOST_ROWS) + table.notes,
        paths=_paths(summary, table, paths, found.clustering.labels),
        maps=_maps(table, found.clustering.labels),
        fans=_fans(summary, table, paths, found),
        tuning=_tuning(summary.tuning) if summary.tuning else None,
        colour=charts.colour,
    )


def _by_cluster(labels: Ints, most: int) -> list[tuple[str, str, Ints]]:
    """Each cluster's name, colour, and its share of ``most`` paths."""
    groups = [(int(label), np.flatnonzero(labels == label)) for label in np.unique(labels)]
    stride = -(-len(labels) // most)
    return [(f"cluster {label}", charts.colour(label), own[::stride]) for label, own in groups]


def _paths(summary: WearSummary, table: PathTable, paths: Paths, labels: Ints) -> charts.Figure:
    traces = []
    for name, colour, members in _by_cluster(labels, _MOST_LINES):
        x: list[Floats] = []
        y: list[Floats] = []
        text: list[str] = []
        for path in members:
            time, level = paths.one(path)
            x.append(np.append(time - time[0], np.nan))
            y.append(np.append(level, np.nan))
            text += [table.names[path]] * (len(time) + 1)
        hover = {"text": text, "hovertemplate": "%{text}: %{y:.4g}<extra></extra>"}
        traces.append(
            charts.line(np.concatenate(x), np.concatenate(y), name, colour, width=1.2) | hover
        )
    return charts.figure(
        traces,
        x=f"{'days' if table.dated else table.time_name} since the first reading",
        y=table.value_name,
        height=380,
        marks=[] if summary.limit is None else [charts.level(summary.limit, "limit")],
        hovermode="closest",
    )


def _maps(table: PathTable, labels: Ints) -> list[charts.Figure]:
    """The first two covariates against each other, then growth against each covariate."""
    paths = table.paths
    growth = abs(paths.level[paths.last] - paths.level[paths.first]) / paths.duration
    axes = list(zip(table.covariate_names, table.covariates.T, strict=True))
    pairs = [(axes[0], axes[1])] if len(axes) > 1 and not any(table.choices[:2]) else []
    pairs += [(axis, ("mean growth of the path", growth)) for axis in axes]
    return [
        charts.figure(
            [
                charts.points(
                    x[members],
                    y[members],
                    name,
                    colour,
                    text=[table.names[path] for path in members],
                    hovertemplate="%{text}<extra></extra>",
                )
                for name, colour, members in _by_cluster(labels, _MOST_POINTS)
            ],
            x=x_name,
            y=y_name,
            height=340,
            hovermode="closest",
        )
        for (x_name, x), (y_name, y) in pairs[:_MOST_MAPS]
    ]


def _fans(
    summary: WearSummary, table: PathTable, paths: Paths, found: WearStudy
) -> list[tuple[str, charts.Figure]]:
    figures = []
    scale = DAY if table.dated else 1.0
    for at in most_urgent(summary, _MOST_FANS):
        path, now = summary.paths[at], table.paths.time[table.paths.last[at]]
        if path.ended or not path.remaining_life or summary.limit is None:
            continue
        ahead = fan(now, path.level, path.remaining_life, found.clean, summary.limit, found.warp)
        if ahead:
            time, level = paths.one(at)
            colour, times = charts.colour(path.cluster), ahead.times * scale
            traces = [
                charts.band(times, ahead.late, ahead.early, "90% range", colour),
                charts.line(times, ahead.middle, "forecast", colour, dash="dot"),
                charts.line(time * scale, level, "readings", colour),
                _headroom(times[0], found.clean, summary.limit),
            ]
            figure = charts.figure(
                traces,
                x="" if table.dated else table.time_name,
                y=table.value_name,
                dates=table.dated,
                marks=[charts.level(summary.limit, "limit")],
            )
            figures.append((path.path, figure))
    return figures


def _headroom(x: float, clean: float, limit: float) -> charts.Part:
    """An unseen point beyond the limit, which keeps its label in view."""
    return charts.points([x], [limit + 0.08 * (limit - clean)], opacity=0, hoverinfo="skip")


def _tuning(curves: Curves) -> charts.Figure:
    return charts.figure(
        [
            charts.line(curves.values, curves.homogeneity, "homogeneity G", charts.colour(0)),
            charts.line(
                curves.values,
                curves.normalised_likelihood,
                "normalised likelihood",
                charts.colour(1),
            ),
        ],
        x=curves.parameter,
        marks=[charts.moment(curves.chosen, "used")],
    )
