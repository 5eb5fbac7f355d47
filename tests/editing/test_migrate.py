"""`ant migrate`."""

import json

import pytest

from tests.support.workspace import MODEL

OFF = {"type": "disabled"}
ADVISOR = {"type": "advisor", "model": MODEL}


def test_the_roster_keeps_its_comments(project):
    project.agent("a")
    project.write(
        "agents/lead.md",
        f"""\
        ---
        model: {MODEL}
        multiagent:
          type: coordinator
          agents:
            # The first opinion.
            - ./a.md  # careful
            - {{type: advisor, model: {MODEL}}}
            - self
        ---
        Lead.
        """,
    )
    assert "workflows: {type: enabled}" in project.ant("migrate").err
    assert project.read("agents/lead.md").split("multiagent:\n")[1] == (
        "  type: multiagent_20261001\n  subagents:\n    type: enabled\n    predefined_agents:\n"
        "      # The first opinion.\n      - ./a.md  # careful\n      - self\n"
        "    inline_agents: {type: disabled}\n  workflows: {type: disabled}\n"
        f"  advisor:\n    type: enabled\n    model: {MODEL}\n---\nLead.\n"
    )
    assert project.ant("migrate").out.startswith("Nothing to migrate")


@pytest.mark.parametrize("indent", ["yaml", None, 4])
@pytest.mark.parametrize(
    ("fields", "has_members", "has_advisor"),
    [
        ({"callable_agents": ["./a.md"]}, True, False),
        ({"multiagent": {"type": "coordinator", "agents": [ADVISOR, "./a.md"]}}, True, True),
        ({"multiagent": {"type": "coordinator", "agents": [ADVISOR]}}, False, True),
    ],
)
def test_the_behaviour_is_the_same(project, indent, fields, has_members, has_advisor):
    project.agent("a")
    name = "agents/lead.yaml" if indent == "yaml" else "agents/lead.json"
    if indent == "yaml":
        project.resource(name, model=MODEL, **fields)
    else:
        project.write(name, json.dumps({"model": MODEL, **fields}, indent=indent))
    project.apply()
    project.ant("migrate", name)

    assert "widens" not in project.apply().out
    members = [{"type": "agent", "id": project.id("agents/a.md"), "version": 1}]
    assert project.stored(name)["multiagent"] == {
        "type": "multiagent_20261001",
        "subagents": {"type": "enabled", "predefined_agents": members, "inline_agents": OFF}
        if has_members
        else OFF,
        "workflows": OFF,
        "advisor": {"type": "enabled", "model": MODEL} if has_advisor else OFF,
    }
    assert indent == "yaml" or json.loads(project.read(name))


def test_one_bad_file_stops_all(project, files):
    project.agent("good", callable_agents=["self"])
    project.agent("bad", callable_agents="self")
    before = files()

    assert "must be a list" in project.ant("migrate", code=1).err
    assert "+multiagent:" in project.ant("migrate", "agents/good.md", "--dry-run").out
    assert files() == before
