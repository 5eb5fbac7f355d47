"""`validate`, `plan`, `--only`, `!env` and safe pruning."""

import re

import pytest

from ant_cli.project.hashing import body_hash
from tests.support.workspace import MODEL, TOOLSET, roster


def test_validate_reports_everything_at_once_with_no_key_and_no_request(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.resource("lead.md", model=MODEL, descripton="x", multiagent=roster("./mid.md", "./no.md"))
    project.resource("mid.md", model=MODEL, multiagent=roster("self"))
    project.write("agents/broken.md", "---\nname: [\n---\n")

    result = project.ant("validate", code=1)

    places = re.findall(r"^(\S+): (error|warning):", result.out, re.M)
    assert sorted(place.rsplit(":", 2)[0] + severity for place, severity in places) == [
        "agents/broken.mderror",
        *["lead.mderror"] * 2,
        "lead.mdwarning",
    ]
    assert "did you mean `description`?" in result.out
    assert (result.err, project.network.requests) == ("Checked 2 resources: 3 errors, 1 warning.\n", [])


def test_strict_promotes_warnings_and_the_formats_say_the_same(project):
    project.agent("a,b", future="50%")
    project.ant("validate")

    [problem] = project.ant("validate", "--strict", "--format=json", code=1).json()["problems"]
    annotation = project.ant("validate", "--format=github").out

    assert [problem[key] for key in ("severity", "file", "line", "column")] == [
        "error",
        "agents/a,b.md",
        3,
        1,
    ]
    assert (
        annotation
        == f"::warning file=agents/a%2Cb.md,line=3,col=1::{problem['message']}%0A{problem['remedy']}\n"
    )


def test_apply_validates_first_unless_told_not_to(project):
    project.agent("fine")
    project.agent("a", mcp_servers=[{"type": "url", "name": "docs", "url": "https://a.example"}])
    assert "agents/a.md:4:3: error:" in project.apply(code=1).err
    assert project.network.requests == []
    assert "HTTP 400" in project.apply(".", "--no-validate", code=1).err


def test_a_fault_in_what_is_not_being_written_is_only_a_warning(project):
    project.agent("a")
    project.apply()
    # As if an older API had accepted what is now refused.
    faulty = {"model": MODEL, "metadata": {str(number): "x" for number in range(17)}}
    project.agent("a", **faulty)
    file_hash = body_hash(faulty | {"name": "a", "system": "Work."})
    project.edit_lock(lambda lock: lock["resources"]["./agents/a.md"].update(hash=file_hash))
    project.agent("b")

    assert "agents/a.md:3:1: warning:" in project.apply().err
    assert "agents/a.md:3:1: warning:" in project.ant("validate").out
    project.replace("agents/a.md", "Work", "Rest")
    assert "agents/a.md:3:1: error:" in project.apply(code=1).err


def test_a_fault_in_what_will_be_repinned_is_an_error(project):
    project.agent("member")
    project.agent("lead", multiagent=roster("./member.md"))
    project.apply()
    project.agent("member", multiagent=roster("self"))
    assert "agents/lead.md:8:7: error:" in project.apply(code=1).err
    assert "agents/lead.md:8:7: error:" in project.ant("validate", code=1).out


def test_exit_codes_and_json(team):
    assert team.ant("plan", "--exit-code", "--format=json").json() == {
        "format_version": 1,
        "changes": [],
        "warnings": [],
        "digest": team.ant("plan").out.split()[-1],
    }
    team.resource("vaults/keys.yaml", display_name="Renamed")
    team.resource("vaults/new.yaml", display_name="New")
    team.ant("plan")

    plan = team.ant("--format=json", "plan", "vaults", "--exit-code", code=2).json()

    common = {"kind": "vault", "blocked": None}
    edit = {"path": "display_name", "before": "Keys", "after": "Renamed"}
    assert plan["changes"] == [
        {
            "key": "./vaults/keys.yaml",
            "action": "update",
            "id": team.id("vaults/keys.yaml"),
            "edits": [edit],
            "body": {"display_name": "Renamed", "metadata": {}},
            **common,
        },
        {
            "key": "./vaults/new.yaml",
            "action": "create",
            "id": None,
            "edits": [],
            "body": {"display_name": "New", "metadata": {}},
            **common,
        },
    ]
    team.change_on_server("vaults/keys.yaml", display_name="Console")
    assert (
        "changed on the server"
        in team.ant("plan", "--exit-code", "--format=json", code=3).json()["changes"][0]["blocked"]
    )
    team.ant("plan")
    assert team.network.writes == []


def test_markdown_keeps_outside_text_inside_its_code_blocks(team):
    team.agent(
        "lead",
        "Lead the ```\n@everyone <script> team.",
        multiagent=roster("./reviewer.md", "self"),
        tools=[TOOLSET],
    )

    markdown = team.ant("plan", "--format=markdown").out

    outside = re.sub(r"(?ms)^(`{3,})\w+\n.*?^\1$", "", markdown)
    assert outside.split() == [
        "###",
        "Plan:",
        "2",
        "to",
        "update,",
        "5",
        "unchanged.",
        "**Needs",
        "a",
        "close",
        "look**",
        "Digest:",
        f"`{team.ant('plan').out.split()[-1]}`",
    ]
    assert "````diff\n~ ./agents/lead.md" in markdown


def test_only_takes_what_a_resource_needs_and_warns_of_the_pins_that_it_leaves(team):
    team.skill("style", "New steps.")
    team.resource("vaults/keys.yaml", display_name="Renamed")
    team.change_on_server("environments/box.yaml", description="Drift that would block the whole plan.")

    result = team.apply("--only", "agents/reviewer.md", "--prune")

    assert result.rows("updated") == ["./skills/style", "./agents/reviewer.md"]
    assert "warning: --only leaves ./agents/lead.md with its old pin of ./agents/reviewer.md" in result.err
    assert len(team.lock["resources"]) == 7
    assert "./agents/lead.md" in team.plan().rows("update")
    assert "matches no resource" in team.plan("--only", "agents/nobody.md", code=1).err


@pytest.mark.parametrize(
    ("tracked", "new"),
    [
        ("agents/a.md", "agents/b.md"),
        ("a.md", "b.md"),
        ("crew/a/agent.md", "crew/b/agent.md"),
        ("agents/a.md", "deployments/b.md"),
        ("crew/agents/a.md", "crew/environments/b.yaml"),
    ],
)
def test_a_new_file_beside_tracked_ones_draws_a_notice(project, tracked, new):
    project.resource(tracked, model=MODEL)
    project.apply(tracked)
    project.resource(new, model=MODEL)
    project.write("README.md", "# Not an agent")
    assert f"notice: not tracked, and so not applied: ./{new}\n" in project.ant("apply", "--yes").err


def test_env_values_are_sent_and_never_shown_or_stored(project, monkeypatch):
    project.write(
        "environments/e.yaml",
        "name: !env NAME\nconfig: {type: cloud, networking: {type: limited, allowed_hosts: [!env HOST]}}",
    )
    project.write(
        "agents/a.md", f"---\nmodel: {MODEL}\ndescription: !env NAME\n---\nProse keeps !env NAME and $NAME."
    )
    assert "the variable HOST is not set" in project.plan(".", code=1).err
    assert "warning: the variable HOST is not set" in project.ant("validate").out

    shown = ""
    for value in ("first", "second"):
        monkeypatch.setenv("NAME", f"the {value} name")
        monkeypatch.setenv("HOST", f"{value.upper()}.example")
        shown += project.ant("plan", ".", "--format=json").text + project.apply(".", "-v", "--debug").text
        shown += project.ant("agents", "show", "a").text + project.read("claude-lock.json")

    assert project.stored("environments/e.yaml")["config"]["networking"]["allowed_hosts"] == [
        "second.example"
    ]
    assert project.stored("agents/a.md")["system"] == "Prose keeps !env NAME and $NAME."
    assert not re.search("first|second", shown, re.I)
    assert "may now reach !env HOST" in shown


@pytest.mark.parametrize(
    "fields",
    [
        "multiagent: {type: coordinator, agents: [{type: advisor, model: !env VALUE}, {type: self}]}",
        "tools:\n- type: agent_toolset_20260401\n"
        "  configs: [{name: web_fetch, blocked_domains: [!env VALUE]}]",
        "description: !env VALUE",
    ],
)
def test_a_variable_s_earlier_value_is_not_shown(project, monkeypatch, fields):
    values = ("claude-opus-5", "claude-fable-5-2") if "advisor" in fields else ("one.example", "two.example")
    project.write("agents/a.yaml", f"model: claude-haiku-5-5\n{fields}")
    shown = ""
    for value in values:
        monkeypatch.setenv("VALUE", value)
        shown += project.ant("plan", ".", "--format=json").text + project.apply().text
    shown += project.ant("agents", "diff", "a").text

    assert [value for value in values if value in shown] == []


def test_a_variable_can_hold_an_id_for_each_target(team, monkeypatch):
    team.replace("deployments/nightly.md", "../vaults/keys.yaml", "!env VAULT")
    monkeypatch.setenv("VAULT", team.id("vaults/keys.yaml"))
    team.assert_converged()
    monkeypatch.setenv("VAULT", "hunter2")
    errors = team.plan(code=1).err
    assert ("VAULT is not the id of a vault" in errors, "hunter2" in errors) == (True, False)


def test_prune_refuses_an_id_that_is_not_the_recorded_resource(project):
    project.agent("a")
    project.apply()
    theirs = project.call("POST", "/v1/agents", {"name": "Production", "model": MODEL})["id"]
    project.edit_lock(lambda lock: lock["resources"]["./agents/a.md"].update(id=theirs))
    project.delete("agents/a.md")
    assert (
        f'has the id {theirs} ("Production"), which is not as it was recorded'
        in project.apply("--prune", code=1).out
    )


def test_prune_refuses_what_is_still_pinned_and_says_what_it_would_destroy(team):
    auth = {"type": "static_bearer", "token": "secret", "mcp_server_url": "https://a.example"}
    team.call("POST", team.route("vaults/keys.yaml") + "/credentials", {"auth": auth})
    theirs = {
        key: team.stored("deployments/nightly.md")[key]
        for key in ("agent", "environment_id", "initial_events")
    }
    deployment = team.call("POST", "/v1/deployments", theirs | {"name": "Theirs"})["id"]
    for name in ("deployments/nightly.md", "agents/lead.md", "vaults/keys.yaml"):
        team.delete(name)

    plan = team.apply("--prune", "--force", code=1).out

    assert f'./agents/lead.md is still used by deployment "Theirs" ({deployment})' in plan
    assert "also archives the agent's deployments" in plan
    assert "destroys the vault's secrets, of which it holds 1" in plan
    assert plan.count("blocked:") == 1
