"""The status page. The browser fetches it again and again, and patches in what has changed."""

import time

from stillwatch.model.status import Trends
from stillwatch.reports.episodes import Episode, worst
from stillwatch.reports.group_charts import GroupCharts, Panel
from stillwatch.text import status as wording
from stillwatch.web.assets import status_template
from stillwatch.web.source import StatusSource
from stillwatch.web.view import PageView, Query

PAST_ALERTS = 15
SLOW_PERIODS = 30 * 1440  # d_α moves over days, so its charts look further back than the sensors'


def render_status_page(source: StatusSource, query: Query) -> str:
    status = source.status()
    view = PageView(source, status, query)
    group = view.group
    earlier = min(view.start, view.end - SLOW_PERIODS * group.period)
    trends = slow = Trends(sensors={}, dissimilarities={}, wear={})
    if view.clock is not None:
        try:
            trends = source.trends(group.name, view.blamed + view.sensors, view.start, view.end)
            slow = source.trends(group.name, [], earlier, view.end)
        except KeyError:
            view.remarks.append("The config has just changed; the charts will be back shortly.")
    drawn = GroupCharts(group, trends, view.start, view.end, clipped=not view.fixed)

    live = [alert for entry in view.groups for alert in entry.alerts if alert.tone]
    wear = _wear_panels(drawn, view.alerts)
    focused = [drawn.blamed(name, view.focus) for name in view.blamed if view.focus]
    if view.focus and (panel := wear.get((view.focus.notice.unit, view.focus.notice.indicator))):
        focused = [panel]
    past = [episode for episode in view.recent.values() if episode.resolved]
    past.sort(key=lambda episode: -episode.notice.started)
    problems = wording.problems(status, source.healthy(), time.time())
    calm = wording.calm([unit for each in status.groups for unit in each.units])
    urgent = [problem.title for problem in problems] + [alert.title for alert in live]
    return status_template().render(
        title=f"⚠ {urgent[0]}" if urgent else calm.title,
        timezone=status.timezone,
        status=status,
        view=view,
        wording=wording,
        problems=problems,
        live=live,
        calm=calm,
        tones={
            unit.name: worst(a.tone for a in view.alerts if a.notice.unit in (unit.name, None))
            for unit in group.units
        },
        labels={unit.name: unit.label for unit in group.units},
        focused=focused,
        sensors=[drawn.sensor(name) for name in view.sensors] if trends.sensors else [],
        dissimilarities=GroupCharts(group, slow, earlier, view.end, linked=False).dissimilarities(),
        wear=[panel for panel in wear.values() if panel not in focused],
        past=past[:PAST_ALERTS],
    )


def _wear_panels(
    drawn: GroupCharts, alerts: list[Episode]
) -> dict[tuple[str | None, str | None], Panel]:
    tones = {(alert.notice.unit, alert.notice.indicator): alert.tone for alert in alerts}
    return {
        (unit.name, wear.indicator): panel
        for unit in drawn.group.units
        for wear in unit.wear
        if (panel := drawn.wear(unit.name, wear, tones.get((unit.name, wear.indicator), "")))
    }
