"""One small table, saved in every way that people and programs save it."""

import gzip
import io
import zipfile
from datetime import UTC, date, datetime, time

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from stillwatch.history import limits, read_history, read_table
from stillwatch.model.errors import UserError

BODY = "2026-06-01 00:00,94.5,-1200.25\n2026-06-01 00:01,94.25,61\n2026-06-01 00:02,0.125,62.5\n"
CLEAN = "time,abv,t °C\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[94.5, -1200.25], [94.25, 61], [0.125, 62.5]]
MOMENTS = [datetime(2026, 6, 1, 0, minute, tzinfo=UTC) for minute in range(3)]


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"remove_timezone": True, "in_memory": True}) as book:
        formats = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in row.items() if isinstance(row, dict) else enumerate(row):
                    style = formats.get(type(cell))
                    sheet.write(at, column, cell, style and book.add_format({"num_format": style}))
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def ods(rows):
    office = "urn:oasis:names:tc:opendocument:xmlns:"
    spaces = " ".join(f'xmlns:{name}="{office}{name}:1.0"' for name in ("office", "table", "text"))
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in rows
    )
    return zipped({
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    })  # fmt: skip


NAMES = ["time", "abv", "t °C"]
ROWS = [[moment, *row] for moment, row in zip(MOMENTS, VALUES, strict=True)]
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "trailing minus": CLEAN.replace("-1200.25", "1200.25-"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("-1200.25", '"-1,200.25"'),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "padded quotes": '"' + GERMAN.replace(";", '", "').replace("\n", '"\n"')[:-1],
    "pipes": CLEAN.replace(",", " | "),
    "spaces": 'time  abv  "t °C"\n' + BODY.replace(" ", "T").replace(",", "   "),
    "sep line": "sep=;\n" + GERMAN,
    "titles": 'Still "A", 3" line\nExported,2026-07-01 10:00\nInterval,60\nSite,North\n\n' + CLEAN,
    "units row": "time,abv,t °C\n,%,°C\n" + BODY,
    "logger": 'TOA5,Still,CR1000,1234\ntime,abv,t °C\nTS,%,degC\n"",Avg,Smp\n' + BODY,
    "descriptions": "Tag,abv,t °C\nAbout,Strength,Top of still\n" + BODY,
    "limits": "Name,abv,t °C\nMin,0,0\nMax,100,100\nTimestamp,,\n" + BODY,
    "comment header": "# made by hand\n# " + CLEAN,
    "empty rows and columns": "\n,,\n" + CLEAN.replace(",", ",,").replace("\n", "\n ,,\n"),
    "trailing separators": "time,abv,t °C\n" + BODY.replace("\n", ",\n"),
    "footer": CLEAN + "\nTotal,188.875,5\nAverage,1,2\nEnd of report\n",
    "repeated header": CLEAN.replace("2026-06-01 00:01", "time,abv,t °C\n2026-06-01 00:01"),
    "units in cells": CLEAN.replace("94.5", "94.5%").replace("62.5", "62.5 °C"),
    "inch mark": CLEAN.replace("C\n", "C,remark\n").replace(",61", ',61,3" valve'),
    "row numbers": ",time,abv,t °C\n" + "".join(map("{},{}\n".format, "012", BODY.split("\n"))),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"plant.csv": CLEAN}),
    "xlsx": workbook(cover=[["Monthly report"]], data=[["Still"], [], NAMES, *ROWS]),
    "xlsx with text": workbook(data=[NAMES, ROWS[0], [MOMENTS[1], "94,25", "61"], ROWS[2]]),
    "xlsx date and time": workbook(
        data=[["date", *NAMES], *([row[0].date(), row[0].time(), *row[1:]] for row in ROWS)]
    ),
    "ods": ods(line.split(",") for line in CLEAN.splitlines()),
    "parquet": parquet(pl.DataFrame(ROWS, schema=NAMES, orient="row")),
    "parquet in Tokyo": parquet(
        pl.DataFrame(ROWS, schema=NAMES, orient="row").with_columns(
            pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"), more=[1]
        )
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_alike(read, form):
    history = read(SAVED[form])
    [unit] = history.units
    assert (unit.name, unit.tags, history.period, history.timed) == ("plant", NAMES[1:], 60, True)
    assert unit.values.tolist() == VALUES
    assert unit.times.tolist() == [moment.timestamp() * 1e6 for moment in MOMENTS]


@pytest.mark.parametrize(
    ("text", "tags", "values"),
    [
        ("Flow\n13,75\n14\n", ["Flow"], [[13.75], [14]]),
        ("Plant report\nFlow rate\n13.751\nBad\n14\n", ["Flow rate"], [[13.751], [np.nan], [14]]),
        ("Flow\nBad\n14\n", ["Flow"], [[np.nan], [14]]),
        ("a,b\n1,5\n7,25\n", ["a", "b"], [[1, 5], [7, 25]]),
        ("1.5,2\n3.5,4\n", ["column 1", "column 2"], [[1.5, 2], [3.5, 4]]),
        ("1,5\n7,25\n3,8\n", ["column 1", "column 2"], [[1, 5], [7, 25], [3, 8]]),
        ("  2.5e-01   3.6e+03\n" * 2, ["column 1", "column 2"], [[0.25, 3600]] * 2),
        ("a;b\n1.234;0,5\n999;2\n", ["a", "b"], [[1234, 0.5], [999, 2]]),
        ("a;b\n94,612;61,503\n94,600;61,001\n", ["a", "b"], [[94.612, 61.503], [94.6, 61.001]]),
        ("a,a,T,t\n5,2,3,4\n", ["a", "a (2)", "T", "t"], [[5, 2, 3, 4]]),
        ("A,,B,\nx,y,x,y\n5,2,3,4\n", ["A x", "A y", "B x", "B y"], [[5, 2, 3, 4]]),
        ("time,101,102\n2026-06-01,1.5,2\n", ["101", "102"], [[1.5, 2]]),
    ],
)  # fmt: skip
def test_headers_and_numbers(read, text, tags, values):
    [unit] = read(text).units
    assert unit.tags == tags
    np.testing.assert_array_equal(unit.values, values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time,abv\n", "no rows of data"),
        ('a,b\n"1,234",1\n"2,345",2\n', "line 2, column 'a'.*1.234 or 1234.*--decimal"),
        ("a;b\n999;1\n1.234;2\n", "line 3, column 'a'.*--decimal"),
        ("time,a\n2026-06-01,1,5\n2026-06-02,2,5\n", "line 2 has more cells"),
        (CLEAN.replace("94.5", '"94.5'), "line 2: a quote opens"),
        (CLEAN + "time,t °C,abv\n" + BODY, "line 5: a second header"),
        ("time,a\nsoon,1\nlater,2\n", "line 2: 'soon'.*--time-column"),
        ("time,a\n2026-06-01,950 W\n2026-06-02,1.2 kW\n", "(?s)no sensor readings.*'a': text"),
        (b"PAR1 cut short", "Parquet"),
        (gzip.compress(CLEAN.encode())[:30], "cut short"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "archive of 2 files"),
        (workbook(data={0: ["a"], 1_000_000: {16_000: 1}}), "columns"),
        (b"x" * 2**21, "line of over 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_options_settle_what_is_open(read):
    assert read("a;b\n999;1\n1.234;2\n", decimal=",").units[0].values[1, 0] == 1234
    assert read("a;b\n999;1\n1.234;2\n", decimal=".").units[0].values[1, 0] == 1.234
    assert read("Расход\n1.5\n".encode("cp1251"), encoding="cp1251").units[0].tags == ["Расход"]
    assert read("101~102\n5~7\n", separator="~", header_line=1).units[0].tags == ["101", "102"]
    book = workbook(one=[NAMES, *ROWS], two=[["flow"], [1.234], [7]])
    assert any("'two'" in note and "--sheet" in note for note in read(book).notes)
    assert read(book, sheet="TWO").units[0].values.tolist() == [[1.234], [7]]


@pytest.mark.parametrize("pack", [gzip.compress, lambda raw: zipped({"mimetype": raw})])
def test_a_small_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(UserError, match="holds more than"):
        read(pack(b"1\n" * 100_000))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv: No such file"):
        read_history([tmp_path / "gone.csv"])


def test_a_row_with_a_cell_too_many_is_skipped_and_noted(read):
    history = read(CLEAN.replace("94.25", "94,25"))
    assert history.units[0].values.tolist() == [VALUES[0], VALUES[2]]
    assert any("more cells" in note and "line 3" in note for note in history.notes)


def test_a_table_gives_columns_by_name_with_their_lines(write):
    table = read_table(
        write('Wear\n\nPath;Time;Value;Remark\nA;0;0,5;"two\nlines"\n\na ;250;Bad;\nB;500;2;\n')
    )
    assert (len(table), table.find("id", "PATH"), table.lines.tolist()) == (3, "Path", [4, 7, 8])
    assert table.text("path") == ["A", "A", "B"]
    assert not table.holds_dates("time")
    np.testing.assert_array_equal(table.numbers("value"), [0.5, np.nan, 2])
    assert table.place(1).endswith("plant.csv, line 7")
    assert "1 cell as missing ('Bad') in 'Value'" in table.notes[-1]
    with pytest.raises(UserError, match="did you mean 'Value'"):
        table.numbers("valeu")
