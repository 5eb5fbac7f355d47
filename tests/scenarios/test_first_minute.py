"""What a newcomer types first either works, or says what does."""

import re
import shlex

import pytest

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
