"""The HTML report of ``compare``."""

from stillwatch.history.model import History
from stillwatch.model.times import MICRO
from stillwatch.reports import charts
from stillwatch.reports.compare.summary import CompareSummary
from stillwatch.reports.rendering import render_report
from stillwatch.reports.thinning import thin
from stillwatch_engine.markov.dendrogram import Branch

_TONES = {"alike": "", "levels_differ": "info", "changed_together": "info"}


def render_compare(summary: CompareSummary, history: History, timezone: str) -> str:
    colours = {unit.name: charts.colour(number) for number, unit in enumerate(history.units)}
    return render_report(
        "compare.html",
        title="Comparison",
        timezone=timezone,
        summary=summary,
        notes=history.notes,
        tone=_TONES.get(summary.verdict.kind, "warning"),
        colours=colours,
        dendrogram=_dendrogram(summary, colours),
        trends={name: _trend(name, summary, history, colours) for name in summary.sensors},
    )


def _dendrogram(summary: CompareSummary, colours: dict[str, str]) -> charts.Figure:
    tree = summary.dendrogram
    traces = []

    def draw(branch: Branch) -> float:
        """Returns the place of the branch's stem among the leaves."""
        if not branch.children:
            return tree.leaves.index(branch.leaves[0])
        top, bottom = map(draw, branch.children)
        x = [branch.children[0].height, branch.height, branch.height, branch.children[1].height]
        hover = f"joined at {branch.height:.4f}<extra></extra>"
        traces.append(charts.line(x, [top, top, bottom, bottom], width=2, hovertemplate=hover))
        return (top + bottom) / 2

    draw(tree)
    leaves = [summary.samples[leaf] for leaf in tree.leaves]
    for place, leaf in enumerate(leaves):
        dot = charts.points([0], [place], "", colours[leaf.unit], size=11, hoverinfo="skip")
        traces.append(dot)
    names = {"tickvals": list(range(len(leaves))), "ticktext": [leaf.name for leaf in leaves]}
    return charts.figure(
        traces,
        x="d_α",
        xaxis={"range": [-0.02 * (tree.height or 1), 1.03 * (tree.height or 1)]},
        height=max(240, 70 + 26 * len(leaves)),
        yaxis={**names, "range": [len(leaves) - 0.5, -0.5], "showgrid": False, "automargin": True},
        hovermode="closest",
    )


def _trend(
    name: str, summary: CompareSummary, history: History, colours: dict[str, str]
) -> charts.Figure:
    traces = []
    for unit in history.units:
        seconds, values = unit.times / MICRO, unit.values[:, unit.tags.index(name)]
        (line,) = thin(seconds, values, gap=10 * history.period)
        x = line.time if history.timed else (line.time - seconds[0]) / history.period + 1
        traces.append(
            charts.line(x, line.value, unit.name, colours[unit.name], width=1, opacity=0.75)
        )
    first = [sample for sample in summary.samples if sample.unit == history.units[0].name]
    marks = [charts.moment(it.start.timestamp()) for it in first[1:] if it.start]
    x_title = "" if history.timed else "row"
    return charts.figure(traces, x=x_title, dates=history.timed, height=220, marks=marks, link="t")
