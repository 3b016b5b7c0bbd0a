import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from stillwatch.cli import app
from stillwatch.model.errors import UserError
from stillwatch.model.times import parse_instant, rfc3339

START = 1_780_272_000


def write(path, shift=0.0, seed=0, rows=1500, step=lambda row: 60 * row):
    values = np.random.default_rng(seed).normal(size=(rows, 2))
    values[1200:1300, 1] += shift
    lines = [f"{rfc3339(START + step(at))},{x:.3f},{y:.3f}" for at, (x, y) in enumerate(values)]
    path.write_text("\n".join(["time,x,<b>y</b>", *lines]))
    return path


def replay(out, *words):
    result = CliRunner().invoke(app, ["replay", *map(str, words), "--out", str(out)])
    if result.exception:
        raise result.exception
    alerts = [json.loads(line) for line in (out / "alerts.jsonl").open()]
    return alerts, list(csv.DictReader((out / "scores.csv").open()))


def test_the_three_files_agree(tmp_path):
    files = write(tmp_path / "north.csv", seed=2), write(tmp_path / "=south.csv", shift=6, seed=1)
    (fired, resolved), scores = replay(tmp_path / "out", *files, "--learn", "1000")
    assert (fired["kind"], fired["unit"], fired["sensors"]) == ("drift", "=south", ["<b>y</b>"])
    assert (fired["status"], resolved["status"]) == ("firing", "resolved")
    assert abs(parse_instant(fired["since"]) - (START + 1200 * 60)) <= 300

    assert len(scores) == 3000
    south = [line for line in scores if line["unit"] == "'=south"]
    assert [bool(line["score"]) for line in south[998:1002]] == [False, False, True, True]
    alarmed = [parse_instant(line["time"]) + 60 for line in south if line["alarm"] == "1"]
    first, last = parse_instant(fired["time"]), parse_instant(resolved["time"])
    assert alarmed == list(np.arange(first, last, 60))
    assert not any(line["alarm"] == "1" for line in scores if line["unit"] == "north")
    assert "<b>y</b>" not in (tmp_path / "out/report.html").read_text()


def test_a_count_of_rows_is_rows_even_with_gaps(tmp_path):
    file = write(tmp_path / "one.csv", step=lambda row: 60 * (row + row // 10))
    _, scores = replay(tmp_path / "out", file, "--learn", "400")
    assert [bool(line["score"]) for line in scores[398:402]] == [False, False, True, True]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--learn", "7d"], "give a shorter --learn"),
        (["--learn", "5"], "must be from 20"),
        (["--learn", "soon"], "count of rows or a duration"),
        (["--learn", "400", "--conditions", "X"], "did you mean 'x'"),
        (["--learn", "400", "--stopped-when", "z < 1"], "not a tag"),
    ],
)
def test_mistakes_are_named(tmp_path, words, message):
    with pytest.raises(UserError, match=message):
        replay(tmp_path / "out", write(tmp_path / "one.csv"), *words)
