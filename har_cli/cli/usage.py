"""`--help`: commands and options in groups, and none of Python's types."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from har_cli.cli.verbs import JOBS, VERBS


def _names(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    names = ", ".join(sorted(parameter.opts, key=len))
    if parameter.is_flag:
        return " / ".join([names, *parameter.secondary_opts])
    return f"{names} {parameter.metavar}"


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, VERBS))
        for job, verbs in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), verb.summary) for name, verb in verbs.items()])


class Command(TyperCommand):
    """An argument's metavar is shown as it is written. An option's group is its `rich_help_panel`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_names(each) for each in self.params if each.param_type_name == "argument"), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        parameters: list[Any] = self.get_params(ctx)
        for each in parameters:
            if not each.hidden:
                usual = "Arguments" if each.param_type_name == "argument" else "Options"
                group = getattr(each, "rich_help_panel", None) or usual
                groups.setdefault(group, []).append((_names(each), each.help))
        for title, rows in groups.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=26)
