"""What the status page says. test_status_browser.py has how it behaves in a browser."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.text.status import NOT_REBUILT, forecast
from stillwatch.web.status_page import render_status_page
from stillwatch.web.view import MOST_PERIODS
from stillwatch_engine.findings import Life
from support.fake_source import CLOCK, DAY, ONSET, START, FakeSource, figures, notice, resolved


def show(source, **query):
    return render_status_page(source, {key: [str(value)] for key, value in query.items()})


def coloured(page):
    return set(re.findall(r'class="[^"]*\b(info|warning|critical)\b', page))


def test_a_healthy_plant_is_grey_and_charts_follow_its_clock():
    source = FakeSource()
    page = show(source)
    assert "No alerts" in page
    assert "Thu 11 Jun 2026, 02:00 CEST" in page
    assert coloured(page) == set()
    assert [asked[2:] for asked in source.asked] == [(CLOCK - DAY, CLOCK)]


def test_an_alert_leads_with_its_sensor_beside_the_twin_and_the_band():
    source = FakeSource()
    source.fire(notice())
    caption, figure = next(iter(figures(show(source)).items()))
    band, twin, culprit = figure["data"]
    assert caption == "Outlet temperature"
    assert (min(band["y"]), max(band["y"])) == (102.7, 106.3)
    assert (twin["name"], culprit["name"]) == ("Column 1", "Column 2")
    assert ONSET in [mark["x0"] for mark in figure["layout"]["shapes"]]
    assert figure["layout"]["xaxis"]["range"][0] < ONSET


def test_a_link_opens_a_past_alert_even_behind_many_newer_ones():
    source, old = FakeSource(), notice("old", START + 3 * DAY, "abv")
    source.events += [old, resolved(old)]
    for count in range(300):
        source.events += [later := notice(f"n{count}"), resolved(later)]
    source.fire(notice())
    page = show(source, group="stills", alert="old")
    caption, figure = next(iter(figures(page).items()))
    start, end = figure["layout"]["xaxis"]["range"]
    assert caption == "Alcohol content"
    assert start < old.since < resolved(old).time < end < old.since + DAY
    assert page.index('id="alert-old"') < page.index('id="alert-a1"')


def test_an_update_keeps_the_lead_sensor_first():
    source, first = FakeSource(), notice()
    source.events.append(first)
    source.fire(notice(sensors=("t_out", "level"), time=first.time + 600, title="Update: Outlet"))
    page = show(source)
    assert "<h2>Outlet</h2>" in page
    assert list(figures(page))[:2] == ["Outlet temperature", "Sump level"]


def test_a_wear_alert_leads_with_its_forecast():
    source = FakeSource()
    source.fire(notice(kind="wear", indicator="fouling", sensor="fouling"))
    assert next(iter(figures(show(source)))) == "Column 2: Vapour pressure"


def test_a_shelved_alert_shows_without_colour():
    source = FakeSource()
    source.fire(notice(), shelved=True)
    page = show(source)
    assert "apart from 1 shelved" in page
    assert coloured(page) == set()


def test_of_500_groups_the_worst_comes_first_and_only_it_is_read():
    source = FakeSource(groups=500)
    source.fire(notice("a", group="line 77", unit="c77a"))
    source.fire(notice("b", group="line 321", unit="c321b", severity="critical"))
    tiles = re.findall(r'class="tile .*?<strong>(.*?)<', show(source), re.S)
    assert (tiles[:3], len(tiles)) == (["line 321", "line 77", "stills"], 500)
    show(source, find="C499B")
    assert [asked[0] for asked in source.asked] == ["line 321", "line 499"]


def test_an_outage_of_the_whole_plant_shows_in_every_group():
    source = FakeSource(groups=3)
    source.fire(notice(kind="silent", group="*", unit=None, sensors=(), evidence=()))
    for query in ({}, {"group": "line 2"}, {"group": "*", "alert": "a1"}):
        page = show(source, **query)
        assert 'id="alert-a1"' in page
        assert "no group called" not in page


@pytest.mark.parametrize(
    ("part", "changes", "words"),
    [
        ("broker", {"subscribed": False, "detail": "wrong password"}, "wrong password"),
        ("store", {"problem": "the disk is full"}, "the disk is full"),
        (None, {"time": CLOCK}, "not keeping up"),
    ],
)
def test_a_daemon_that_cannot_watch_does_not_say_that_all_is_well(part, changes, words):
    source = FakeSource()
    for name, value in changes.items():
        setattr(getattr(source.now, part) if part else source.now, name, value)
    page = show(source)
    assert words in page
    assert "No alerts" not in page


def test_before_any_reading_the_store_is_not_asked():
    source = FakeSource(learned=False)
    for unit in source.now.groups[0].units:
        unit.state, unit.clock, unit.last_seen = "waiting", None, None
    assert "Waiting for data" in show(source)
    assert source.asked == []


@pytest.mark.parametrize(
    ("life", "words"),
    [
        (Life(9 * DAY, 12 * DAY, 17 * DAY), "about 12 days of running (9 to 17 days)"),
        (Life(3 * 3600, 3 * DAY, float("inf")), "(3 hours to over 5 years)"),
        (Life(0, 0, 60), "due now"),
    ],
)
def test_a_forecast_in_words(life, words):
    wear = FakeSource().now.groups[0].units[0].wear[0]
    wear.life = life
    assert words in forecast(wear)


VALUES = st.sampled_from(["stills", "a1", "t_out", "30d", "1", str(CLOCK), "nan", "1e999", "<x>"])
KEYS = st.sampled_from(["group", "alert", "sensor", "span", "from", "to", "find", "<x>"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(KEYS, st.lists(VALUES | st.text(), min_size=1, max_size=2)))
def test_any_address_gives_a_page_from_a_bounded_read(query):
    source = FakeSource(groups=6)
    source.fire(notice())
    assert "<x>" not in render_status_page(source, query)
    [(_, sensors, start, end)] = source.asked
    assert len(sensors) <= 8
    assert 0 < end - start <= MOST_PERIODS * 60


def test_a_group_whose_analysis_has_failed_leads_the_page():
    source = FakeSource()
    (group,) = source.now.groups
    group.problem, group.failures = NOT_REBUILT, 2
    for unit in group.units:
        unit.state = "rebuilding"
    page = render_status_page(source, {})
    assert f"<title>⚠ The analysis of {group.name} has failed" in page
    assert all(words in page for words in (NOT_REBUILT, "Rebuilding its models", "failed 2 times"))
