"""Which sections an artifact's page has, and the page as HTML."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import jinja2

from har_cli import __version__
from har_cli.artifacts import Artifact, tasks_of
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.paths import TEMPLATES
from har_cli.report import data, device, quality
from har_cli.report.blocks import Block, Section, Table, Tile, facts, percent, words

GENERATOR = '<meta name="generator" content="har'  # how every page is known for one of ours
_MOST_TILES = 6
_ZERO_SHOT = ("zsl_accuracy", "seen_accuracy", "unseen_accuracy", "harmonic_mean", "chance")
_OWN_SECTIONS = ("raw", "windows", "bits", "model", "program", "firmware", "bench", "explanation", "sweep")


@dataclass(frozen=True)
class Page:
    title: str
    subject: Artifact
    tiles: list[Tile]
    sections: list[Section]

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES / "report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html.j2").render(page=self, version=__version__)


def _tiles(subject: Artifact, chain: Mapping[str, Artifact]) -> list[Tile]:
    own = subject.manifest.metrics
    tiles = [Tile(words(key), percent(own[key])) for key in _ZERO_SHOT if key in own]
    scored = chain.get("program") or chain.get("model") or chain.get("sweep")
    if scored and (test := scored.manifest.metrics.get("test")) and test["accuracy"] is not None:
        note = "mean of the tasks" if "tasks" in scored.info else f"macro F1 {percent(test['macro_f1'])}"
        tiles.append(Tile("Test accuracy", percent(test["accuracy"]), note))
    elif scored and "last_performance" in (learned := scored.manifest.metrics):
        tiles.append(Tile("Last performance", percent(learned["last_performance"]), "weighted F1"))
        tiles.append(Tile("Forgetting", percent(learned["forgetting"]), f"{len(scored.info['tasks'])} tasks"))
    if costs := device.tiles(chain.get("firmware"), chain.get("bench")):
        return tiles + costs
    if "model" in chain:
        tiles.append(Tile("Parameters", f"{chain['model'].manifest.metrics['parameters']:,}"))
    if "windows" in chain and len(tiles) < 4:
        info = chain["windows"].info
        tiles.append(Tile("Classes", f"{len(info['classes']):,}"))
        tiles.append(
            Tile("People" if info["split_by"] == "person" else "Groups", f"{len(info['subjects']):,}")
        )
        tiles.append(
            Tile("Rate", f"{info['recipe']['rate_hz']:g} Hz", f"{info['recipe']['window']} samples a window")
        )
    return tiles


def _title(subject: Artifact, chain: Mapping[str, Artifact]) -> str:
    scored = chain.get("program") or chain.get("model")
    family = tasks_of(scored)[0].info["family"] if scored else ""
    name = next((chain[kind].info["name"] for kind in ("windows", "raw") if kind in chain), "")
    what = " on ".join(filter(None, [family, name]))
    return words(subject.kind) + (what and f": {what}")


def _lineage(present: Sequence[Artifact], absent: Sequence[tuple[str, str, str]]) -> Section:
    rows = [(own.kind, own.hash[:8], "present") for own in present]
    rows += [(kind, digest[:8], state) for kind, digest, state in absent]
    blocks: list[Block] = [Table("Artifacts", ("Kind", "Hash", "State"), rows, range(3), wide=True)]
    for own in present:
        given = {**own.manifest.options, "seed": own.manifest.seed, "har": own.manifest.tool}
        blocks.append(facts(f"Options of {own.kind} {own.hash[:8]}", given, folded=True, wide=True))
    lead = "Hashes name the artifacts wherever they are, as in “har list”."
    return Section(
        "Lineage", lead + " What is no longer present is left out of this page." * bool(absent), blocks
    )


def compose(
    chain: Mapping[str, Artifact],
    present: Sequence[Artifact],
    absent: Sequence[tuple[str, str, str]],
    explanation: Callable[[], Artifact] | None,
) -> Page:
    """`present` is the subject and its ancestors, and `chain` the nearest of each kind. `absent` has the
    kind, hash and state of the others."""
    subject, sections = present[0], list[Section]()

    def add(title: str, build: Callable[[], Section]) -> None:
        """One damaged file or moved parent costs a section, and the page says so."""
        try:
            sections.append(build())
        except HarError as error:
            log.warning("The page has no %s. %s", title.lower(), error)
            sections.append(Section(title, f"Left out. {error}"))

    if subject.kind == "sweep":
        add("Sweep", lambda: quality.sweep_section(subject))
    elif subject.kind not in _OWN_SECTIONS:
        add("Results", lambda: quality.results_section(subject))
    if subject.kind == "explanation":
        add("Explanations", lambda: quality.explanation_section(subject))
    if scored := chain.get("program") or chain.get("model"):
        sections += quality.score_sections(scored)
    if chain.keys() & {"firmware", "bench"}:
        add("Device", lambda: device.device_section(chain.get("firmware"), chain.get("bench")))
    if explanation:
        add("Explanations", lambda: quality.explanation_section(explanation()))
    if "model" in chain:
        add("Training", lambda: quality.training_section(chain["model"]))
    if "windows" in chain:
        add("Data", lambda: data.windows_section(chain["windows"], chain.get("raw"), chain.get("bits")))
    elif "raw" in chain:
        sections.append(data.raw_section(chain["raw"]))
    sections.append(_lineage(present, absent))
    return Page(_title(subject, chain), subject, _tiles(subject, chain)[:_MOST_TILES], sections)
