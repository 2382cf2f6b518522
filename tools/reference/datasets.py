"""datasets.md: the catalogue, and the keys that describe a data set."""

import tomllib
from collections.abc import Iterator, Mapping

from har_cli.data.settings import Settings
from har_cli.data.sources.catalogue import Dataset, read_catalogue
from har_cli.paths import CATALOGUE
from tools.reference.fields import Objects
from tools.reference.markdown import ROOT, document, link, prose, table, ticked

_LONGEST_ABBREVIATION = 4


def _settings(settings: Settings) -> str:
    """As a datasets.toml would give them."""
    values = settings.model_dump(exclude_unset=True)
    return "; ".join(
        f"`{name}`: " + (", ".join(map(str, value)) if isinstance(value, tuple) else f"{value:g}")
        for name, value in values.items()
    )


def _sensors(dataset: Dataset) -> str:
    return ", ".join(f"`{sensor.name}` ({sensor.unit or 'unit unknown'})" for sensor in dataset.sensors)


def _activity_names() -> dict[str, str]:
    """The name in activities.toml of each class that it lists as SET/CLASS."""
    activities = tomllib.loads((ROOT / "har_cli/zeroshot/activities.toml").read_text(encoding="utf-8"))
    return {alias: name for name, table in activities.items() for alias in table.get("classes", ())}


def _classes(dataset: Dataset, activity_names: Mapping[str, str]) -> str:
    """An abbreviation is spelled out."""
    shown = []
    for name in dataset.classes:
        in_full = activity_names.get(f"{dataset.name}/{name}", name)
        is_abbreviated = len(name) <= _LONGEST_ABBREVIATION and name not in in_full.split()
        shown.append(f"`{name}` ({in_full})" if is_abbreviated else f"`{name}`")
    return ", ".join(shown)


def _section(dataset: Dataset, activity_names: Mapping[str, str]) -> Iterator[str]:
    source = f"<{dataset.url}>" if dataset.url else dataset.wheel and f"The Python package `{dataset.wheel}`"
    rows = [
        ("Cite", dataset.citation),
        ("Licence", dataset.licence),
        ("Source", source or "Your own download, which you give to `har fetch` with `--from`"),
        ("People", dataset.people),
        ("Classes", _classes(dataset, activity_names)),
        ("Sensors", _sensors(dataset)),
        ("Sites", ticked(dict.fromkeys(sensor.site for sensor in dataset.sensors if sensor.site))),
        ("Defaults", _settings(dataset.defaults)),
        *((f"`--preset {name}`", _settings(preset)) for name, preset in dataset.presets.items()),
        ("Reading", prose(dataset.reading)),
        ("Tried on", prose(dataset.tried_on)),
    ]
    yield f"### {dataset.name}"
    yield table(("", dataset.title), [row for row in rows if row[1]])


def _parts() -> Iterator[str]:
    datasets = read_catalogue(CATALOGUE).values()
    rows = [(link(f"`{d.name}`", d.name), d.title, d.people, len(d.classes), d.licence) for d in datasets]
    yield table(("Name", "Data set", "People", "Classes", "Licence"), rows)
    yield "## The data sets"
    activity_names = _activity_names()
    for dataset in datasets:
        yield from _section(dataset, activity_names)
    objects = Objects(is_toml=True, described_elsewhere={Settings: "[options](commands.md#har-preprocess)"})
    yield "## Keys of datasets.toml"
    yield objects.table(Dataset)
    yield from objects.sections()


def page() -> str:
    return document("Data sets", "`datasets.toml`, and from `har_cli/data/sources/catalogue.py`", _parts())
