"""The data sets that har knows by name: its own datasets.toml, and then the user's."""

import os
import re
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data.settings import Settings
from har_cli.errors import HarError
from har_cli.paths import CATALOGUE, cache_dir
from har_cli.recipe import Channel, Quantity

USERS_READER = "recordings"


class Sensor(BaseModel, frozen=True, extra="forbid"):
    name: str  # The start of its channels' names.
    quantity: Quantity = "other"  # What it measures.
    unit: str = ""  # The unit in the files.
    site: str = ""  # Where it is worn.
    # The ends of its channels' names: x, y and z by default, and none for one value.
    parts: tuple[str, ...] = ("x", "y", "z")

    @property
    def channels(self) -> tuple[Channel, ...]:
        shared = {"unit": self.unit, "quantity": self.quantity, "sensor": self.name, "site": self.site}
        return tuple(
            Channel.model_validate(
                {"name": f"{self.name}_{part}" if part else self.name, **shared}
                | ({"axis": part} if part in ("x", "y", "z") else {})
            )
            for part in self.parts or ("",)
        )


class Dataset(BaseModel, frozen=True, extra="forbid"):
    name: str  # It comes from the heading of the set's table, as in [rehab].
    title: str = ""  # The description that `har fetch` shows.
    url: str | None = None  # The address of an archive or of one table. Without it, --from is needed.
    wheel: str | None = None  # A package for pip to fetch, as NAME==VERSION, in place of `url`.
    # The checksum of the download. A `wheel` must have one.
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    licence: str = ""  # The terms of use.
    citation: str = ""  # The work to cite.
    # The reader of a built-in set, for another copy of it. By default the files are read as your own
    # recordings are.
    reader: str = USERS_READER
    # Patterns for the ends of the paths to keep, such as `*/*.csv`. What comes before the match is dropped.
    # By default all files are kept.
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # The same, for files that the licence says must stay with the data.
    # The number of files in a whole copy, so that a partial one is reported.
    file_count: PositiveInt | None = None
    people: PositiveInt | None = None  # The number of people in a whole copy.
    # Give "ios" for Apple's devices, whose acceleration has the opposite sign.
    platform: Literal["ios", ""] = ""
    classes: tuple[str, ...] = ()  # The classes, in the order of their numbers.
    sensors: tuple[Sensor, ...] = ()  # For a built-in reader, the sensors in the order of the files' columns.
    # Any options of `har preprocess`, with _ for -. It may also have `inputs`, the stored channels that
    # models use by default.
    defaults: Settings = Settings()
    presets: dict[str, Settings] = {}  # Further sets of such options, by their name for --preset.
    reading: str = ""  # What its reader does that a user should know.
    tried_on: str = ""  # The files that its reader has been run on.

    @model_validator(mode="after")
    def _is_fetchable(self) -> Self:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError("a name has only letters, digits, '.', '-' and '_'")
        if self.wheel and (self.url or not self.sha256):
            raise ValueError("a wheel needs a sha256, and no url")
        return self

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for sensor in self.sensors for channel in sensor.channels)

    def count(self, names: Iterable[str]) -> int:
        """How many of these fetched files are data."""
        return sum(not any(fnmatchcase(name, note) for note in self.notes) for name in names)

    @property
    def identity(self) -> dict[str, object]:
        """The keys that decide which files a fetch brings."""
        return self.model_dump(mode="json", include={"name", "url", "wheel", "sha256", "files"})

    @property
    def cached_at(self) -> Path:
        return cache_dir() / "datasets" / self.name


def read_catalogue(path: Path) -> dict[str, Dataset]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise HarError(f"{path} is not valid TOML: {error}. Correct it.") from error
    found = {}
    for name, table in tables.items():
        try:
            found[name] = Dataset.model_validate(table | {"name": name} if isinstance(table, dict) else table)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, (name, *first["loc"])))
            raise HarError(
                f"{path}, {key}: {first['msg']}. docs/reference/datasets.md lists the keys."
            ) from error
    return found


def catalogue() -> dict[str, Dataset]:
    """Every set by name. `HAR_DATASETS`, or else ./datasets.toml, adds or replaces sets."""
    added = Path(os.environ.get("HAR_DATASETS") or "datasets.toml")
    return read_catalogue(CATALOGUE) | (
        read_catalogue(added) if added.is_file() or os.environ.get("HAR_DATASETS") else {}
    )


def find_dataset(name: str) -> Dataset | None:
    sets = catalogue()
    return sets.get(name) or next((d for d in sets.values() if d.name.casefold() == name.casefold()), None)


def cached(dataset: Dataset) -> Artifact | None:
    """The cache's copy, if it was fetched under the catalogue's present entry."""
    try:
        raw = artifacts.read(dataset.cached_at, "raw")
    except HarError:
        return None
    # A copy from before its entry had a checksum is as good as one that --from brought.
    ignored = (
        () if raw.manifest.options.get("sha256") or dataset.reader == USERS_READER else ("url", "sha256")
    )
    same = all(
        raw.manifest.options.get(key) == value
        for key, value in dataset.identity.items()
        if key not in ignored
    )
    return raw if same else None
