import hashlib
import io
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from har_cli.cli import output
from har_cli.data.sources import download, unpack
from har_cli.data.sources.catalogue import catalogue
from har_cli.errors import HarError
from har_cli.paths import cache_dir
from har_cli.stages.fetch import fetch
from har_cli.stages.preprocess import preprocess
from tests.data import forms, samples

FILES = {
    f"set/{label}/{person}.csv": samples.take(label, seed).encode()
    for seed, (label, person) in enumerate((label, person) for label in ("walk", "run") for person in "abcd")
}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, mode="w:gz", links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


ARCHIVE = zipped(FILES)


@pytest.fixture
def server(monkeypatch):
    """Answers every request with `reply`: a status, a body, and the length to claim."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            status, body, length = httpd.reply
            self.send_response(status)
            if length != "none":
                self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.reply, httpd.requests = (200, ARCHIVE, None), 0
        httpd.url = f"http://127.0.0.1:{httpd.server_port}/set.zip"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def describe(url=None, content=None, more=""):
    lines = [f'url = "{url}"'] * bool(url)
    lines += [f'sha256 = "{hashlib.sha256(content).hexdigest()}"'] if content else []
    layout = '[mine.defaults]\nlayout = "set/{label}/{subject}.csv"\nwindow = 100\n'
    Path("datasets.toml").write_text("\n".join(["[mine]", *lines, more, layout]))


def cached_files():
    return [path for path in cache_dir().rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_users_own_set_is_downloaded_once_checked_and_cut_with_its_defaults(server):
    describe(server.url, ARCHIVE, 'classes = ["walk", "run"]')
    first, again = fetch("mine"), fetch("mine")
    assert (first.files, first.verified, first.reused, again.reused, server.requests) == (
        8,
        True,
        False,
        True,
        1,
    )
    result = preprocess("mine")
    assert (result.classes, result.recipe.window, result.subjects["test"]) == (("walk", "run"), 100, ["d"])
    assert preprocess().artifact.hash == result.artifact.hash


@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, b"gone", None), "404"),
        ((200, b"\n<!DOCTYPE html><html>Sign in</html>", None), "web page"),
        ((200, ARCHIVE[:5000], len(ARCHIVE)), "cut off"),
        ((200, ARCHIVE[:5000], "none"), "cut off"),
        ((200, b"", None), "cut off"),
        ((200, b"x", 2**40), "limit"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_nothing_behind(server, reply, cause, hashed):
    describe(server.url, ARCHIVE if hashed else None)
    server.reply = reply
    with pytest.raises(HarError, match=cause):
        fetch("mine")
    assert cached_files() == []
    server.reply = 200, ARCHIVE, None
    assert fetch("mine").files == 8


def test_a_whole_archive_with_another_hash_is_refused(server):
    describe(server.url, b"the real one")
    with pytest.raises(HarError, match="SHA-256"):
        fetch("mine")


def test_a_download_of_no_stated_length_stops_at_the_limit(server, monkeypatch):
    describe(server.url)
    server.reply = 200, ARCHIVE, "none"
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 1000)
    with pytest.raises(HarError, match="limit"):
        fetch("mine")


def test_a_failed_fetch_keeps_the_earlier_copy(server):
    describe(server.url, ARCHIVE)
    before = fetch("mine").artifact.hash
    server.reply = 503, b"", None
    with pytest.raises(HarError, match="503"):
        fetch("mine", force=True)
    assert fetch("mine").artifact.hash == before


def test_an_edited_cache_is_refused_and_then_fetched_again(server):
    describe(server.url, ARCHIVE)
    (fetch("mine").artifact.path / "set/run/a.csv").write_text("edited")
    with pytest.raises(HarError, match="has changed"):
        preprocess("mine")
    assert not fetch("mine").reused
    assert preprocess("mine").windows["test"] == 8


def test_out_is_a_make_target_that_preprocess_takes(server):
    describe(server.url, ARCHIVE)
    cached = fetch("mine").artifact
    assert fetch("mine", out=Path("raw")).artifact.hash == cached.hash
    assert server.requests == 1
    assert preprocess(Path("raw/manifest.json")).artifact.hash == preprocess("mine").artifact.hash


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    "name", ["../escaped.csv", "set/../../escaped.csv", "..\\escaped.csv", "{}/escaped.csv"]
)
def test_no_member_is_written_outside_the_folder(tmp_path, pack, name):
    describe()
    Path("copy").write_bytes(pack(FILES | {name.format(tmp_path): b"1"}))
    with pytest.raises(HarError, match="outside its folder"):
        fetch("mine", Path("copy"))
    assert not list(tmp_path.rglob("*escaped.csv")) and cached_files() == []


def test_links_in_an_archive_are_not_made_or_followed(tmp_path):
    describe()
    (tmp_path / "outside").mkdir()
    Path("copy").write_bytes(tarred(FILES, links=[("set", str(tmp_path / "outside"))]))
    raw = fetch("mine", Path("copy")).artifact
    assert not (raw.path / "set").is_symlink() and not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz", "w:bz2"])
def test_a_tar_cut_off_anywhere_is_refused(mode):
    describe()
    content = tarred(FILES, mode)
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        between_members = archive.getmembers()[3].offset
    for length in (
        len(content) // 3,
        len(content) // 2,
        between_members if mode == "w" else len(content) - 9,
    ):
        Path("copy").write_bytes(content[:length])
        with pytest.raises(HarError, match="cut off"):
            fetch("mine", Path("copy"))


@pytest.mark.parametrize(("limit", "value"), [("MAX_UNPACKED_BYTES", 20_000), ("MAX_MEMBERS", 5)])
def test_an_archive_past_a_limit_is_refused(monkeypatch, limit, value):
    describe()
    monkeypatch.setattr(unpack, limit, value)
    Path("copy").write_bytes(ARCHIVE)
    with pytest.raises(HarError, match="the limit"):
        fetch("mine", Path("copy"))


def test_a_folder_a_part_of_it_and_a_zip_in_a_zip_give_the_same_artifact():
    forms.hapt(Path("copy"))
    files = {f"Wrapper/{path.as_posix()}": path.read_bytes() for path in Path("copy").rglob("*.txt")}
    clutter = {"__MACOSX/RawData/labels.txt": b"\0", "__MACOSX/._inner.zip": b"\0", ".DS_Store": b"\0"}
    Path("outer.zip").write_bytes(zipped({"inner.zip": zipped(files | clutter), **clutter}))
    results = [fetch("hapt", Path(source)) for source in ("copy", "copy/RawData", "outer.zip")]
    assert len({result.artifact.hash for result in results}) == 1
    assert (results[0].files, results[0].verified) == (7, False)
    assert preprocess("hapt").partial == "7 of 123 files, 3 of 30 people"


def test_a_set_may_be_one_table(server):
    Path("datasets.toml").write_text(f'[mine]\nurl = "{server.url.replace(".zip", ".csv?raw=1")}"')
    server.reply = 200, samples.text(samples.rows()).encode(), None
    assert list(fetch("mine").artifact.manifest.files) == ["set.csv"]
    assert preprocess("mine").subjects["test"] == ["dee"]


def test_the_wrong_sets_archive_is_refused():
    Path("copy.zip").write_bytes(ARCHIVE)
    with pytest.raises(HarError, match="none of the files of hapt"):
        fetch("hapt", Path("copy.zip"))


def test_a_pickle_that_is_not_the_published_one_is_never_loaded():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path("copy").mkdir()
    np.save("copy/watch_dataset.npy", np.array(Trap()), allow_pickle=True)
    fetch("shoulder", Path("copy"))
    with pytest.raises(HarError, match="not the published one"):
        preprocess("shoulder")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [("[mine", "not valid TOML"), ("[mine]\nurll = 'x'", "mine.urll"), ("['../up']", "only letters")],
)
def test_a_mistake_in_a_users_catalogue_is_named(content, cause):
    Path("datasets.toml").write_text(content)
    with pytest.raises(HarError, match=cause):
        catalogue()


@pytest.fixture
def wheel_hash(monkeypatch):
    """A folder that holds one wheel is pip's only source."""
    content = zipped(
        {
            "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
            "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
    )
    Path("index").mkdir()
    Path("index/tiny-1.0-py3-none-any.whl").write_bytes(content)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", Path("index").resolve().as_uri())
    return hashlib.sha256(content).hexdigest()


def test_two_processes_get_one_wheel_which_then_needs_no_index(wheel_hash):
    call = f"wheel_file('tiny==1.0', '{wheel_hash}')"
    script = f"from har_cli.data.sources.download import wheel_file; print({call})"
    processes = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in "ab"
    ]
    paths = {process.communicate()[0].strip() for process in processes}
    Path("index/tiny-1.0-py3-none-any.whl").unlink()
    assert paths == {str(download.wheel_file("tiny==1.0", wheel_hash))} == set(map(str, cached_files()))


def test_a_wheel_with_another_hash_is_refused(wheel_hash):
    with pytest.raises(HarError, match="does not have the SHA-256"):
        download.wheel_file("tiny==1.0", wheel_hash[::-1])
    assert cached_files() == []


def test_the_list_can_be_read_at_80_columns(har, monkeypatch):
    monkeypatch.setattr(output, "console", lambda: Console(width=80))
    lines = har("fetch", "--list").out.splitlines()
    assert any("uci-har" in line and "daily activities, phone at the waist" in line for line in lines)
