"""commands.md: every command, with its options and the keys of its --json."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from har_cli.cli import command_for
from har_cli.cli.command import Entry
from har_cli.cli.guides import GUIDES
from har_cli.cli.verbs import ENVIRONMENT, JOBS, VERBS
from har_cli.data.signal.units import CANONICAL, SECONDS, UNITS
from har_cli.options import Argument, Spread
from har_cli.targets import Board
from tools.reference.fields import Objects
from tools.reference.json_keys import PRINTED_BY
from tools.reference.markdown import code, docstring, document, link, prose, table, ticked
from tools.reference.options import defaults_by_model, long_flag, options_table

_GENERAL = "General options"
_INTRODUCTION = """\
`har COMMAND --help` describes a command's main options, and `--help-all` describes all of them.
A list is written as `A,B` and pairs as `NAME=VALUE,NAME=VALUE`; you can also repeat such an option.
In Python, an option is an argument of the same name, with `_` for `-`.
In JSON, scores are fractions from 0 to 1."""

Key = tuple[str, str]  # an option's flag and help, which are the same in every command that shares it


def _key(entry: Entry) -> Key:
    return long_flag(entry), entry.option.help


def _entries(verb: str) -> list[Entry]:
    return vars(command_for(verb))["entries"]


def _model_options() -> list[Entry]:
    return [entry for entry in _entries("train") if isinstance(entry.declared.marker, Spread)]


def _shared_options() -> list[Entry]:
    """Those that several commands take, other than the models' own."""
    of_models, uses = set(map(_key, _model_options())), defaultdict(list)
    for verb in VERBS:
        for entry in _entries(verb):
            if not isinstance(entry.option, Argument) and _key(entry) not in of_models:
                uses[_key(entry)].append(entry)
    shared = []
    for first, *others in uses.values():
        if any(other.option.group != first.option.group for other in others):
            shared.append(replace(first, option=replace(first.option, group=None)))
        elif others:
            shared.append(first)
    return shared


def _heading(entry: Entry) -> str:
    return entry.option.group or _GENERAL


def _groups(entries: list[Entry]) -> Iterator[str]:
    for heading in dict.fromkeys(map(_heading, entries)):
        yield f"### {heading}"
        yield options_table(entry for entry in entries if _heading(entry) == heading)


def _python(stage: Callable[..., Any]) -> str:
    signature = inspect.signature(stage)
    bare = [each.replace(annotation=each.empty, default=each.empty) for each in signature.parameters.values()]
    call = f"{stage.__module__}.{stage.__name__}{inspect.Signature(bare)}"
    return f"**In Python:** `{call}`. {docstring(stage)}".strip()


def _command(verb: str, stated_under: Mapping[Key, str], objects: Objects) -> Iterator[str]:
    guide, entries = GUIDES[verb], _entries(verb)
    yield f"### har {verb}"
    yield prose(f"{VERBS[verb].summary} {guide.about}".strip())
    yield code("sh", "\n".join(f"# {purpose}\n{line}" for line, purpose in guide.examples.items()))
    yield options_table(entry for entry in entries if _key(entry) not in stated_under)
    shared = defaultdict(list)
    for entry in entries:
        if _key(entry) in stated_under:
            shared[stated_under[_key(entry)]].append(long_flag(entry))
    yield "\n".join(f"- {link(heading, heading)}: {ticked(flags)}" for heading, flags in shared.items())
    yield from map(_python, vars(command_for(verb))["stages"])
    for options, classes in PRINTED_BY[verb].items():
        yield f"**With `{f'{options} --json'.strip()}`** it prints these keys:"
        yield objects.table(*classes)


def _units() -> Iterator[str]:
    yield "## Units"
    yield "A column's header, `--units` and `--input-scale` may use these, in their usual spellings:"
    rows = [
        (quantity.replace("_", " "), f"`{stored}`", ticked(u.name for u in UNITS if u.quantity == quantity))
        for quantity, stored in CANONICAL.items()
    ]
    yield table(("Quantity", "Stored as", "Read as"), [*rows, ("time", "`s`", ticked(SECONDS))])


def _parts() -> Iterator[str]:
    shared, of_models = _shared_options(), _model_options()
    stated_under = {_key(entry): _heading(entry) for entry in shared + of_models}
    objects = Objects(described_elsewhere={Board: "[Board](boards.md#boardtoml)"})
    yield _INTRODUCTION
    index = [(job, ", ".join(link(f"`{verb}`", f"har {verb}") for verb in JOBS[job])) for job in JOBS]
    appendices = "Shared options", "Model options", "JSON objects", "Units", "Environment variables"
    index.append(("Look up", ", ".join(link(title, title) for title in appendices)))
    yield table(("Job", "Commands"), index)
    for job, verbs in JOBS.items():
        yield f"## {job}"
        for verb in verbs:
            yield from _command(verb, stated_under, objects)
    yield "## Shared options"
    yield from _groups(shared)
    yield "## Model options"
    yield from _groups(of_models)
    yield from defaults_by_model(of_models)
    yield "## JSON objects"
    yield from objects.sections()
    yield from _units()
    yield "## Environment variables"
    yield table(("Variable", "Meaning"), [(f"`{name}`", prose(text)) for name, text in ENVIRONMENT.items()])


def page() -> str:
    source = (
        "the options in `har_cli/stages`, from `har_cli/cli/guides.py`, and from the types of the results"
    )
    return document("Commands", source, _parts())
