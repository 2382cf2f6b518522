"""Whose a recording is: one person is never on both sides of a split."""

import re
from itertools import product
from pathlib import Path

import pytest

from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import HERTZ, NAMES, assert_labelled_rightly, folder, people_of, save, take, windows


@pytest.mark.parametrize(
    ("pattern", "layout", "tested"),
    [
        ("{label}/{name}.csv", "{label}/{subject}.csv", "dee"),
        ("{name}/{label}.csv", "{subject}/{label}", "dee"),
        ("2024/{name}-{label}-{n}.csv", "**/{person}-{label}-*.csv", "dee"),
        ("{name}/{label}/{n}.csv", "{subject}/{label}/{take}.csv", "dee"),
        ("subject{n}/{label}.csv", None, "subject4"),
        ("{label}/P0{n}.csv", None, "P04"),
        ("user_{n}_{label}.csv", None, "user_4"),
        ("s1/p{n}/{label}.csv", None, "p4"),
        ("S0{n}/{label}.csv", None, "S04"),
        ("{label}/s{n}_trial1.csv", None, "s4"),
    ],
)
def test_people_come_from_the_path(pattern, layout, tested):
    cut = windows(folder(pattern), layout=layout)
    assert_labelled_rightly(cut)
    assert (cut.split_by, set(people_of(cut.part("test")))) == ("person", {tested})


def test_one_file_without_a_person_does_not_undo_the_split_by_person():
    root = folder("{label}/p{n}.csv")
    save(root / "walk/extra.csv", take("walk", 99))
    with pytest.raises(HarError, match=r"walk/extra\.csv names no person.*--subject-column none"):
        preprocess(root)
    assert preprocess(root, subject_column="none").split_by == "recording"


def takes(pattern, column=None):
    """Two takes of each activity by each person. `column` is a title, and the pattern of its one value."""
    for seed, (label, n, again) in enumerate(product(HERTZ, range(1, 5), (1, 2))):
        fields = {
            "label": label,
            "Label": label.title(),
            "name": NAMES[n - 1],
            "Name": NAMES[n - 1].title(),
            "n": n,
            "take": again,
            "seed": seed,
        }
        header, *lines = take(label, seed).splitlines()
        if column:
            header, lines = (
                f"{header},{column[0]}",
                [f"{line},{column[1].format(**fields)}" for line in lines],
            )
        save("data/" + pattern.format(**fields), "\n".join([header, *lines]))
    return "data"


@pytest.mark.parametrize(
    ("pattern", "column", "tested"),
    [
        ("{label}/{name}_{take}.csv", None, "dee"),
        ("{label}/{Name}{take}.csv", None, "dee"),
        ("{label}/{Name} ({take}).csv", None, "dee"),
        ("{label}/2024-03-0{take} {name} {label}ing left wrist.csv", None, "dee"),
        ("{label}/0{n}_{take}.csv", None, "04"),
        ("{label}_{n}_{take}.csv", None, "4"),
        ("{label}{n}_{take}.csv", None, "4"),
        ("{n}/{label}/{take}.csv", None, "4"),
        ("study2/{label}/S0{n}T0{take}.csv", None, "S04"),
        ("{label}/kid{n}-trial{take}.csv", None, "4"),
        ("{name}/{seed}.csv", ("label", "{label}"), "dee"),
        ("{name}_{label}_{take}.csv", ("label", "{label}"), "dee"),
        ("{label}/{seed}.csv", ("Operator", "{name}"), "dee"),
    ],
)
def test_names_that_recur_are_people(pattern, column, tested):
    cut = windows(takes(pattern, column))
    assert_labelled_rightly(cut)
    assert (cut.split_by, set(people_of(cut.part("test"))), len(cut.part("test"))) == ("person", {tested}, 12)


def test_the_guess_is_told_holds_under_a_layout_without_people_and_can_be_declined(caplog):
    root = takes("{label}/{name}_{take}.csv")
    assert preprocess(root, layout="{label}/*.csv").subjects["test"] == ["dee"]
    assert "such as 'ann', are taken for people" in caplog.text
    assert preprocess(root, subject_column="none").split_by == "recording"


@pytest.mark.parametrize(
    "pattern",
    [
        "{name}/{label}{take}.csv",
        "{name}_{label}_{take}.csv",
        "{label}-{name}{take}.csv",
        "{name}{Label}{take}.csv",
        "{name}/{name}_{label}_{take}.csv",
        "{name}/{label}_{name}_R0{take}.csv",
    ],
)
def test_the_layout_that_a_refusal_suggests_settles_it(pattern):
    with pytest.raises(HarError, match="--layout") as refusal:
        preprocess(takes(pattern))
    result = preprocess("data", layout=str(refusal.value).split("'")[1])
    assert ([name.lower() for name in result.classes], result.subjects["test"]) == (["run", "walk"], ["dee"])


@pytest.mark.parametrize("pattern", ["{label}/day {n}/{take}.csv", "session{n}/{label}_{take}.csv"])
def test_a_numbered_sitting_is_not_a_person(pattern):
    assert preprocess(takes(pattern)).split_by == "recording"


def test_s_and_a_number_beside_a_name_may_be_a_session():
    with pytest.raises(HarError, match=r"--layout '{label}/{subject}_\*' for ann, bob"):
        preprocess(takes("{label}/{name}_s{take}.csv"))
    assert preprocess("data", layout="{label}/{subject}_*.csv").subjects["test"] == ["dee"]


def test_people_of_one_class_each_stay_in_one_split():
    for seed, (name, again) in enumerate(product("abcdefgh", (1, 2))):
        label = "walk" if name < "e" else "run"
        save(f"data/{label}/{name}_{again}.csv", take(label, seed))
    assert preprocess("data").subjects == {"train": [*"acefg"], "val": ["b"], "test": ["d", "h"]}


def test_another_word_for_each_class_is_not_a_person():
    for seed, ((label, word), again) in enumerate(
        product({"walk": "gehen", "run": "laufen"}.items(), range(4))
    ):
        save(f"data/{label}/{word}_{again}.csv", take(label, seed))
    assert preprocess("data").split_by == "recording"


@pytest.mark.parametrize("title", ["name", "ID", "cow_id"])
def test_a_column_of_any_name_can_name_people_though_each_file_has_one_value(title):
    root = takes("{label}/{seed}.csv", (title, "{name}"))
    assert preprocess(root).subjects["test"] == ["dee"]
    assert preprocess(root, subject_column="none").split_by == "recording"


def suggested(refusal):
    """The options in a message, as `preprocess` takes them."""
    found = re.findall(r"--(layout|subject-column) ('[^']+'|[^\s;.]+)", str(refusal.value))
    return [{option.replace("-", "_"): value.strip("'")} for option, value in found]


def test_a_name_beside_a_place_is_asked_about_and_every_option_works():
    root = takes("{name}_{label}_{take}.csv", ("label", "{label}"))
    for path in sorted(Path(root).iterdir()):
        name, label, take = path.stem.split("_")
        path.rename(path.with_stem(f"{name}_{('garden', 'kitchen')[int(take) - 1]}_{label}"))
    with pytest.raises(HarError, match="more than one thing could name the people") as refusal:
        preprocess(root)
    tested = [preprocess(root, **options).subjects["test"] for options in suggested(refusal)]
    assert tested[:2] == [["dee"], ["kitchen"]] and len(tested) == 3


def test_numbers_that_are_no_count_of_takes_stay_in_one_split_and_are_not_called_people():
    root = folder("{label}/02{n}.csv")
    (root / "run/021.csv").unlink()
    result = preprocess(root)
    assert (result.split_by, result.subjects) == (
        "group",
        {"train": ["021", "023"], "val": ["022"], "test": ["024"]},
    )


def test_a_layout_that_makes_each_file_a_person_is_questioned():
    root = takes("{label}/acc-2011-03-2{take}-{seed}-{name}.csv")
    with pytest.raises(HarError, match="every file a person") as refusal:
        preprocess(root, layout="{label}/*-{subject}.csv")
    assert preprocess(root, **suggested(refusal)[-2]).subjects["test"] == ["dee"]


def test_what_only_some_names_have_at_their_end_does_not_make_two_people_of_one():
    for seed, (label, name) in enumerate(
        product(HERTZ, ("A-{}-heavy1", "A-{}-heavy2-rpe8", "B-{}-heavy3-rpe7"))
    ):
        save(f"data/{label}/{name.format(label)}_2024-05-06T10.1{seed}.03.500_1.4.4.csv", take(label, seed))
    assert preprocess("data").subjects == {"train": ["a"], "val": ["a"], "test": ["b"]}


def test_the_same_people_in_the_files_own_train_and_test_are_split_afresh():
    root = Path(takes("{take}/{label}/{name}_{take}.csv"))
    for old, new in (("1", "train"), ("2", "test")):
        (root / old).rename(root / new)
    result = preprocess(root)
    assert result.subjects["test"] == ["dee"] and "The same people, such as ann" in result.warnings[1]


def test_numbers_written_as_001_stay_in_one_split():
    assert preprocess(folder("{label}/00{n}.csv")).subjects["test"] == ["004"]


def test_a_layout_whose_people_may_include_their_takes_is_pointed_out():
    result = preprocess(takes("{label}/{name}_{take}.csv"), layout="{label}/{subject}.csv")
    assert "ann_1, ann_2, bob_1 and so on. If some of these are one person" in result.warnings[0]


def test_people_who_differ_more_than_their_gestures_are_not_taken_for_the_classes():
    for seed, (name, gesture) in enumerate(product(NAMES, ("circle", "tap"))):
        save(f"data/{name}/{gesture}.csv", take("walk" if name < "c" else "run", seed))
    with pytest.raises(HarError, match=re.escape("--layout '{subject}/{label}' for the classes circle, tap")):
        preprocess("data")
    assert preprocess("data", layout="{subject}/{label}").classes == ("circle", "tap")
