"""The layout of --help, which describes a command's main options, and of --help-all, which describes all."""

import textwrap
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from har_cli.cli.guides import GUIDES, Guide
from har_cli.cli.verbs import ENVIRONMENT, JOBS

_WIDEST_NAME = 22  # a longer one gets a line of its own
_SHOWS_ALL = "har.shows_all"  # a key of the context's `meta`


def _print_all_help(ctx: typer.Context, asked: bool) -> None:
    if asked:
        ctx.meta[_SHOWS_ALL] = True
        print(ctx.get_help())
        raise typer.Exit


HelpAll = Annotated[bool, typer.Option("--help-all", callback=_print_all_help, is_eager=True, hidden=True)]


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def _long_flag(option: Any) -> str:
    return max(option.opts, key=len)


def _names(parameter: Any) -> str:
    if _is_argument(parameter):
        return parameter.metavar
    names = ", ".join(sorted(parameter.opts, key=len))
    if parameter.is_flag:
        return " / ".join([names, *parameter.secondary_opts])
    return f"{names} {parameter.metavar}"


def _write_wrapped(formatter: Any, text: str, first: str = "  ", indent: int = 2) -> None:
    """Typer's own wrapping would break a line at the hyphens of a flag."""
    lines = textwrap.wrap(
        text,
        formatter.width,
        initial_indent=first.ljust(indent),
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    formatter.write("".join(f"{line}\n" for line in lines))


def _write_rows(formatter: Any, title: str, rows: Sequence[tuple[str, str]], width: int) -> None:
    formatter.write(f"\n{title}:\n" if rows else "")
    for name, text in rows:
        if len(name) > width:
            formatter.write(f"  {name}\n")
        _write_wrapped(formatter, text, f"  {name}" if len(name) <= width else "", width + 4)


class Commands(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = {job: [(name, verb.summary) for name, verb in JOBS[job].items()] for job in JOBS}
        sections["Options"] = [(_names(each), each.help) for each in list[Any](self.get_params(ctx))]
        sections["Environment variables"] = list(ENVIRONMENT.items())
        width = max(len(name) for rows in sections.values() for name, _ in rows)
        for title, rows in sections.items():
            _write_rows(formatter, title, rows, width)
        formatter.write("\nRun `har COMMAND --help` for a command's examples and options.\n")


class Command(TyperCommand):
    """An argument's metavar is shown as it is written. An option's group is its `rich_help_panel`."""

    @property
    def guide(self) -> Guide:
        return GUIDES.get(self.name or "", Guide("", {}))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_names(each) for each in self.params if _is_argument(each)), "[OPTIONS]"]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        for paragraph in filter(None, (self.help, self.guide.about)):
            formatter.write("\n")
            _write_wrapped(formatter, paragraph)
        _write_rows(formatter, "Examples", list(self.guide.examples.items()), width=2)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters: list[Any] = [each for each in list[Any](self.params) if not each.hidden]
        options = {_long_flag(each): each for each in parameters if not _is_argument(each)}
        main = [options.pop(flag) for flag in self.guide.main_options.split()]
        described = {"Arguments": list(filter(_is_argument, parameters)), "Main options": main}
        ungrouped = "More options" if main else "Options"
        others: dict[str, list[Any]] = {ungrouped: []}
        for option in options.values():
            others.setdefault(option.rich_help_panel or ungrouped, []).append(option)

        shows_all = not main or ctx.meta.get(_SHOWS_ALL)
        if shows_all:
            described |= others
        lengths = [len(_names(each)) for group in described.values() for each in group]
        width = max((length for length in lengths if length <= _WIDEST_NAME), default=_WIDEST_NAME)
        for title, group in described.items():
            _write_rows(formatter, title, [(_names(each), each.help) for each in group], width)
        if not shows_all:
            formatter.write(f"\nOther options, which `{ctx.command_path} --help-all` describes:\n")
            _write_wrapped(formatter, ", ".join(options))
