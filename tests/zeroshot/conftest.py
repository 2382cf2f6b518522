from contextlib import chdir
from types import SimpleNamespace

import pytest

from har_cli.stages.train import train
from tests import described
from tests.synthetic import write_windows


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    """Windows, descriptions, a text model, a model with two classes hidden, and a plain one without."""
    folder = tmp_path_factory.mktemp("zero-shot")
    with chdir(folder):
        write_windows(described.make_windows(), folder / "windows")
        fewer = tuple(name for name in described.CLASSES if name not in described.HIDDEN)
        write_windows(described.make_windows(fewer, each=40), folder / "fewer")
        head = {
            "descriptions": described.write_descriptions(folder / "classes.toml"),
            "text_model": described.write_text_model(folder / "text"),
        }
        hiding = head | {"unseen": described.HIDDEN}
        trained = train(folder / "windows", options=described.QUICK, head=hiding, out=folder / "hiding")
        train(folder / "fewer", options=described.QUICK, out=folder / "plain")
    return SimpleNamespace(
        **{name: folder / name for name in ("windows", "fewer", "hiding", "plain", "text")},
        head=head,
        trained=trained,
        flags=("--descriptions", head["descriptions"], "--text-model", head["text_model"]),
    )
