import re
import shlex

import pytest

from tests.support.workspace import REPOSITORY

SAMPLES = sorted(path.name for path in (REPOSITORY / "samples").glob("*/") if path.name != "github-actions")


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_command_that_init_suggests_applies_every_resource(project, sample):
    suggested = re.search("`ant (.*?)`", project.ant("init", sample).err)[1]
    project.ant(*shlex.split(suggested), "--yes")
    assert {row["state"] for row in project.ant("status", "--format=json").json()} == {"applied"}


def test_init_overwrites_nothing_and_can_be_repeated(project):
    project.write("agents/lead.md", "Mine.")
    assert "agents/lead.md: error: this already exists" in project.ant("init", code=1).err
    assert [path.name for path in project.root.rglob("*.*") if path.is_file()] == ["lead.md"]

    project.delete("agents/lead.md")
    project.ant("init")
    assert "here already" in project.ant("init").err
    assert "support-triage" in project.ant("init", "../ant_cli", code=1).err
