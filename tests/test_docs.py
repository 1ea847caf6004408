"""The manual names what exists, and all of it."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from ppcv.cli.main import build_app
from ppcv.core.model.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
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
