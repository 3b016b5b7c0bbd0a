"""The status page in headless Chromium, from a real server."""

from urllib.parse import urlsplit

import pytest

from support.browser import chromium
from support.fake_source import CLOCK, MARKUP, START, FakeSource, notice, resolved, serving, status

RANGES = "[...document.querySelectorAll('#sensors [data-drawn]')].map(c => c.layout.xaxis.range)"


@pytest.fixture(scope="module")
def visit():
    with chromium() as visit:
        yield visit


def refresh(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@pytest.mark.parametrize("phone", [False, True])
def test_it_follows_a_plant_from_learning_to_an_alert(visit, phone):
    source = FakeSource(learned=False)
    with serving(source) as url:
        seen = visit(url, phone)
        page = seen.page
        assert page.inner_text("h1") == "Learning what is normal: 43%"
        assert seen.draw_all() == 9

        source.now = status()
        refresh(page)
        page.get_by_role("heading", name="No alerts").wait_for()
        assert seen.draw_all() == 10

        for unit in source.now.groups[0].units:
            unit.label += MARKUP
            unit.sensors[3].label = unit.sensors[3].unit = unit.wear[0].label = MARKUP
        source.fire(notice(title=MARKUP, summary=MARKUP, advice=MARKUP))
        page.wait_for_selector("#evidence [data-drawn]")  # by itself, this time
        assert page.inner_text(".alert h2") == MARKUP
        assert MARKUP in page.title()
        assert page.locator("#evidence").bounding_box()["y"] < 500
        assert page.locator("#evidence .legendtext").last.text_content() == f"Column 2{MARKUP}"
        if not phone:
            page.hover("#evidence .nsewdrag", force=True)
            assert f"Column 2{MARKUP}" in page.text_content("#evidence .hoverlayer .legend")
        assert page.locator("b").count() == 0
        seen.assert_clean()
        page.close()


def test_a_refresh_keeps_zoom_scroll_and_open_sections(visit):
    source = FakeSource()
    with serving(source) as url:
        seen = visit(url)
        page = seen.page
        page.click("#sensor-table summary")
        seen.draw_all()
        page.evaluate("scrollTo(0, 300)")
        whole = page.evaluate(RANGES)[0]
        assert whole[1].startswith("2026-06-11T02:00")  # in Paris, not in the reader's zone
        box = page.locator("#sensors .nsewdrag").first.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50, steps=3)
        page.mouse.up()
        page.get_by_text("Held at").wait_for()
        assert source.asked[-1][2:] == pytest.approx((CLOCK - 64_800, CLOCK - 43_200), abs=600)
        zoomed = page.evaluate(RANGES)
        assert zoomed[0] == zoomed[1] != whole

        for unit in source.now.groups[0].units:
            unit.clock += 3600
        refresh(page)
        page.get_by_text("03:00 CEST").wait_for()
        assert page.evaluate(RANGES) == zoomed
        assert page.evaluate("scrollY") == 300
        assert page.is_visible("#sensor-table table")

        page.click("text=Zoom out")
        page.get_by_text("Held at").wait_for(state="detached")
        assert page.evaluate(RANGES)[0][1].startswith("2026-06-11T03:00")
        seen.assert_clean()
        page.close()


def test_a_stop_does_not_flatten_a_chart_until_it_is_zoomed_in_on(visit):
    source = FakeSource()
    source.values = source.values.copy()
    source.values[-600:-540, 0, 0] = 20  # the alcohol content, usually near 94.6
    with serving(source) as url:
        for query, lowest in (("", (90, 94.6)), (f"?from={CLOCK - 40_000}&to={CLOCK}", (0, 20))):
            page = visit(url + query).page
            chart = page.wait_for_selector("#sensors figure:first-child [data-drawn]")
            assert lowest[0] < chart.evaluate("chart => chart.layout.yaxis.range[0]") < lowest[1]
            page.close()


def test_links_work_under_a_proxys_path_and_an_outage_shows(visit):
    source, old = FakeSource(), notice("old", START + 86_400.0, "abv")
    source.events += [old, resolved(old)]
    with serving(source) as url:
        seen = visit(url + "-/healthy")
        page, prefix = seen.page, url + "plant/watch/"
        page.route(prefix + "**", lambda r: r.continue_(url=r.request.url.replace(prefix, url)))
        seen.requests.clear()
        page.goto(prefix)
        page.click("#past a")
        page.wait_for_selector("#alert-old [data-drawn]")
        assert page.url == prefix + "?group=stills&alert=old"
        assert page.is_hidden("#stale")
        assert all(request.startswith(prefix) for request in seen.requests)
    refresh(page)
    page.get_by_text("Out of date").wait_for()
    with serving(source, urlsplit(url).port):
        refresh(page)
        page.wait_for_selector("#stale", state="hidden")
        page.close()
