"""Which sections an artifact's page has, and the page as HTML."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2

from har_cli import __version__
from har_cli.artifacts import Artifact, Task, tasks_of
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.paths import TEMPLATES
from har_cli.report import data, device, events, people, power, reading, results, scores, suspects, unknown
from har_cli.report.blocks import Block, Section, Table, Tile
from har_cli.report.formatting import counted, facts, sentences, words
from har_cli.report.lineage import Lineage
from har_cli.report.outliers import Outlier

GENERATOR = '<meta name="generator" content="har'  # how every page is known for one of ours
_SECTIONS_BY_KIND: dict[str, tuple[str, Callable[[Artifact], Section]]] = {
    "raw": ("Data", data.raw_section),
    "sweep": ("Sweep", results.sweep_section),
    "zsl": ("Results", results.zero_shot_section),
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


def _name_of(data: Artifact) -> str:
    """A data set's name, or that of the user's folder."""
    return data.info.name or PurePath(data.manifest.run.get("source", "")).name


def _title(lineage: Lineage) -> str:
    family = lineage.scored.info.family if lineage.scored else ""
    sources = lineage.windows.values() or [lineage.nearest("raw")]
    names = ", ".join(filter(None, (_name_of(source) for source in sources if source)))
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
    lead = "This page was made from these artifacts. “har list” shows the same hashes."
    lost = f"This page leaves out what came from {counted(len(absent), 'artifact')} that it could not find."
    return Section(lead, blocks, concerns=[lost] if absent else [])


class Concern(NamedTuple):
    text: str
    section: str = ""  # the title of the one that has the details


def _of_task(task: str, text: str) -> str:
    return f"{task}: {text}" if task else text


@dataclass
class Page:
    lineage: Lineage
    sections: dict[str, Section] = field(default_factory=dict)  # by title
    summaries: dict[str, str] = field(default_factory=dict)  # by task; "" is for the whole
    concerns: list[Concern] = field(default_factory=list)
    suspect_labels: list[suspects.Suspect] = field(default_factory=list)
    outliers: list[Outlier] = field(default_factory=list)

    def _add(self, title: str, build: Callable[..., Section], *arguments: Any, task: str = "") -> None:
        """One damaged file or moved parent costs a section, and the page says so."""
        heading = f"{title} on {task}" if task else title
        try:
            section = build(*arguments)
        except HarError as error:
            log.warning("The page has no %s. %s", heading[0].lower() + heading[1:], error)
            section = Section(
                f"This section was left out. {error}", concerns=["A section could not be made."]
            )
        self.sections[heading] = section
        self.summaries[task] = sentences(self.summaries.get(task), section.summary)
        place = 0 if section.urgent else len(self.concerns)
        self.concerns[place:place] = [Concern(_of_task(task, text), heading) for text in section.concerns]

    def _add_scores(self, task: Task) -> None:
        test = task.metrics["test"]
        if "events" in test:
            windows, recorded = None, self.lineage.windows.get(task.name)
            with suppress(HarError):  # the section on the data says what is wrong with them
                windows = self.lineage.load(recorded) if recorded else None
            self._add("Events", events.section, task, windows, task=task.name)
        self._add("Scores", scores.section, task, task=task.name)
        if "calibration_error" in test and scores.has_activities(task.info):
            self._add(unknown.title(task), unknown.section, task, task=task.name)
        if task.info.folds:
            self._add("Folds", people.folds_section, task, task=task.name)

    def _suspects(self, windows: Artifact, model: Task | None) -> Section:
        section = reading.section(windows, in_folds=bool(model and model.info.folds))
        if model is None:
            return section
        found = suspects.find(model, self.lineage.load(windows))
        self.suspect_labels += found.stretches
        self.outliers += found.outliers
        return suspects.with_findings(section, model, found)

    @classmethod
    def compose(cls, lineage: Lineage, explain: Callable[[Task, Artifact], Section] | None) -> "Page":
        """`explain` makes the section that explains a model's task on its windows."""
        page, subject, windows = cls(lineage), lineage.subject, lineage.windows
        firmware, bench, model = map(lineage.nearest, ("firmware", "bench", "model"))
        models = {task.name: task for task in (tasks_of(model) if model else ())}
        page.concerns += [Concern(_of_task(*caution)) for caution in scores.cautions(lineage).items()]

        if subject.kind in _SECTIONS_BY_KIND:
            page._add(*_SECTIONS_BY_KIND[subject.kind], subject)
        for task in lineage.tasks:
            page._add_scores(task)
        if firmware or bench:
            page._add("Device", device.section, firmware, bench)
        if power.is_estimated(bench):
            page._add("Power", power.section, bench)
        for name, recorded in windows.items():
            page._add("Suspect recordings", page._suspects, recorded, models.get(name), task=name)
        for name, recorded in windows.items():
            if explain and name in models:
                page._add("Explanations", explain, models[name], recorded, task=name)
        if model:
            page._add("Training", results.training_section, model)
        for name, recorded in windows.items():
            page._add("Data", data.windows_section, lineage, recorded, task=name)
        page._add("Lineage", _lineage_section, lineage)
        return page

    @property
    def summary(self) -> list[str]:
        """What was found: a paragraph for each task, and one for the whole."""
        return [_of_task(task, text) for task, text in self.summaries.items() if text]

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
            tiles=_tiles(self.lineage),
            summary=self.summary,
            concerns=self.concerns,
            sections=self.sections,
            version=__version__,
        )
