"""`status`, `id`, `agents`, `deployments` and `vaults`."""

import re

import pytest

from tests.support.terminal import Terminal
from tests.support.workspace import MODEL, TOOLSET

SERVER = "https://mcp.example/v1/"


def test_status_draws_who_pins_whom_offline_and_marks_what_changed(team):
    team.replace("agents/reviewer.md", "Check", "Read")
    team.agent("new")
    team.write("vaults/keys.yaml", "display_name: [")

    table = re.sub(r" +[a-z]+_\w{24}", "", team.ant("status").out)

    assert [line.split() for line in table.splitlines()[1:]] == [
        ["./agents/new.md", "not", "applied", "yet"],
        ["./deployments/nightly.md", "deployment"],
        ["├─", "./agents/lead.md", "agent", "v1"],
        ["│", "└─", "./agents/reviewer.md", "edited", "agent", "v1"],
        ["│", "└─", "./skills/style", "skill"],
        ["├─", "./environments/box.yaml", "environment"],
        ["├─", "./vaults/keys.yaml", "has", "errors", "vault"],
        ["└─", "./memory_stores/notes.yaml", "memory", "store"],
    ]
    states = {item["key"]: item["state"] for item in team.ant("status", "--format=json").json()}
    assert (states["./agents/reviewer.md"], states["./agents/lead.md"]) == ("edited", "applied")
    assert team.network.requests == []


@pytest.mark.parametrize("name", ["keys", "Keys", "vaults/keys.yaml", "./vaults/keys.yaml"])
def test_id_takes_a_path_or_either_name(team, name):
    assert team.ant("id", name).out == team.id("vaults/keys.yaml") + "\n"


def test_an_ambiguous_name_lists_the_candidates(team):
    team.resource("environments/lead.yaml", description="Another.")
    team.apply()
    result = team.ant("id", "lead", code=1)
    assert (result.out, "./agents/lead.md, ./environments/lead.yaml" in result.err) == ("", True)


def test_agents_are_listed_shown_and_compared(team):
    team.call("POST", "/v1/agents", {"name": "theirs", "model": MODEL})
    team.change_on_server("agents/lead.md", system="Lead the whole team.")
    team.change_on_server("agents/lead.md", tools=[TOOLSET])

    listing = team.ant("agents", "list").out
    assert re.search(r"theirs +v1 +\S+\n", listing)
    assert re.search(r"lead +v3 +\S+ +\./agents/lead\.md\n", listing)
    assert "predefined_agents: [./agents/reviewer.md v1, self]" in team.ant("agents", "show", "lead").out
    assert (
        team.ant("agents", "show", "lead", "--version=1", "--format=json").json()["system"]
        == "Lead the team."
    )
    assert re.search(
        r"v3 .* \+tools\nv2 .* ~system\nv1 .* created +in the lockfile\n",
        team.ant("agents", "versions", "lead").out,
    )
    assert "widens access: bash" in team.ant("agents", "diff", "lead").out
    assert "Lead the {+whole +}team." in team.ant("agents", "diff", "lead", "1", "2").out
    assert [
        edit["path"] for edit in team.ant("agents", "diff", "lead", "1", "--format=json").json()["edits"]
    ] == [
        "system",
        "tools[agent_toolset_20260401]",
    ]
    assert "lists its versions" in team.ant("agents", "diff", "lead", "9", code=1).err
    assert "only one version" in team.ant("agents", "diff", "reviewer", code=1).err


def test_a_deployment_is_paused_and_its_runs_show_a_session_or_an_error(team):
    team.ant("deployments", "pause", "nightly")
    assert re.search(
        r"nightly +paused +0 2 \* \* \* UTC +\./deployments", team.ant("deployments", "list").out
    )
    assert team.ant("deployments", "unpause", "nightly", "--format=json").json()["status"] == "active"
    session = team.ant("sessions", "create", "nightly").out.strip()
    team.call("POST", team.route("vaults/keys.yaml") + "/archive")
    team.ant("sessions", "create", "nightly", code=1)

    failed, started = team.ant("deployments", "runs", "nightly").out.splitlines()[1:]

    assert ("vault_archived_error: " in failed, started.endswith(session)) == (True, True)
    assert len(team.ant("deployments", "runs", "--failed", "--format=json").json()) == 1


def test_a_credential_is_created_and_then_replaced_and_never_shown(team, monkeypatch):
    server = {"type": "url", "name": "docs", "url": SERVER}
    team.agent("reader", mcp_servers=[server], tools=[{"type": "mcp_toolset", "mcp_server_name": "docs"}])
    team.apply()
    monkeypatch.setenv("TOKEN", "second-secret")

    shown = team.ant(
        "vaults", "set-credential", "keys", "--mcp-server=docs", "--debug", stdin="first-secret\n"
    ).text
    shown += team.ant(
        "vaults", "set-credential", "keys", f"--mcp-server={SERVER[:-1]}", "--from-env=TOKEN"
    ).text
    shown += team.ant(
        "vaults",
        "set-credential",
        "keys",
        "--variable=KEY",
        "--host=a.example",
        "--debug",
        stdin="third-secret",
    ).text
    listing = team.ant("vaults", "credentials", "keys").out

    first, second, _ = (request.json["auth"] for request in team.network.seen("POST .*/credentials.*"))
    assert first == {"type": "static_bearer", "mcp_server_url": SERVER, "token": "first-secret"}
    assert second == {"type": "static_bearer", "token": "second-secret"}
    assert (listing.count("\n"), SERVER in listing, "$KEY → a.example" in listing) == (3, True, True)
    assert "-secret" not in shown


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([f"--mcp-server={SERVER}", "hunter2"], "never taken as an argument"),
        ([f"--mcp-server={SERVER}", "--from-env=hunter2"], "is not set"),
        ([f"--mcp-server={SERVER}"], "stdin is empty"),
        (["--variable=KEY"], "--host"),
        ([], "say what the secret is for"),
    ],
)
def test_a_mistake_with_a_secret_does_not_repeat_it(team, arguments, said):
    errors = team.ant("vaults", "set-credential", "keys", *arguments, code=1).err
    assert (said in errors, "hunter2" in errors, team.network.writes) == (True, False, [])


def test_a_secret_typed_at_the_prompt_is_hidden(team):
    terminal = Terminal(team, "vaults", "set-credential", "keys", f"--mcp-server={SERVER}")
    terminal.expect("(not shown): ")
    terminal.type("typed-secret\n")
    assert (terminal.finish(), "typed-secret" in terminal.text) == (0, False)
    assert team.network.writes[0].json["auth"]["token"] == "typed-secret"
