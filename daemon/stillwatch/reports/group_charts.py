"""The charts of one group of twins, which the status page and the replay report share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stillwatch.model.status import Curve, GroupStatus, SensorStatus, Trends, UnitStatus, WearStatus
from stillwatch.reports import charts
from stillwatch.reports.charts import Figure, Part
from stillwatch.reports.episodes import Episode
from stillwatch.reports.thinning import thin

_DASHES = ("solid", "dot", "dash", "dashdot")


class Panel(NamedTuple):
    """The arguments of the ``chart`` macro."""

    figure: Figure
    caption: str
    note: str = ""

    def noting(self, more: str) -> "Panel":
        return self._replace(note=f"{self.note} · {more}" if self.note else more)


def tags_of(unit: UnitStatus) -> dict[str, SensorStatus]:
    return {tag.name: tag for tag in (*unit.sensors, *unit.conditions)}


@dataclass
class GroupCharts:
    """Every chart but wear's runs from ``start`` to ``end``, and they zoom together."""

    group: GroupStatus
    trends: Trends
    start: float
    end: float
    linked: bool = True  # or else each shows all that it has, and zooms alone
    clipped: bool = True  # lets a brief, far excursion run off a sensor's chart until it is zoomed

    def __post_init__(self) -> None:
        self.units = {unit.name: unit for unit in self.group.units}
        self.tags = tags_of(self.group.units[0])
        # With more units than shades, a legend would only mislead: hovering names a line.
        self._crowded = len(self.units) > len(charts.CALM)
        self._shades = {name: charts.colour(at, charts.CALM) for at, name in enumerate(self.units)}

    def timed(
        self, traces: Iterable[Part], marks: Iterable[Part] = (), height: int = 220
    ) -> Figure:
        clock = "%H:%M" if self.group.period % 60 == 0 else "%H:%M:%S"
        span = {"range": [self.start, self.end]} if self.linked else {}
        return charts.figure(
            traces,
            dates=True,
            height=height,
            marks=marks,
            link=self.group.name if self.linked else None,
            xaxis={"hoverformat": f"%Y-%m-%d {clock}", **span},
            showlegend=True,
            hovermode="closest" if self._crowded else "x unified",
        )

    def trace(self, unit: str, line: Curve) -> Part:
        return self._trace(line, self.units[unit].label, self._shades[unit])

    def sensor(self, name: str, marks: Iterable[Part] = ()) -> Panel:
        """Every unit's reading, over the range that is normal for any of them."""
        traces = [self.trace(unit, line) for unit, line in self._lines(name).items()]
        figure = self.timed([*self._band(name, self.units), *traces], marks)
        return self._captioned(name, figure, self.end)

    def blamed(self, name: str, episode: Episode) -> Panel:
        """A sensor beside its twins and its normal range, with the course of an alert marked."""
        notice, lines = episode.notice, self._lines(name)
        colour = charts.SEVERITY.get(notice.severity, charts.INK)
        evidence = next((item for item in notice.evidence if item.sensor == name), None)
        traces = self._band(name, [notice.unit] if notice.unit in self.units else self.units)
        for unit in sorted(lines, key=lambda unit: unit == notice.unit):  # the culprit on top
            trace = self.trace(unit, lines[unit])
            if unit == notice.unit:
                trace |= {"line": {"color": colour, "width": 1.8}, "showlegend": True, "opacity": 1}
            elif notice.unit and len(lines) == 2:
                trace["line"]["color"] = charts.CALM[0]
            traces.append(trace)
        onset = evidence.since if evidence else notice.since
        until = episode.resolved.time if episode.resolved else max(self.end, notice.started)
        marks = [
            charts.flag(notice.started, until, "in alert", colour),
            charts.moment(onset, "began ", charts.INK, side="left"),
        ]
        figure = self.timed(traces, marks, height=290)
        return self._captioned(name, figure, onset)

    def dissimilarities(self, marks: Iterable[Part] = ()) -> list[Panel]:
        twins: list[Part] = []
        past: list[Part] = []
        pairs: list[tuple[str, str]] = []
        for unit, others in self.trends.dissimilarities.items():
            for against, windows in others.items():
                label = self.units[unit].label
                if against == "past":
                    past += self._windows(windows, label, self._shades[unit])
                elif against in self.units and (against, unit) not in pairs:
                    name = f"{label} and {self.units[against].label}"
                    twins += self._windows(windows, name, charts.colour(len(pairs), charts.CALM))
                    pairs.append((unit, against))
        panels = []
        for traces, caption in ((twins, "between twins"), (past, "against the learned past")):
            if traces:
                figure = self.timed(traces, marks)
                figure["layout"]["yaxis"] |= {"rangemode": "tozero", "hoverformat": ".3f"}
                panels.append(Panel(figure, f"Dissimilarity {caption}", "d_α"))
        return panels

    def wear(self, unit: str, wear: WearStatus, tone: str = "") -> Panel | None:
        """An indicator's recent cycles, and its forecast."""
        trend = self.trends.wear.get(unit, {}).get(wear.indicator)
        if not trend or not trend.level.time:
            return None
        colour = charts.SEVERITY.get(tone, charts.CALM[0])
        traces = [charts.line(trend.level.time, trend.level.value, "Measured", charts.CALM[0])]
        if trend.fan:
            low, middle, high = (trend.fan[bound] for bound in ("p05", "p50", "p95"))
            x, y = low.time + high.time[::-1], low.value + high.value[::-1]
            traces += [
                charts.area(x, y, "90% range", colour),
                charts.line(middle.time, middle.value, "Forecast", colour, dash="dot"),
            ]
        marks = [charts.level(wear.limit, "limit", charts.SEVERITY.get(tone, charts.MUTED))]
        word = "cleaned" if len(trend.cleanings) <= 3 else ""
        marks += [charts.moment(time, word) for time in trend.cleanings]
        known = [wear.limit, *(value for value in trend.level.value if value is not None)]
        room = {"include": [wear.limit, max(known) + 0.15 * (max(known) - min(known))]}
        figure = charts.figure(
            traces, dates=True, height=250, marks=marks, yaxis={"autorangeoptions": room}
        )
        return Panel(figure, f"{self.units[unit].label}: {wear.label}", wear.unit)

    def _trace(self, line: Curve, name: str, shade: str, dash: str = "solid") -> Part:
        drawn = charts.line(line.time, line.value, name, shade, width=1.2, dash=dash)
        return drawn | {"showlegend": not self._crowded, "opacity": 0.85}

    def _windows(self, windows: Mapping[str, Curve], name: str, shade: str) -> Iterator[Part]:
        for dash, (window, whole) in zip(_DASHES, windows.items(), strict=False):
            [line] = thin(np.array(whole.time), np.array(whole.value, float), buckets=300)
            if known := sum(value is not None for value in line.value):
                dots = {"mode": "lines+markers", "marker": {"size": 4}} if known < 10 else {}
                yield self._trace(line, f"{name}, {window}", shade, dash) | dots

    def _captioned(self, name: str, figure: Figure, clip_until: float) -> Panel:
        if self.clipped:
            figure["clipUntil"] = clip_until
        tag, lines = self.tags[name], self._lines(name).values()
        panel = Panel(figure, tag.label, tag.unit)
        empty = all(value is None for line in lines for value in line.value)
        return panel.noting("no readings in this range") if empty else panel

    def _lines(self, name: str) -> Mapping[str, Curve]:
        return {unit: lines[name] for unit, lines in self.trends.sensors.items() if name in lines}

    def _band(self, name: str, units: Iterable[str]) -> list[Part]:
        tags = [tags_of(self.units[unit])[name] for unit in units]
        edges = [edge for tag in tags for edge in (tag.low, tag.high) if edge is not None]
        if not edges:
            return []
        return [charts.band([self.start, self.end], [min(edges)] * 2, [max(edges)] * 2, "Normal")]
