from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.conform import read_for
from har_cli.data.windows import SPLITS
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import HEADER, HERTZ, NAMES, people_of, rows, save, take, text, windows


def people(count):
    return save(
        "data.csv", text(rows([f"p{number}" for number in range(1, count + 1)], 512 if count < 3 else 128))
    )


@pytest.mark.parametrize(
    ("count", "options", "val", "test"),
    [
        (12, {}, ["p2", "p10"], ["p4", "p8", "p12"]),
        (4, {}, ["p2"], ["p4"]),
        (3, {}, ["p2"], ["p3"]),
        (5, {"test_subjects": ["P1"]}, ["p2"], ["p1"]),
        (5, {"test_subjects": ["p2"]}, ["p3"], ["p2"]),
        (5, {"val_subjects": ["p4"]}, ["p4"], ["p5"]),
    ],
)
def test_people_are_split_by_their_rank_in_natural_order(count, options, val, test):
    subjects = preprocess(people(count), **options).subjects
    assert (subjects["val"], subjects["test"], len(subjects["train"])) == (val, test, count - len(val + test))


def test_folders_of_splits_are_kept_unless_a_person_is_in_two(caplog):
    for seed, split in enumerate(("test", "train", "train", "train", "val")):
        for label in HERTZ:
            save(f"data/{split}/{label}/p{seed + 1}.csv", take(label, seed))
    assert preprocess("data").subjects == {"train": ["p2", "p3", "p4"], "val": ["p5"], "test": ["p1"]}
    save("data/test/walk/p2.csv", take("walk", 9))
    assert preprocess("data").subjects == {"train": ["p1", "p2", "p3"], "val": ["p5"], "test": ["p4"]}
    assert "such as p2, are both in the files' own test set and outside it" in caplog.text


def filed(title, words, with_people=True):
    """A table in which each of four people has one of `words` in the column `title`."""
    table = [[*row[: 5 + with_people], words[NAMES.index(row[5])]] for row in rows()]
    return save("data.csv", text(table, [*HEADER[: 5 + with_people], title]))


@pytest.mark.parametrize("with_people", [True, False])
@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("split", ["test", "train", "val", "train"]),
        ("Set", ["Testing", "TRAIN", "validation", "training"]),
        ("teil", ["test", "train", "dev", "train"]),
        ("data_split", ["test", "", "val", "train"]),
    ],
)
def test_a_column_of_splits_is_honoured(title, words, with_people):
    everyone = windows(filed("remark", ["a"] * 4))
    cut = windows(filed(title, words, with_people))
    for split, person in (("test", 0), ("val", 2)):
        assert np.array_equal(cut.part(split).x, everyone.x[everyone.subject == person])
    assert len(cut.part("train")) == 12


@pytest.mark.parametrize(
    ("title", "words", "val", "test"),
    [
        ("is_test", "1000", ["bob"], ["ann"]),
        ("is_train", ["False", "True", "True", "True"], ["bob"], ["ann"]),
        ("split", ["train", "train", "train", "val"], ["dee"], ["cy"]),
    ],
)
def test_the_split_that_a_column_lacks_comes_out_of_training(title, words, val, test):
    subjects = preprocess(filed(title, words)).subjects
    assert (subjects["val"], subjects["test"]) == (val, test)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (lambda row: row // 512, "holds '0', which is not train"),
        (lambda row: SPLITS[row % 3], "every few rows"),
    ],
)
def test_a_column_of_splits_that_cannot_be_honoured_is_refused(cell, message):
    save("data.csv", text([[*row, str(cell(n))] for n, row in enumerate(rows())], [*HEADER, "split"]))
    with pytest.raises(HarError, match=f"line 2: 'split'.*{message}.*--split-column none"):
        preprocess("data.csv")
    cut = windows("data.csv", split_column="none")
    assert (len(cut), people_of(cut.part("test"))) == (24, ["dee"] * 6)
    assert sum(len(stretch.samples) for stretch in read_for(Path("data.csv"), cut.recipe)) == 2048


def test_of_two_people_one_is_tested_and_the_other_also_validates():
    result = preprocess(people(2))
    assert result.subjects == {"train": ["p1"], "val": ["p1"], "test": ["p2"]}
    assert "one training person" in result.split_note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_subjects": ["p1", "p2", "p3"]}, "nobody to train"),
        ({"test_subjects": ["p1"], "val_subjects": ["p1"]}, "both"),
        ({"test_subjects": ["p1"], "subject_column": "none"}, "no people"),
    ],
)
def test_an_impossible_split_is_refused(options, message):
    with pytest.raises(HarError, match=message):
        preprocess(people(3), **options)


def test_a_class_of_one_person_or_missing_from_a_split_is_pointed_out():
    table = rows()
    for row in table[:256]:
        row[4] = "hop"
    assert preprocess(save("data.csv", text(table))).warnings[:3] == [
        "The validation split has no windows of 'hop', so its scores leave that out.",
        "The test split has no windows of 'hop', so its scores leave that out.",
        "Only one person, ann, did 'hop': a model may learn the person instead of the activity.",
    ]


@pytest.mark.parametrize("seed", range(24))
def test_no_sample_is_in_two_splits_and_no_window_spans_a_gap_a_recording_or_a_person(seed):
    """Each sample's x is its own number, which jumps wherever a window must not reach across."""
    rng = np.random.default_rng(seed)
    people, number = seed % 4, 0
    for file in range(max(people, rng.integers(1, 6))):
        table, time = [], 0
        for bout in range(rng.integers(2, 9)):
            if rng.random() < 0.3:
                time, number = time + 100, number + 1000
            for _ in range(rng.integers(300, 600)):
                time, number = time + 1, number + 1
                table.append(
                    [
                        f"{time / 50:.2f}",
                        str(number),
                        "ab"[bout % 2],
                        *[str(file % max(people, 1))] * bool(people),
                    ]
                )
        save(f"data/{file}.csv", text(table, ["time", "x", "label", *["subject"] * bool(people)]))
        number += 1000
    cut = windows("data", window=50, stride=10)
    assert (np.diff(cut.x[:, :, 0]) == 1).all()
    held = [np.unique(cut.part(split).x) for split in SPLITS]
    for one, other in combinations(held, 2):
        assert np.abs(one[:, None] - other).min() > 25
    if people != 2:
        assert all(len(set(cut.split[cut.subject == subject])) == 1 for subject in range(len(cut.subjects)))


@pytest.mark.parametrize("one_table", [False, True])
def test_random_labels_cannot_be_learned_from_overlap(one_table):
    """Each bout has an offset of its own, which a nearest neighbour finds if the bout is in training too."""
    rng = np.random.default_rng(0)
    bouts = [
        [[f"{value:.4f}", label] for value in rng.uniform(0, 100) + rng.normal(0, 0.001, 150)]
        for label in rng.choice(["a", "b"], 200)
    ]
    for number, table in enumerate([[row for bout in bouts for row in bout]] if one_table else bouts):
        save(f"data/{number}.csv", text(table, ["x", "label"]))
    cut = windows(Path("data"), source_rate=50, window=50, stride=10)
    train, test = cut.part("train"), cut.part("test")
    nearest = np.abs(np.median(test.x, axis=1) - np.median(train.x, axis=1).T).argmin(axis=1)
    assert 0.3 < (train.y[nearest] == test.y).mean() < 0.7


def lacking_run(*without):
    table = rows([f"p{number}" for number in range(1, 7)], 128)
    return save("data.csv", text([row for row in table if not (row[4] == "run" and row[5] in without)]))


@pytest.mark.parametrize(
    ("without", "val", "test"),
    [(["p1"], "p2", "p4"), (["p4"], "p2", "p6"), (["p2", "p4", "p6"], "p3", "p5")],
)
def test_people_are_swapped_only_if_a_split_lacks_a_class(without, val, test):
    result = preprocess(lacking_run(*without))
    assert sorted(result.subjects["val"] + result.subjects["test"]) == [val, test]
    assert all(result.windows_by_class["run"].values())


def test_a_class_that_only_the_usual_test_person_has_goes_to_training():
    assert preprocess(lacking_run("p1", "p2", "p3", "p5", "p6")).windows_by_class["run"]["train"]


def test_people_who_are_named_are_never_swapped():
    assert preprocess(lacking_run("p4"), test_subjects=["p4"]).subjects["test"] == ["p4"]
