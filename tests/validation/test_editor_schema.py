import json
from contextlib import redirect_stdout
from functools import cache
from io import StringIO

import pytest
from jsonschema import Draft7Validator, validators

from ant_cli.cli.main import main
from ant_cli.project.documents import read_document
from ant_cli.validation.editor_schema import SCHEMA_NAMES
from tests.support.workspace import MODEL, REPOSITORY, TOOLSET, roster
from tests.validation.cases import VALID
from tests.validation.projects import SERVER, load

AGENT = {"model": MODEL}
DEPLOYMENT = {"agent": "./a.md", "environment_id": "./e.yaml"}


@cache
def printed(name):
    with redirect_stdout(StringIO()) as out:
        assert main(["schema", name]) == 0
    return json.loads(out.getvalue())


def faults(name, fields):
    return [error.message for error in Draft7Validator(printed(name)).iter_errors(fields)]


@pytest.mark.parametrize("name", SCHEMA_NAMES)
def test_it_is_a_json_schema(name):
    assert validators.validator_for(printed(name)) is Draft7Validator
    Draft7Validator.check_schema(printed(name))


def test_every_sample_file_is_accepted():
    samples = [path for path in REPOSITORY.glob("samples/*/") if any(path.rglob("*.md"))]
    files = {r.file: r.kind.name for sample in samples for r in load(sample, {}).values()}
    files |= dict.fromkeys(REPOSITORY.glob("samples/*/tools/*"), "tools")

    assert set(files.values()) == set(SCHEMA_NAMES) - {"mcp_servers"}
    assert {
        file: found for file, name in files.items() if (found := faults(name, read_document(file).data))
    } == {}


@pytest.mark.parametrize("case", VALID)
def test_what_validation_passes_is_accepted(tmp_path, case):
    for resource in load(tmp_path, VALID[case]).values():
        assert faults(resource.kind.name, read_document(resource.file).data) == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("agent", AGENT | {"$schema": "./agent.json", "$owner": ["ops"], "type": "agent"}),
        ("agent", {"model": {"id": "claude-next", "effort": "low"}}),
        ("agent", AGENT | {"tools": ["../tools/*", "kit.YAML", TOOLSET], "mcp_servers": ["s.json", SERVER]}),
        (
            "agent",
            AGENT | {"skills": ["../skills/*", {"path": "https://github.com/o/r", "version": "latest"}]},
        ),
        ("agent", AGENT | {"multiagent": roster("./*.md", "self", {"type": "self"}, {"path": "./b.md"})}),
        ("agent", AGENT | {"multiagent": {"type": "coordinator", "agents": [{"path": "./b.md"}]}}),
        ("agent", AGENT | {"callable_agents": ["./b.md", {"type": "agent", "id": "agent_1", "version": 2}]}),
        (
            "deployment",
            {"agent": {"path": "./a.md", "version": "latest"}, "environment_id": {"path": "e.md"}},
        ),
        ("deployment", DEPLOYMENT | {"resources": ["./m.md", {"path": "./n.md", "access": "read_only"}]}),
        ("deployment", DEPLOYMENT | {"vault_ids": ["../vaults/*", {"path": "./v.yaml"}]}),
        ("environment", {}),
        ("memory_store", {"$comment": "Ours."}),
        ("vault", {"$schema": "./vault.json", "display_name": "v"}),
        ("skill", {"description": "Helps.", "license": "MIT"}),
        ("tools", {"$schema": "./tools.json", **TOOLSET}),
        ("mcp_servers", [{"$comment": "Ours."}, SERVER]),
    ],
)
def test_each_way_to_write_a_file_is_accepted(name, fields):
    assert faults(name, fields) == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("agent", {}),
        ("agent", AGENT | {"descripton": "x"}),
        ("agent", AGENT | {"name": 7}),
        ("agent", AGENT | {"type": "environment"}),
        ("agent", {"model": {"id": MODEL, "effort": "hihg"}}),
        ("agent", AGENT | {"tools": "Read, Grep"}),
        ("agent", AGENT | {"tools": ["Read"]}),
        ("agent", AGENT | {"tools": [TOOLSET | {"configs": [{"name": "bash", "enabled": "no"}]}]}),
        ("agent", AGENT | {"tools": [TOOLSET | {"$comment": "Only the top level takes these."}]}),
        ("agent", AGENT | {"skills": "../skills/s"}),
        ("agent", AGENT | {"multiagent": roster({"pth": "./b.md"})}),
        ("agent", AGENT | {"multiagent": roster({"path": "./b.md", "version": 2})}),
        ("deployment", {"agent": "./a.md"}),
        ("deployment", DEPLOYMENT | {"environment_id": {"path": "./e.yaml", "access": "read_only"}}),
        ("deployment", DEPLOYMENT | {"resources": [{"path": "./m.md", "access": "read-only"}]}),
        ("environment", {"config": {"type": "cloud", "networking": {"type": "limted"}}}),
        ("vault", {"metadata": {}}),
        ("vault", {"display_name": "v", "$token": "x"}),
        ("skill", {"name": "My Skill", "description": "Helps."}),
        ("skill", {"descripton": "Helps."}),
        ("tools", [{"type": "custom", "name": "t"}]),
    ],
)
def test_typos_and_wrong_types_are_rejected(name, fields):
    assert faults(name, fields)


def test_fields_are_described():
    fields = printed("deployment")["properties"]
    assert "path" in fields["environment_id"]["description"]
    assert "cron" in fields["schedule"]["description"]
    assert all(field["description"] for field in fields.values())


def test_an_unknown_kind_gets_the_choices(project):
    assert "memory_store, vault" in project.ant("schema", "memory-stores", code=1).err


def test_a_saved_schema_is_not_taken_for_a_resource(project):
    project.agent("a", **{"$schema": "./agent.schema.json"})
    project.write("agents/agent.schema.json", project.ant("schema", "agent").out)
    project.write("agents/tools.schema.json", project.ant("schema", "tools").out)

    assert project.plan(".").rows("create") == ["./agents/a.md"]
