import os
import re
import subprocess
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from stillwatch.web.families import FAMILIES
from stillwatch.web.metrics import render_metrics
from stillwatch_engine.findings import Life
from support.fake_source import CLOCK, FakeSource, notice, status
from support.programs import require

GOLDEN = Path(__file__).with_name("golden_scrape.txt")
REFERENCE = Path(__file__).parents[2] / "docs" / "metrics.md"


def in_alert():
    source = FakeSource(now=float(CLOCK))
    source.fire(notice())
    source.fire(notice("a2", kind="sensor", unit="column-1"), shelved=True)
    source.now.receivers[0].waiting, source.now.receivers[0].oldest_waiting = 1, CLOCK - 5.0
    return source.now


def samples(now, name, *labels):
    text = render_metrics(now).decode()
    return {
        tuple(sample.labels[label] for label in labels): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name
    }


def test_a_scrape_is_as_recorded():
    """After a change that is meant, run this with STILLWATCH_RECORD=1."""
    scrape = render_metrics(in_alert(), process=False)
    if os.environ.get("STILLWATCH_RECORD"):
        GOLDEN.write_bytes(scrape)
    assert scrape.decode() == GOLDEN.read_text(encoding="utf-8")
    assert [name for name in FAMILIES if f"\nstillwatch_{name}".encode() not in scrape] == []


def test_promtool_passes_it_and_awkward_names_stay_names():
    now, name = in_alert(), 'a"b\\c\n} 1 <b>°'
    now.groups[0].units[0].name = name
    command = [require("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=render_metrics(now), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert samples(now, "stillwatch_readings_total", "unit")[name,] == 72_000


def test_an_unknown_figure_is_absent_but_its_help_is_there():
    now = status(learned=False)
    now.groups[0].units[0].scores = {"past": float("nan")}
    now.groups[0].units[0].wear[0].life = Life(1.0, 2.0, float("inf"))
    text = render_metrics(now).decode()
    for name in ("stillwatch_drift_score", "stillwatch_wear_cluster", "stillwatch_sensor_normal"):
        assert f"# HELP {name} " in text
        assert samples(now, name) == {}
    assert samples(now, "stillwatch_remaining_life_seconds", "bound") == {("p05",): 1, ("p50",): 2}


def test_alerts_start_at_zero_and_shelved_ones_do_not_count():
    labels = "stillwatch_alerts_firing", "kind", "group", "unit"
    source = FakeSource(groups=2)
    quiet = samples(source.now, *labels)
    source.fire(notice())
    source.fire(notice("a2", kind="shared_cause", unit=None))
    source.fire(notice("a3", kind="silent", group="*", unit=None))
    source.fire(notice("a4", kind="wear"), shelved=True)
    assert set(quiet.values()) == {0}
    assert samples(source.now, *labels).keys() == quiet.keys()
    assert {key for key, count in samples(source.now, *labels).items() if count} == {
        ("drift", "stills", "column-2"),
        ("shared_cause", "stills", ""),
        ("silent", "*", ""),
    }
    assert samples(source.now, "stillwatch_alerts_shelved", "group")["stills",] == 1


def test_a_lost_broker_shows_its_cause():
    now = status()
    now.broker.connected, now.broker.cause = False, "password"
    assert samples(now, "stillwatch_mqtt_connected") == {(): 0}
    assert samples(now, "stillwatch_mqtt_failing", "cause") == {("password",): 1, ("refused",): 0}


def test_the_reference_lists_every_metric_with_its_labels_and_help():
    rows = re.findall(
        r"^\| `stillwatch_(\w+)` \|(.*)\| (.*) \|$", REFERENCE.read_text("utf-8"), re.M
    )
    listed = {name: (tuple(re.findall(r"`(\w+)`", labels)), text) for name, labels, text in rows}
    assert listed == {name: (family.labels, family.help) for name, family in FAMILIES.items()}
