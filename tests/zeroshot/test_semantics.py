"""Descriptions, attributes and their vectors."""

import logging

import numpy as np
import pytest

from har_cli.data.sources.catalogue import catalogue
from har_cli.errors import HarError
from har_cli.zeroshot.descriptions import shipped
from har_cli.zeroshot.semantics import Meanings
from har_cli.zeroshot.text import TextEncoder
from tests.described import write_text_model


@pytest.fixture
def encode(tmp_path):
    return TextEncoder(write_text_model(tmp_path / "text"))


def from_file(tmp_path, text, classes=("sitting", "walking", "hop"), kind="hybrid"):
    path = tmp_path / "mine.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Meanings.of(classes, "", kind, path)


def test_every_class_of_the_catalogue_is_described_and_graded():
    for name, dataset in catalogue().items():
        activities = Meanings.of(dataset.classes, name, "hybrid").activities.values()
        assert all(each.attributes and each.description.endswith(".") for each in activities), name


def test_the_shipped_file_names_only_classes_that_exist_and_each_once():
    named = [name for activity in shipped().activities.values() for name in activity.classes]
    assert sorted(named) == sorted(
        f"{name}/{each}" for name, own in catalogue().items() for each in own.classes
    )


def test_a_data_sets_abbreviation_means_nothing_in_another():
    assert "hand up" in Meanings.of(["ROW"], "shoulder", "text").activities["ROW"].description
    assert Meanings.of(["ROW"], "", "text").activities["ROW"].description == "row"


def test_a_users_class_finds_the_shipped_activity_however_it_is_spelt():
    found = Meanings.of(["Walking-Upstairs"], "", "hybrid").activities["Walking-Upstairs"]
    assert found.attributes == shipped().activities["walking upstairs"].attributes


@pytest.mark.parametrize(
    "text",
    [
        '[hop]\ndescription = "Hopping"\nattributes = { leg_motion = 1, impact = 0.5 }',
        b'\xef\xbb\xbf[HOP]\r\ndescription = " Hopping "\r\n[HOP.attributes]\r\n'
        b'"Leg motion" = 1.0\r\nImpact = 0.5',
        '[Bounce]\nClasses = "hop"\nDescription = "Hopping"\nAttributes = { leg_motion = 1, impact = 0.5 }',
        '[Vocabulary]\nleg_motion = "Legs"\nimpact = "Jolts"\n'
        '[hop]\ndescription = "Hopping"\nattributes = { leg_motion = 1, impact = 0.5 }',
        '[bounce]\nclasses = ["hop"]\ndescription = "Hopping"\n'
        'attributes = { leg_motion = 1, impact = "0.5" }',
    ],
)
def test_a_file_as_people_type_it_gives_one_result(tmp_path, text):
    hop = from_file(tmp_path, text).activities["hop"]
    assert (hop.description, hop.attributes) == ("Hopping", {"leg_motion": 1, "impact": 0.5})


def test_a_line_is_a_description_and_it_replaces_the_shipped_one(tmp_path):
    walking = from_file(tmp_path, 'walking = "On crutches"').activities["walking"]
    assert (walking.description, walking.attributes) == ("On crutches", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[hop", "not TOML"),
        ("[hop]\nattributes = { impact = 5 }", "hop.attributes.impact"),
        ("[hop]\nattributes = { impact = nan }", "hop.attributes.impact"),
        ("[hop]\nattributes = { impakt = 1 }", "Did you mean impact"),
        ("[hop]\nimpact = 1", "hop.impact"),
        ("hop = 3", "hop: give a description"),
        ('[[hop]]\ndescription = "Hopping"', "hop: give a description"),
        ('heel raise = "On the toes"', "names that hold a space"),
        ('hop = "Hopping"'.encode("utf-16"), "not in UTF-8"),
        ("[hop]\nattributes = { impact = 1, Impact = 0 }", "the same name"),
        ("vocabulary = 3", "vocabulary"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(HarError, match=f"mine.toml.*{message}"):
        from_file(tmp_path, text)


def test_an_entry_for_no_class_is_pointed_out(tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "har"):
        from_file(tmp_path, 'waking = "Steps"')
    assert "Did you mean walking?" in caplog.text


def test_a_text_is_the_unit_mean_of_its_tokens(encode):
    both, first, second = encode(["Swaying tilted", "swaying", "tilted"])
    np.testing.assert_allclose(both, (first + second) / np.sqrt(2), atol=1e-6)


def test_attributes_alone_need_no_text_model(tmp_path):
    meanings = Meanings.of(["sitting", "walking", "running"], "", "attributes")
    vectors = meanings.vectors(["sitting", "walking"], TextEncoder(tmp_path / "nowhere"))
    assert vectors["running"] @ vectors["walking"] > 0 > vectors["running"] @ vectors["sitting"]


def test_a_class_without_attributes_borrows_those_of_activities_with_like_words(encode):
    meanings = Meanings.of(["sitting", "jumping", "walking upstairs", "upstairs walking"], "", "attributes")
    vectors = meanings.vectors(["sitting", "jumping"], encode)
    np.testing.assert_allclose(vectors["upstairs walking"], vectors["walking upstairs"], atol=0.02)


def test_the_hybrid_weighs_both_parts_equally_and_unseen_classes_do_not_move_it(encode):
    seen = ["sitting", "walking", "walking upstairs"]
    alone, among = (
        Meanings.of(names, "", "hybrid").vectors(seen, encode) for names in (seen, [*seen, "rowing"])
    )
    squares, attributes = np.square([alone[name] for name in seen]).mean(axis=0), len(shipped().vocabulary)
    assert [squares[:attributes].sum(), squares[attributes:].sum()] == pytest.approx([0.5, 0.5])
    assert all(np.array_equal(alone[name], among[name]) for name in seen)


def test_a_folder_without_a_model_or_with_a_broken_one_is_refused(tmp_path):
    folder = write_text_model(tmp_path / "text")
    (folder / "model.onnx").write_text("<html>")
    with pytest.raises(HarError, match="not a tokenizer and an ONNX model"):
        TextEncoder(folder)(["a"])
    with pytest.raises(HarError, match="has no tokenizer"):
        TextEncoder(tmp_path)(["a"])


def test_without_the_hub_the_message_gives_two_ways_on(monkeypatch):
    import huggingface_hub

    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("HAR_CACHE", "cache")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(HarError, match=r"--text-model, or train with --semantics attributes"):
        TextEncoder()(["a"])


def test_the_default_models_vectors_are_kept_and_a_cut_one_is_made_again(monkeypatch, tmp_path):
    folder, fetched = write_text_model(tmp_path / "text"), []

    def from_hub(name):
        fetched.append(name)
        return next(folder.rglob(name.rpartition("/")[2]))

    monkeypatch.setenv("HAR_CACHE", "cache")
    monkeypatch.setattr("har_cli.zeroshot.text._from_hub", from_hub)
    texts = ["walking", "sitting still"]
    first = TextEncoder()(texts)
    fetched.clear()
    assert np.array_equal(TextEncoder()(texts), first) and not fetched
    for length, path in zip((0, 140), (tmp_path / "cache").rglob("*.npy"), strict=True):
        path.write_bytes(path.read_bytes()[:length])
    assert np.array_equal(TextEncoder()(texts), first) and fetched
