import pytest


@pytest.fixture(autouse=True)
def _fresh_folder_and_cache(tmp_path, monkeypatch, caplog):
    from har_cli.feedback import log

    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HAR_DATASETS", raising=False)
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level("INFO", "har")
