"""A command's `--help`: its options in groups, and none of Python's types."""

from typing import Any

from typer.core import TyperCommand


def _names(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    names = ", ".join(sorted(parameter.opts, key=len))
    if parameter.is_flag:
        return " / ".join([names, *parameter.secondary_opts])
    return f"{names} {parameter.metavar}"


def _text(parameter: Any) -> str:
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return parameter.help
    if parameter.required:
        return f"{parameter.help} Required."
    return parameter.help + f" Default: {parameter.default}." * (parameter.default is not None)


class Command(TyperCommand):
    """An argument's metavar is shown as it is written. An option's group is its `rich_help_panel`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_names(own) for own in self.params if own.param_type_name == "argument"), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        parameters: list[Any] = self.get_params(ctx)
        for own in parameters:
            if not own.hidden:
                usual = "Arguments" if own.param_type_name == "argument" else "Options"
                group = getattr(own, "rich_help_panel", None) or usual
                groups.setdefault(group, []).append((_names(own), _text(own)))
        for title, rows in groups.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=26)
