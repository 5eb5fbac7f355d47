"""Top-level keys that start with `$` are for editors: never sent, and never lost."""

import yaml

from tests.support.workspace import MODEL, TOOLSET

NOTES = {"$schema": "./schema.json", "$comment": "Ours."}
LOOKUP = {
    "type": "custom",
    "name": "lookup",
    "description": "d",
    "input_schema": {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"},
}


def write_project(project, notes):
    project.resource("tools/kit.yaml", **notes, **TOOLSET)
    project.write("tools/list.yaml", yaml.safe_dump([*([notes] if notes else []), notes | LOOKUP]))
    project.resource("tools/blank.yaml", **notes)
    project.resource("agents/blank.yaml", **notes)
    project.resource("agents/a.md", "Work.", **notes, model=MODEL, tools=["../tools/*"])
    project.resource("environment.yaml", **notes, name="e")
    project.resource("memory_stores/m.yaml", **notes, name="m")
    project.resource("vaults/v.yaml", **notes, display_name="v")
    project.resource("deployment.md", "Go.", **notes, agent="agents/a.md", environment_id="environment.yaml")


def test_they_are_neither_sent_nor_hashed(project):
    write_project(project, NOTES)

    assert "no problems" in project.ant("validate", "--strict").err
    assert len(project.apply().rows("created")) == 5
    assert project.stored("agents/a.md")["tools"][1]["input_schema"] == LOOKUP["input_schema"]

    write_project(project, {})
    project.assert_converged()
    assert "edited" not in project.ant("status").out


def test_a_vault_takes_only_two_of_them(project):
    project.resource("vaults/v.yaml", **{"$token": "hunter2"}, display_name="v")
    errors = project.plan("vaults/v.yaml", code=1).err
    assert ("not `$token`" in errors, "hunter2" in errors) == (True, False)


def test_pull_keeps_them(project):
    write_project(project, NOTES)
    project.apply()
    tools = [TOOLSET | {"default_config": {"enabled": False}}, LOOKUP | {"description": "New."}]
    project.change_on_server("agents/a.md", name="Renamed", tools=tools)
    project.change_on_server("vaults/v.yaml", display_name="w")

    project.ant("pull")

    assert project.read("agents/a.md").startswith(
        "---\n$schema: ./schema.json\n$comment: Ours.\nname: Renamed\n"
    )
    assert yaml.safe_load(project.read("tools/kit.yaml")) == NOTES | tools[0]
    assert yaml.safe_load(project.read("tools/list.yaml")) == [NOTES, NOTES | tools[1]]
    assert yaml.safe_load(project.read("vaults/v.yaml")) == NOTES | {"display_name": "w"}
    assert project.plan().rows("update") == ["./deployment.md"], "only its pin is behind"


def test_mv_and_migrate_keep_them(project):
    project.agent("b")
    project.resource("agents/a.yaml", **NOTES, model=MODEL, callable_agents=["./b.md"])

    project.ant("mv", "agents/a.yaml", "agents/lead.yaml")
    project.ant("migrate")

    assert yaml.safe_load(project.read("agents/lead.yaml")).items() > NOTES.items()
