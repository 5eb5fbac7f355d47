"""What a reviewer, or a policy, can learn about access: `ant access` and the plan's JSON."""

import re
import shutil
import subprocess

import pytest

from tests.support.workspace import ASKING, MODEL, OFF, REPOSITORY, TOOLSET, roster

ALLOW = {"permission_policy": {"type": "always_allow"}}
ASK = {"permission_policy": {"type": "always_ask"}}


@pytest.fixture
def company(project):
    fetch = {"name": "web_fetch", "enabled": True, "allowed_domains": ["docs.example"]}
    configs = [{"name": "drop", "enabled": False}, {"name": "get", **ALLOW}]
    project.agent(
        "lead",
        tools=[
            ASKING | {"configs": [*ASKING["configs"], fetch]},
            {"type": "mcp_toolset", "mcp_server_name": "crm", "configs": configs},
        ],
        mcp_servers=[{"type": "url", "name": "crm", "url": "https://crm.example/mcp"}],
        multiagent=roster("./coder.md", "agent_01elsewhere", workflows=OFF),
    )
    project.agent("coder", tools=[ASKING | {"configs": [{"name": "bash", "enabled": True}]}])
    project.agent("talker")
    networking = {"type": "limited", "allowed_hosts": ["API.example"], "allow_mcp_servers": True}
    project.resource("environments/box.yaml", config={"type": "cloud", "networking": networking})
    project.resource("vaults/keys.yaml", display_name="Keys")
    for store in ("notes", "rules"):
        project.resource(f"memory_stores/{store}.yaml", name=store)
    project.resource(
        "deployments/nightly.md",
        "Go.",
        agent="../agents/lead.md",
        environment_id="../environments/box.yaml",
        vault_ids=["../vaults/keys.yaml"],
        resources=[
            "../memory_stores/notes.yaml",
            {"path": "../memory_stores/rules.yaml", "access": "read_only"},
            {"type": "github_repository", "url": "https://github.com/acme/shop"},
        ],
    )
    return project


def test_a_reviewer_sees_every_grant_with_no_key_and_no_request(company, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert company.ant("access").out == (
        "./agents/coder.md  agent\n"
        "  without asking (always_allow): bash\n"
        "\n"
        "./agents/lead.md  agent\n"
        "  without asking (always_allow): web_fetch; get of MCP server crm\n"
        "  with approval (always_ask): bash; the other tools of MCP server crm\n"
        "  off: drop of MCP server crm\n"
        "  web_fetch may reach only: docs.example\n"
        "  MCP servers: crm at https://crm.example/mcp\n"
        "  delegates to: ./agents/coder.md, agent_01elsewhere, inline agents, which get its tools\n"
        "  through its team: ./agents/coder.md, without asking (always_allow): bash\n"
        "  through its team: agent_01elsewhere: unknown, since it is given by id and not by path\n"
        "\n"
        "./agents/talker.md  agent\n"
        "  tools: none\n"
        "\n"
        "./environments/box.yaml  environment\n"
        "  network: api.example, the agent's MCP servers\n"
        "\n"
        "./deployments/nightly.md  deployment\n"
        "  runs: ./agents/lead.md in ./environments/box.yaml\n"
        "  network: api.example, the agent's MCP servers\n"
        "  vaults: ./vaults/keys.yaml\n"
        "  repositories: https://github.com/acme/shop\n"
        "  writable stores: ./memory_stores/notes.yaml\n"
        "  read-only stores: ./memory_stores/rules.yaml\n"
        "  budget: none, so nothing caps the cost of a run\n"
    )
    assert company.network.requests == []


def test_the_json_covers_the_named_files_and_what_they_refer_to(company):
    found = company.ant("access", "deployments", "--format=json").json()

    coder, lead = found["agents"]
    assert (found["format_version"], coder["key"]) == (1, "./agents/coder.md")
    assert lead["tools"] == [
        {"name": "bash", "policy": "always_ask", "type": "built_in"},
        {
            "name": "web_fetch",
            "policy": "always_allow",
            "type": "built_in",
            "allowed_domains": ["docs.example"],
        },
        {"name": "crm.*", "policy": "always_ask", "type": "mcp", "except": ["crm.drop", "crm.get"]},
        {"name": "crm.get", "policy": "always_allow", "type": "mcp"},
    ]
    assert lead["delegates_to"] == ["./agents/coder.md", "agent_01elsewhere"]
    assert lead["team_tools"] == [{"agent": "./agents/coder.md", **coder["tools"][0]}]
    [nightly] = found["deployments"]
    assert nightly["network"]["allowed_hosts"] == ["api.example"]
    assert nightly["writable_stores"] == ["./memory_stores/notes.yaml"]


def test_a_broken_file_gives_no_answer_rather_than_part_of_one(company):
    company.agent("coder", tools="Bash")
    result = company.ant("access", code=1)
    assert (result.out, "agents/coder.md:3:1: error" in result.err) == ("", True)


def test_a_custom_tool_does_not_hide_the_built_in_one_of_its_name(project):
    custom = {"type": "custom", "name": "bash", "description": "x", "input_schema": {"type": "object"}, **ASK}
    project.agent("a", tools=[TOOLSET, custom])
    [agent] = project.ant("access", "--format=json").json()["agents"]
    assert [it["policy"] for it in agent["tools"] if it["name"] == "bash"] == ["always_allow", "always_ask"]


def test_outside_text_stays_in_code_spans(project):
    name = "`` @everyone <b>\x1b[2J\n# x"
    toolset = {"type": "mcp_toolset", "mcp_server_name": name}
    project.agent(
        "a`b", tools=[toolset], mcp_servers=[{"type": "url", "name": name, "url": "https://a.example"}]
    )
    markdown = project.ant("access", "--format=markdown").out
    assert re.sub(r"(`+) .*? \1(?!`)", "X", markdown) == (
        "### X (agent)\n\n- with approval (always_ask): X\n- MCP servers: X\n"
    )
    assert "\x1b" not in markdown + project.ant("access").out


@pytest.mark.parametrize("command", ["access", "plan"])
@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_no_secret_is_shown(company, monkeypatch, command, form):
    for name, value in {"HOST": "Hunter2.example", "REPO": "https://github.com/acme/hunter2"}.items():
        monkeypatch.setenv(name, value)
    company.replace("environments/box.yaml", "API.example", "!env HOST")
    company.replace("agents/lead.md", "crm.example/mcp", "me:hunter2@crm.example/mcp?s=hunter2")
    company.replace("deployments/nightly.md", "https://github.com/acme/shop", "!env REPO")
    company.replace("deployments/nightly.md", "  url:", "  authorization_token: hunter2\n  url:")

    shown = company.ant(command, ".", f"--format={form}").text

    assert ("hunter2" in shown.lower(), "!env HOST" in shown, "!env REPO" in shown) == (False, True, True)


def test_an_unset_variable_is_only_a_warning(company):
    company.replace("environments/box.yaml", "API.example", "!env HOST")
    result = company.ant("access")
    assert ("network: !env HOST" in result.out, "warning: the variable HOST" in result.err) == (True, True)


def test_a_create_s_access_is_among_the_plan_s_warnings(company):
    warnings = company.ant("plan", ".", "--format=json").json()["warnings"]
    assert {
        "./agents/coder.md: widens access: without asking (always_allow): bash",
        "./environments/box.yaml: widens access: network: api.example, the agent's MCP servers",
        "./deployments/nightly.md: widens access: writable stores: ./memory_stores/notes.yaml",
    } <= set(warnings)
    assert not any("talker" in warning for warning in warnings)


def test_a_body_is_what_the_server_then_stores(team):
    team.skill("style", "New steps.")
    team.agent("new", "灯" * 200, tools=[TOOLSET], multiagent=roster("./reviewer.md"))
    bodies = {it["key"]: it["body"] for it in team.ant("plan", ".", "--format=json").json()["changes"]}
    team.apply()

    new, stored = bodies["./agents/new.md"], team.stored("agents/new.md")
    assert all(new[name] == stored[name] for name in ("name", "system", "tools"))
    assert new["model"]["id"] == MODEL
    assert new["multiagent"]["subagents"]["predefined_agents"] == [
        {"type": "agent", "id": team.id("agents/reviewer.md"), "version": "next"}
    ]
    assert bodies["./agents/reviewer.md"]["system"] == "Check the code."
    assert bodies["./skills/style"]["files"] == ["SKILL.md"]


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    ("tools", "passes"),
    [
        ([], True),
        ([ASKING], True),
        ([TOOLSET | {"default_config": ASK}], True),
        ([TOOLSET | {"configs": [{"name": "bash", "enabled": False}]}], True),
        ([TOOLSET], False),
        ([TOOLSET | {"default_config": ASK, "configs": [{"name": "bash", **ALLOW}]}], False),
        ([TOOLSET | {"default_config": {"permission_policy": {"type": "auto"}}}], False),
    ],
)
def test_the_manual_s_gate_stops_an_agent_that_runs_bash_unasked(team, tools, passes):
    manual = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    [(plan, gate)] = re.findall(
        r"^ant (plan [^\n]*) > plan\.json && (jq .*? plan\.json)$", manual, re.M | re.S
    )
    team.agent("new", tools=tools)
    team.resource("vaults/keys.yaml", display_name="Renamed")
    team.write("plan.json", team.ant(*plan.split()).out.encode())

    done = subprocess.run(gate, shell=True, cwd=team.root, capture_output=True)

    assert (done.returncode, done.stderr) == (0 if passes else 1, b"")
