"""Standing changes, and what an operator can say of them and of the reference."""

import shutil

import pytest

from stillwatch.demo.plant import SENSORS, Fault, Scenario, row, simulate
from stillwatch.service.describe import group_status
from stillwatch.service.verdicts import listing
from support.daemon import START
from support.site import Site, config_in, execute

FAULTS = (
    Fault("bias", "column-2", "t_out", 5, 8, size=3),
    Fault("bias", "column-2", "level", 7, 7.3, size=3),
)
PLANT = simulate(Scenario(9, 3, faults=FAULTS))
GROUPS = {"g": {"units": list(PLANT.units), "sensors": list(SENSORS), "learn": "4d"}}
SETTLED = row(6.5)
DAY = 86400.0


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settled")
    with Site(config_in(folder, GROUPS)) as site:
        site.feed(PLANT, range(SETTLED))
        site.stop()
    return folder


@pytest.fixture(params=["cached", "rebuilt"])
def site(settled, tmp_path, request):
    folder = shutil.copytree(settled, tmp_path / "state")
    if request.param == "rebuilt":
        execute(folder, "DELETE FROM cache")
    with Site(config_in(folder, GROUPS)) as site:
        yield site


def standing(site):
    return group_status(site.groups.config, site.monitor, {}, {}).standing


def told(site):
    return [(it["status"], it["sensors"][0]) for it in site.journal("alert")]


def held(site):
    site.stop()
    return "\n".join(listing(site.groups.config, "column-2"))


def test_a_second_fault_behind_a_standing_change_has_its_own_alert_and_the_repair_none(site):
    (change,) = standing(site)
    assert (change.unit, change.sensors) == ("column-2", ["t_out"])
    assert site.journal("alert")[-1]["title"].startswith("Standing change")
    assert site.firing() == [] and "around a standing change" in held(site)
    site.feed(PLANT, range(SETTLED, len(PLANT)))
    assert told(site) == [(s, tag) for tag in ("t_out", "level") for s in ("firing", "resolved")]
    assert standing(site) == []


def test_accept_ends_it_and_can_be_undone(site):
    (change,) = standing(site)
    assert site.command("accept", alert=change.id[:6].upper()).done
    assert standing(site) == []
    assert "already" in site.command("accept", alert=change.id).lines[0]
    assert site.command("accept", alert=change.id, undo=True).done
    assert [it.id for it in standing(site)] == [change.id]
    assert "no alert with the id" in site.command("accept", alert="zz").lines[0]


def test_confirm_fires_again_until_the_repair(site):
    assert site.command("confirm", alert=standing(site)[0].id).done
    site.feed(PLANT, range(SETTLED, row(7.9)))
    assert (site.firing(), standing(site)) == ([("drift", "column-2")], [])
    site.feed(PLANT, range(row(7.9), len(PLANT)))
    assert (site.firing(), standing(site)) == ([], [])


def test_a_confirmed_fault_outlasts_a_pause(site):
    assert site.command("confirm", alert=standing(site)[0].id).done
    assert site.command("pause", target="column-2").done
    assert site.firing() == []
    site.feed(PLANT, range(SETTLED, row(6.6)))
    assert site.command("resume", target="column-2").done
    site.feed(PLANT, range(row(6.6), row(7.95)))
    assert (site.firing(), standing(site)) == ([("drift", "column-2")], [])


def test_a_standing_change_that_is_over_cannot_be_accepted(site):
    (change,) = standing(site)
    site.feed(PLANT, range(SETTLED, len(PLANT)))
    answer = site.command("accept", alert=change.id)
    assert not answer.done and "is over" in answer.lines[0]


def test_times_are_excluded_and_added_and_a_hopeless_one_is_refused(site):
    def given(first, last, **more):
        span = {"start": START + first * DAY, "end": START + last * DAY}
        return site.command("reference", target="column-2", **span, **more)

    assert given(1, 2, exclude=True).done and given(4, 4.5).done
    assert "2026-06-02 00:00 UTC to 2026-06-03 00:00 UTC" in held(site)
    assert "added by an operator" in held(site)
    assert site.command("reference", target="column-2", undo=True).done
    assert "added" not in held(site) and "excluded" in held(site)
    assert "too little" in given(0, 9, exclude=True).lines[0]
    assert "before all" in given(-9, -8, exclude=True).lines[0]
    assert "after its latest reading" in given(20, 21).lines[0]


def test_alerts_that_never_settle_and_a_fixed_reference(tmp_path):
    with Site(config_in(tmp_path, GROUPS, standing_after="never", reference="fixed")) as site:
        site.feed(PLANT, range(row(6.9)))
        assert (site.firing(), standing(site)) == ([("drift", "column-2")], [])
        assert "a fixed reference" in held(site) and "learned since" not in held(site)


def test_a_unit_that_stops_every_night_learns_from_quarter_hours(tmp_path):
    group = {"units": ["a"], "sensors": ["x"], "conditions": ["feed"], "stopped_when": "feed < 5"}
    with Site(config_in(tmp_path, {"g": group}, period="15m", learn="2d")) as site:
        for at in range(0, row(6), 15):
            values = PLANT.values[at, 0, 0].item(), 40.0 * (360 <= at % 1440 < 1200)
            site.store([(c, (START + 60 * at) * 10**6, x, False) for c, x in enumerate(values)])
        (unit,) = group_status(site.groups.config, site.monitor, {}, {}).units
        assert (unit.progress, site.journal("alert")) == (1, [])
