"""Nothing learned is deleted by a config change or an import: only by ``forget``."""

import pytest
import yaml

from stillwatch.demo.plant import CONDITIONS, SENSORS, row
from stillwatch_engine.drift import describe
from support import stills
from support.daemon import START, stillwatch
from support.site import Site, config_in, execute
from support.stills import LATER, PLANT, groups

UNITS = ["column-1", "colum-2"]
TYPO = [{"t_out": "t_otu"}.get(it, it) for it in SENSORS]
WEAR = {"value": "p_vapor - 100", "limit": 65}
MISTAKES = {
    "group": (groups("stils"), None),
    "other group": ({"pumps": {"units": ["p"], "sensors": ["x"]}}, "wear history and readings of"),
    "unit": (groups(units=UNITS), "the reference, wear history and readings of column-2"),
    "sensor": (groups(sensors=TYPO), "the reference and the readings of t_out on column-1 and"),
    "condition": (groups(conditions=[CONDITIONS[0], "q"]), f"the readings of {CONDITIONS[1]}"),
    "indicator": (groups(wear={"foulng": WEAR}), "20 days of wear history of fouling"),
    "no indicator": (groups(wear={}), "wear history of fouling (as p_vapor - 100"),
    "value": (groups(wear={"fouling": WEAR | {"value": "p_vapor"}}), "history of fouling"),
    "limit": (groups(wear={"fouling": WEAR | {"limit": 6.5}}), None),
    "period": (groups(period="10m"), "The reference at 1m is set aside"),
    "learn": (groups(learn="1h"), None),
}
LEARNED = ("reference_samples", "wear_hours", "wear_conditions", "readings")


@pytest.fixture
def site(folder):
    with Site(config_in(folder, groups())) as site:
        yield site


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_that_is_undone_loses_nothing(site, folder, mistake):
    wrong, note = MISTAKES[mistake]
    before, firing = stills.learned(site), site.firing()
    site.reload(config_in(folder, wrong))
    notes = " ".join(site.journal("config")[-1]["notes"])
    assert note in notes if note else "aside" not in notes
    site.reload(config_in(folder, groups()))
    assert stills.learned(site) == before
    assert sorted(site.firing()) == sorted(firing)
    assert ("drift", "column-2") in firing


@pytest.mark.parametrize("mistake", ["unit", "sensor", "indicator", "period"])
def test_nor_does_one_that_stands_for_hours_and_a_restart(site, folder, mistake):
    references = [unit[0] for unit in stills.learned(site)]
    site.reload(config_in(folder, MISTAKES[mistake][0]))
    site.feed(PLANT, LATER[:300])
    site.close()
    with Site(config_in(folder, groups())) as site:
        site.feed(PLANT, LATER[300:400])
        assert [unit[0] for unit in stills.learned(site)] == references
        assert all(log.age > 19 * 86400 for log in site.monitor.trackers["fouling"].logs)
        assert [it for it in site.firing() if it[0] != "wear"] == [("drift", "column-2")]
        assert "sensor" not in {it["kind"] for it in site.journal("alert")}


@pytest.mark.parametrize(
    "same",
    [
        groups(wear={"fouling": WEAR | {"value": "(`p_vapor`)-100.0"}}),
        groups(units=["column-2", "column-1"], sensors=list(reversed(SENSORS))),
        groups(sensitivity=1.1, hold="20m", lateness="5m", windows=["12h"]),
    ],
)
def test_what_changes_no_name_relearns_nothing_and_ends_no_alert(site, folder, same):
    told = site.journal("alert")
    site.reload(config_in(folder, same))
    assert site.journal("config")[-1]["notes"] == []
    assert site.journal("alert") == told
    assert all(describe(site.monitor.detector, unit).learned for unit in (0, 1))
    assert {it.against for it in site.monitor.windows.comparisons()} > {"past"}


def test_what_is_new_learns_while_the_rest_is_watched(site, folder):
    site.reload(config_in(folder, groups(units=[*PLANT.units, "c"], sensors=["z", *SENSORS])))
    assert [note.split(".")[0] for note in site.journal("config")[-1]["notes"]] == [
        "To be learned: z on column-1 and column-2",
        "To be learned: c, of which the store has nothing yet",
    ]
    site.feed(PLANT, LATER[: row(2.5)])
    states = [it.state for it in describe(site.monitor.detector, 0).sensors]
    assert states == ["learning"] + ["watched"] * 5
    assert ("sensor", "column-1") in site.firing()
    assert site.monitor.windows.comparisons()[0].sensors == SENSORS


@pytest.mark.parametrize("meanwhile", [0, 100])
@pytest.mark.parametrize(
    ("old", "new", "renamed"),
    [
        ("column-2", "colum-2", groups(units=UNITS)),
        ("t_out", "t_otu", groups(sensors=TYPO)),
        (
            "p_vapor",
            "vapour",
            groups(
                sensors=[*SENSORS[:4], "vapour"], wear={"fouling": WEAR | {"value": "vapour-100"}}
            ),
        ),
        ("fouling", "foulng", groups(wear={"foulng": WEAR})),
        (
            "p_vapor",
            "dp",
            groups(sensors=[*SENSORS[:4], "dp"], wear={"fouling": WEAR | {"value": "dp - 100"}}),
        ),
    ],
)
def test_a_rename_carries_the_history_over(site, folder, tmp_path, old, new, renamed, meanwhile):
    with Site(config_in(tmp_path / "unchanged", groups())) as unchanged:
        unchanged.feed(PLANT, range(LATER[meanwhile]))
        expected, counts = stills.learned(unchanged), unchanged.count("readings")
    site.db.execute("DELETE FROM readings WHERE time < ?", [(START + 10 * 86400) * 10**6])
    counts -= row(10) * 14
    site.reload(config_in(folder, renamed))
    site.feed(PLANT, LATER[:meanwhile], {old: new})
    reply = site.command("rename", name=old, new_name=new)
    assert reply.done and reply.lines[0].startswith(f"{new} has taken over")
    assert site.count("readings") == counts
    for (tags, wear, figures), was in zip(stills.learned(site), expected, strict=True):
        assert (tags, figures) == (was[0], was[2])
        assert wear[0][2].p50 == pytest.approx(was[1][0][2].p50, rel=0.02 if meanwhile else 0)
        assert wear[0][3] == was[1][0][3]
    (tracker,) = site.monitor.trackers.values()
    assert all(log.rows[0, 0] == START for log in tracker.logs)
    assert "drift" in dict(site.firing())
    assert "nothing is set aside" in site.command("forget", name=old).lines[0]


def test_a_tag_and_the_indicator_of_its_name_are_renamed_together(tmp_path):
    def named(tag):
        return config_in(tmp_path, groups(sensors=[tag], wear={tag: {"limit": 165}}, learn="1d"))

    with Site(named("p_vapor")) as site:
        site.feed(PLANT, range(row(3)))
        site.db.execute("DELETE FROM readings WHERE time < ?", [(START + 2 * 86400) * 10**6])
        site.reload(named("q"))
        assert len(site.command("rename", name="p_vapor", new_name="q").lines) == 2
        assert [len(log.rows) for log in site.monitor.trackers["q"].logs] == [71, 71]


@pytest.mark.parametrize(
    ("old", "new", "changed", "refusal"),
    [
        ("column-2", "column-1", groups(units=["column-1"]), "different values at the same time"),
        ("t_out", "t_in", groups(sensors=TYPO), "different values at the same time"),
        ("fouling", "dp", groups(wear={"dp": WEAR | {"value": "level"}}), "another value"),
    ],
)
def test_a_rename_onto_something_else_is_refused(site, folder, old, new, changed, refusal):
    before = stills.learned(site)
    site.reload(config_in(folder, changed))
    reply = site.command("rename", name=old, new_name=new)
    assert not reply.done and refusal in reply.lines[0]
    site.reload(config_in(folder, groups()))
    assert stills.learned(site) == before


def test_a_shelf_follows_a_rename(site, folder):
    site.command("shelve", target="column-2", end=2.0**33)
    site.reload(config_in(folder, groups(units=UNITS)))
    site.command("rename", name="column-2", new_name="colum-2")
    assert {it.shelved for it in site.alerts.statuses() if it.notice.unit == "colum-2"} == {True}
    assert site.command("shelve", target="colum-2", undo=True).done


def test_a_late_rename_keeps_the_new_names_reference_for_undo(site, folder):
    before = site.monitor.detector.reference.stretches[1].first.tolist()
    site.reload(config_in(folder, groups(units=UNITS)))
    site.feed(PLANT, LATER, {"column-2": "colum-2"})
    own = site.monitor.detector.reference.stretches[1].first.tolist()
    assert site.command("rename", name="column-2", new_name="colum-2").done
    assert site.monitor.detector.reference.stretches[1].first.tolist() == before
    assert site.command("rebaseline", target="colum-2", undo=True).done
    assert site.monitor.detector.reference.stretches[1].first.tolist() == own != before


@pytest.mark.parametrize(
    ("mistake", "name", "emptied"),
    [
        ("other group", "stills", LEARNED),
        ("no indicator", "fouling", ("wear_hours", "wear_conditions", "cleanings")),
        ("unit", "column-2", ()),
        ("sensor", "t_out", ()),
    ],
)
def test_forget_deletes_only_what_has_left_the_config(site, folder, mistake, name, emptied):
    refused = site.command("forget", name=name)
    assert not refused.done and "is in the config" in refused.lines[0]
    kept = describe(site.monitor.detector, 0).sensors[0]
    site.reload(config_in(folder, MISTAKES[mistake][0]))
    assert f"did you mean {name!r}" in site.command("forget", name=f"{name}x").lines[0]
    assert site.command("forget", name=name).lines[0].startswith("Deleted")
    assert [site.count(table) for table in emptied] == [0] * len(emptied)
    site.reload(config_in(folder, groups()))
    states = [[it.state for it in describe(site.monitor.detector, u).sensors] for u in (0, 1)]
    forgotten = {"stills": 10, "column-2": 5, "t_out": 2, "fouling": 0}[name]
    assert [*states[0], *states[1]].count("watched") == 10 - forgotten
    assert forgotten == 10 or describe(site.monitor.detector, 0).sensors[0].low == kept.low


def written(folder, groups, **keys):
    sources = {"mqtt": {"url": "mqtt://127.0.0.1:1"}, "sources": [{"topic": "{unit}"}]}
    path = folder.with_name("stillwatch.yaml")
    path.write_text(yaml.safe_dump({"state_dir": str(folder), "groups": groups} | sources | keys))
    return path


def test_check_says_it_beforehand_and_the_commands_need_no_daemon(folder):
    assert (
        "nothing must be relearned" in stillwatch("check", "-c", written(folder, groups())).stdout
    )
    path = written(folder, groups(units=UNITS, sensors=TYPO), retention="9d")
    said = stillwatch("check", "-c", path).stdout
    for words in ("readings of column-2", "t_out on column-1", "To be learned: t_otu", "90d to 9d"):
        assert words in said
    assert (
        "not the same kind" in stillwatch("rename", "t_out", "colum-2", "-c", path, expect=2).stderr
    )
    stillwatch("rename", "column-2", "colum-2", "-c", path)
    assert "on column-1 and colum-2" in stillwatch("forget", "t_out", "-c", path).stdout
    assert "aside" not in stillwatch("check", "-c", path).stdout


def test_what_is_forgotten_without_a_daemon_does_not_live_on_in_the_cache(folder):
    stillwatch("forget", "stills", "-c", written(folder, MISTAKES["other group"][0]))
    with Site(config_in(folder, groups())) as site:
        assert (describe(site.monitor.detector, 0).progress, site.firing()) == (0, [])


def test_an_import_touches_no_other_group(folder, tmp_path):
    def everything():
        tables = "stretches", "wear_hours", "cleanings", "alerts", "cache"
        return [set(execute(folder, f"SELECT * FROM {table}")) for table in tables]

    before = everything()
    rows = [f"2026-06-01T00:{minute:02}:00Z,p,{minute % 7}" for minute in range(60)]
    (tmp_path / "p.csv").write_text("\n".join(["time,unit,x", *rows]))
    path = written(folder, MISTAKES["other group"][0])
    assert "Stored 60 readings" in stillwatch("import", tmp_path / "p.csv", "-c", path).stdout
    assert all(old and old <= new for old, new in zip(before, everything(), strict=True))
