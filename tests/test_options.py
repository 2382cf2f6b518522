from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

from har_cli.cli.command import Json, command
from har_cli.cli.usage import Command
from har_cli.errors import HarError
from har_cli.options import Argument, Option, Options, Out, Size, Spread, Tasks, checked


class Oven(Options, frozen=True):
    help_group = "Oven"
    heat: Annotated[int, Field(le=300), Option("Degrees.")] = 180
    minutes: Annotated[float, Option("How long.")] = 20
    fan: Annotated[bool, Option("Blow.", flag="--fan/--no-fan")] = True
    serial: str = ""


class Grill(Oven, frozen=True):
    defaults: ClassVar = {"heat": 250}
    bars: Annotated[tuple[int, ...], Option("Which bars.")] = (1, 2)


class Tin(Options, frozen=True):
    lining: Annotated[dict[str, str] | None, Option("By side.")] = None


@checked
def bake(
    recipes: Annotated[Sequence[Path], Argument("What to bake.", "[RECIPE]...")] = (),
    *,
    tasks: Tasks = None,
    kind: Annotated[Literal["bread", "cake"], Option("What it is.")] = "bread",
    most: Annotated[Size, Option("The largest.", "SIZE")] = 2048,
    rate_hz: Annotated[float | None, Field(gt=0), Option("Stirs.", "HZ", flag="--rate")] = None,
    taste: Annotated[bool, Option("Do not taste.", flag="--no-tasting")] = True,
    layers: Annotated[list[str] | None, Option("Repeat for more.", parse=sorted)] = None,
    oven: Annotated[Mapping[str, Any] | None, Spread(Oven, Grill)] = None,
    quietly: bool = False,
    out: Out = None,
    **tin: Annotated[Any, Spread(Tin)],
):
    return locals()


def run(*words):
    seen = {}

    @command(bake)
    def bake_command(as_json: Json = False, **given):
        seen.update(given, **({"as_json": True} if as_json else {}))

    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(cls=Command)(bake_command)
    ran = CliRunner().invoke(app, words, catch_exceptions=False)
    return seen if ran.exit_code == 0 and not ran.output else " ".join(ran.output.split())


@pytest.mark.parametrize(
    ("words", "given"),
    [
        ("", {}),
        ("a,b c -o d --json", {"recipes": [Path("a,b"), Path("c")], "out": Path("d"), "as_json": True}),
        ('--task a,"b,c" --task d', {"tasks": ["a", "b,c", "d"]}),
        ("--most 1.5kB --rate 2 --no-tasting", {"most": 1536, "rate_hz": 2.0, "taste": False}),
        ("--kind CAKE", {"kind": "cake"}),
        ("--layers b,c --layers a", {"layers": ["a", "b,c"]}),
        ("--heat 90 --no-fan --bars 3,4", {"oven": {"heat": "90", "fan": False, "bars": ["3", "4"]}}),
        ("--lining a=b,c=d --lining e=f=g", {"lining": {"a": "b", "c": "d", "e": "f=g"}}),
    ],
)
def test_a_command_passes_on_what_was_typed_and_no_more(words, given):
    assert run(*words.split()) == given


def test_help_comes_from_the_declarations():
    shown = run("--help")
    for line in (
        "[RECIPE]... What to bake.",
        "--kind bread|cake What it is. Default: bread.",
        "--most SIZE The largest. Default: 2kB.",
        "Oven: --heat N Degrees. Default: 180, but it depends on the model.",
        "--minutes X How long. Default: 20. --fan / --no-fan Blow. Default: on.",
        "--bars A,B Which bars. Default: 1,2.",
    ):
        assert line in shown
    assert "--serial" not in shown and "--quietly" not in shown


@pytest.mark.parametrize(
    ("flag", "name", "value", "message"),
    [
        ("--rate", "rate_hz", "0", "--rate 0: the value must be greater than 0."),
        ("--rate", "rate_hz", "inf", "--rate inf: the value must be a finite number."),
        ("--kind", "kind", "pie", "--kind pie: the value must be 'bread' or 'cake'."),
        ("--most", "most", "big", "--most: 'big' is not a size. Write bytes, as in 20480, or 20kB."),
    ],
)
def test_the_command_line_and_the_library_refuse_alike(flag, name, value, message):
    for call in (lambda: run(flag, value), lambda: bake(**{name: value})):
        with pytest.raises(HarError) as refused:
            call()
        assert str(refused.value) == message


def test_a_mapping_needs_names_and_values():
    with pytest.raises(HarError, match="--lining paper: write it as NAME=VALUE"):
        run("--lining", "paper")


def test_the_library_takes_strings_for_paths():
    got = bake(["a"], out="b", quietly="as it is")
    assert (got["recipes"], got["out"], got["quietly"]) == ([Path("a")], Path("b"), "as it is")


def test_a_model_takes_other_defaults_and_keeps_its_limits():
    assert (Oven().heat, Grill().heat, Grill.parse({"heat": "90"}).heat) == (180, 250, 90)
    with pytest.raises(HarError, match="--heat 301: the value must be less than or equal to 300"):
        Grill.parse({"heat": 301})
    with pytest.raises(HarError, match="--bars does not apply to an oven"):
        Oven.parse({"bars": [1]}, "an oven")
