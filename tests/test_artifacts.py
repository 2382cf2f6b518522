import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts import kinds
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

OUT = Path("out")
RECIPE = Recipe(channels=(Channel(name="x"),), rate_hz=50, window=4, stride=4)
INFO = {
    "raw": kinds.RawInfo(name="walks"),
    "windows": kinds.WindowsInfo(
        name="", recipe=RECIPE, classes=(), subjects=(), inputs=(), split_by="person"
    ),
    "bits": kinds.BitsInfo(recipe=RECIPE, booleanizer={}),
    "model": kinds.ModelInfo(family="kan", tasks=[]),
    "program": kinds.ProgramInfo(family="kan", program_hash="", tasks=[]),
    "firmware": kinds.FirmwareInfo(model_hash=""),
    "sweep": kinds.Info(),
}


def write(kind="model", out=None, value=1, **more):
    with artifacts.create(kind, out, **more) as draft:
        draft.info = INFO[kind]
        draft.save_array("x", np.array([value]))
    return draft.artifact


def value_in(path):
    return artifacts.read(path).array("x")[0]


def test_versions_count_up_and_are_not_reused():
    assert [write().path, write().path] == [Path("artifacts/model/v1"), Path("artifacts/model/v2")]
    shutil.rmtree("artifacts/model/v2")
    assert write().path.name == "v3"


def test_the_hash_follows_content_and_not_place_or_timings():
    with artifacts.create("model", OUT) as draft:
        draft.save_array("x", np.array([1]))
        draft.info = INFO["model"]
        draft.run["fit_seconds"] = 3.2
    assert draft.artifact.hash == write().hash
    assert (
        len({write(**change).hash for change in ({}, {"value": 2}, {"seed": 1}, {"options": {"a": 1}})}) == 4
    )


def test_the_default_input_is_the_last_written_and_never_an_older_one():
    write("windows"), write(), write(out=OUT, value=2), write("sweep")
    assert artifacts.find(None, "model").path == OUT
    shutil.rmtree(OUT)
    with pytest.raises(HarError, match="is gone"):
        artifacts.find(None, "model")
    with pytest.raises(HarError, match="run `har quantize` first"):
        artifacts.find(None, "program")


@pytest.mark.parametrize("change", ["added", "edited", "other kind", "not an artifact"])
def test_a_folder_with_someones_work_is_replaced_only_by_force(change):
    write("windows" if change == "other kind" else "model", OUT)
    if change == "not an artifact":
        (OUT / "manifest.json").unlink()
    if change != "other kind":
        (OUT / ("notes.txt" if change == "added" else "x.npy")).write_text("mine")
    before = {path: path.read_bytes() for path in OUT.iterdir()}
    with pytest.raises(HarError, match="--force"):
        write(out=OUT, value=2)
    assert {path: path.read_bytes() for path in OUT.iterdir()} == before
    write(out=OUT, value=2, force=True)
    assert value_in(OUT) == 2


def test_an_artifact_whose_target_make_deleted_is_made_again():
    write(out=OUT)
    (OUT / "manifest.json").unlink()
    assert value_in(write(out=OUT, value=2).path) == 2


def test_what_finder_and_explorer_leave_is_no_edit():
    write(out=OUT)
    for name in (".DS_Store", "._x.npy", "Thumbs.db"):
        (OUT / name).write_text("")
    assert value_in(write(out=OUT, value=2).path) == 2


def test_a_projects_build_folder_is_no_edit():
    with artifacts.create("firmware", OUT) as draft:
        draft.info = INFO["firmware"]
        (draft.path / "CMakeLists.txt").write_text("")
    (OUT / "build").mkdir()
    (OUT / "build/firmware.elf").write_text("")
    write("firmware", OUT)
    assert value_in(OUT) == 1


def test_even_force_spares_the_working_folder_and_the_input():
    parent = write("windows", OUT / "windows")
    for out in (Path(), Path(".."), OUT, parent.path):
        with pytest.raises(HarError, match="would replace"):
            write(out=out, force=True, parents=[parent])
    assert value_in(parent.path) == 1


def test_force_spares_an_input_that_is_spelt_in_another_case(monkeypatch):
    parent = write("windows", Path("data/windows"))
    if not Path("DATA").exists():  # as on macOS: a second name, which `resolve` leaves as it is
        Path("DATA").symlink_to("data")
        monkeypatch.setattr(Path, "resolve", Path.absolute)
    with pytest.raises(HarError, match="would replace"):
        write(out=Path("DATA"), force=True, parents=[parent])


def test_a_name_in_another_encoding_is_refused_by_name():
    latin = "caf\udce9"  # as Python holds b"caf\xe9"
    for where in ({"out": Path(latin)}, {"options": {"source": f"{latin}/rows.csv"}}):
        with pytest.raises(HarError, match=r"The name caf\?\S* is not in UTF-8"):
            write(**where)
    assert not artifacts.written_here()


def test_a_make_target_is_not_made_a_folder():
    with pytest.raises(HarError, match=r"Give -o out; in Make, \$\(@D\)"):
        write(out=OUT / "manifest.json")
    assert not OUT.exists()


def test_a_failed_stage_leaves_the_old_artifact_and_no_draft():
    write(out=OUT)
    with pytest.raises(OSError, match="No space"), artifacts.create("model", OUT) as draft:
        draft.save_array("x", np.array([2]))
        raise OSError("No space left on device")
    assert value_in(OUT) == 1 and not list(Path().glob(".har-*"))


WRITER = """
import os, pathlib, sys
from har_cli import artifacts
calls, rename = int(sys.argv[2]), pathlib.Path.replace
def dying(*arguments):
    global calls
    if (calls := calls - 1) == -1:
        os._exit(9)
    return rename(*arguments)
pathlib.Path.replace = dying
with artifacts.create("model", pathlib.Path(sys.argv[1]) if sys.argv[1] else None) as draft:
    draft.info = artifacts.kinds.ModelInfo(family="kan", tasks=[])
    (draft.path / "new").write_text("new")
"""


@pytest.mark.parametrize(("renames", "survivor"), [(0, "x.npy"), (1, "x.npy"), (2, "new")])
def test_a_kill_at_any_step_of_the_swap_leaves_the_old_or_the_new(renames, survivor):
    write(out=OUT)
    assert subprocess.run([sys.executable, "-c", WRITER, OUT, str(renames)]).returncode == 9
    found = artifacts.find(None, "model")
    assert list(found.manifest.files) == [survivor] and found.is_intact(survivor)
    write(out=OUT, value=3)
    assert value_in(OUT) == 3 and not list(Path().glob(".har-*"))


@pytest.mark.parametrize(("refusals", "survivor"), [(3, 2), (99, 1)])
def test_a_folder_that_windows_holds_open_is_waited_for_or_left_as_it_was(monkeypatch, refusals, survivor):
    write(out=OUT)
    replace, left = Path.replace, iter(range(refusals))

    def held(source, target):
        if source.name == "new" and next(left, None) is not None:
            raise PermissionError("in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with suppress(PermissionError):
        write(out=OUT, value=2)
    assert np.load(OUT / "x.npy")[0] == survivor


def test_a_reader_gets_its_own_artifact_or_is_told_that_it_was_replaced():
    first = write(out=OUT)
    OUT.rename(".har-old-out")  # as in the middle of a swap
    assert first.array("x")[0] == 1
    write(out=OUT, value=2)
    with pytest.raises(HarError, match="Another command replaced out"):
        first.read("x.npy")


def test_readers_and_writers_of_one_folder_never_trip_each_other():
    write(out=OUT)
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(lambda: [write(out=OUT) for _ in range(25)]) for _ in range(2)]
        while not all(writer.done() for writer in writers):
            assert artifacts.find(None, "model").array("x")[0] == 1
    assert all(writer.result() for writer in writers)


def test_runs_at_the_same_time_get_a_version_each():
    runs = [subprocess.Popen([sys.executable, "-c", WRITER, "", "-1"]) for _ in range(5)]
    assert [run.wait() for run in runs] == [0] * 5
    assert sorted(entry.path.name for entry in artifacts.written_here()) == ["v1", "v2", "v3", "v4", "v5"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("x.npy", lambda data: data[:-1], "has changed"),
        ("manifest.json", lambda data: data[:50], "damaged"),
        ("manifest.json", lambda data: b"[]", "damaged"),
        ("manifest.json", lambda data: data.replace(b'"seed": null', b'"seed": 4'), "was edited"),
        ("manifest.json", lambda data: json.dumps({"format": 99}).encode(), "Upgrade har"),
    ],
)
def test_damage_is_never_read_as_whole(name, damage, message):
    write(out=OUT)
    (OUT / name).write_bytes(damage((OUT / name).read_bytes()))
    with pytest.raises(HarError, match=message):
        value_in(OUT)


def test_a_parent_is_found_after_a_joint_move_and_checked_by_hash():
    parent = write("windows", Path("a/windows"))
    write(out=Path("a/model"), parents=[parent])
    Path("a").rename("b")
    child = artifacts.read(Path("b/model"))
    assert child.parent("windows").hash == parent.hash
    Path("b/windows").rename("moved")
    with pytest.raises(HarError, match="--data"):
        child.parent("windows")
    assert child.parent("windows", Path("moved")).hash == parent.hash
    write("windows", Path("b/windows"), value=2)
    with pytest.raises(HarError, match="is not the windows artifact"):
        child.parent("windows")


def chain(*names, value=1):
    """One artifact of each kind, each made from the one before."""
    made = []
    for kind in names:
        made.append(write(kind, value=value, parents=made[-1:], inherit_from=made[-1] if made else None))
    return made


@pytest.mark.parametrize(
    ("then", "wanted", "commands"),
    [
        (["model"], "program", "har quantize"),
        (["model"], "firmware", "har quantize && har export"),
        (["windows"], "model", "har train"),
        (["windows", "model"], "program", "har quantize"),
        (["model", "windows"], "program", "har train && har quantize"),
        (["bits"], "model", "har train"),
        (["raw"], "windows", "har preprocess"),
    ],
)
def test_a_default_input_older_than_an_earlier_stage_is_refused_with_what_to_run(then, wanted, commands):
    old = {made.kind: made for made in chain("raw", "windows", "model", "program", "firmware")}
    for kind in then:
        write(kind, value=2)
    with pytest.raises(HarError, match=f"Run `{commands}` first, or name artifacts.{wanted}.v1"):
        artifacts.find(None, wanted)
    assert artifacts.find(old[wanted].path, wanted).hash == old[wanted].hash
    assert artifacts.find(None).kind == then[-1]


def test_a_default_input_stays_good_when_nothing_newer_could_take_its_place():
    *_, program = chain("raw", "windows", "model", "program")
    chain("raw", "windows", "model")  # the same again
    write("sweep"), write("firmware")
    shutil.rmtree(write("model", value=2).path)
    assert artifacts.find(None, "program").hash == program.hash


def test_a_side_branch_or_a_capture_image_makes_no_input_stale():
    capture = write("firmware")
    windows, _, model = chain("windows", "bits", "model")
    assert artifacts.find(None, "windows").hash == windows.hash
    assert artifacts.find(None, "firmware").hash == capture.hash
    write("program", parents=[model])
    assert artifacts.find(None, "program", "model").kind == "program"
    write("model", value=2)
    assert artifacts.find(None, "program", "model").kind == "model"


def write_tasks(windows, **more):
    with artifacts.create("model", **more) as draft:
        for number, part in enumerate(draft.add_tasks(windows)):
            part.save_array("x", np.array([number]))
            part.metrics["score"] = number
        draft.metrics["parameters"] = 7
        tasks = [kinds.ModelTask(name=name, classes=(name, "other"), recipe=RECIPE) for name in windows]
        draft.info = kinds.ModelInfo(family="kan", tasks=tasks)
    return draft.artifact


@pytest.mark.parametrize("names", [[""], ["a"], ["a", "b/c", "tasks"]])
def test_one_task_is_read_as_several_are(names):
    windows = {name: write("windows", value=number) for number, name in enumerate(names)}
    tasks = artifacts.tasks_of(artifacts.read(write_tasks(windows).path))
    assert [task.name for task in tasks] == names
    for number, task in enumerate(tasks):
        assert task.array("x")[0] == task.metrics["score"] == number and task.metrics["parameters"] == 7
        assert task.info.classes[0] == task.name and task.parent("windows").hash == windows[task.name].hash


def test_a_task_taken_out_of_several_keeps_only_its_windows():
    windows = {"a": write("windows"), "b": write("windows", value=2)}
    both = write_tasks(windows)
    alone = write_tasks({"b": artifacts.one_task(both, "B")}, inherit_from=both)
    assert {role: link.hash for role, link in alone.manifest.parents.items()} == {
        "windows": windows["b"].hash
    }
    assert list(alone.manifest.files) == ["x.npy"] and alone.metrics["score"] == 0


def test_a_stage_cannot_store_the_info_of_another_kind():
    with pytest.raises(ValueError, match="ModelInfo"), artifacts.create("model", OUT) as draft:
        draft.info = INFO["raw"]
    assert not OUT.exists()
