"""What lies beside the resources: other tools' files, and our own."""

import json

import pytest

from tests.support.workspace import MODEL, TOOLSET

HELM = "{{- if .Values.enabled }}\napiVersion: apps/v1\nkind: Deployment\n{{- end }}\n"
KUBERNETES = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {}\n---\nkind: Service\n"
CONDA = "name: science\nchannels: [conda-forge]\ndependencies: [numpy]\n"
OTHER_TOOLS = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\n",
    "chart/templates/deployment.yaml": HELM,
    "chart/templates/deployment-worker.yaml": '{{ include "worker" . }}\n',
    "chart/templates/deployments/web.yaml": HELM,
    "deploy/deployment.yaml": "apiVersion: v1\nkind: Deployment\nmetadata:\n  name: {{ name }}\n",
    "k8s/deployment.yaml": KUBERNETES,
    "k8s/deployments/web.yaml": KUBERNETES,
    "environment.yml": CONDA,
    "environment-dev.yml": "name: dev\ndependencies: [pytest]\n",
    "conda/environments/gpu.yml": CONDA,
    "ci/deployment.yml": "name: Deploy\non: push\njobs: {}\n",
    "ci/deployment-prod.yml": "environment: prod\nreplicas: 3\n",
    "docker/agent.yml": "services: {agent: {image: x}}\n",
    "tests/agent_reply.yaml": "interactions:\n- response: {status: 200}\nversion: 1\n",
    "tests/agent_request.json": json.dumps({"model": MODEL, "system": "x", "tools": [], "messages": []}),
    "tests/agent_message.json": json.dumps({"type": "message", "role": "assistant", "content": []}),
    "tests/agent_stored.json": json.dumps({"type": "agent", "id": "x", "created_at": "", "model": MODEL}),
    "tests/agent_events.json": '{"event": 1}\n{"event": 2}\n',
    "tests/agent_answer.json": '"Hello"',
    "tests/agent_long.json": '{"recorded": "' + "x" * 9_000_000 + '"}',
    "docs/deployment.md": "---\ntitle: Deploying\nsidebar_position: 2\n---\nHow we deploy.",
    "docs/environment.md": "# Café".encode("latin-1"),
    "docs/cars/t.md": "---\ntitle: Ford\nmodel: T\nyear: 1908\n---\nA car.",
}


def test_other_tools_files_are_passed_over_by_every_search(project):
    project.agent("a")
    project.resource("lead.md", "Lead.", model=MODEL)
    for name, content in OTHER_TOOLS.items():
        project.write(name, content)

    assert project.ant("validate", "--strict").err == "Checked 2 resources: no problems.\n"
    assert sorted(project.apply(".", "lead.md").rows("created")) == ["./agents/a.md", "./lead.md"]
    project.assert_converged()
    assert project.ant("mv", "agents/a.md", "agents/b.md").err == ""
    assert "Nothing to migrate" in project.ant("migrate").out


@pytest.mark.parametrize("name", ["chart/templates/deployment.yaml", "k8s/deployment.yaml"])
def test_another_tool_s_file_is_an_error_once_it_is_named(project, name):
    project.write(name, OTHER_TOOLS[name])
    assert f"{name}:1" in project.plan(name, code=1).err


def test_a_tracked_file_is_an_error_whatever_it_has_become(project):
    project.resource("environment.yaml", name="box")
    project.apply()
    project.write("environment.yaml", HELM)

    assert "environment.yaml:1" in project.plan(".", code=1).err


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("deployments/web.yaml", HELM, "invalid YAML"),
        ("environments/prod.yaml", "replicas: 3", "`replicas` is not a known field"),
        ("x/agent.md", f"---\nmodle: {MODEL}\n---\nWork.", "did you mean `model`?"),
        ("x/agent.md", "---\nname: x\n---\nWork.", "`model` is missing"),
        ("x/agent.md", f"---\nmodel: {MODEL}\ncolor: red\nowner: ops\n---\nWork.", "`color` is not a known"),
        ("x/agent.md", f"---\nmodel: {MODEL}\ndescription: Use it: now\n---\nWork.", "invalid YAML"),
        ("x/agent.md", f"---\nmodel: {MODEL}\nWork.\nNote: be brief.\nRule: be kind.", "never closed"),
        ("x/agent.md", f"---\nmodel: {MODEL}\n---\nWork.".encode("utf-16"), "not UTF-8"),
        ("x/agent.yaml", f"type: agnet\nmodel: {MODEL}", "did you mean `agent`?"),
        ("x/agent.yaml", f"model {MODEL}", "expected `key: value`"),
        ("x/agent.json", f'{{\n  "name": "x"\n  "model": "{MODEL}"\n}}', "invalid JSON"),
        ("environment.yaml", "name: e\nconfg: {type: cloud}", "did you mean `config`?"),
        ("environment.yaml", "name: e\nnetworking: {type: limited}", "move it under `config`"),
        ("deployment-nightly.yaml", "agnet: ./a.md\nschedual: {}", "did you mean `agent`?"),
        ("deployment-nightly.yaml", "<<<<<<< HEAD\nagent: ./a.md\n=======\n", "merge conflict"),
    ],
)
def test_a_resource_with_a_mistake_is_not_taken_for_another_tool_s(project, name, content, said):
    project.write(name, content)
    assert said in project.ant("validate", "--strict", code=1).text


def test_our_own_files_are_no_resources_even_in_a_folder_named_for_a_kind(project):
    project.resource("agents/lead.yaml", model=MODEL)
    project.write("agents/ant.yaml", "targets: {}")
    project.write("agents/claude-lock.staging.json", '{"version": 1, "resources": {}}')

    assert project.apply(".", cwd="agents").rows("created") == ["./lead.yaml"]
    assert project.plan(cwd="agents").err == ""
    for command in (["apply", "--dry-run"], ["migrate"]):
        notices = project.ant(*command, "ant.yaml", "lead.yaml", "*.json", cwd="agents").err
        assert "ant.yaml: notice: skipped, since it holds the project's targets" in notices
        assert "claude-lock.staging.json: notice: skipped, since it is a lockfile" in notices
    assert "reserved" in project.ant("mv", "lead.yaml", "claude-lock.x.json", cwd="agents", code=1).err


def test_below_the_root_an_agent_may_be_called_ant(project):
    project.resource("agents/ant.yaml", model=MODEL)
    assert project.plan(".").rows("create") == ["./agents/ant.yaml"]


def test_at_the_root_an_agent_may_be_called_ant_too(project):
    project.resource("ant.yaml", type="agent", model=MODEL)
    assert project.apply("ant.yaml").rows("created") == ["./ant.yaml"]
    project.ant("validate", "--strict")
    project.ant("mv", "ant.yaml", "agents/ant.yaml")


def test_our_own_files_are_neither_included_nor_uploaded(project):
    project.resource("SKILL.md", "Steps.", name="whole", description="Helps.")
    project.resource("kit.yaml", **TOOLSET)
    project.resource("lead.md", "Lead.", model=MODEL, tools=["./*.yaml"], skills=["."])
    project.apply("lead.md")

    project.write("ant.yaml", "targets: {}")
    project.write("claude-lock.staging.json", '{"version": 1, "resources": {}}')

    assert project.plan().out.startswith("No changes.")
