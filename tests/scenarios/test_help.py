"""Help, the reference and completion."""

import re
import shlex

import pytest

from ant_cli.cli.main import app
from scripts.generate_reference import PAGE, commands, render
from tests.support.workspace import REPOSITORY

COMMANDS = dict(commands())


def test_the_reference_is_what_the_commands_declare():
    assert PAGE.read_text() == render(), "run `make reference`"


def parse(line):
    """Raises unless the line is a command with arguments that it takes."""
    words = shlex.split(re.split(r" [>|#]|\)$", line[line.index("ant ") :])[0])
    [path] = (path for path in COMMANDS if path.split() == words[: path.count(" ") + 1])
    COMMANDS[path].make_context(path, words[path.count(" ") + 1 :])
    return path


@pytest.mark.parametrize("path", COMMANDS)
def test_every_command_has_an_example_that_it_accepts(path):
    assert parse(COMMANDS[path].epilog) == path


def test_every_command_in_the_docs_is_accepted_and_every_link_leads_somewhere():
    lines = []
    for page in [
        REPOSITORY / "README.md",
        REPOSITORY / "samples/README.md",
        *(REPOSITORY / "docs").glob("*.md"),
    ]:
        text = page.read_text()
        lines += re.findall(
            r"^(?:\$ |.*\| )?(ant [^\[\]`\n]*)$",
            "".join(re.findall(r"(?ms)^```(?:sh|console)\n.*?^```", text)),
            re.M,
        )
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert len([parse(line) for line in lines]) > 40


def test_help_lists_every_command_and_a_typo_gets_a_suggestion(project):
    listed = re.findall(r"^  (\w+)  ", project.ant().out, re.M)
    assert listed == list(dict.fromkeys(path.split()[1] for path in COMMANDS))
    assert "'apply'" in project.ant("aply", code=1).err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("run ", ["lead", "nightly", "reviewer"]),
        ("run lead --vault ", ["keys"]),
        ("agents show r", ["reviewer"]),
        ("--local id ", []),
    ],
)
def test_completion_knows_the_tracked_names(team, monkeypatch, capfd, typed, offered):
    monkeypatch.chdir(team.root)
    for name, value in {
        "_ANT_COMPLETE": "complete_bash",
        "COMP_WORDS": f"ant {typed}",
        "COMP_CWORD": typed.count(" ") + 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(SystemExit):
        app(prog_name="ant")
    assert capfd.readouterr().out.split() == offered


def test_the_quick_id_is_the_same_as_the_parsed_one(team):
    assert team.start("id", "lead").communicate() == (team.ant("id", "lead").out, "")
    assert team.start("id", "nobody").communicate() == ("", team.ant("id", "nobody", code=1).err)
