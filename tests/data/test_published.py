from pathlib import Path

import numpy as np
import pytest

from har_cli.data.formats.published import READERS
from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.data.sources.catalogue import catalogue
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.recipe import channel_indices
from har_cli.stages.fetch import fetch
from har_cli.stages.preprocess import preprocess
from tests.data import forms
from tests.data.samples import labels_of, people_of, windows


def fetched(name, **form):
    getattr(forms, name.replace("-", "_"))(Path("copy"), **form)
    return fetch(name, Path("copy"))


def means(cut):
    return dict(zip(cut.recipe.names, cut.x.mean(axis=(0, 1), dtype=np.float64), strict=True))


def near(cut, **expected):
    return {name: means(cut)[name] for name in expected} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("dataset", catalogue().values(), ids=catalogue())
def test_each_entry_is_complete_and_its_settings_name_real_things(dataset):
    assert dataset.licence and dataset.citation and dataset.people
    if dataset.name != "nurse-wrist":  # which is read as a user's files are, and has no lasting address
        assert dataset.reader in READERS and (dataset.url or dataset.wheel) and dataset.file_count
    assert len({channel.name for channel in dataset.channels}) == len(dataset.channels)
    for settings in (dataset.defaults, *dataset.presets.values()):
        channel_indices(dataset.channels, settings.channels or ())
        assert set(settings.classes or ()) <= set(dataset.classes)


@pytest.mark.parametrize(
    "form",
    [{}, {"end": "\r\n"}, {"spell": " {:.6f}".format}, {"spell": lambda v: forms.as_uci_spells(v**7)}],
    ids=["as published", "CRLF", "saved again", "of many sizes"],
)
def test_uci_har_gives_exactly_its_published_windows_and_split(form):
    fetched("uci-har", **form)
    cut = windows("uci-har")
    for column, name in enumerate(forms.UCI_SIGNALS):
        published = np.loadtxt(f"copy/UCI HAR Dataset/test/Inertial Signals/{name}_test.txt", np.float32)
        assert np.array_equal(cut.part("test").x[:, :, column], published)
    assert [set(people_of(cut.part(split))) for split in ("train", "val", "test")] == [
        {"1", "3"},
        {"5"},
        {"2"},
    ]
    assert labels_of(cut)[::3][:6] == list(catalogue()["uci-har"].classes)
    assert cut.select().recipe.names == forms.UCI_SIGNALS[:6]


def test_uci_har_can_be_cut_again_because_its_windows_join_up():
    fetched("uci-har")
    cut = windows("uci-har", window=256)
    assert cut.x.shape == (24, 256, 9)
    assert cut.x[0, :, 0] == pytest.approx(np.sin(np.arange(256) / 10 + 1) / 4, abs=1e-6)


def test_the_papers_preset_and_gravity_separation_keep_the_default_inputs_whole():
    fetched("uci-har")
    assert windows("uci-har", preset="paper").x.shape[1:] == (128, 6)
    cut = windows("uci-har", gravity=0.3).select()
    assert [channel.name for channel in cut.recipe.sensor_channels] == forms.UCI_SIGNALS[:6]
    assert [channel.part for channel in cut.recipe.channels] == ["body"] * 3 + [None] * 3 + ["gravity"] * 3


def test_hapt_labels_count_from_one_and_include_both_ends():
    fetched("hapt")
    test = windows("hapt", window=64, stride=1).part("test")
    # A window needs 33 of its 64 samples in a bout.
    assert test.start[test.y == 1].tolist() == list(range(640 - 31, 1024 - 32))
    assert test.classes == ("STANDING", "STAND_TO_SIT") and near(test, acc_y=1, gyro_z=5)


def test_motionsense_gives_the_acceleration_that_a_sensor_would():
    fetched("motionsense")
    cut = windows("motionsense")
    assert cut.classes == ("dws", "wlk") and near(cut, acc_x=-3 - 9, acc_z=-5 - 11, gyro_x=6)
    assert near(windows("motionsense", channels=["attitude", "gravity"]), attitude_yaw=2, gravity_x=-3)


def test_wisdm_is_resampled_by_time_whatever_a_blocks_rate():
    fetched("wisdm")
    result = preprocess("wisdm")
    assert (
        result.windows_by_class["walking"]
        == result.windows_by_class["folding"]
        == {"train": 6, "val": 3, "test": 3}
    )
    assert sorted(result.source_rates_hz) == [20, 50]
    assert near(Windows.load(result.artifact), watch_acc_x=1, watch_acc_z=-1, watch_gyro_x=2)


def test_wisdms_paper_preset_aligns_both_devices_and_says_who_has_no_phone():
    fetched("wisdm")
    result = preprocess("wisdm", preset="paper")
    cut = Windows.load(result.artifact)
    assert cut.x.shape == (18, 200, 12) and near(cut, phone_gyro_x=3, watch_gyro_x=2)
    assert result.dropped == [{"count": 2, "of": "recordings", "why": "no phone_acc"}]


def test_a_recording_that_a_data_set_has_under_two_people_stays_in_one_split():
    forms.dsads(Path("copy"), segments=(1,))
    shared = np.random.default_rng(0).normal(size=(125, 45))
    for person in (1, 4):
        np.savetxt(f"copy/data/a01/p{person}/s02.txt", shared, "%.4f", ",")
    fetch("dsads", Path("copy"))
    copies = {"count": 1, "of": "window", "why": "copies of samples in another split"}
    assert preprocess("dsads", test_subjects=["4"]).dropped == [copies]
    assert preprocess("dsads", test_subjects=["1", "4"]).dropped == []


def test_dsads_keeps_its_segments_and_joins_only_consecutive_ones():
    fetched("dsads")
    cut = windows("dsads")
    assert cut.x.shape == (24, 125, 45) and cut.classes == ("sitting", "basketball")
    assert near(cut, torso_acc_y=1 / G, right_arm_gyro_x=12, left_leg_mag_z=44)
    assert len(windows("dsads", window=250)) == 8


def test_wisdm_2011_survives_each_of_its_faults_and_keeps_its_readme():
    raw = fetched("wisdm-2011")
    result = preprocess("wisdm-2011")
    assert raw.files == 1 and (raw.artifact.path / "readme.txt").is_file()
    assert sum(result.windows.values()) == 8 * 3
    dropped = {entry["why"]: entry["count"] for entry in result.dropped}
    assert dropped == {"cut off": 8, "no time": 8, "exact repeats of the row before": 8}
    assert np.allclose(Windows.load(result.artifact).x, [1, 0, -0.5])


def test_pamap2s_paper_preset_has_28_channels_from_the_16_g_sensors():
    fetched("pamap2")
    cut = windows("pamap2", preset="paper")
    assert cut.x.shape[1:] == (250, 28) and cut.recipe.rate_hz == 50 and np.isfinite(cut.x).all()
    assert near(cut, hand_acc_x=4 / G, hand_gyro_x=10, chest_mag_x=30, ankle_acc_z=40 / G, heart_rate=2)
    assert cut.classes == ("lying", "rope_jumping") and cut.subjects == ("101", "102", "103", "104")
    assert windows("pamap2").x.shape[1:] == (128, 18)


def test_mhealth_drops_its_null_class():
    fetched("mhealth")
    cut = windows("mhealth", channels=["chest", "ankle", "arm"])
    assert cut.classes == ("standing", "jumping") and cut.start.min() == 256
    assert near(cut, chest_acc_z=2 / G, ecg_2=4, ankle_mag_x=8, ankle_gyro_x=11, arm_gyro_z=22)


def test_opportunity_has_113_channels_and_two_kinds_of_label():
    fetched("opportunity")
    cut = windows("opportunity", preset="ikan")
    assert cut.x.shape[1:] == (90, 113) and cut.classes == ("open_door_1", "toggle_switch")
    assert near(cut, rkn_upper_acc_x=1, rh_acc_z=36, back_acc_x=37, lla_acc_z=91, right_shoe_acc_x=124)
    assert means(cut)["lla_mag_z"] == pytest.approx(97_000, abs=1)
    assert means(cut)["right_shoe_compass"] == pytest.approx(133_000, abs=1)
    assert windows("opportunity", preset="locomotion").classes == ("stand", "lie")
    with pytest.raises(HarError, match="one kind"):
        preprocess("opportunity", classes=["stand", "open_door_1"])


def test_mm_fit_ties_its_devices_by_frame_and_splits_by_person_not_workout():
    fetched("mm-fit")
    cut = windows("mm-fit", preset="ikan")
    assert cut.subjects == ("0", "1", "2", "3") and cut.x.shape[2] == 24
    assert people_of(cut).count("0") == 2 * people_of(cut).count("1")
    video_time = cut.x[:, :, ::3]
    assert np.ptp(video_time, axis=2).max() < 0.02
    middle = video_time[:, 100, 0]
    assert labels_of(cut) == [("non_activity", "squats", "lunges")[int(time // 8)] for time in middle]
    assert windows("mm-fit").classes == ("squats", "lunges")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("1 2 3\n1 2", "number of columns"), ("1 2 x", "'x'"), ("", "0 rows"), ("1 2 3", "1 rows and gyro")],
)
def test_a_damaged_file_is_named(content, cause):
    forms.hapt(Path("copy"))
    Path("copy/RawData/acc_exp02_user02.txt").write_text(content)
    fetch("hapt", Path("copy"))
    with pytest.raises(HarError, match=f"acc_exp02_user02.txt.*{cause}"):
        preprocess("hapt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "paper"}, "It is for: uci-har, wisdm, pamap2"),
        ({"channels": ["mag"]}, "Choose from: waist, acc, acc_x"),
        ({"classes": ["SWIM"]}, "Choose from: WALKING"),
        ({"test_subjects": ["9"]}, "no person '9'"),
        ({"source_rate": 20}, "--source-rate is for your own"),
        ({"rate": 0}, "--rate 0"),
        ({"rate": float("nan")}, "--rate nan"),
        ({"window": 5000}, "no stretch as long"),
        ({"gravity": 30}, "below half"),
    ],
)
def test_options_that_cannot_work_are_explained(options, message):
    fetched("hapt")
    with pytest.raises(HarError, match=message):
        preprocess("hapt", **options)


def test_a_set_that_was_not_fetched_says_how_to():
    with pytest.raises(HarError, match="har fetch pamap2"):
        preprocess("pamap2")
