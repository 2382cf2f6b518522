"""Which sections an artifact's page has, and the page as HTML."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jinja2

from har_cli import __version__
from har_cli.artifacts import Artifact, Task, tasks_of
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.paths import TEMPLATES
from har_cli.report import data, device, events, results, scores, suspects
from har_cli.report.blocks import Block, Section, Table, Tile
from har_cli.report.formatting import facts, words
from har_cli.report.lineage import Lineage

GENERATOR = '<meta name="generator" content="har'  # how every page is known for one of ours
_MOST_TILES = 6
_SECTIONS_BY_KIND: dict[str, tuple[str, Callable[[Artifact], Section]]] = {
    "raw": ("Data", data.raw_section),
    "sweep": ("Sweep", results.sweep_section),
    "zsl": ("Results", results.metrics_section),
    "explanation": ("Explanations", results.explanation_section),
}


def _tiles(lineage: Lineage) -> list[Tile]:
    tiles, model = scores.tiles(lineage), lineage.nearest("model")
    if costs := device.tiles(lineage.nearest("firmware"), lineage.nearest("bench")):
        return tiles + costs
    if model:
        tiles.append(Tile("Parameters", f"{model.metrics['parameters']:,}"))
    if lineage.windows and len(tiles) < 3:
        tiles += data.tiles([windows.info for windows in lineage.windows.values()])
    return tiles


def _title(lineage: Lineage) -> str:
    family = lineage.scored.info.family if lineage.scored else ""
    sources = lineage.windows.values() or [lineage.nearest("raw")]
    names = ", ".join(source.info.name for source in sources if source and source.info.name)
    what = " on ".join(filter(None, [family, names]))
    return ": ".join(filter(None, [words(lineage.subject.kind), what]))


def _lineage_section(lineage: Lineage) -> Section:
    absent = [each for each in lineage.ancestors if each.hash not in lineage.present]
    rows = [(each.kind, each.hash[:8], "present") for each in lineage.present.values()]
    rows += [(each.kind, each.hash[:8], each.state) for each in absent]
    blocks: list[Block] = [Table("Artifacts", ("Kind", "Hash", "State"), rows, range(3), wide=True)]
    for each in lineage.present.values():
        given = {**each.manifest.options, "seed": each.manifest.seed, "har": each.manifest.tool}
        blocks.append(facts(f"Options of {each.kind} {each.hash[:8]}", given, folded=True, wide=True))
    lead = "Hashes name the artifacts wherever they are, as in “har list”."
    return Section(f"{lead} What is no longer present is left out of this page." if absent else lead, blocks)


@dataclass
class Page:
    lineage: Lineage
    sections: dict[str, Section] = field(default_factory=dict)  # by title
    suspect_labels: list[suspects.Suspect] = field(default_factory=list)

    def _add(self, title: str, build: Callable[..., Section], *arguments: Any, task: str = "") -> None:
        """One damaged file or moved parent costs a section, and the page says so."""
        heading = f"{title} on {task}" if task else title
        try:
            self.sections[heading] = build(*arguments)
        except HarError as error:
            log.warning("The page has no %s. %s", heading[0].lower() + heading[1:], error)
            self.sections[heading] = Section(f"Left out. {error}")

    def _check_labels(self, model: Task, windows: Artifact) -> Section:
        found = suspects.find(model, windows)
        self.suspect_labels += found
        return suspects.section(model, found)

    @classmethod
    def compose(cls, lineage: Lineage, explain: Callable[[Task, Artifact], Section] | None) -> "Page":
        """`explain` makes the section that explains a model's task on its windows."""
        page, subject, windows = cls(lineage), lineage.subject, lineage.windows
        firmware, bench, model, bits = map(lineage.nearest, ("firmware", "bench", "model", "bits"))
        runnable = [(t, windows[t.name]) for t in (tasks_of(model) if model else ()) if t.name in windows]

        if subject.kind in _SECTIONS_BY_KIND:
            page._add(*_SECTIONS_BY_KIND[subject.kind], subject)
        for task in lineage.tasks:
            if "events" in task.metrics["test"]:
                page._add("Events", events.section, task, task=task.name)
            page._add("Scores", scores.section, task, task=task.name)
        if firmware or bench:
            page._add("Device", device.section, firmware, bench)
        for task, recorded in runnable:
            page._add("Suspect labels", page._check_labels, task, recorded, task=task.name)
        for task, recorded in runnable:
            if explain:
                page._add("Explanations", explain, task, recorded, task=task.name)
        if model:
            page._add("Training", results.training_section, model)
        for name, recorded in windows.items():
            raw = lineage.parent(recorded, "raw")
            page._add("Data", data.windows_section, recorded, raw, bits, task=name)
        page._add("Lineage", _lineage_section, lineage)
        return page

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES / "report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html.j2").render(
            title=_title(self.lineage),
            subject=self.lineage.subject,
            tiles=_tiles(self.lineage)[:_MOST_TILES],
            cautions=scores.cautions(self.lineage),
            sections=self.sections,
            version=__version__,
        )
