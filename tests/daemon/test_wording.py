import json
import math
from typing import get_args
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.model.notice import Notice
from stillwatch.text.notices import alert_line, notice_for
from stillwatch_engine.findings import Evidence, Kind, Life, Pattern
from support.notices import HOT, JUNE, STILLS, config_with, event

PARIS = config_with(timezone="Europe/Paris", external_url="https://watch.example/stills/")
SHAKY = Evidence("p_vapor", "oscillating", JUNE, 1.834, 0.42)
FOULED = [Evidence("fouling", "high", JUNE, 158.234, 165)]


def test_a_drift_says_which_unit_and_sensor_how_far_and_since_when():
    notice = notice_for(event(), PARIS)
    assert notice.title == "Column 2 has changed: Outlet temperature high"
    assert notice.summary.startswith(
        "Column 2: Outlet temperature has been 1.2 °C above normal since 2026-06-01 01:30 CEST "
        "(105.7 °C, expected 104.5 °C)."
    )
    assert "Check Outlet temperature" in notice.advice
    assert notice.link == f"https://watch.example/stills/?group=stills&alert={notice.alert_id}"


@pytest.mark.parametrize(
    ("happened", "words"),
    [
        (event(finding={"twin_absent": True}), "the feed could not be ruled out"),
        (event(evidence=[SHAKY]), "(scatter ±1.83 kPa, normally ±0.42 kPa)"),
        (event(evidence=[HOT, SHAKY], added=("p_vapor",)), "Column 2: Outlet temperature has"),
        (event(evidence=[Evidence("level", "low", 0, 0.00121, 0.00148)]), "0.00027 below normal"),
        (event("shared_cause", None), "Column 1 and Column 2: Outlet temperature"),
        (event("twins_differ", None), "Column 1 minus Column 2 is 105.7 °C"),
        (
            event("operating_point", evidence=[Evidence("feed_flow", "low", JUNE, 31.26, 36)]),
            "below the learned range since 2026-06-01 02:00 CEST (31.3 m³/h; it ends at 36.0 m³/h)",
        ),
        (event("sensor", evidence=[Evidence("t_out", "stuck", 0, 104.52)]), "stuck at 104.52 °C"),
        (event("sensor", evidence=[Evidence("t_out", "missing", 0)]), "no good reading"),
        (event("silent", evidence=()), "No data has arrived from Column 2"),
        (event("silent", None, (), group="*"), "from the whole plant"),
        (
            event(
                "wear", "column-1", FOULED, {"indicator": "fouling", "life": Life(3e5, 6e5, 1e6)}
            ),
            "165 kPa in about 7 days of running from 2026-06-01 02:00 CEST (90% range: 3 days to "
            "12 days). It is now 158.2 kPa.",
        ),
        (event("wear", evidence=FOULED, finding={"life": Life(0, 0, 0)}), "has reached its limit"),
        (event(status="resolved", time=JUNE + 7200), "back to normal as of 2026-06-01 04:00 CEST"),
        (event(unit="gone", group="old"), "gone: t_out has been 1.2 above normal"),
    ],
)
def test_summaries(happened, words):
    assert words in notice_for(happened, PARIS).summary


def test_an_alert_ended_for_a_reason_does_not_claim_recovery():
    summary = notice_for(event(status="resolved", reason="the unit was paused"), PARIS).summary
    assert "the unit was paused" in summary and "normal" not in summary


def test_a_lone_unit_has_no_twin_to_speak_of():
    lone = config_with(groups={"stills": STILLS | {"units": ["column-2"]}})
    notice = notice_for(event(finding={"twin_absent": True}), lone)
    assert "twin" not in notice.summary and "feed" in notice.advice


def test_a_cause_is_one_more_sentence():
    notice = notice_for(event("silent", None, ()), PARIS, cause="the broker refused the password")
    assert notice.summary.endswith("CEST. The broker refused the password.")


def test_severity_rules():
    config = config_with(
        severity=[
            {"sensor": "level", "severity": "info"},
            {"kind": "drift", "unit": "column-1", "severity": "critical"},
            {"sensor": "fouling", "severity": "critical"},
        ]
    )
    level = Evidence("level", "low", JUNE, 50, 60)
    cases = [
        (event(), "warning"),
        (event("silent", evidence=()), "critical"),
        (event("shared_cause", None), "info"),
        (event(unit="column-1"), "critical"),
        (event("sensor", "column-1"), "warning"),
        (event(unit="column-1", evidence=[level]), "info"),
        (event(evidence=[level, HOT]), "warning"),
        (event("wear", evidence=(), finding={"indicator": "fouling"}), "critical"),
    ]
    assert [notice_for(case, config).severity for case, _ in cases] == [s for _, s in cases]


def test_the_line_of_a_replay():
    line = json.loads(json.dumps(alert_line(notice_for(event(), PARIS))))
    assert (line["time"], line["since"]) == ("2026-06-01T00:00:00Z", "2026-05-31T23:30:00Z")
    assert (line["status"], line["kind"], line["group"]) == ("firing", "drift", "stills")
    assert (line["unit"], line["sensors"]) == ("column-2", ["t_out"])
    assert line["evidence"][0]["observed"] == HOT.observed


names = st.sampled_from(["t_out", "fouling", "{who}", "a&b=c #"])
figures = st.none() | st.floats()
evidence = st.builds(
    Evidence, names, st.sampled_from(get_args(Pattern)), st.just(JUNE), figures, figures
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    kind=st.sampled_from(get_args(Kind)),
    unit=st.sampled_from([None, "column-1", "{0}"]),
    found=st.lists(evidence, max_size=9),
    life=st.sampled_from([None, Life(0, 5, math.inf)]),
    group=st.sampled_from(["stills", "*", "a&b=c #"]),
    status=st.sampled_from(["firing", "resolved"]),
)
def test_any_event_makes_a_short_notice_that_the_store_gives_back(
    kind, unit, found, life, group, status
):
    notice = notice_for(event(kind, unit, found, {"life": life}, group=group, status=status), PARIS)
    assert 0 < len(notice.title) < 150 and 0 < len(notice.summary) <= 1024
    assert "None" not in notice.title + notice.summary + notice.advice
    assert parse_qs(urlsplit(notice.link).query) == {"group": [group], "alert": [notice.alert_id]}
    assert msgspec.json.decode(msgspec.json.encode(notice), type=Notice).summary == notice.summary
