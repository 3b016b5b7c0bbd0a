import json
import sys

import numpy as np
import pytest
from scipy.signal import lfilter

from stillwatch.cli import main
from support.browser import chromium

ROWS = 6000
SENSORS = ("abv", "level", "t_out")


def wander(seed, memory=0.9):
    noise = np.random.default_rng(seed).normal(size=(ROWS, 3))
    return 50 + lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)


def jittery(seed, start):
    """A column whose level turns noisy at a row."""
    values = wander(seed)
    values[start:, 1] = wander(seed + 100, 0.3)[start:, 1]
    return values


@pytest.fixture
def write(tmp_path):
    def write(name, values, sensors=SENSORS, start="2026-06-01T00:00:00"):
        times = np.datetime64(start) + 60 * np.arange(len(values))
        cells = np.char.replace(np.char.mod("%.3f", values), "nan", "")
        rows = [f"{time}Z,{','.join(row)}" for time, row in zip(times, cells, strict=True)]
        path = tmp_path / f"{name}.csv"
        path.write_text("\n".join([",".join(["time", *sensors]), *rows]), encoding="utf-8")
        return path

    return write


@pytest.fixture
def compare(monkeypatch, capsys):
    def compare(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["stillwatch", "compare", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return compare


def test_json_of_twins_that_are_alike(write, compare):
    result = compare(write("a", wander(1)), write("b", wander(2)), "--json", "--order", 2)
    assert [sample["name"] for sample in result["samples"]] == ["a 1/2", "a 2/2", "b 1/2", "b 2/2"]
    for sample in result["samples"]:
        assert (sample["n"], sample["transitions"], sample["order"]) == (3000, 2998, 2)
        assert sample["parts"] >= 8 and sample["bic"] < 0
        assert 0.55 < sample["predictive_ability"] < 0.7
    assert result["samples"][1]["start"] == "2026-06-03T02:00:00Z"
    assert len(result["pairs"]) == 6
    assert all({"a", "b", "d_pooled", "d_separate", "p_value"} < set(p) for p in result["pairs"])
    assert result["verdict"]["kind"] == "alike"


def test_the_column_that_changed_and_its_sensor_are_named(write, compare):
    verdict = compare(write("a", wander(1)), write("b", jittery(2, 3000)), "--json")["verdict"]
    assert verdict["headline"] == "a and b behave differently."
    assert any(
        "differ in the second half" in it and "level crosses" in it for it in verdict["findings"]
    )
    assert verdict["advice"][0].startswith("Look at b first")


def test_a_change_in_both_points_upstream(write, compare):
    files = write("a", jittery(1, 3000)), write("b", jittery(2, 3000))
    assert compare(*files, "--json")["verdict"]["kind"] == "changed_together"


def test_the_odd_one_among_seven_is_named(write, compare):
    files = [write(f"u{k}", jittery(k, 0) if k == 4 else wander(k)) for k in range(7)]
    verdict = compare(*files, "--json", "--order", 1)["verdict"]
    assert verdict["headline"].startswith("u4 behaves differently from")


def test_files_from_different_times_do_not_rule_out_the_feed(write, compare):
    files = write("may", wander(1), start="2026-05-01T00:00:00"), write("june", jittery(2, 0))
    assert (
        "feed cannot be ruled out"
        in compare(*files, "--split", 1, "--json")["verdict"]["advice"][-1]
    )


def test_an_offset_is_reported_as_a_level_and_not_as_dynamics(write, compare):
    files = write("a", wander(1)), write("b", wander(2) + np.array([0, 0, 5]))
    verdict = compare(*files, "--json")["verdict"]
    assert verdict["kind"] == "levels_differ" and verdict["headline"].endswith("differ: t_out.")


def test_constant_and_mostly_missing_sensors_are_left_out_by_name(write, compare):
    values = wander(1)
    values[:, 0], values[200:, 1] = 3.0, np.nan
    result = compare(write("a", values), "--json")
    assert result["sensors"] == ["t_out"]
    assert set(result["left_out"]) == {"abv", "level"}
    assert result["samples"][1]["sensors"]["level"]["median"] is None


def test_the_terminal_shows_both_tables_the_dendrogram_and_plain_names(write, compare):
    sensors = ("[red]x[/red]", "level", "t_out")
    out = compare(write("a", wander(1), sensors), write("b", jittery(2, 0), sensors))
    for words in ("Predictive ability", "Dissimilarity", "Verdict: a and b behave", "[red]x[/red]"):
        assert words in out
    tree = out.split("Dendrogram\n")[1].splitlines()[:4]
    assert [line[:5] for line in tree] == ["a 1/2", "a 2/2", "b 1/2", "b 2/2"]
    assert [line[-1] for line in tree] == ["┐", "│", "┘", "┘"]


def test_the_report_draws_and_keeps_names_as_text(write, compare, tmp_path):
    sensors = ("abv", "<b>x</b>", "t_out")
    files = write("<i>a", wander(1), sensors), write("b", jittery(2, 0), sensors)
    compare(*files, "--html", tmp_path / "report.html")
    with chromium() as visit:
        report = visit(tmp_path / "report.html")
        report.draw_all()
        report.assert_clean()
        assert "<b>x</b> crosses its median" in report.page.inner_text(".verdict")
        assert "<i>a 1/2" in report.chart_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--split", 1], "nothing to compare"),
        (["--order", 50], "order must be from 1 to 19"),
        (["--alpha", -1], "alpha must be from"),
        (["--html", "{file}"], "one of the files"),
        (["--html", "{file}/report.html"], "cannot write"),
    ],
)
def test_mistakes_get_a_short_message(write, compare, flags, words):
    file = write("a", wander(1))
    assert words in compare(file, *(str(flag).format(file=file) for flag in flags), status=2)


def test_files_with_nothing_to_compare_are_refused(write, compare):
    assert "has 20 rows" in compare(write("short", wander(1)[:20]), status=2)
    assert "no sensor both varies" in compare(write("flat", np.ones((500, 3))), status=2)
