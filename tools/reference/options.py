"""Tables of options."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from har_cli.cli.command import Entry
from har_cli.models.options import FAMILY_OPTIONS, parse_options
from har_cli.models.options.networks import SIZES
from har_cli.options import Argument, flag_for
from tools.reference.fields import PLAIN_TYPES, alternatives
from tools.reference.markdown import prose, table, ticked

_SHAPES = {bool: "flag", Sequence: "list", Mapping: "pairs"}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def long_flag(entry: Entry) -> str:
    return entry.option.label(entry.name)


def _limits(annotation: Any) -> dict[str, float]:
    """The bounds that pydantic checks, wherever in the annotation they stand."""
    found = {sign: getattr(annotation, key) for key, sign in _BOUNDS.items() if hasattr(annotation, key)}
    for part in (*get_args(annotation), *getattr(annotation, "metadata", ())):
        found |= _limits(part)
    return found


def _type(entry: Entry) -> str:
    if entry.kind in _SHAPES:
        return _SHAPES[entry.kind]
    if entry.option.metavar == "SIZE":
        return "bytes, or a size in kB or MB"
    names = [
        ticked(get_args(each)) if get_origin(each) is Literal else PLAIN_TYPES.get(each, "text")
        for each in alternatives(entry.annotation)
    ]
    limits = " and ".join(f"{sign} {value:,.12g}" for sign, value in _limits(entry.annotation).items())
    return f"{' or '.join(names)} {limits}"


def _name(entry: Entry) -> str:
    if isinstance(entry.option, Argument):
        return f"`{entry.metavar}`"
    names = ", ".join(entry.option.flags(entry.name))
    if entry.kind is bool:
        return f"`{names}`"
    return f"`{names} {'NAME' if entry.kind is Literal else entry.metavar}`"


def _row(entry: Entry) -> tuple[str, ...]:
    text, _, default = entry.help.partition(" Default: ")
    if text.endswith(" Required."):
        text, default = text.removesuffix(" Required."), "required"
    keeps_its_name = long_flag(entry) in (flag_for(entry.name), "--json")
    if not keeps_its_name and not isinstance(entry.option, Argument):
        value = f"={not entry.default}" if entry.kind is bool else ""
        text += f" In Python it is `{entry.name}{value}`."
    return _name(entry), _type(entry), prose(default.removesuffix(".")), prose(text)


def options_table(entries: Iterable[Entry]) -> str:
    arguments_first = sorted(entries, key=lambda entry: not isinstance(entry.option, Argument))
    return table(("Option", "Type", "Default", "Meaning"), map(_row, arguments_first))


def _values_table(entries: Iterable[Entry], columns: Mapping[str, Any]) -> str:
    """The value of each option in each parsed set of options, where they are not all the same."""
    rows = []
    for entry in entries:
        values = [getattr(options, entry.name, None) for options in columns.values()]
        if len({value for value in values if value is not None}) > 1:
            cells = ["" if value is None else entry.as_typed(value) for value in values]
            rows.append((f"`{long_flag(entry)}`", *cells))
    return table(("Option", *columns), rows)


def defaults_by_model(entries: Sequence[Entry]) -> Iterator[str]:
    """`entries` are the options of `har train` that the model families declare."""
    families = {family: parse_options(family, {}) for family in FAMILY_OPTIONS}
    taken = [
        (f"`{family}`", ticked(long_flag(entry) for entry in entries if hasattr(options, entry.name)))
        for family, options in families.items()
    ]
    yield from ("### Options by model", table(("`--model`", "Takes"), taken))
    yield "### Defaults by model"
    yield "These defaults differ between the models. An empty cell is an option that the model does not take."
    yield _values_table(
        entries, {k: options for k, options in families.items() if hasattr(options, "epochs")}
    )
    yield "For `kan` and `cnn`, `--size` sets these:"
    sizes = {size: parse_options("kan", {"size": size}) for size in SIZES}
    yield _values_table((entry for entry in entries if entry.name != "size"), sizes)
    for family, options in FAMILY_OPTIONS.items():
        for preset, values in options.presets.items():
            typed = {**values, **{e.name: e.as_typed(values[e.name]) for e in entries if e.name in values}}
            yield f"For `{family}`, `--preset {preset}` sets these:"
            yield table(("Option", "Value"), [(f"`{flag_for(name)}`", typed[name]) for name in values])
