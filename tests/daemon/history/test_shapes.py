"""Wide and long files, units, sensors, and the names of a config."""

import csv
import io

import numpy as np
import pytest

from stillwatch.history import ConfiguredNames, ReadOptions, read_history
from stillwatch.model.errors import UserError
from stillwatch_engine.sampling.expression import word_code

NAN = np.nan
T = [f"2026-06-01T00:{minute:02}:00Z" for minute in range(60)]
TWINS = ConfiguredNames({"column-1": ["abv", "level"], "column-2": ["abv", "level"]})


def lines(header, *rows):
    """Each of the rows for each of three minutes; {n} is the minute and {t} its time."""
    return "\n".join([header, *(row.format(t=T[n], n=n) for n in range(3) for row in rows)])


def contents(history):
    return {
        unit.name: {
            tag: [None if np.isnan(value) else value for value in column]
            for tag, column in zip(unit.tags, unit.values.T.tolist(), strict=True)
        }
        for unit in history.units
    }


def said(history, *parts):
    return any(all(part in note for part in parts) for note in history.notes)


A, B = [10.5, 11.5, 12.5], [20.5, 21.5, 22.5]


@pytest.mark.parametrize(
    "text",
    [
        lines("tag,time,value", "a,{t},1{n}.5", "b,{t},2{n}.5"),
        lines("Value,DateTime,TagName,Unit", "1{n}.5,{t},a,°C", "2{n}.5,{t},b,bar"),
        lines("entity_id,state,last_changed", "a,1{n}.5,{t}", "b,2{n}.5,{t}"),
        lines("Messstelle,Zeit,Wert", "a,{t},1{n}.5", "b,{t},2{n}.5"),
        lines("id,time,name,value,quality", "1{n},{t},a,1{n}.5,192", "2{n},{t},b,2{n}.5,192"),
        lines("", "a,{t},1{n}.5", "b,{t},2{n}.5"),
        lines("tag,time,value", "a,{t},1{n}.5", "b,{t},2{n}.5", "mode,{t},RUN"),
        lines(
            "#group,false,false,true,false,false,true,true\n#default,_result,,,,,,\n"
            ",result,table,_start,_time,_value,_field,_measurement",
            ",,0,2026-01-01T00:00:00Z,{t},1{n}.5,a,still",
            ",,1,2026-01-01T00:00:00Z,{t},2{n}.5,b,still",
        ),
        lines("a Time,a,b Time,b", "{t},1{n}.5,{t},2{n}.5"),
        lines("time,a,a quality,b,b quality", "{t},1{n}.5,192,2{n}.5,Good"),
    ],
)
def test_long_files_and_other_historian_shapes(read, text):
    assert contents(read(text)) == {"plant": {"a": A, "b": B}}


@pytest.mark.parametrize(
    "text",
    [
        lines("time,unit,x", "{t},1,1{n}.5", "{t},2,2{n}.5"),
        lines("TurbineName,time,x", "1,{t},1{n}.5", "2,{t},2{n}.5"),
        lines("time,Kolonne,x", "{t},1,1{n}.5", "{t},2,2{n}.5"),
        lines("time,unit,tag,value", "{t},1,x,1{n}.5", "{t},2,x,2{n}.5"),
        lines("time,host,field,value", "{t},1,x,1{n}.5", "{t},2,x,2{n}.5"),
        lines("unit,x", "1,1{n}.5", "2,2{n}.5"),
    ],
)
def test_unit_columns(read, text):
    assert contents(read(text)) == {"1": {"x": A}, "2": {"x": B}}


def test_units_on_their_own_clocks_are_told_from_states(read):
    stacked = [f"{T[2 * n + at]},{u},{n}.5" for at, u in enumerate("NS") for n in range(20)]
    assert list(contents(read("\n".join(["time,place,x", *stacked])))) == ["N", "S"]
    modes = [f"{T[n]},{'RUN' if n < 30 else 'CIP'},{n}.5" for n in range(60)]
    assert list(contents(read("\n".join(["time,mode,x", *modes])))) == ["plant"]


def test_tags_on_their_own_clocks_keep_their_times_and_period(read):
    rows = [
        f"{tag},{1780272000 + 60 * n + at},{n}" for n in range(9) for at, tag in enumerate("ab")
    ]
    history = read("\n".join(["tag,ts,value", *rows]))
    assert (history.period, history.units[0].values.shape) == (60, (18, 2))


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("Good", "Bad"),
        ("good", "Uncertain"),
        (192, 0),
        (216, 64),
        (0, 2**31),
        ("0x0", "0x80310000"),
    ],
)
def test_quality_is_honoured(read, good, bad):
    history = read(f"tag,time,value,quality\na,{T[0]},1,{good}\na,{T[1]},2,{bad}\n")
    assert contents(history) == {"plant": {"a": [1, None]}}
    assert said(history, "1 row", "marks bad")


def test_quality_codes_with_two_meanings_are_asked_for(read):
    text = f"tag,time,value,quality\na,{T[0]},1,0\na,{T[1]},2,1\n"
    with pytest.raises(UserError, match="--good-quality"):
        read(text)
    assert contents(read(text, good_quality=("1",))) == {"plant": {"a": [None, 2]}}
    assert read(lines("time,x,quality", "{t},1,9{n}.5")).units[0].tags == ["x", "quality"]


def test_what_is_no_sensor_is_left_out_with_a_note(read):
    text = lines("No.,time,x,anomaly,spare,remark,blank,pump", "{n},{t},1{n}.5,0,-9999,fine,,1")
    history = read(text)
    assert history.units[0].tags == ["x", "pump"]
    for name, why in ("No.", "row numbers"), ("anomaly", "--keep"), ("spare", "no sensor"):
        assert said(history, repr(name), why)
    assert read(text, keep=("Anomaly,spare",)).units[0].tags == ["x", "anomaly", "spare", "pump"]
    assert read(text, columns=("p*",)).units[0].tags == ["pump"]
    assert read(text, ignore=("PUMP",)).units[0].tags == ["x"]
    with pytest.raises(UserError, match=r"--ignore.*did you mean 'pump'"):
        read(text, ignore=("pumps",))


def test_codes_for_no_reading(read):
    text = "a;b;c\n20,5;880,1;7\n888,8;888,8;-1\n21;870;Bad\n"
    assert contents(read(text, missing=("-1",))) == {
        "plant": {"a": [20.5, None, 21], "b": [880.1, 888.8, 870], "c": [7, None, None]}
    }
    assert contents(read(text, missing=("888,8",)))["plant"]["b"] == [880.1, None, 870]


def test_files_are_twins_with_distinct_names(write):
    first = write(lines("time,ABV,level", "{t},1{n}.5,2{n}.5"), "north/log.csv")
    second = write(lines("Time,Level,abv", "{t},1{n}.5,2{n}.5"), "south/log.csv")
    assert contents(read_history([first, second])) == {
        "north/log": {"ABV": A, "level": B},
        "south/log": {"ABV": B, "level": A},
    }
    assert list(contents(read_history([first, first]))) == ["log", "log (2)"]


def test_parallel_units_in_one_wide_file(read):
    header = "time,Still 01 Air Flow,Still 02 Air Flow,Still 01 Level,Still 02 Level"
    text = lines(header, "{t},1{n}.5,2{n}.5,2{n}.5,1{n}.5")
    assert said(read(text), "--unit-pattern 'Still {unit} {sensor}'")
    assert contents(read(text, unit_pattern="Still {unit} {sensor}")) == {
        "Still 01": {"Air Flow": A, "Level": B},
        "Still 02": {"Air Flow": B, "Level": A},
    }
    layout = ConfiguredNames({"still-02": ["level"]})
    assert contents(read(text, layout)) == {"still-02": {"level": A}}


@pytest.mark.parametrize("units", [["m2"], ["-east", "=west, 2"], ["A", "B"]])
def test_an_export_reads_back_exactly(read, units):
    random = np.random.default_rng(2)
    values = random.normal(size=(len(units), 50, 3)) * 10.0 ** random.integers(-300, 300, (50, 3))
    values[random.random(values.shape) < 0.2] = NAN
    values[:, 7], values[:, 8, 0] = NAN, -9999
    out = io.StringIO()
    rows = csv.writer(out)
    rows.writerow(["time", "unit", "'+abv", "'@a,b", "value"])
    for step in range(50):
        stamp = f"2026-06-01T00:00:{step // 2:02}{'.500000' if step % 2 else ''}Z"
        for name, held in zip(units, values[:, step].tolist(), strict=True):
            cells = ["" if np.isnan(value) else repr(value) for value in held]
            rows.writerow([stamp, f"'{name}" if name[0] in "-=" else name, *cells])
    history = read(out.getvalue())
    assert ([unit.name for unit in history.units], history.period) == (units, 0.5)
    for unit, expected in zip(history.units, values, strict=True):
        assert unit.tags == ["+abv", "@a,b", "value"]
        np.testing.assert_array_equal(unit.values, expected)


@pytest.mark.parametrize(
    "text",
    [
        lines("time,Column-1/ABV,column-2.level [%]", "{t},1{n}.5,2{n}.5"),
        lines("time,unit,LEVEL,abv", "{t},COLUMN-1,,1{n}.5", "{t},Column 2,2{n}.5,"),
        lines("tag,time,value", "plant/column-1/abv,{t},1{n}.5", "li201.pv,{t},2{n}.5"),
    ],
)
def test_names_are_matched_to_the_config(read, text):
    layout = ConfiguredNames(TWINS.units, tags={"LI201.PV": [("column-2", "level")]})
    assert contents(read(text, layout)) == {
        "column-1": {"abv": A, "level": [None] * 3},
        "column-2": {"abv": [None] * 3, "level": B},
    }


def test_files_of_one_unit_are_joined_and_strangers_reported(write):
    paths = [
        write(f"time,abv,levle\n{T[1]},2,5\n{T[2]},3,5\n", "Column-1_june.csv"),
        write(f"time,abv\n{T[0]},1\n{T[1]},9\n", "column-1/may.csv"),
        write(f"time,abv\n{T[0]},1\n", "colum-2.csv"),
    ]
    history = read_history(paths, ReadOptions(), TWINS)
    assert contents(history) == {"column-1": {"abv": [1, 2, 3], "level": [None] * 3}}
    assert said(history, "'levle'", "did you mean 'level'")
    assert said(history, "'colum-2'", "did you mean 'column-2'")
    with pytest.raises(UserError, match="did you mean 'column-2'"):
        read_history(paths[2:], ReadOptions(), TWINS)


def test_the_only_unit_needs_no_name_but_does_not_swallow_twins(write):
    paths = [write(lines("time,abv", "{t},1{n}.5"), name) for name in ("x.csv", "y.csv")]
    layout = ConfiguredNames({"still": ["abv"]})
    assert contents(read_history(paths[:1], None, layout)) == {"still": {"abv": A}}
    with pytest.raises(UserError, match="over the same time"):
        read_history(paths, None, layout)


@pytest.mark.parametrize("long", [False, True])
def test_state_tags_and_shared_tags(read, long):
    layout = ConfiguredNames(
        {"a": ["feed", "mode"], "b": ["feed", "mode"]},
        states={"mode"},
        tags={"FI1": [("a", "feed"), ("b", "feed")], "M1": [("a", "mode")]},
    )
    rows = list(zip(T, ["5", "RUN", "6", "7"], ["run", "CIP", "Bad", "2"], strict=False))
    text = "time,FI1,M1\n" + "".join(f"{t},{feed},{mode}\n" for t, feed, mode in rows)
    if long:
        text = "time,tag,value\n" + "".join(f"{t},FI1,{f}\n{t},M1,{m}\n" for t, f, m in rows)
    found = contents(read(text, layout))
    assert found["a"]["mode"] == [word_code("RUN"), word_code("CIP"), None, 2]
    assert found["a"]["feed"] == found["b"]["feed"] == [5, None, 6, 7]


def test_a_file_for_each_tag_is_matched_by_its_name(write):
    text = lines("Timestamp,Value,Quality", "{t},1{n}.5,Good")
    paths = [write(text, name) for name in ("LI101.csv", "column-1_abv.csv")]
    layout = ConfiguredNames(TWINS.units, tags={"LI101": [("column-1", "level")]})
    assert contents(read_history(paths, None, layout)) == {"column-1": {"abv": A, "level": A}}


def test_a_row_goes_only_to_the_unit_that_it_names(read):
    layout = ConfiguredNames(TWINS.units, tags={"AI": [("column-1", "abv"), ("column-2", "abv")]})
    found = contents(read(lines("time,Kolonne,tag,value", "{t},column-2,AI,1{n}.5"), layout))
    assert found == {"column-2": {"abv": A, "level": [None] * 3}}


def test_a_tag_named_like_a_total_and_a_running_train_are_data(read):
    assert contents(read(lines("tag,time,value", "count,{t},1{n}.5"))) == {"plant": {"count": A}}
    assert read(lines("time,x,train", "{t},1.5,{n}")).units[0].tags == ["x", "train"]


def test_a_second_time_stamp_is_no_sensor_but_a_run_time_is(read):
    text = lines("time,stored_timestamp,run time", "{t},178027200{n},4000{n}.5")
    assert read(text).units[0].tags == ["run time"]
