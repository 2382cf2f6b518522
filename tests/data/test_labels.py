"""Labels as people keep them, and the options that choose among files and classes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from har_cli.data.conform import read_for
from har_cli.data.reading import read_in_pieces
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.data.sources.folders import root_at
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import (
    NAMES,
    assert_labelled_rightly,
    folder,
    labels_of,
    noisy,
    save,
    take,
    text,
    windows,
)

SPANS = [(1.0, 7.5, "walk"), (8.5, 15.0, "run")]  # seconds from the first sample
START_MS = 1_709_287_200_000  # 2024-03-01 10:00 UTC


@pytest.fixture
def study():
    """Each person walks for 8 s and runs for 8 s. The clock is in milliseconds since 1970."""
    for seed, name in enumerate(NAMES):
        values = np.concatenate([noisy("walk", seed, 400), noisy("run", seed + 9, 400)])
        rows = [[str(START_MS + 20 * i), *map(str, row)] for i, row in enumerate(values)]
        save(f"data/{name}.csv", text(rows, ["time", "ax", "ay", "az"]))
    return "data"


def one_table(header, row, separator=","):
    lines = [row(name, *span) for name in NAMES for span in SPANS]
    return {"labels.csv": "\n".join([*header, *lines]).replace(",", separator)}


def one_each(suffix, row, before="", after=""):
    return {
        f"labels/{name}{suffix}": before + "".join(row(*span) for span in SPANS) + after for name in NAMES
    }


def regions(spell):
    return [
        {"start": spell(a), "end": spell(b), "instant": False, "timeserieslabels": [c]} for a, b, c in SPANS
    ]


def in_ms(seconds):
    return START_MS + round(1000 * seconds)


def as_date(seconds):
    return f"2024-03-01 10:00:{seconds:06.3f}"


def eaf():
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{2 * n + k}" TIME_VALUE="{span[k] * 1000:.0f}"/>'
        for n, span in enumerate(SPANS)
        for k in (0, 1)
    )
    notes = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="ts{2 * n}" TIME_SLOT_REF2="ts{2 * n + 1}">'
        f"<ANNOTATION_VALUE>{span[2]}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
        for n, span in enumerate(SPANS)
    )
    document = (
        f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER><TIER>{notes}</TIER></ANNOTATION_DOCUMENT>"
    )
    return {f"labels/{name}.eaf": document for name in NAMES}


HEADER = ["file,start,end,label"]
FORMS = {
    "table": one_table(HEADER, "{}.csv,{},{},{}".format),
    "no header": one_table([], "{}.csv,{},{},{}".format),
    "a row of units": one_table([*HEADER, "-,s,s,-"], "{}.csv,{},{},{}".format),
    "a semicolon in the last label's note": one_table(
        ["file,start,end,label,note"],
        lambda *row: "{},{},{},{},".format(*row) + "slow; tired" * (row[0] == NAMES[-1]),
    ),
    "paths": one_table(HEADER, "data\\{}.csv,{},{},{}".format),
    "a title, other order": one_table(
        ["My labels", "", "Activity,End Time,Start Time,Recording"], "{3},{2},{1},{0}".format, "\t"
    ),
    "decimal commas": {
        "labels.csv": one_table(HEADER, "{},{},{},{}".format, ";")["labels.csv"].replace(".", ",")
    },
    "milliseconds": one_table(
        ["file,start_ms,end_ms,label"], lambda n, a, b, c: f"{n},{a * 1000},{b * 1000},{c}"
    ),
    "samples": one_table(
        ["file,start_sample,end_sample,label"], lambda n, a, b, c: f"{n},{a * 50:.0f},{b * 50:.0f},{c}"
    ),
    "minutes": one_table(HEADER, "{},0:{:04.1f},0:{:04.1f},{}".format),
    "dates": one_table(HEADER, lambda n, a, b, c: f"{n},{as_date(a)},{as_date(b)},{c}"),
    "times of day": one_table(HEADER, lambda n, a, b, c: f"{n},{as_date(a)[11:]},{as_date(b)[11:]},{c}"),
    "the file's own clock": one_table(HEADER, lambda n, a, b, c: f"{n},{in_ms(a)},{in_ms(b)},{c}"),
    "Audacity": one_each(".txt", "{:.6f}\t{:.6f}\t{}\n\\\t10.0\t20.0\n".format),
    "ELAN": one_each(
        ".txt",
        lambda a, b, c: f"tier\t\t00:00:{a:06.3f}\t{a}\t00:00:{b:06.3f}\t{b}\t00:00:06.500\t6.5\t{c}\n",
    ),
    "ELAN in ms": one_each(".txt", lambda a, b, c: f"tier\tP1\t{a * 1000:.0f}\t{b * 1000:.0f}\t6500\t{c}\n"),
    "ELAN with a header": one_each(
        ".txt",
        "{}\t{}\t6.5\t{}\n".format,
        "Begin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\tdoing\n",
    ),
    "ELAN's own file": eaf(),
    "Label Studio": {
        "labels.json": json.dumps(
            [
                {
                    "file_upload": f"1a2b3c4d-{name}.csv",
                    "data": {"csv": f"/data/upload/7/1a2b3c4d-{name}.csv"},
                    "annotations": [{"result": [{"value": region} for region in regions(in_ms)]}],
                    "predictions": [
                        {"result": [{"value": regions(in_ms)[0] | {"timeserieslabels": ["no"]}}]}
                    ],
                }
                for name in NAMES
            ]
        )
    },
    "Label Studio, minimal": {
        "labels.json": json.dumps(
            [{"csv": f"/data/upload/7/1a2b3c4d-{n}.csv", "label": regions(as_date)} for n in NAMES]
        )
    },
    "Label Studio's CSV": {
        "labels.csv": "csv,label\n"
        + "".join(
            '{}.csv,"{}"\n'.format(name, json.dumps(regions(in_ms)).replace('"', '""')) for name in NAMES
        )
    },
}


def assert_spans_are_labelled(study, labels):
    cut = windows(study, labels=labels)
    assert (cut.classes, cut.subjects) == (("run", "walk"), NAMES)
    [stretch] = read_for("data/bob.csv", cut.recipe, Reading(labels=labels))
    named = [stretch.classes[code] if code >= 0 else None for code in stretch.labels]
    assert named == [None] * 50 + ["walk"] * 325 + [None] * 50 + ["run"] * 325 + [None] * 50


@pytest.mark.parametrize("form", FORMS)
def test_intervals_label_exactly_their_samples(study, form):
    paths = [save(name, content) for name, content in FORMS[form].items()]
    assert_spans_are_labelled(study, [paths[0] if len(paths) == 1 else "labels"])


@pytest.mark.parametrize("has_a_tab_each", [False, True])
def test_intervals_may_be_in_a_workbook(study, has_a_tab_each):
    spans = pd.DataFrame(SPANS, columns=["Start", "End", "Activity"])
    tabs = dict.fromkeys(NAMES, spans)
    if not has_a_tab_each:
        tabs = {"Sheet1": pd.concat(spans.assign(File=name) for name in NAMES), "Sheet2": pd.DataFrame()}
    with pd.ExcelWriter("labels.xlsx") as workbook:
        for tab, table in tabs.items():
            table.to_excel(workbook, sheet_name=tab, index=False, startrow=2)
    assert_spans_are_labelled(study, ["labels.xlsx"])


def test_milliseconds_since_1970_label_a_recording_whose_times_are_dates(study):
    for path in Path(study).iterdir():
        table = pd.read_csv(path)
        table.assign(time=pd.to_datetime(table["time"], unit="ms")).to_csv(path, index=False)
    assert_spans_are_labelled(study, [save("labels.csv", FORMS["the file's own clock"]["labels.csv"])])


def test_numbers_of_rows_count_on_through_the_pieces_of_a_long_recording():
    save("long.csv", take("walk", 0, 300_000))
    reading = Reading(labels=[save("marks.csv", "start row,end row,label\n245000,250000,walk")])
    pieces = list(read_in_pieces(root_at(Path("long.csv"), reading), Tally(), 10_000))
    labels = np.concatenate([piece.tracks[0].labels for piece in pieces])
    assert len(pieces) > 1 and np.flatnonzero(labels >= 0).tolist() == list(range(245_000, 250_000))


def write_sessions(clock):
    """One file for each person, who walks in one session and runs in the next."""
    for seed, name in enumerate(NAMES):
        values = np.concatenate([noisy("walk", seed, 400), noisy("run", seed + 9, 400)])
        rows = [[clock(i), str(i // 400), *map(str, row)] for i, row in enumerate(values)]
        save(f"data/{name}.csv", text(rows, ["time", "session", "ax", "ay", "az"]))
    return "data"


@pytest.mark.parametrize("start_s", [0, 500])
def test_intervals_may_count_through_all_the_sessions_of_a_file(start_s):
    labels = [save("labels.csv", FORMS["table"]["labels.csv"])]
    assert_labelled_rightly(windows(write_sessions(lambda i: f"{start_s + i / 50:.2f}"), labels=labels))


@pytest.mark.parametrize("form", ["table", "samples"])
def test_intervals_beyond_sessions_that_each_start_afresh_are_refused(form):
    labels = [save("labels.csv", FORMS[form]["labels.csv"])]
    with pytest.raises(HarError, match="holds 2 recordings, each with its own start"):
        preprocess(write_sessions(lambda i: f"{i % 400 / 50:.2f}"), labels=labels)


def test_numbers_of_samples_are_those_of_a_column_that_counts_them(study):
    for path in Path(study).iterdir():
        pd.read_csv(path).assign(time=range(1000, 1800)).to_csv(path, index=False)
    table = one_table(
        ["file,start_sample,end_sample,label"], lambda n, a, b, c: f"{n},{1000 + a * 50},{1000 + b * 50},{c}"
    )
    cut = windows(
        study, labels=[save("labels.csv", table["labels.csv"])], time_unit="20ms", window=100, stride=100
    )
    assert_labelled_rightly(cut)


@pytest.mark.parametrize("times", [("10:00:00", "10:00:08", "10:01:00"), (0, 8, 9999)])
def test_the_last_interval_may_end_long_after_the_recording(study, times):
    for path in Path(study).iterdir():
        pd.concat([table := pd.read_csv(path), table[:1].assign(time=START_MS + 50_000)]).to_csv(
            path, index=False
        )
    rows = [f"{name},{times[k]},{times[k + 1]},{SPANS[k][2]}" for name in NAMES for k in (0, 1)]
    labels = [save("labels.csv", "\n".join(HEADER + rows))]
    assert_labelled_rightly(windows(study, labels=labels, window=100, stride=100))


@pytest.mark.parametrize("content", ["start,end\n0,2.56", "start;end\n0,0;2,56"])
def test_a_label_file_may_have_only_times(content):
    save("marks/run/1.csv", content)
    counts = preprocess(folder("{label}/{n}.csv"), labels=["marks"], stride=128).windows_by_class
    assert [sum(counts[name].values()) for name in ("run", "walk")] == [7, 8]


def test_an_old_copy_in_a_folder_of_label_files_is_not_merged_in(study):
    for path in ("marks/labels.csv", "marks/old/labels.csv"):
        save(path, FORMS["table"]["labels.csv"])
    with pytest.raises(HarError, match="both label"):
        preprocess(study, labels=["marks"])


def test_the_same_take_of_a_person_who_is_left_out_is_no_misspelling():
    for seed, path in enumerate(f"S{person}/trial{n}.csv" for person in range(1, 5) for n in (1, 2, 3)):
        save(f"data/{path}", take(("walk", "run")[seed % 3 % 2], seed))
    rows = [
        f"S{person}/trial{n},0,5.12,{label}"
        for person in range(1, 6)
        for n, label in ((1, "walk"), (2, "run"))
    ]
    labels = save("labels.csv", "\n".join([*HEADER, *rows, "S5/trial3,0,5,walk"]))
    assert_labelled_rightly(windows("data", labels=[labels]))


def test_label_files_may_lie_in_folders_like_those_of_the_recordings():
    root = folder("{label}/{name}.csv")
    for label in ("walk", "run"):
        for name in NAMES:
            save(f"marks/{label}/{name}.txt", f"0\t5.12\tgood {label}\n")
    cut = windows(root, labels=["marks"])
    assert cut.classes == ("good run", "good walk")
    assert [cut.origin(index)[0][:3] for index in range(len(cut))] == [y[5:8] for y in labels_of(cut)]
    with pytest.raises(HarError, match="give --labels the folder above them"):
        preprocess(root, labels=["marks/run"])
    Path("empty").mkdir()
    with pytest.raises(HarError, match="holds no file"):
        preprocess(root, labels=["empty"])


def test_people_do_not_become_classes_when_the_labels_are_forgotten():
    for number in range(4):
        save(f"data/subject{number}.csv", take("walk", number, 1000))
    with pytest.raises(HarError, match=r"a person's name.*--labels"):
        preprocess("data")
    assert preprocess("data", layout="{label}").classes[0] == "subject0"


def test_intervals_without_a_label_narrow_down_the_files_own_and_may_lie_among_the_recordings():
    root = folder("{label}/{n}.csv", length=1000)
    marks = save(
        root / "marks.csv",
        "filename,start_time,end_time\n" + "".join(f"run/{n},5.12,10.24\n" for n in range(1, 6)),
    )
    result = preprocess(root, labels=[marks], stride=128)
    assert [sum(result.windows_by_class[name].values()) for name in ("run", "walk")] == [4 * 2, 4 * 7]
    assert result.dropped[0] == {
        "count": 1,
        "of": "interval",
        "why": "--labels names a recording that is not here",
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ann,1,9,walk\nann,8,15,run", "'run' from 8 s overlaps 'walk'"),
        ("ann,9,1,walk", "ends before it starts"),
        ("eve,1,9,walk", "names 'eve', and the recordings have names such as data/ann.csv"),
        ("ann,1,9,walk\nbob,1,9,run\nzed,1,9,run", "names 'zed', which is not among the recordings"),
        ("ann,0,7500,walk\nann,8500,15000,run", "lasts 16 s, .* name the columns start_ms"),
        ("ann,1,soon,walk", "in the row 'ann,1,soon,walk', 'soon' is not a time"),
        ("ann,1,9,walk\nChecked on Monday", "in the row 'Checked on Monday'"),
        ("ann,1,9,\nbob,1,9", "has no labelled interval"),
    ],
)
def test_intervals_that_cannot_be_right_are_refused(study, rows, message):
    with pytest.raises(HarError, match=message):
        preprocess(study, labels=[save("labels.csv", f"file,start,end,label\n{rows}")])


def test_labels_of_a_file_that_is_excluded_or_has_another_number_are_no_misspelling(study):
    rows = [f"{name},{start},{end},{label}" for name in NAMES[1:] for start, end, label in SPANS]
    labels = [save("labels.csv", "\n".join(["file,start,end,label", *rows, "take7,1,9,run"]))]
    warnings = preprocess(study, labels=labels, exclude=[f"{NAMES[1]}.csv"], window=32).warnings
    assert any("names 'take7'" in warning and "data/ann.csv" in warning for warning in warnings)


def test_classes_are_merged_by_name_or_pattern(har):
    for seed, name in enumerate(("F01", "F02", "D01", "Sit Down")):
        save(
            f"data/{name}/1.csv",
            text(
                [[str(i / 50), *map(str, row)] for i, row in enumerate(noisy("walk", seed, 900))],
                ["t", *"xyz"],
            ),
        )
    assert har("preprocess", "data", "--merge", "fall=F*", "--merge", "daily=D01,sit_down", "--json").json[
        "classes"
    ] == ["daily", "fall"]
    assert "no class 'F03'" in har("preprocess", "data", "--merge", "fall=F01,F03").err


@pytest.mark.parametrize(
    "pattern", ["old", "old/*", "**/old/**", "*_bad.csv", "walk/old/1_bad.csv", "my data/walk/old"]
)
def test_excluded_files_are_listed_and_not_read(pattern):
    save((root := folder("{label}/{n}.csv")) / "walk/old/1_bad.csv", "time,ax\n1,2\n1,oops\n3,4\n4,5\n5,6")
    assert preprocess(root, exclude=[pattern]).skipped == [
        {"file": "my data/walk/old/1_bad.csv", "reason": "excluded"}
    ]


def test_a_pattern_that_excludes_nothing_is_named(har):
    save((root := folder("{label}/{n}.csv")) / "walk/old/1_bad.csv", "time,ax\n1,oops")
    said = har("preprocess", root, "--exclude", "old", "--exclude", "olf").err
    assert "--exclude olf leaves out no file" in said and "--exclude old" not in said


@pytest.mark.parametrize("inputs", [["walk", "run"], ["*/*.csv"], ["walk", "run/*.csv", "run/1.csv"]])
def test_several_inputs_are_read_as_one_folder_would_be(har, inputs):
    whole = windows(root := folder("{label}/{name}_1.csv"))
    paths = [path for pattern in inputs for path in sorted(root.glob(pattern))]
    assert har("preprocess", *paths, "--json").json["subjects"]["test"] == ["dee"]
    cut = windows(paths)
    assert_labelled_rightly(cut)
    assert sorted(cut.x.sum(axis=(1, 2))) == sorted(whole.x.sum(axis=(1, 2)))


def test_a_label_column_of_unknown_name_is_asked_about_before_files_become_classes():
    for seed, name in enumerate(NAMES):
        rows = [
            [*map(str, row), label]
            for label in ("walk", "run")
            for row in noisy(label, seed + len(label), 300)
        ]
        save(Path("data", f"{name}.csv"), text(rows, ["ax", "ay", "az", "Aktivität"]))
    with pytest.raises(HarError, match="--label-column 'Aktivität' for run, walk"):
        preprocess("data", source_rate=50)
    assert windows("data", source_rate=50, label_column="Aktivität").subjects == NAMES


def test_people_are_found_though_their_labels_are_spelled_differently(study):
    rows = "ann,1,7,walk.\nann,8,15,RUN\nbob,1,7,walk\nbob,8,15,run\n"
    labels = save("labels.csv", f"file,start,end,label\n{rows}")
    result = preprocess(study, labels=[labels], exclude=["cy.csv", "dee.csv"], window=32)
    assert (len(result.classes), result.split_by, result.subjects["test"]) == (2, "person", ["bob"])
