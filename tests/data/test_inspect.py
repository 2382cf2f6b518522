"""`har inspect`, and the options that it saves beside the data."""

import shutil
import tomllib
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.conform import read_for
from har_cli.errors import HarError
from har_cli.stages.inspect import inspect
from har_cli.stages.preprocess import preprocess
from tests.data.samples import NAMES, folder, noisy, save, table_of, take, text, windows


@pytest.fixture
def counts():
    """Recordings that need options: no time column, and raw counts."""
    for seed, (name, label) in enumerate((name, label) for name in NAMES for label in ("walk", "run")):
        rows = np.round(256 * noisy(label, seed, 300)).astype(int).astype(str).tolist()
        save(f"data/{name}/{label}.csv", text(rows, ["ax", "ay", "az"]))
    return "data", "--source-rate", 50, "--units", "acc=1/256g", "--layout", "{subject}/{label}.csv"


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_all_problems_are_listed_together_and_nothing_is_written(har):
    takes = {
        f"{label}/p{n}": noisy(label, 10 * n + len(label), 1000)
        for label in ("walk", "run")
        for n in (1, 2, 3)
    }
    takes["walk/p1"][400, 0] = -9999
    takes["walk/p2"][100:900] = takes["walk/p2"][100]
    takes["run/p3"][500:] = takes["run/p1"][:500]
    for name, values in takes.items():
        save(f"data/{name}.csv", table_of(values))
    save("data/run/p4.csv", table_of(takes["run/p2"][::-1]).replace("\n8.0000,", "\n8.0000,oops"))
    save("data/photo.jpg", "")
    before = everything()
    found = har("inspect", "data", "--json").json
    assert everything() == before
    by_file = {one["file"]: one for one in found["recordings"]}
    assert len(by_file) == 6
    assert {
        key: by_file["data/run/p2.csv"][key]
        for key in ("label", "subject", "rate_hz", "seconds", "units", "problems")
    } == {
        "label": "run",
        "subject": "p2",
        "rate_hz": 50,
        "seconds": 20,
        "units": ["g"] * 3,
        "problems": [],
    }
    for file, problem in {
        "walk/p1": "from 8.0 s, acc has absurd values",
        "walk/p2": "from 2.0 s, acc is flat for 16 s",
        "run/p3": "from 10.0 s, 500 samples are also in data/run/p1.csv",
    }.items():
        assert by_file[f"data/{file}.csv"]["problems"][0].startswith(problem)
    reasons = {one["file"]: one["reason"] for one in found["skipped"]}
    assert reasons["data/photo.jpg"] == "not a kind of table" and "line 402" in reasons["data/run/p4.csv"]
    shown = har("inspect", "data").out
    assert all(words in shown for words in ("is flat", "photo.jpg", "under another person", "would refuse"))


def test_a_question_does_not_hide_the_files(har, counts):
    found = har("inspect", "data", "--source-rate", 50, "--json").json
    assert len(found["recordings"]) == 8 and "--layout '{subject}/{label}'" in found["refusals"][0]


def test_files_are_listed_even_if_none_can_be_read(har, counts):
    found = har("inspect", "data", "--json").json
    assert not found["recordings"] and len(found["skipped"]) == 8
    assert all("--source-rate" in entry["reason"] for entry in found["skipped"])


def test_saved_options_serve_later_commands_and_typed_ones_outrank_them(har, counts):
    typed = har("preprocess", *counts, "--json").json
    assert har("inspect", *counts, "--save").status == 0
    assert har("preprocess", "data", "--json").json["windows"] == typed["windows"]
    cut = windows("data")
    assert np.median(cut.x[:, :, 2]) == pytest.approx(1, abs=0.05)
    assert preprocess("data", source_rate=25).source_rates_hz == [25]
    [labelled] = read_for("data/bob/run.csv", cut.recipe)
    [new] = read_for(save("data/monday.csv", Path("data/bob/run.csv").read_text()), cut.recipe)
    assert (labelled.classes, new.classes) == (("run",), ()) and np.array_equal(labelled.samples, new.samples)


def test_the_file_can_exclude_merge_and_pin_and_saving_keeps_what_the_user_wrote(har, counts):
    save("data/har.toml", '# Mine.\nexclude = "dee"\ntest_subjects = ["ann"]\n[merge]\njog = ["run"]\n')
    assert har("inspect", *counts, "--exclude", "*.bak", "--save").status == 0
    saved = Path("data/har.toml").read_text()
    assert saved.startswith("# Mine.\n") and tomllib.loads(saved)["exclude"] == ["dee", "*.bak"]
    result = preprocess("data")
    assert (result.classes, result.subjects) == (
        ("jog", "walk"),
        {"train": ["cy"], "val": ["bob"], "test": ["ann"]},
    )


@pytest.mark.parametrize(
    ("content", "cause"), [("rate = ", "Invalid value"), ("ratte = 5", "--ratte"), ("rate = -1", "--rate")]
)
def test_a_mistake_in_the_file_is_named(counts, content, cause):
    save("data/har.toml", content)
    with pytest.raises(HarError, match=f"har.toml.*{cause}"):
        preprocess("data")


def test_other_test_people_than_last_time_are_pointed_out(har, counts):
    def warnings():
        return " ".join(har("preprocess", *counts, "--json").json["warnings"])

    assert "test people" not in warnings() + warnings()
    for label in ("walk", "run"):
        Path("data/abe").mkdir(exist_ok=True)
        Path(f"data/abe/{label}.csv").write_text(
            text(np.round(256 * noisy(label, 99 + len(label), 300)).astype(str).tolist(), ["ax", "ay", "az"])
        )
    assert "The test people are now cy; in artifacts/windows/v2 they were dee" in warnings()


def test_saved_labels_and_a_saved_layout_do_not_get_in_the_way_of_new_recordings(har, counts):
    marks = save("marks.csv", "file,start,end,label\nann/walk.csv,0,3,stroll\n")
    assert har("inspect", *counts, "--labels", marks, "--save").status == 0
    recipe = windows("data").recipe
    new = save("data/new/day/one/monday.csv", Path("data/bob/run.csv").read_text())
    assert read_for("data/ann/walk.csv", recipe)[0].classes == ("stroll",)
    assert read_for(new, recipe)[0].classes == read_for(new.parent, recipe)[0].classes == ()


def test_an_archive_takes_the_options_beside_it_and_asks_about_those_inside(har, counts):
    save("data/har.toml", "source_rate = 25")
    archive = shutil.make_archive("zipped/study", "zip", "data")
    assert har("inspect", archive, *counts[1:], "--save").status == 0
    with pytest.raises(HarError, match=r"study.zip/har.toml says how.*--exclude har.toml"):
        preprocess(archive)
    assert preprocess(archive, exclude=["har.toml"]).source_rates_hz == [50]


def test_a_question_about_every_file_is_shown_once(har, counts):
    shown = har("inspect", "data").out
    assert shown.count("--source-rate") == 1 and "The same holds for data/ann/walk.csv, " in shown


def test_typed_units_and_merges_add_to_the_saved_ones():
    root = folder("{label}/{n}.csv", header=("time", "ax (g)", "ay (g)", "az (g)"))
    inspect(root, units="acc=-1g", merge={"slow": ["walk"]}, save=True)
    typed = {"units": "ax=g", "merge": {"quick": ["run"]}}
    cut = windows(root, **typed)
    assert cut.classes == ("quick", "slow") and cut.x[..., 2].mean() == pytest.approx(-1, abs=0.05)
    inspect(root, **typed, save=True)
    assert np.array_equal(windows(root).x, cut.x) and windows(root).classes == cut.classes
    assert windows(root, merge={"stroll": ["walk"]}).classes == ("quick", "stroll")
    with pytest.raises(HarError, match="one class only, 'slow'"):
        preprocess(root, merge={"slow": ["run"]})


def test_a_saved_unit_may_be_for_a_sensor_that_these_files_lack():
    save("my data/har.toml", 'units = { acc = "g", gyro = "deg/s" }')
    assert windows(folder("{label}/{n}.csv")).recipe.channels[0].unit == "g"


def test_a_saved_background_is_found_from_any_folder():
    root = folder("{label}/{n}.csv")
    assert "days is not a file" in inspect(root, background="days").refusals[0]
    save("days/monday.csv", take("walk", 9, 9000))
    inspect(root, background="days", save=True)
    with chdir(root):
        assert windows(".").background
