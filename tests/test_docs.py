"""The examples in the README and docs/ run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from condlca.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


COMMANDS = {
    shlex.join(words)
    for page in PAGES.values()
    for block in blocks(page, "sh")
    for command in re.split(r"&&|\n", block.replace("\\\n", " "))
    if (words := shlex.split(command, comments=True))[:1] == ["condlca"] and "--example" in words
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page, "python")])
def test_python_examples_run_and_print_the_numbers_in_their_comments(name, capsys):
    namespace = {}
    for block in blocks(PAGES[name], "python"):
        exec(compile(block, name, "exec"), namespace)
        printed = capsys.readouterr().out.splitlines()
        promised = re.findall(r"^print\(.*\)  # (-?[\d.]+)$", block, re.M)
        assert [number for number in promised if number not in printed] == []


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_commands_that_need_no_file_run(command, capsys):
    assert main(shlex.split(command)[1:]) == 0
    assert "subjects" in capsys.readouterr().out


def test_the_first_command_of_the_readme_is_among_them():
    assert "condlca analyze --example carcinoma" in COMMANDS
