"""Help, the reference and completion."""

import re
import shlex

import pytest

from ant_cli.cli.main import root
from scripts.generate_reference import PAGE, commands, render
from tests.support.workspace import REPOSITORY

COMMANDS = dict(commands())
PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), REPOSITORY / "samples/README.md"]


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


def commands_in(text):
    blocks = "".join(re.findall(r"(?ms)^```(?:sh|console)\b.*?^```", text)).replace("\\\n", "")
    return re.findall(r"^(?:\$ |.*\| )?(ant [^`\n]*)$", blocks.replace(" && ", "\n"), re.M)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_command_in_the_docs_is_accepted():
    assert len([parse(line) for page in PAGES for line in commands_in(page.read_text())]) > 40


def test_a_command_that_is_continued_is_read_whole():
    [line] = commands_in("```sh\nant plan agents \\\n  --prune\n```\n")
    assert line.split() == ["ant", "plan", "agents", "--prune"]


def test_every_link_leads_to_a_file_and_a_heading():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_a_link_to_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "## Use `--local`, or not\n```sh\n# comment\n```\n"
        "[1](#use---local-or-not) [2](a.md#use---local-or-not) [3](#comment) [4](a.md#gone) [5](b.md)"
    )
    assert list(broken_links(page)) == ["#comment", "a.md#gone", "b.md"]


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
        "_ANT_COMPLETE": "bash_complete",
        "COMP_WORDS": f"ant {typed}",
        "COMP_CWORD": typed.count(" ") + 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(SystemExit):
        root(prog_name="ant")
    assert capfd.readouterr().out.replace("plain,", "").split() == offered


@pytest.mark.parametrize(("shell", "script"), [("bash", ".bash_completions/ant.sh"), ("zsh", ".zfunc/_ant")])
def test_completion_is_installed_once_and_keeps_the_start_up_file(project, monkeypatch, shell, script):
    monkeypatch.setenv("HOME", str(project.root))
    monkeypatch.setenv("SHELL", f"/bin/{shell}")
    project.write(f".{shell}rc", "alias a=b")
    project.ant("--install-completion")
    project.ant("--install-completion")
    assert project.read(f".{shell}rc") == f"alias a=b\nsource '{project.root / script}'\n"
    assert f"_ANT_COMPLETE={shell}_complete" in project.read(script)
    assert project.ant("--show-completion").out.strip() == project.read(script).strip()


def test_the_quick_id_is_the_same_as_the_parsed_one(team):
    assert team.start("id", "lead").communicate() == (team.ant("id", "lead").out, "")
    assert team.start("id", "nobody").communicate() == ("", team.ant("id", "nobody", code=1).err)
