"""What the plan says."""

import pytest

from tests.support.workspace import TOOLSET, roster

ASK = {"permission_policy": {"type": "always_ask"}}
ALLOW = {"permission_policy": {"type": "always_allow"}}
OFF = {"type": "disabled"}


def test_a_plan_says_what_changes_and_why(team):
    team.replace("agents/reviewer.md", "Check the code.", "Check the tests.")
    team.replace("agents/reviewer.md", "model:", "description: Reviews.\nmodel:")
    team.delete("deployments/nightly.md")
    team.resource("vaults/more.yaml", display_name="More")

    assert team.plan(".", "--prune").out == (
        "Preview\n"
        "  + ./vaults/more.yaml        create    new vault\n"
        "      display_name: More\n"
        "  ~ ./agents/reviewer.md      update    [+description ~system]\n"
        "      + description: Reviews.\n"
        "      ~ system:\n"
        "          Check the [-code-]{+tests+}.\n"
        "  ~ ./agents/lead.md          update    [~multiagent]; re-pins ./agents/reviewer.md\n"
        "      ~ multiagent.subagents.predefined_agents[./agents/reviewer.md].version: 1 → next\n"
        f"  - ./deployments/nightly.md  archive   {team.id('deployments/nightly.md')}; its file is gone\n"
        "\n"
        "Plan: 1 to create, 2 to update, 1 to archive, 4 unchanged.\n"
    )


def built_in(*configs, **default):
    return {"tools": [TOOLSET | {"configs": list(configs), "default_config": default}]}


def mcp(*configs, url="https://a.example", **default):
    toolset = {
        "type": "mcp_toolset",
        "mcp_server_name": "docs",
        "configs": list(configs),
        "default_config": default,
    }
    return {"tools": [toolset], "mcp_servers": [{"type": "url", "name": "docs", "url": url}]}


def fetch(**limits):
    return built_in({"name": "web_fetch", **limits})


def team_of(*members, **more):
    block = roster(*members, **{"workflows": OFF, **more})
    block["subagents"]["inline_agents"] = OFF
    return {"multiagent": block}


def networking(**limited):
    return {"config": {"type": "cloud", "networking": {"type": "limited", **limited}}}


def deployment(amount="100", access="read_only", **more):
    budget = amount and {"type": "limit", "max_list_cost": {"amount": amount, "currency": "USD"}}
    targets = {"agent": "../agents/member.md", "environment_id": "../environments/box.yaml"}
    return {
        **targets,
        "budget": budget,
        "resources": [{"path": "../memory_stores/m.yaml", "access": access}],
        **more,
    }


@pytest.mark.parametrize(
    ("folder", "narrow", "wide", "said"),
    [
        (
            "agents",
            built_in({"name": "bash", **ASK}),
            built_in(),
            "bash may now run without asking (was always_ask)",
        ),
        (
            "agents",
            built_in(enabled=False),
            built_in({"name": "edit", "enabled": True, **ASK}, enabled=False),
            "edit may now be used, with approval (was off)",
        ),
        ("agents", mcp(), mcp(**ALLOW), "the tools of MCP server docs may now run without asking"),
        (
            "agents",
            mcp({"name": "drop", **ASK}, **ALLOW),
            mcp(**ALLOW),
            "drop of MCP server docs may now run",
        ),
        ("agents", fetch(allowed_domains=["a.example"]), fetch(), "web_fetch is no longer limited"),
        (
            "agents",
            fetch(allowed_domains=["a.example"]),
            fetch(allowed_domains=["a.example", "b.example"]),
            "may now reach b.example",
        ),
        ("agents", fetch(blocked_domains=["a.example"]), fetch(), "web_fetch may now reach a.example"),
        ("agents", team_of("self"), team_of("self", "./member.md"), "may now delegate to ./agents/member.md"),
        (
            "agents",
            team_of("self"),
            team_of("self", workflows=None),
            "workflows, with inline agents, are switched on by default",
        ),
        (
            "agents",
            {"multiagent": {"type": "coordinator", "agents": ["self"]}},
            {"multiagent": roster("self")},
            "inline subagents are switched on by default",
        ),
        ("environments", networking(), {"name": "x"}, "networking is no longer limited"),
        (
            "environments",
            networking(),
            networking(allowed_hosts=["a.example"]),
            "sessions may now reach a.example",
        ),
        (
            "environments",
            networking(),
            networking(allow_mcp_servers=True),
            "sessions may now reach MCP servers",
        ),
        ("deployments", deployment(), deployment(amount=None), "runs no longer have a budget"),
        ("deployments", deployment(), deployment(amount="250"), "rises from $1.00 to $2.50"),
        (
            "deployments",
            deployment(),
            deployment(access="read_write"),
            "may now write to ./memory_stores/m.yaml",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_widening_is_called_out_and_narrowing_is_not(project, folder, narrow, wide, said):
    def write(fields):
        if folder == "agents":
            project.agent("x", **fields)
        else:
            project.resource(f"{folder}/x.md", "Go.", **fields)

    project.agent("member")
    project.resource("environments/box.yaml", name="box")
    project.resource("memory_stores/m.yaml", name="m")
    write(narrow)
    project.apply()

    write(wide)
    assert said in "".join(line for line in project.apply().out.splitlines() if "! widens access: " in line)
    write(narrow)
    assert "widens" not in project.plan().out


def test_values_are_cut_unless_verbose(team):
    team.agent("new", "灯" * 200)
    assert f"system: {'灯' * 95}…\n" in team.plan(".").out
    verbose = team.plan(".", "-v")
    assert "灯" * 200 in verbose.out
    assert len(verbose.rows("unchanged")) == 7


def test_outside_text_stays_text(team):
    hostile = "[bold]x[/] :smile: \x1b[2J\x1b]0;title\x07\r\u202e"
    team.change_on_server("agents/lead.md", description=hostile, system=f"Lead {hostile} the team.")
    team.network.fail("POST .*", 400, message=hostile)

    result = team.apply("--force", code=1)

    assert result.text.count(r"[bold]x[/] :smile: \x1b[2J\x1b]0;title\x07\r\u202e") == 3
    assert all(line.isprintable() for line in result.text.split("\n"))


def test_secrets_in_values_and_in_refusals_are_masked(project):
    url = "https://user:hunter2@mcp.example/s/0123456789abcdef0123456789abcdef/mcp?session=hunter2"
    project.agent(
        "a", "Use sk-ant-api03-hunter2hunter2 here.", metadata={"api_key": "hunter2"}, **mcp(url=url)
    )
    project.network.fail("POST .*", 400, message=f"bad {url}, hunter2, the-test-key")

    text = project.apply(".", "-v", code=1).text

    assert "https://***@mcp.example/s/***/mcp?session=***" in text
    assert not any(secret in text for secret in ("hunter2", "0123456789", "the-test-key"))
