from types import SimpleNamespace

import pytest

from har_cli import models
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for
from tests.described import CLASSES, HIDDEN, QUICK, make_windows


@pytest.fixture(scope="session")
def kan():
    """A model with default options but for its size, which never saw the HIDDEN classes, and its program."""
    windows = make_windows(tuple(name for name in CLASSES if name not in HIDDEN), each=40)
    job = job_for(windows, 0)
    model = models.Trainer.of("kan", QUICK).fit(job).model
    return SimpleNamespace(windows=windows, job=job, model=model, program=lower(model, job.train))
