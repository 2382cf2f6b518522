import pytest

from har_cli.errors import HarError
from har_cli.names import class_named, find_class

CLASSES = ["WALKING_UPSTAIRS", "Sit", "sit"]


def test_a_name_is_found_however_it_is_typed_and_an_exact_one_comes_first():
    assert find_class("walking upstairs", CLASSES, "--classes") == "WALKING_UPSTAIRS"
    assert [class_named(name, CLASSES) for name in ("sit", "Sit", "SIT", "run")] == [
        "sit",
        "Sit",
        "Sit",
        None,
    ]


def test_a_wrong_name_gets_the_nearest_or_them_all():
    with pytest.raises(HarError, match=r"--unseen: .* Did you mean WALKING_UPSTAIRS\?"):
        find_class("walk-upstairs", CLASSES, "--unseen")
    with pytest.raises(HarError, match="Choose from: WALKING_UPSTAIRS, Sit, sit"):
        find_class("run", CLASSES, "--unseen")
