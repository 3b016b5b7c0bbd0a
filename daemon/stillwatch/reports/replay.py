"""The report of a replay: what would have fired, and the history that it fired on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stillwatch.model.formatting import counted
from stillwatch.model.notice import Notice
from stillwatch.model.status import Curve, GroupStatus, Trends, WearTrend
from stillwatch.reports import charts
from stillwatch.reports.charts import Part
from stillwatch.reports.episodes import Episode, gather, worst
from stillwatch.reports.group_charts import GroupCharts, Panel
from stillwatch.reports.rendering import render_report
from stillwatch.reports.thinning import thin
from stillwatch.text import status as wording
from stillwatch_engine.arrays import Bools, Floats

BUCKETS = 120_000  # in all the lines of a report, which keeps it to a few megabytes
DETAILED_ALERTS = 50  # a sensor's first alerts keep more detail for zooming in
MARKED_ALERTS = 30
OPEN_SENSORS = 8
TOP_SCORE = 3


@dataclass(frozen=True, kw_only=True)
class ReplayGroup:
    """Arrays are by sample, then unit (in the order of ``status``), then tag. NaN is missing."""

    status: GroupStatus  # at the end of the replay
    times: Floats  # Unix seconds, ascending
    values: Floats  # sensors, then conditions; any further tags are not drawn
    past: Floats  # scores
    twin: Floats
    learned: Mapping[str, float]  # by unit, when its learning ended, if it did
    dissimilarities: dict[str, dict[str, dict[str, Curve]]] = field(default_factory=dict)
    wear: dict[str, dict[str, WearTrend]] = field(default_factory=dict)
    running: Bools | None = None


def render_replay(
    groups: Sequence[ReplayGroup],
    notices: Sequence[Notice],
    *,
    notes: Sequence[str] = (),
    timezone: str = "UTC",
    files: Sequence[str] = (),
) -> str:
    """``notices`` are all the events, oldest first, and ``notes`` say what was read and skipped."""
    episodes = sorted(gather(notices).values(), key=lambda episode: episode.notice.started)
    filled = [group for group in groups if len(group.times)]
    lines = sum(group.values[0].size + 2 * len(group.status.units) for group in filled)
    buckets = min(1000, max(100, BUCKETS // max(1, lines)))
    sections = {
        group.status.name: _Section(
            group, [each for each in episodes if each.notice.group == group.status.name], buckets
        )
        for group in filled
    }
    return render_report(
        "replay.html",
        title="Replay",
        timezone=timezone,
        verdict=_verdict(groups, episodes),
        episodes=episodes,
        sections=sections,
        notes=notes,
        files=files,
        wording=wording,
    )


def _verdict(groups: Sequence[ReplayGroup], episodes: list[Episode]) -> wording.Message:
    units = {unit.name: unit.label for group in groups for unit in group.status.units}
    learned = {name for group in groups for name in group.learned}
    sentences = []
    if unlearned := [label for name, label in units.items() if name not in learned]:
        who = ", ".join(unlearned) if len(unlearned) <= 5 else f"{len(unlearned):,} units"
        sentences.append(
            f"The history ended before {who} had finished learning, so no drift could be found "
            "there. Give more history, or a shorter --learn."
        )
    statuses = [group.status for group in groups]
    sentences += [
        f"Still standing at the end: {it.summary}" for each in statuses for it in each.standing
    ][:5]
    sentences += [
        f"{unit.label}: {it}" for each in statuses for unit in each.units for it in unit.blind
    ][:5]
    if not episodes:
        title = "No alert would have fired" if learned else "Too little history to judge"
        return wording.Message("info" if sentences else "", title, "\n".join(sentences))
    tally = Counter(episode.told[0].title for episode in episodes)
    parts = [
        f"{title}{f' ({count:,} times)' if count > 1 else ''}."
        for title, count in tally.most_common(4)
    ]
    if len(tally) > len(parts):
        parts.append("The table has the rest.")
    if firing := sum(not episode.resolved for episode in episodes):
        parts.append(f"{counted(firing, 'alert')} had not resolved by the end.")
    return wording.Message(
        worst(episode.notice.severity for episode in episodes),
        f"{counted(len(episodes), 'alert')} would have fired",
        "\n".join(parts + sentences),
    )


class _Section:
    """One group's charts."""

    def __init__(self, group: ReplayGroup, episodes: list[Episode], buckets: int) -> None:
        self.group, self._episodes, self._buckets = group, episodes, buckets
        self.start, self.end = float(group.times[0]), float(group.times[-1] + group.status.period)
        self.learned = min(group.learned.values(), default=self.end)
        self._learning = charts.stretch(self.start, self.learned, "learning")
        trends = Trends(sensors={}, dissimilarities=group.dissimilarities, wear=group.wear)
        self._drawn = drawn = GroupCharts(group.status, trends, self.start, self.end)

        blame: dict[str, list[Episode]] = {}
        for episode in episodes:
            for name in episode.sensors:
                if name in drawn.tags:
                    blame.setdefault(name, []).append(episode)
        # First come the sensors that alerts put first, and then those that they name most.
        weight: Counter[str] = Counter()
        for episode in episodes:
            weight.update({name: 4**-rank for rank, name in enumerate(episode.told[0].sensors)})
        blamed = sorted(blame, key=lambda name: -weight[name])
        few = len(drawn.tags) <= OPEN_SENSORS
        self._thin_sensors(dict.fromkeys(drawn.tags, episodes) if few else blame)
        order = [*blamed, *(name for name in drawn.tags if name not in blame)]
        panels = [self._sensor(name, blame.get(name, [])) for name in order]
        self.thinned = len(group.times) > 2 * buckets
        lead = min(len(blamed), OPEN_SENSORS) or OPEN_SENSORS
        self.panels = [
            *self._timeline(),
            *panels[:lead],
            *self._scores(),
            *drawn.dissimilarities([self._learning]),
        ]
        self.others = panels[lead:]
        self.fold = len(self.others) > OPEN_SENSORS
        self.wear = [
            panel.noting(wording.forecast(wear))
            for unit in group.status.units
            for wear in unit.wear
            if (panel := drawn.wear(unit.name, wear))
        ]

    def around(self, notice: Notice) -> tuple[float, float]:
        """The range that shows what an alert, or an update to it, is about."""
        onset = notice.since
        if notice.time > notice.started:
            onset = max((item.since for item in notice.evidence), default=onset)
        margin = max(180 * self.group.status.period, notice.time - onset)
        return max(self.start, onset - margin), min(self.end, notice.time + margin)

    def _thin(self, values: Floats, episodes: Sequence[Episode] = ()) -> list[Curve]:
        notices = [each.told[0] for each in episodes]
        notices += [update for each in episodes for update in each.told[1:]]
        detail = [self.around(notice) for notice in notices[:DETAILED_ALERTS]]
        gap = 1.5 * self.group.status.period
        return thin(self.group.times, values, gap=gap, buckets=self._buckets, detail=detail)

    def _thin_sensors(self, detailed: Mapping[str, list[Episode]]) -> None:
        tags = list(self._drawn.tags)
        for at, unit in enumerate(self._drawn.units):
            lines = self._drawn.trends.sensors[unit] = {}
            for column, name in enumerate(tags[: self.group.values.shape[2]]):
                values = self.group.values[:, at, column].copy()
                if self.group.running is not None:  # idle levels would flatten the chart
                    values[~self.group.running[:, at]] = np.nan
                [lines[name]] = self._thin(values, detailed.get(name, ()))

    def _until(self, episode: Episode) -> float:
        return episode.resolved.time if episode.resolved else self.end

    def _sensor(self, name: str, episodes: list[Episode]) -> Panel:
        marks = [self._learning]
        for episode in episodes[:MARKED_ALERTS]:
            colour = charts.SEVERITY[episode.notice.severity]
            named = next(told.time for told in episode.told if name in told.sensors)
            marks += [
                charts.moment(named, "", colour),
                charts.flag(named, self._until(episode), "", colour),
            ]
        panel = self._drawn.sensor(name, marks)
        if not episodes:
            return panel
        return panel.noting(f"named in {counted(len(episodes), 'alert')}")

    def _scores(self) -> list[Panel]:
        panels = []
        for scores, words in ((self.group.past, "own past"), (self.group.twin, "twin")):
            if np.isnan(scores).all():
                continue
            traces = [
                self._drawn.trace(unit, self._thin(scores[:, at], self._episodes)[0])
                for at, unit in enumerate(self._drawn.units)
            ]
            figure = self._drawn.timed(
                traces, [self._learning, charts.level(1, "control limit")], 190
            )
            figure["layout"]["yaxis"] |= {"range": [0, TOP_SCORE], "hoverformat": ".2f"}
            panels.append(Panel(figure, f"Score against {words}", f"drawn up to {TOP_SCORE}"))
        return panels

    def _timeline(self) -> list[Panel]:
        """A lane for each unit and kind of alert."""
        lanes: dict[str, list[Episode]] = {}
        for episode in self._episodes:
            unit = self._drawn.units.get(episode.notice.unit or "")
            who = unit.label if unit else self.group.status.name
            lanes.setdefault(f"{who}: {wording.KINDS[episode.notice.kind]}", []).append(episode)
        if not lanes:
            return []
        traces: list[Part] = []
        for lane, episodes in enumerate(lanes.values()):
            colour = charts.SEVERITY[worst(episode.notice.severity for episode in episodes)]
            x = [time for e in episodes for time in (e.notice.started, self._until(e), None)]
            told = [notice for episode in episodes for notice in episode.told]
            times, titles = [each.time for each in told], [each.title for each in told]
            starts = charts.points(times, [lane] * len(told), "", colour, size=10, text=titles)
            traces += [
                charts.line(x, [lane] * len(x), "", colour, width=4, hoverinfo="skip"),
                starts | {"hovertemplate": "%{x}<br>%{text}<extra></extra>"},
            ]
        figure = self._drawn.timed(traces, [self._learning | {"label": {}}], 52 + 38 * len(lanes))
        label = {"xref": "paper", "x": 0, "xanchor": "left", "yshift": 14, "showarrow": False}
        figure["layout"] |= {
            "yaxis": {"range": [len(lanes) - 0.6, -0.7], "showticklabels": False, "dtick": 1},
            "annotations": [label | {"y": lane, "text": text} for lane, text in enumerate(lanes)],
            "hovermode": "closest",
            "margin": {"t": 6},
        }
        return [Panel(figure, "Alerts")]
