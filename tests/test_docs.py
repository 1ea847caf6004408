"""The manual names what exists, and all of it."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from ppcv.cli.main import build_app
from ppcv.core.model.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = get_command(build_app()).commands


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_flags_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor
    for name, rest in re.findall(r"(?m)(?:^|`|local |ray )ppcv ([a-z]+)([^`#\n]*)", text):
        if name in COMMANDS:
            known = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
            assert set(re.findall(r" \[?(--[a-z-]+)", rest)) <= known


def test_every_setting_and_command_is_documented():
    settings, commands = ((ROOT / f"docs/{n}.md").read_text() for n in ("settings", "commands"))
    assert [name for name in Settings.model_fields if f"`{name}`" not in settings] == []
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_the_glossary_stays_short():
    rows = re.findall(r"(?m)^\| (?!Term )", (ROOT / "docs/glossary.md").read_text())
    assert 0 < len(rows) <= 25


def test_the_help_lists_every_command_with_its_whole_summary(ppcv):
    printed = " ".join(ppcv("--help").out.split())
    for name, command in COMMANDS.items():
        assert f"{name} {' '.join(command.help.splitlines()[0].split())}" in printed
    assert "Commands:" not in printed
