"""`har fetch`: a data set's files, from the network or a copy, as a `raw` artifact."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from har_cli import artifacts, files
from har_cli.artifacts import Artifact, history
from har_cli.artifacts.kinds import RawInfo
from har_cli.data.sources.catalogue import USERS_READER, Dataset, cached, catalogue, find_dataset
from har_cli.data.sources.download import download, wheel_file
from har_cli.data.sources.unpack import unpack
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.options import Option, checked


@dataclass(frozen=True)
class Fetched:
    artifact: Artifact
    dataset: Dataset
    files: int
    size_bytes: int
    verified: bool  # it came from an archive with the catalogue's checksum
    reused: bool  # the cache already held it
    csv_files: tuple[Path, ...] = ()  # the files that `csv` asked for


def _unpack(dataset: Dataset, source: Path, target: Path, shown_as: str) -> None:
    if not dataset.count(unpack(source, dataset.files and dataset.files + dataset.notes, target, shown_as)):
        wanted = f" (paths that end in {' or '.join(dataset.files)})" if dataset.files else ""
        raise HarError(
            f"{shown_as} holds none of the files of {dataset.name}{wanted}. Give a copy of that set."
        )


def _fill(dataset: Dataset, source: Path | None, target: Path) -> bool:
    """Put the files in `target`, and say whether a checksum vouches for them."""
    if source is not None:
        _unpack(dataset, source, target, str(source))
        return source.is_file() and files.file_hash(source) == dataset.sha256
    if dataset.wheel and dataset.sha256:
        _unpack(dataset, wheel_file(dataset.wheel, dataset.sha256), target, dataset.wheel)
    elif dataset.url:
        with TemporaryDirectory(dir=target) as scratch:
            download(dataset.url, dataset.sha256, Path(scratch) / "archive")
            _unpack(dataset, Path(scratch) / "archive", target, dataset.url)
    else:
        raise HarError(f"datasets.toml gives no url for {dataset.name}. Give a copy with --from.")
    return dataset.sha256 is not None


def _result(raw: Artifact, dataset: Dataset, reused: bool) -> Fetched:
    names = raw.manifest.files
    size = sum((raw.path / name).stat().st_size for name in names)
    return Fetched(raw, dataset, dataset.count(names), size, raw.manifest.run["verified"], reused)


def _fetch(dataset: Dataset, source: Path | None, out: Path | None, force: bool) -> Fetched:
    destination = out or dataset.cached_at
    if source is not None and (files.is_inside(source, destination) or files.is_inside(destination, source)):
        raise HarError(
            f"The copy is in {source} and the data set would go to {destination}, but one holds the other. "
            "Keep the two folders apart."
        )

    held = None if source or force else cached(dataset)
    if held and not all(map(held.is_intact, held.manifest.files)):
        log.warning(
            "The cached copy of %s has changed since it was fetched. Fetching it again.", dataset.name
        )
        held = None
    if held and out is None:
        history.record(history.Entry.of(held))
        return _result(held, dataset, reused=True)

    with artifacts.create("raw", destination, force=force or out is None, options=dataset.identity) as draft:
        verified = _fill(dataset, held.path if held else source, draft.path)
        if held:
            (draft.path / "manifest.json").unlink(missing_ok=True)
        elif (draft.path / "manifest.json").exists():
            (draft.path / "manifest.json").rename(draft.path / "manifest.json.txt")
        draft.info = RawInfo(name=dataset.name, licence=dataset.licence, citation=dataset.citation)
        origin = {"source": str(source or dataset.url or dataset.wheel), "verified": verified}
        draft.run.update({key: held.manifest.run[key] for key in origin} if held else origin)
    return _result(draft.artifact, dataset, reused=held is not None)


def _with_csv(fetched: Fetched, folder: Path) -> Fetched:
    """The files have the set's default channels and rate, and every chip's units and signs."""
    from har_cli.data.recording import Tally
    from har_cli.data.writing import write_csv_folder
    from har_cli.stages.loading import load_published

    loaded = load_published(fetched.dataset, fetched.artifact, fetched.dataset.defaults, tally := Tally())
    for notice in tally.notices():
        log.info("%s", notice)
    return replace(fetched, csv_files=tuple(write_csv_folder(loaded.stretches, loaded.recipe, folder)))


@checked
def fetch(
    name: str,
    source: Annotated[
        Path | None,
        Option(
            "Take the data set from this zip or tar archive or folder, instead of downloading it. The copy "
            "may be partial.",
            "ARCHIVE_OR_FOLDER",
            flag="--from",
        ),
    ] = None,
    *,
    out: Annotated[
        Path | None,
        Option(
            "Write the data set to this folder, which `har preprocess` also takes. Default: har's cache.",
            "DIR",
            flag="-o --out",
        ),
    ] = None,
    csv: Annotated[
        Path | None, Option("Also write the recordings to this new folder, as ordinary CSV files.", "DIR")
    ] = None,
    force: Annotated[
        bool,
        Option(
            "Fetch the data set again even if it is in the cache, and replace whatever the -o folder holds."
        ),
    ] = False,
) -> Fetched:
    """Put the data set in the cache, or in `out`. `source` is an archive or folder to take it from."""
    dataset = find_dataset(name)
    if dataset is None:
        raise HarError(f"There is no data set {name!r}. Choose from: {', '.join(catalogue())}.")
    if source is not None and not source.exists():
        raise HarError(f"{source} does not exist. Give --from an archive or a folder.")
    if csv is not None and dataset.reader == USERS_READER:
        raise HarError(f"The files of {dataset.name} are ordinary recordings already. Copy them with -o DIR.")
    fetched = _fetch(dataset, source, out, force)
    return fetched if csv is None else _with_csv(fetched, csv)
