import json
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from stillwatch.cli import main
from support.browser import chromium

HEAD = "path,time,value"


def fleet(count=24, seed=0):
    """Rows of paths that wear twice as fast above 100 degrees, at uneven times."""
    rng, rows = np.random.default_rng(seed), []
    for path, heat in enumerate(np.linspace(60, 140, count)):
        times = np.append(0, rng.integers(1, 4, 8).cumsum())
        levels = np.append(0, rng.gamma(5 * np.diff(times), (1 + (heat > 100)) / 5).cumsum())
        rows += [[f"p{path}", *pair, heat] for pair in zip(times, levels.round(5), strict=True)]
    return rows


@pytest.fixture
def wear(tmp_path, monkeypatch, capsys):
    def wear(rows, *flags, head=HEAD + ",heat", status=0):
        file = tmp_path / "wear.csv"
        file.write_text("\n".join([head, *(",".join(map(str, row)) for row in rows)]))
        monkeypatch.setattr(sys, "argv", ["stillwatch", "wear", str(file), *map(str, flags)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, wear.notes = capsys.readouterr()
        assert stopped.value.code == status, wear.notes
        return wear.notes if status else json.loads(out) if "--json" in flags else out

    return wear


@pytest.mark.parametrize(
    "method", [(), ("--method", "radius"), ("--radius", 2), ("--neighbours", 8)]
)
def test_clusters_conditions_and_lives(wear, method):
    result = wear(fleet(), "--covariates", "heat", "--limit", 30, "--json", *method)
    assert [path["cluster"] for path in result["paths"]] == [0] * 12 + [1] * 12
    assert [it["shape"] for it in result["clusters"]] == pytest.approx([5, 5], rel=0.3)
    assert [it["rate"] for it in result["clusters"]] == pytest.approx([5, 2.5], rel=0.3)
    assert result["findings"][0].startswith("Wear is faster at higher heat")
    assert ("tuning" in result) == bool(method)
    for path in result["paths"]:
        left = max(30 - path["level"], 0) / (1 + path["cluster"])
        assert path["remaining_life"]["p05"] <= left <= path["remaining_life"]["p95"]


def test_order_repeats_bad_cells_and_a_missing_zero_change_nothing(wear):
    rows = fleet()
    expected = wear(rows, "--limit", 30, "--json")["clusters"]
    untidy = [
        *[row for row in rows if row[1]][::-1],
        rows[3],
        ["p1", 99, "Bad", 1],
        ["new", 0, 0, 1],
    ]
    found = wear(untidy, "--limit", 30, "--json")["clusters"]
    assert [it["shape"] for it in found] == pytest.approx([it["shape"] for it in expected])
    for words in ("start from 0", "Averaged 2 rows", "without a value", "single reading: 'new'"):
        assert words in wear.notes


def test_dates_count_in_days_and_a_falling_value_wears_downwards(wear):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    plain = wear(fleet(), "--limit", 40, "--json")
    rows = [[p, (start + timedelta(int(t))).date(), 90 - v, h] for p, t, v, h in fleet()]
    dated = wear(rows, "--limit", 50, "--json")
    assert (dated["time_unit"], dated["direction"]) == ("day", "falling")
    assert dated["clusters"][1]["rate"] == pytest.approx(plain["clusters"][1]["rate"])
    life = plain["paths"][0]["remaining_life"]
    assert dated["paths"][0]["remaining_life"] == pytest.approx(life, rel=1e-3)
    due = start + timedelta(int(fleet()[8][1]) + life["p50"])
    assert abs(datetime.fromisoformat(dated["paths"][0]["due"]) - due) < timedelta(hours=1)


def test_a_single_path_needs_no_path_column(wear):
    rows = [row[1:3] for row in fleet()[:9]]
    (path,) = wear(rows, "--limit", 40, "--json", head="Hours,Drop")["paths"]
    assert path["remaining_life"]["p05"] < 40 - rows[-1][1] < path["remaining_life"]["p95"]
    assert "remaining_life" not in wear(rows, "--json", head="time,value")["paths"][0]
    short = wear(rows[:2], "--limit", 40, "--json", head="time,value")
    assert short["paths"][0]["remaining_life"] is None and "too few" in short["findings"][0]


def test_a_noisy_history_is_cut_at_its_cleanings(wear):
    rng = np.random.default_rng(1)
    cycles = [rng.gamma(0.1, 0.01, size).cumsum() for size in (1000, 1000, 1000, 400)]
    level = 100 + 50 * np.concatenate(cycles) + rng.normal(0, 1, 3400)
    paths = wear(enumerate(level), "--limit", 150, "--json", head="time,value")["paths"]
    assert [path["path"] for path in paths] == [f"wear #{cycle}" for cycle in (1, 2, 3, 4)]
    assert [path["ended"] for path in paths] == [True, True, True, False]
    assert paths[3]["remaining_life"]["p50"] == pytest.approx(1000 * (1 - cycles[3][-1]), rel=0.2)


def test_words_can_be_a_covariate(wear):
    rows = [[*row[:3], "copper" if row[3] > 100 else "steel"] for row in fleet()]
    out = wear(rows, "--covariates", "metal", head=HEAD + ",metal")
    assert "Wear is faster when metal is copper." in out and "steel." not in out


def test_the_report_draws_and_keeps_names_as_text(wear, tmp_path):
    rows = [[f"<i>{row[0]}[/b]", *row[1:], row[3] % 7] for row in fleet()]
    flags = (
        "--covariates",
        "<b>x</b>,y",
        "--limit",
        50,
        "--radius",
        5,
        "--html",
        tmp_path / "r.html",
    )
    assert "<i>p23[/b]" in wear(rows, *flags, head=HEAD + ",<b>x</b>,y")
    with chromium() as visit:
        report = visit(tmp_path / "r.html")
        report.draw_all()
        report.assert_clean()
        assert "faster at higher <b>x</b>" in report.page.inner_text(".verdict")
        for words in ("<b>x</b>", "90% range", "homogeneity G", "cluster 1"):
            assert words in report.chart_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--covariates", "heet"), "did you mean 'heat'?"),
        (("--limit", -1), "give a limit above"),
        (("--limit", "nan"), "finite"),
        (("--radius", 1), "add --covariates"),
        (("--radius", 1, "--neighbours", 4), "give one"),
        (("--covariates", "path", "--path-column", "path"), "must hold numbers"),
        (("--html", "/nonexistent/report.html"), "cannot write"),
    ],
)
def test_mistakes_get_a_short_message(wear, flags, words):
    assert words in wear(fleet(), *flags, status=2)


@pytest.mark.parametrize(
    ("head", "rows", "words"),
    [
        ("a,b,c", [[1, 2, 3]], "needs the columns path, time and value"),
        (HEAD, [[1, 0, 5], [1, 1, 5]], "no wear"),
        (HEAD, [[1, 0, 5], [2, 0, 6]], "no path has two readings"),
        (HEAD, [[1, 0, "Bad"]], "no row has a readable value"),
        ("who,time,value", [[1, 0, 0], [1, 1, 1], [2, 0, 0], [2, 1, 3]], "--path-column"),
    ],
)
def test_files_without_wear_are_refused(wear, head, rows, words):
    assert words in wear(rows, head=head, status=2)
