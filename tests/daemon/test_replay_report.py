from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from stillwatch.reports.replay import render_replay
from support.browser import chromium
from support.fake_source import DAY, MARKUP, START, figures, history, notice, resolved


def test_a_year_is_thinned_but_keeps_a_spike_and_an_alerts_minutes():
    group, alert = history(365), notice(since=START + 100.0 * DAY)
    group.values[300_001, 1, 3] = 140
    drawn = figures(render_replay([group], [alert, resolved(alert)]))
    line = drawn["Outlet temperature"]["data"][-1]
    assert len(line["x"]) < 3000
    assert line["x"][line["y"].index(140)] == group.times[300_001]
    assert {alert.since + 60 * minute for minute in range(-60, 60)} <= set(line["x"])


def test_stops_are_left_out_and_the_callers_values_are_not_touched():
    running = np.ones((4 * 1440, 2), bool)
    running[3000:3500, 0] = False
    group = replace(history(4), running=running)
    group.values[3000:3500, 0] = 0
    line = figures(render_replay([group], []))["Sump level"]["data"][1]
    assert None in line["y"]
    assert min(value for value in line["y"] if value is not None) > 90
    assert not np.isnan(group.values).any()


def test_the_verdict_counts_alerts_and_not_events():
    first, second = notice("a", START + 3.0 * DAY), notice("b", START + 3.5 * DAY)
    update = changed(first, title="Update", sensors=("abv", "t_out"), time=first.time + 600)
    page = render_replay([history(4)], [first, update, resolved(first), second])
    assert "2 alerts would have fired" in page
    assert "Column 2 has changed (2 times).\n1 alert had not resolved by the end." in page
    assert "1 later update" in page
    marks = figures(page)["Alcohol content"]["layout"]["shapes"]
    assert (marks[-1]["x0"], marks[-1]["x1"]) == (update.time, resolved(first).time)


def test_no_alerts_is_good_news_only_if_learning_ended():
    group = history(4)
    assert "No alert would have fired" in render_replay([group], [])
    empty = replace(group, learned={}, times=group.times[:0], values=group.values[:0])
    for short in (replace(group, learned={}), empty):
        assert "Too little history to judge" in render_replay([short], [])


def test_in_a_browser_blamed_sensors_lead_the_rest_wait_and_all_zoom_together(tmp_path):
    group, alert = history(10, sensors=108), notice(since=START + 5.0 * DAY, sensor="s77")
    group.status.name = "stills " + MARKUP
    for unit in group.status.units:
        unit.label, unit.sensors[77].label = unit.name + MARKUP, MARKUP
    alert = changed(alert, group=group.status.name, title=MARKUP, summary=MARKUP)
    report = tmp_path / "report.html"
    text = render_replay([group], [alert], notes=[MARKUP], files=[MARKUP], timezone="Asia/Tokyo")
    report.write_text(text, encoding="utf-8")
    assert list(figures(text))[:3] == ["Alerts", MARKUP, "Score against own past"]
    assert report.stat().st_size < 12e6

    with chromium() as visit:
        seen = visit(report)
        page = seen.page
        assert seen.draw_all() == 8
        assert f"column-2{MARKUP}: changed" in seen.chart_text()
        assert page.locator("b").count() == 0
        page.click("#alerts >> text=Show")
        page.click("text=107 more sensors")
        last = page.locator("details .chart").last
        last.scroll_into_view_if_needed()
        last.and_(page.locator("[data-drawn]")).wait_for()
        assert last.evaluate("chart => chart.layout.xaxis.range[0]").startswith("2026-06-06T06:00")
        assert page.locator("[data-drawn]").count() < 30
        seen.assert_clean()
