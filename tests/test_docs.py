import re
import shlex
from pathlib import Path

import pytest
import typer.main

from har_cli.cli import application
from har_cli.data.sources.catalogue import catalogue
from tests.synthetic import write_windows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def commands_in(page):
    for block in re.findall(r"```(?:sh)?\n(.*?)```", text_of(page), re.DOTALL):
        for command in re.split(r"\n|&&", block.replace("\\\n", " ")):
            if command.strip().startswith("har "):
                yield shlex.split(command, comments=True)[1:]


def test_the_readmes_commands_end_on_a_bench_with_no_mismatch(har):
    if not catalogue()["shoulder"].cached_at.exists():
        pytest.skip("shoulder is not in the cache; `make test` fetches it")
    results = [har(*command, "--json").json for command in commands_in(PAGES[0])]
    assert results[-1]["mismatches"] == 0


def test_the_manuals_new_board_passes_bench(har):
    files = re.findall(
        r"```\w+\n((?:#|/\*) (my-board/\S+).*?)```", text_of(ROOT / "docs/boards.md"), re.DOTALL
    )
    Path("my-board").mkdir()
    for text, name in files:
        Path(name).write_text(text)
    write_windows()
    har("train", "--epochs", 1)
    har("quantize")
    har("export", "--board", "my-board")
    assert har("bench", "--json").json["mismatches"] == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_in_an_example_exists(page):
    verbs = typer.main.get_command(application()).commands
    for verb, *words in commands_in(page):
        known = {name for option in verbs[verb].params for name in (*option.opts, *option.secondary_opts)}
        assert {word.split("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
