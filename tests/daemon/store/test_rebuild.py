"""The cache can be thrown away."""

import shutil

import numpy as np
import pytest

from stillwatch.demo.plant import row
from stillwatch.store import cache, retention
from stillwatch_engine.drift import describe
from support import stills
from support.daemon import START
from support.site import Site, config_in, execute
from support.stills import LATER, PAST, PLANT


def with_and_without_cache(folder, groups, later, harm="DELETE FROM cache", **keys):
    """What each has learned at the start, and the alerts that ``later`` then gets from it."""
    other = shutil.copytree(folder, folder.with_name("rebuilt"))
    execute(other, harm)
    (count,) = execute(folder, "SELECT count(*) FROM journal WHERE type = 'alert'")[0]
    for place in folder, other:
        with Site(config_in(place, groups, **keys)) as site:
            learned = stills.learned(site)
            later(site)
            yield learned, site.journal("alert")[count:]


def go_on(site):
    site.feed(PLANT, LATER)


@pytest.mark.parametrize("harm", ["DELETE FROM cache", "UPDATE cache SET engine = 'another'"])
def test_later_alerts_are_the_same_to_the_letter(folder, harm):
    kept, rebuilt = with_and_without_cache(folder, stills.groups(), go_on, harm)
    assert rebuilt == kept
    assert {it["kind"] for it in kept[1]} >= {"drift", "sensor", "wear"}


@pytest.mark.parametrize("day", [0.001, 3, 7.5, 9.5])
def test_so_they_are_after_a_kill_with_the_facts_far_behind(tmp_path, day):
    with Site(config_in(tmp_path / "state", stills.groups())) as site:
        site.feed(PLANT, range(row(day / 3)))
        site.feed(PLANT, range(row(day / 3), row(day)))

    def later(site):
        site.feed(PLANT, range(row(day), row(11)))

    kept, rebuilt = with_and_without_cache(tmp_path / "state", stills.groups(), later)
    assert rebuilt == kept
    assert kept[1]


def test_operators_verdicts_are_facts(tmp_path):
    with Site(config_in(tmp_path / "state", stills.groups(), learn="3d")) as site:
        site.feed(PLANT, range(row(5)))
        site.command("rebaseline", target="column-1", sensor="level")
        site.feed(PLANT, range(row(5), row(8.5)))
        site.command("pause", target="column-1")
        site.feed(PLANT, range(row(8.5), row(11)))  # with its fault
        site.command("resume", target="column-1")
        site.feed(PLANT, range(row(11), row(14)))
        site.command("rebaseline", target="column-2", start=START + 86400.0)
        site.command("cleaned", target="column-2")
        site.command("pause", target="column-1")
    first, second = tmp_path / "state", tmp_path / "rebuilt"
    execute(shutil.copytree(first, second), "DELETE FROM cache")
    seen = []
    for place in first, second:
        with Site(config_in(place, stills.groups(), learn="3d")) as site:
            monitor = site.monitor
            views = [describe(monitor.detector, unit) for unit in (0, 1)]
            assert all(site.command("rebaseline", target=it, undo=True).done for it in PLANT.units)
            views += [describe(monitor.detector, unit) for unit in (0, 1)]
            history = [log.rows.tolist() for log in monitor.trackers["fouling"].logs]
            seen.append((views, history, monitor.paused, monitor.trackers["fouling"].marks))
            assert [it for it in site.firing() if it[0] != "wear"] == []
    assert seen[0] == seen[1]
    assert seen[0][0][:2] != seen[0][0][2:]


@pytest.mark.parametrize("days", [2, 10.5])
def test_references_and_wear_history_outlive_the_readings(folder, days):
    """With 10.5 days left, the readings start within a fault that was then repaired."""
    with Site(config_in(folder, stills.groups())) as site:
        for unit in PLANT.units:
            while retention.prune(site.db, unit, days * 86400, 1e9):
                pass
    kept, rebuilt = with_and_without_cache(folder, stills.groups(), go_on)
    assert [unit[:2] for unit in rebuilt[0]] == [unit[:2] for unit in kept[0]]
    for one, other in zip(kept[1], rebuilt[1], strict=True):
        assert [one[key] for key in ("status", "kind", "unit")] == [
            other[key] for key in ("status", "kind", "unit")
        ]
        assert other["time"] == pytest.approx(one["time"], abs=3 * 3600)


def test_values_sent_only_on_change_still_hold(tmp_path):
    """As Sparkplug's are, and a set-point that retention has long since deleted."""
    groups = {"g": {"units": ["a"], "sensors": ["x", "slow"], "conditions": ["setpoint"]}}
    noise = np.random.default_rng(0).normal(size=(3000, 2))

    def sent(first, last):
        changes = [(at, c) for at in range(first, last) for c in (0, 1) if c == 0 or at % 5 == 0]
        return [
            (c, (START + 60 * at) * 10**6, noise[at, c], True)
            for at, c in changes
            if c == 0 or at < 2000
        ]

    with Site(config_in(tmp_path, groups, learn="1d")) as site:
        site.store([(2, START * 10**6, 7.0, False), *sent(0, 2900)])
        retention.prune(site.db, "a", 600 * 60, 1e9)
    execute(tmp_path, "DELETE FROM cache")
    with Site(config_in(tmp_path, groups, learn="1d")) as site:
        site.store(sent(2900, 3000))
        assert site.monitor.values[0, 1:].tolist() == [noise[1995, 1], 7.0]
        assert site.journal("alert") == []


def test_reference_samples_are_kept_as_read_and_whole(tmp_path):
    """The model takes pieces of so long a reference."""
    values = np.random.default_rng(0).normal(size=40_010)
    config = config_in(tmp_path, {"g": {"units": ["a"], "sensors": ["x"]}}, learn="40000m")
    with Site(config) as site:
        site.store([(0, (START + 60 * at) * 10**6, x, False) for at, x in enumerate(values)])
        site.stop()
        before = cache.encode(site.monitor.detector.model)
    stored = np.array(execute(tmp_path, "SELECT value FROM reference_samples"))
    assert stored[:40_000, 0].tolist() == values[:40_000].tolist()
    execute(tmp_path, "DELETE FROM cache")
    execute(tmp_path, "DELETE FROM readings")
    with Site(config) as site:
        assert cache.encode(site.monitor.detector.model) == before


def test_the_cache_goes_by_the_engines_source(folder):
    assert execute(folder, "SELECT engine FROM cache") == [(cache.engine_version(),)]
    with Site(config_in(folder, stills.groups())) as site:
        assert site.monitor.clock == START + 60 * PAST[-1]
        assert site.groups.runners["stills"].revision <= 2  # it was loaded, and not rebuilt
