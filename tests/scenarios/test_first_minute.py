"""What a newcomer types first either works, or says what does."""

import re
import shlex

import pytest

from tests.support.terminal import Terminal
from tests.support.workspace import MODEL


def suggested(text):
    return shlex.split(re.search("`ant (apply.*?)`", text)[1])


@pytest.mark.parametrize("readme", [False, True])
def test_a_glob_that_finds_no_resource_gives_the_command_that_does(project, readme):
    project.ant("init")
    if readme:
        project.write("README.md", "# Ours\n")
    project.ant(*suggested(project.apply("*.md", code=1).err), "--yes")
    project.ant("run", "lead", "Go.")


def test_the_examples_in_the_help_work_in_the_starter(project):
    project.ant("init")
    for command, *more in (("plan",), ("apply", "--yes"), ("run",)):
        example = re.search(
            rf"^ *(?:Example: )?ant ({command} .*)", project.ant(command, "--help").out, re.M
        )[1]
        project.ant(*shlex.split(example), *more, code=2 if command == "plan" else 0)


@pytest.mark.parametrize("environment", [None, "environment.yaml", "environments/box.yaml"])
def test_agents_that_a_folder_search_passes_over_are_named(project, environment):
    for name in ("lead.md", "team/one.md", "team/two words.md"):
        project.resource(name, "Work.", model=MODEL)
    if environment:
        project.resource(environment, name="box")
    project.ant(*suggested(project.apply(".", code=None).err), "--yes")
    assert len(project.listed("agents")) == 3


def test_the_suggested_environment_works_and_keeps_its_name_in_every_clone(project):
    project.resource("agents/lead.md", "Work.", model=MODEL)
    project.apply(".")
    hint = project.ant("run", "lead", "Go.", code=1).err
    line, path = re.search(r"write the line `(.*)` in (\S+)", hint).groups()
    project.write(path, line)
    project.apply(".")
    project.ant("run", "lead", "Go.")
    assert project.stored(path)["name"] == "sandbox"


@pytest.mark.parametrize(
    ("path", "fields", "is_told"),
    [
        ("environment.yaml", {}, True),
        ("environment.yaml", {"name": "box"}, False),
        ("environment-box.yaml", {}, False),
        ("box/environment.yaml", {}, False),
    ],
)
def test_a_name_that_comes_from_the_clones_folder_draws_a_notice(project, path, fields, is_told):
    project.resource(path, config={"type": "cloud"}, **fields)
    assert ("named after the project's folder" in project.apply(path).err) == is_told


def test_the_suggested_input_schema_is_a_valid_one(project):
    agent = f"model: {MODEL}\ntools:\n- type: custom\n  name: lookup\n  description: Looks up.\n"
    project.write("agents/lead.yaml", agent)
    line = re.search("add `(input_schema.*)`", project.ant("validate", code=1).text)[1]
    project.write("agents/lead.yaml", f"{agent}  {line}\n")
    assert "no problems" in project.ant("validate").text


def test_the_suggested_watch_answers_every_call_and_is_not_broken_at_a_terminal(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lookup = {"type": "custom", "name": "lookup", "description": "Asks.", "input_schema": {"type": "object"}}
    asks = {"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}
    project.resource("agents/lead.md", "Work.", model=MODEL, tools=[lookup, asks])
    schedule = {"type": "cron", "expression": "0 2 * * *", "timezone": "UTC"}
    project.resource("environments/box.yaml", name="box")
    references = {"agent": "../agents/lead.md", "environment_id": "../environments/box.yaml"}
    project.resource("deployments/nightly.md", "Go.", schedule=schedule, **references)
    terminal = Terminal(project, "validate")

    assert terminal.finish() == 0
    command = "`ant sessions watch --deployment deployments/nightly.md --tool lookup=COMMAND --allow TOOL`"
    lines = terminal.text.splitlines()
    assert [line.strip() for line in lines if len(line) > 80] == [f"hint: keep {command}"]
