"""One table, saved in many ways: each gives the clean file's windows, or says what is wrong and where."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.conform import read_for
from har_cli.data.formats import decoding
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from har_cli.stages.record import record
from tests.data.samples import HEADER, labels_of, motion, people_of, rows, save, text, windows

ROWS = rows()
CLEAN = text(ROWS)
EXPECTED = np.stack([motion(("walk", "run")[n % 2], n)[s : s + 128] for n in range(8) for s in (0, 64, 128)])
RNG = np.random.default_rng(0)


def timed(spell, name="time"):
    return text([[spell(float(row[0])), *row[1:]] for row in ROWS], [name, *HEADER[1:]])


def dated(form, start="2024-03-01 23:59:58", digits=3):
    def spell(seconds):
        moment = datetime.fromisoformat(start) + timedelta(seconds=seconds)
        return moment.strftime(form.replace("%f", f"{moment.microsecond:06}"[:digits]))

    return timed(spell)


def with_column(name, cell, first=False):
    join = (lambda row, new: [new, *row]) if first else (lambda row, new: [*row, new])
    return text([join(row, str(cell(index))) for index, row in enumerate(ROWS)], join(HEADER, name))


def with_lines(extra, at=700, content=CLEAN):
    lines = content.split("\n")
    return "\n".join([*lines[:at], extra, *lines[at:]])


def in_unit(unit, size):
    table = [[row[0], *(repr(float(cell) * size) for cell in row[1:4]), *row[4:]] for row in ROWS]
    return text(table, ["time", *(unit.format(name) for name in HEADER[1:4]), *HEADER[4:]])


SAME = {
    "clean": CLEAN,
    "semicolons": text(ROWS, separator=";"),
    "tabs": text(ROWS, separator="\t"),
    "bars": text(ROWS, separator="|"),
    "spaces": text(ROWS, separator=" "),
    "aligned": text([[cell.rjust(9) for cell in row] for row in ROWS], separator=" "),
    "padded": text(ROWS, separator=" , "),
    "comma and tab": text(ROWS, separator=",\t"),
    "decimal commas": text(ROWS, separator=";").replace(".", ","),
    "decimal commas, tabs": text(ROWS, separator="\t").replace(".", ","),
    "decimal commas, quoted": text([[f'"{cell.replace(".", ",")}"' for cell in row] for row in ROWS]),
    "all quoted": text([[f'"{cell}"' for cell in row] for row in ROWS], [f'"{name}"' for name in HEADER]),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": text(ROWS, end="\r\n"),
    "CR": text(ROWS, end="\r"),
    "double spaced": text(ROWS, end="\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "trailing separator": text(ROWS, end=",\n"),
    "trailing separator on rows": text([[*row, ""] for row in ROWS]),
    "records end in a semicolon": text(
        [[*row[4:], *row[:4]] for row in ROWS], [*HEADER[4:], *HEADER[:4]], end=";\n"
    ),
    "title": "Study 7, day 2\n\n" + CLEAN,
    "padded title": "My study,,,,,\nRate,50,,,,\n,,,,,\n" + CLEAN,
    "excel hint": "sep=;\n" + text(ROWS, separator=";"),
    "comments": "# logger v2\n# " + with_lines("# paused, resumed"),
    "blank rows": with_lines("\n,,,,,\n   ", 3) + "\n\n,,,,,\n",
    "repeated header": with_lines(",".join(HEADER)),
    "NULs around rows": "\0\0" + with_lines("\0" * 9).replace("run,bob\n", "run,bob\n\0") + "\0" * 100_000,
    "footer": CLEAN + "End of export\n",
    "cut off": CLEAN + "999.0,0.1",
    "people by another name": CLEAN.replace("subject", "Teilnehmer"),
    "time by another name": timed(str, "uhr"),
    "dates by another name": dated("%d.%m.%Y %H:%M:%S.%f").replace("time", "Zeitpunkt", 1),
    "a zone's name": dated("%Y-%m-%d %H:%M:%S.%f+0100 [Europe/London]"),
    "a zone's bare name": dated("%Y-%m-%d %H:%M:%S.%f America/New_York"),
    "a Chinese date": dated("%Y年%m月%d日 %H:%M:%S.%f"),
    "a unit after another name": timed(lambda t: str(round(t * 1000)), "tiempo_ms"),
    "a slightly garbled stamp": CLEAN.replace("\n101.50,", "\n101.00,"),
    "compact ISO": dated("%Y%m%dT%H%M%S.%f"),
    "a copy of the label": with_column("y_true", lambda row: row // 256 % 2),
    "a garbled stamp": CLEAN.replace("\n100.50,", "\n100100.50,").replace("\n201.00,", "\n2.0,"),
    "upper case": text(ROWS, [name.upper() for name in HEADER]),
    "other words": text(ROWS, ["Timestamp", "accX", "accY", "accZ", "Activity Name", "participant_id"]),
    "test subject": CLEAN.replace("subject", "Test Subject"),
    "axes backwards": text(
        [[row[i] for i in (5, 3, 2, 1, 4, 0)] for row in ROWS], [HEADER[i] for i in (5, 3, 2, 1, 4, 0)]
    ),
    "m/s^2": in_unit("{} (m/s^2)", 9.80665),
    "m/s²": in_unit("{} [m/s²]", 9.80665),
    "mg": in_unit("{}_mg", 1000),
    "mps2": in_unit("{}_mps2", 9.80665),
    "a row of units": with_lines("s,m/s2,m/s2,m/s2,,", 1, in_unit("{}", 9.80665)),
    "units in the header and below it": with_lines("s,-,,m/s2,,", 1, in_unit("{} (m/s2)", 9.80665)),
    "a site in brackets": in_unit("(wrist) {} (m/(s^2))", 9.80665),
    "full-width brackets": in_unit("{}\uff08m/s2\uff09", 9.80665),
    "exponents": text([[row[0], *(f"{float(cell):E}" for cell in row[1:4]), *row[4:]] for row in ROWS]),
    "typographic minus": CLEAN.replace("-", "−"),
    "unnamed index": with_column("", int, first=True),
    "index": with_column("Sample No", int, first=True),
    "counter of no known name": with_column("zaehler", int),
    "id of rows": with_column("id", int, first=True),
    "label's id": with_column("activity_id", lambda row: row // 256 % 2),
    "numbers of no known name": with_column("cohort", lambda row: row // 512),
    "magnitude": with_column("magnitude", lambda row: RNG.random()),
    "notes": with_column("notes", lambda row: '"left, then ""right"""' if row % 3 else "ok"),
    "notes of two lines": with_column("remark", lambda row: '"two\nlines"' if row < 9 else "one"),
    "a row of unknown units": with_lines("-,counts,counts,counts,name,name", 1),
    "late note": with_column("remark", lambda row: '"two\nlines"' if row == 900 else ""),
    "ms": timed(lambda t: str(round(t * 1000))),
    "us": timed(lambda t: str(round(t * 1e6)), "micros"),
    "uptime ns": timed(lambda t: str(252_207_000_000_000 + round(t * 1e9))),
    "epoch s": timed(lambda t: f"{1_700_000_000 + t:.2f}"),
    "epoch ms": timed(lambda t: str(1_700_000_000_000 + round(t * 1e3))),
    "epoch us": timed(lambda t: str(1_700_000_000_000_000 + round(t * 1e6))),
    "epoch ns": timed(lambda t: str(1_700_000_000_000_000_000 + round(t * 1e9))),
    "ISO": dated("%Y-%m-%dT%H:%M:%S.%fZ"),
    "ISO, offset": dated("%Y-%m-%d %H:%M:%S.%f+01:00"),
    "day first": dated("%d.%m.%Y %H:%M:%S.%f"),
    "month first": dated("%m/%d/%Y %I:%M:%S.%f %p"),
    "month name": dated("%d %b %Y %H:%M:%S.%f"),
    "time of day": dated("%H:%M:%S.%f"),
    "dots in the time": dated("%Y-%m-%dT%H.%M.%S.%f"),
    "year first": dated("%Y/%m/%d %H:%M:%S.%f"),
    "Excel's days": timed(lambda t: f"{45352.5 + t / 86400:.10f}"),
    "the time's parts beside it": with_column("millisecond", lambda row: row * 40 % 1000),
    "orientation": with_column("Euler_X", lambda row: np.sin(row)),
    "colon before ms": dated("%H:%M:%S:%f"),
    "minutes": dated("%M:%S.%f", "2024-03-01 10:00:00"),
    "date beside time": dated("%d/%m/%Y,%H:%M:%S.%f").replace("time", "date,time", 1),
    "jitter": timed(lambda t: f"{t + RNG.uniform(-0.006, 0.006):.4f}"),
    "packets": timed(lambda t: f"{(round(t * 50) // 4) * 0.08:.2f}"),
    "whole seconds": timed(lambda t: str(int(t))),
    "each bout from zero": timed(lambda t: f"{t % 100:.2f}"),
    "every row twice": text([row for row in ROWS for _ in "12"]),
    "some rows twice": text([row for index, row in enumerate(ROWS) for _ in range(1 + (index % 50 == 0))]),
    "newest first": text(ROWS[::-1]),
    "shuffled": text([ROWS[index] for index in RNG.permutation(len(ROWS))]),
    "people interleaved": text(
        sorted(([f"{float(r[0]) % 200:.2f}", *r[1:]] for r in ROWS), key=lambda r: float(r[0]))
    ),
    "labels in two cases": text(
        [[*r[:4], r[4].title() if i % 9 == 0 else r[4], r[5]] for i, r in enumerate(ROWS)]
    ),
    "labels typed otherwise": CLEAN.replace("walk,ann", "walk.,ann", 9).replace("run,cy", "ｒｕｎ,cy"),
    "in colour": text([["\x1b[0;32m" + row[0], *row[1:5], row[5] + "\x1b[0m"] for row in ROWS]),
    "people in two cases": text(
        [[*r[:5], r[5].upper() if r[4] == "run" and i > 600 else r[5]] for i, r in enumerate(ROWS)]
    ),
}


def assert_clean(cut):
    assert cut.recipe.rate_hz == 50 and cut.classes == ("run", "walk") and cut.split_by == "person"
    order = np.lexsort([cut.start, -cut.y, cut.subject])
    assert cut.x[order] == pytest.approx(EXPECTED, abs=1e-5)
    assert labels_of(cut.take(order)) == (["walk"] * 3 + ["run"] * 3) * 4
    assert [name.lower() for name in cut.subjects] == ["ann", "bob", "cy", "dee"]
    assert {name.lower() for name in people_of(cut.part("test"))} == {"dee"}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_gives_the_clean_result(form):
    assert_clean(windows(save("data.csv", SAME[form])))


@pytest.mark.parametrize(
    "form", ["clean", "blank rows", "repeated header", "notes", "month first", "padded title"]
)
def test_the_result_does_not_depend_on_where_blocks_end(monkeypatch, form):
    monkeypatch.setattr(decoding, "_BLOCK", 3001)
    assert_clean(windows(save("data.csv", SAME[form])))


SETTLED = {
    "no time": (text([row[1:] for row in ROWS], HEADER[1:]), "no time column.*--source-rate", None),
    "steps of one": (
        timed(lambda t: str(round(t * 50))),
        "line 2: time goes up by 1.*--time-unit",
        {"source_rate": 50},
    ),
    "minutes": (timed(lambda t: f"{t / 60:.9f}"), "line 2.*--time-unit", {"time_unit": "min"}),
    "times rounded by a spreadsheet": (
        timed(lambda t: "1.7E+12"),
        "line 2: time is the same in many rows.*--source-rate",
        None,
    ),
    "times rounded to minutes": (
        timed(lambda t: f"01/03/2024 10:{int(t + 58) // 60:02}"),
        "line 2: time is the same in many rows.*--source-rate",
        None,
    ),
    "a stamp for each take": (
        timed(lambda t: str(1_700_000_000 + int(t) // 100 * 100)),
        "line 2: time is the same in many rows.*--source-rate",
        {"source_rate": 50},
    ),
    "NULs in a number": (
        with_lines("1,0.1\0\0\x005,0,1,run,ann", 513),
        "line 514: ax is '0.1.5'.*--skip-bad-rows",
        {"skip_bad_rows": True},
    ),
    "counts by another name": (
        timed(lambda t: str(round(t * 1000)), "uhr"),
        "--time-column uhr",
        {"time_column": "uhr"},
    ),
    "no header": (text(ROWS, None), "line 1: there is no header.*--columns", {"columns": HEADER}),
    "a word": (
        with_lines("1,0.1,oops,1,run,ann", 513),
        "line 514: ay is 'oops'.*--skip-bad-rows",
        {"skip_bad_rows": True},
    ),
    "half a row": (
        with_lines("0.1,0.2"),
        "line 701: .*this line has 2.*--skip-bad-rows",
        {"skip_bad_rows": True},
    ),
    "two rows in one": (
        with_lines("1,2,3,4,run,ann,1,2"),
        "line 701: .*this line has 8",
        {"skip_bad_rows": True},
    ),
    "a banner": (with_lines("Rebooting"), "line 701: .*this line has 1", {"skip_bad_rows": True}),
    "a bad date": (
        with_lines("soon,0,0,1,run,ann", 513, SAME["ISO"]),
        "line 514: time is 'soon'",
        {"skip_bad_rows": True},
    ),
    "t is a temperature": (timed(lambda t: f"{RNG.normal(20, 1):.3f}", "t"), "--time-", None),
    "two labels": (
        with_column("class", lambda row: row // 1024),
        "--label-column",
        {"label_column": "label"},
    ),
    "labels by another name": (CLEAN.replace("label", "doing"), "--label-column", {"label_column": "doing"}),
    "commas twice over": (CLEAN.replace(".", ","), "line 2.*decimal marks", None),
    "thousands": (with_lines('1,"1,234",0,1,run,ann'), "line 701: ax is '1,234'", None),
    "thousands of counts": (
        text([[row[0], *(f'"{float(cell) * 1000:,.0f}"' for cell in row[1:4]), *row[4:]] for row in ROWS]),
        "az has whole numbers up to 999.*thousands separators",
        None,
    ),
    "an axis in brackets": (
        text([[*row[:2], f"({row[2]})", *row[3:]] for row in ROWS], ["time", *"xyz", *HEADER[4:]]),
        "line 2: y is '.*which is not a number",
        None,
    ),
    "an open quote": (with_lines('1,0,0,1,"run,ann'), "line 701: a quotation mark", None),
    "one name twice": (CLEAN.replace("ay", "ax"), "two columns called 'ax'", {"columns": HEADER}),
    "a long line": (with_lines("1," * 40_000), "line 701.*65,536", None),
    "only a header": (text([]), "no rows of numbers", None),
    "empty": ("", "no rows of numbers", None),
    "wrong unit": (in_unit("{} (g)", 9.80665), "said to be in g", {"units": {"acc": "m/s2"}}),
}


@pytest.mark.parametrize("form", SETTLED)
def test_what_is_ambiguous_is_refused_by_place_with_the_option_that_settles_it(form):
    content, message, options = SETTLED[form]
    with pytest.raises(HarError, match=f"data.csv.*{message}"):
        preprocess(save("data.csv", content))
    assert not Path("artifacts/windows/v1").exists()
    if options:
        assert_clean(windows("data.csv", **options))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_the_encodings_that_windows_saves_in_are_read(encoding):
    save("data.csv", SAME["m/s²"].replace("walk", "marche accélérée"), encoding)
    assert_clean(windows("data.csv", merge={"walk": ["marche accélérée"]}))


@pytest.mark.parametrize(
    ("encoding", "label"), [("cp1252", "arrière"), ("cp1250", "chůze"), ("cp1254", "koşu")]
)
@pytest.mark.parametrize("ascii_rows", [0, 40_000])
def test_a_label_that_two_code_pages_spell_differently_is_asked_about(encoding, label, ascii_rows):
    notes = "# Only a comment, in plain letters.\n" * ascii_rows
    save("data.csv", CLEAN.replace("run", label).replace("\n100.00", f"\n{notes}100.00"), encoding)
    with pytest.raises(HarError, match=f"--encoding {encoding} for '{label}'"):
        windows("data.csv")
    assert set(windows("data.csv", encoding=encoding).classes) == {label, "walk"}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1251", ("ходьба", "бег")), ("cp932", ("歩く", "走る")), ("cp1250", ("chód", "leżenie"))],
)
def test_other_code_pages_are_recognised(encoding, names):
    save("data.csv", CLEAN.replace("walk", names[0]).replace("run", names[1]), encoding)
    assert set(windows("data.csv").classes) == set(names)


@pytest.mark.filterwarnings("error")
def test_an_infinite_time_is_no_time():
    result = preprocess(save("data.csv", with_lines("inf,0,0,1,walk,ann\ninf,0,0,1,walk,ann", 9)))
    assert result.dropped == [{"count": 2, "of": "rows", "why": "no time"}]


def test_a_code_page_can_be_named():
    save("data.csv", CLEAN.replace("walk", "ходьба"), "cp866")
    assert windows("data.csv", encoding="cp866").classes == ("run", "ходьба")


@pytest.mark.parametrize("content", ["a,café\n", "ab,café\n", "−1,−2\n" * 50, "\x1b[0mcafe\u0301\n"])
def test_text_that_is_utf_8_is_never_taken_for_a_code_page(content):
    assert "".join(decoding.text_of(save("data.csv", content), "data.csv", None)) == content


@pytest.mark.parametrize(
    "names",
    [
        ("3", "10"),
        ("0", "none"),
        ("Na", "nil"),
        ("A", "a"),
        ("-1", "1"),
        ("*/", 'é "x", y'),
        ("007", "7"),
        ("#1", "走る"),
        ("speed=3 incline=0", "speed:9, incline:2"),
    ],
)
def test_class_names_are_any_text(names):
    spelled = {
        old: '"' + new.replace('"', '""') + '"' for old, new in zip(("walk", "run"), names, strict=True)
    }
    cut = windows(save("data.csv", text([[*row[:4], spelled[row[4]], row[5]] for row in ROWS])))
    assert labels_of(cut) == ([names[0]] * 3 + [names[1]] * 3) * 4
    assert cut.recipe.names == ["ax", "ay", "az"]


@pytest.mark.parametrize(
    "word", ["NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "<NA>", "-", "?"]
)
def test_a_word_for_no_value_is_no_label_or_person_unless_it_is_asked_for(word):
    unlabelled = [[f"{1000 + n / 50}", "0", str(np.sin(n)), "1", word, "ann"] for n in range(256)]
    nobodys = [[f"{2000 + n / 50}", "0", str(np.cos(n)), "1", "walk", word] for n in range(256)]
    save("data.csv", text([*ROWS, *unlabelled, *nobodys]))
    assert_clean(windows("data.csv"))
    assert preprocess("data.csv", classes=["walk", word]).windows_by_class[word]["train"] == 3


@pytest.mark.parametrize("names", [{"label": "null", "subject": "ann"}, {"label": "walk", "subject": "NA"}])
def test_nothing_is_recorded_under_a_word_for_no_value(names):
    with pytest.raises(HarError, match="would not be read back"):
        record(port="sim", **names)


def test_a_model_reads_labels_in_one_spelling_too():
    recipe = windows(save("data.csv", SAME["labels in two cases"])).recipe
    assert {stretch.classes for stretch in read_for(Path("data.csv"), recipe)} == {("walk", "run")}


def test_numbered_labels_and_people_are_in_natural_order_and_never_channels():
    numbers = {"walk": "10.0", "run": "9", "ann": "1", "bob": "2", "cy": "03", "dee": "11"}
    result = preprocess(
        save("data.csv", text([[*row[:4], numbers[row[4]], numbers[row[5]]] for row in ROWS]))
    )
    assert (result.classes, result.recipe.names, result.subjects["test"]) == (
        ("9", "10"),
        ["ax", "ay", "az"],
        ["11"],
    )


def test_a_row_for_each_sensors_reading_becomes_a_channel_for_each():
    table = [[*row, "Accelerometer"] for row in ROWS] + [
        [r[0], "7", "8", "9", *r[4:], "Gyroscope"] for r in ROWS
    ]
    table.sort(key=lambda row: float(row[0]))
    cut = windows(save("data.csv", text(table, ["time", "x", "y", "z", "label", "subject", "sensor"])))
    assert_clean(cut.select(["acc"]))
    assert (cut.select(["gyro"]).x == [7, 8, 9]).all()


def test_damage_anywhere_gives_a_result_or_a_clear_error():
    rng, refused = np.random.default_rng(1), 0
    for trial in range(150):
        content = list(list(SAME.values())[trial % len(SAME)])
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(rng.choice([60, len(content)]))
            content[at : at + rng.integers(12)] = rng.choice(
                [*',;"\n\t -.e9x:(', "inf", "1e999", "\n\n", "1e30"]
            )
        try:
            assert np.isfinite(windows(save("data.csv", "".join(content)), out=Path("out")).x).all()
        except HarError as error:
            refused += 1
            assert "data.csv" in str(error)
    assert 0 < refused < 150
