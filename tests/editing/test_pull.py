"""`ant pull`."""

import itertools

import pytest
from hypothesis import Phase, given, settings

from tests.support.definitions import FILES, write_files
from tests.support.workspace import MODEL, TOOLSET, Workspace, roster

_NUMBERS = itertools.count()
LOOKUP = {"type": "custom", "name": "lookup", "description": "Finds.", "input_schema": {"type": "object"}}
MCP = {"type": "mcp_toolset", "mcp_server_name": "docs"}


def server(url):
    return [{"type": "url", "name": "docs", "url": url}]


def test_only_what_drifted_changes(project):
    text = (
        "\ufeff---\r\n# Keep me.\r\nmodel:   claude-sonnet-5-5  # cheap\r\ndescription: 'Old'\r\n"
        "tools: [{type: agent_toolset_20260401}]\r\n---\r\n\r\nOne.\r\nTwo.\r\n"
    )
    path = project.write("agents/a.md", text.encode())
    path.chmod(0o600)
    project.apply()
    project.change_on_server("agents/a.md", description="New", system="One.\nThree.")

    assert "-Two.\n+Three." in project.ant("pull", "--dry-run").out
    assert project.read("agents/a.md") == text
    project.ant("pull")
    assert project.read("agents/a.md") == text.replace("Old", "New").replace("Two", "Three")
    assert path.stat().st_mode & 0o777 == 0o600
    project.assert_converged()
    assert project.ant("pull").out == "Nothing to pull.\n"


@settings(max_examples=6, phases=[Phase.generate])
@given(FILES, FILES)
def test_any_edit_made_elsewhere_can_be_pulled(project, first, second):
    ours, theirs = (
        Workspace(project.root / str(next(_NUMBERS)), project.network, project.http) for _ in "ab"
    )
    write_files(ours, first)
    ours.apply("--allow-duplicates", ".")
    theirs.write("claude-lock.json", ours.read("claude-lock.json"))
    write_files(theirs, second)
    theirs.apply()

    ours.ant("pull")
    assert ours.plan("--force").out.startswith("No changes.")


def test_the_next_plan_only_repins(team):
    team.change_on_server("agents/reviewer.md", system="Check the tests.")
    team.change_on_server("agents/lead.md", description="Leads.")
    team.change_on_server("deployments/nightly.md", description="Nightly.")
    for name in ("reviewer", "agents/", "deployments/*"):
        team.ant("pull", name)

    assert team.network.writes == []
    changes = team.ant("plan", "--format", "json").json()["changes"]
    assert [change["key"] for change in changes] == ["./agents/lead.md", "./deployments/nightly.md"]
    assert all("version" in str(edit["path"]) for change in changes for edit in change["edits"])


def test_a_new_member_is_a_path_if_it_is_tracked(team):
    team.agent("tester")
    team.apply()
    stranger = team.call("POST", "/v1/agents", {"name": "stranger", "model": MODEL})["id"]
    members = [team.id("agents/tester.md"), team.id("agents/reviewer.md"), {"type": "self"}, stranger]
    team.change_on_server("agents/lead.md", multiagent=roster(*members))
    team.ant("pull")

    assert "- ./tester.md\n    - ./reviewer.md\n    - type: self\n" in team.read("agents/lead.md")
    assert stranger in team.read("agents/lead.md")
    assert team.plan().rows("update") == ["./deployments/nightly.md"]


def test_edits_on_both_sides_stop_it_unless_forced(team, files):
    team.replace("agents/reviewer.md", "Check the code.", "Mine.")
    team.replace("agents/reviewer.md", "model:", "description: Kept.\nmodel:")
    team.change_on_server("agents/reviewer.md", system="Theirs.")
    before = files()

    shown = team.ant("pull", code=1).out
    assert "Check the code. → Mine." in shown
    assert "Check the code. → Theirs." in shown
    assert "updated_at" not in shown
    assert files() == before

    team.ant("pull", "--force")
    assert team.read("agents/reviewer.md") == before["agents/reviewer.md"].decode().replace("Mine", "Theirs")
    assert "[+description]" in team.plan().out


def test_an_include_changes_only_with_all_that_use_it(project, files):
    project.write(
        "tools/t.yaml",
        "type: custom\nname: lookup\ndescription: Finds.  # brief\ninput_schema: {type: object}\n",
    )
    for name in "ab":
        project.agent(name, tools=["../tools/t.yaml"])
    project.apply()
    before = files()
    project.change_on_server("agents/a.md", tools=[LOOKUP | {"description": "Seeks."}, TOOLSET])

    assert "./agents/b.md includes it too" in project.ant("pull", code=1).err
    assert files() == before
    project.change_on_server("agents/b.md", tools=[LOOKUP | {"description": "Other."}])
    assert "would not give the server's values" in project.ant("pull", code=1).err

    project.change_on_server("agents/b.md", tools=[LOOKUP | {"description": "Seeks."}])
    project.ant("pull")
    assert "description: Seeks.  # brief" in project.read("tools/t.yaml")
    assert "- ../tools/t.yaml\n- {type: agent_toolset_20260401}\n" in project.read("agents/a.md")
    project.assert_converged()


def test_a_variable_stays_and_no_value_of_it_is_shown(project, monkeypatch, files):
    monkeypatch.setenv("DOCS", "https://first.example/hush")
    project.agent("a", tools=[MCP], mcp_servers=server("URL"))
    project.replace("agents/a.md", "URL", "!env DOCS")
    project.apply()
    project.change_on_server("agents/a.md", system="See https://first.example/hush")
    said = project.ant("pull", code=1).text

    project.change_on_server("agents/a.md", system="New.", mcp_servers=server("https://second.example/hush"))
    said += project.ant("pull", code=1).text
    assert "no longer matches the variable DOCS" in said
    project.replace("agents/a.md", "Work.", "Mine.")
    said += project.ant("pull", code=1).text + project.ant("pull", "--force").text

    assert "hush" not in said + str(files())
    assert "url: !env DOCS" in project.read("agents/a.md")
    assert "[~mcp_servers]" in project.plan().out


def test_a_skill_takes_the_newest_version(team):
    team.write("skills/style/old.txt", "Old.")
    team.apply()
    manifest = team.read("skills/style/SKILL.md").replace("Steps.", "Better steps.")
    parts = [("files[]", ("style/SKILL.md", manifest.encode())), ("files[]", ("style/ref/new.bin", b"\xff"))]
    team.http.post(f"{team.route('skills/style')}/versions", files=parts).raise_for_status()
    team.ant("pull")

    assert team.read("skills/style/SKILL.md") == manifest
    assert (team.root / "skills/style/ref/new.bin").read_bytes() == b"\xff"
    assert not (team.root / "skills/style/old.txt").exists()
    assert "./skills/style" not in team.plan().rows("update")


def test_refusals_change_nothing(team, files):
    team.change_on_server("agents/reviewer.md", system="Theirs.")
    team.call("POST", f"{team.route('vaults/keys.yaml')}/archive")
    before = files()

    assert "was archived" in team.ant("pull", code=1).err
    assert "no tracked resource" in team.ant("pull", "nobody", code=1).err
    assert files() == before
    team.edit_lock(lambda lock: lock["origin"].update(workspace_id="wrkspc_other"))
    assert "belongs to the workspace" in team.ant("pull", "reviewer", code=1).err


def test_an_id_whose_pin_moved_becomes_a_path(project):
    project.agent("a")
    project.apply()
    project.agent("lead", multiagent=roster({"type": "agent", "id": project.id("agents/a.md"), "version": 1}))
    project.agent("a", "Newer.")
    project.apply()
    project.change_on_server("agents/lead.md", multiagent=roster(project.id("agents/a.md")))
    project.ant("pull")

    assert "- ./a.md\n" in project.read("agents/lead.md")
    project.assert_converged()


def test_an_alias_that_did_not_drift_stops_it(project):
    project.write("agents/a.yaml", f"model: {MODEL}\ndescription: &text Same.\nsystem: *text\n")
    project.apply()
    project.change_on_server("agents/a.yaml", description="Other.")

    assert "agents/a.yaml:3: error: `system` is shared through this alias" in project.ant("pull", code=1).err


def test_a_write_only_token_stays_and_is_not_shown(team):
    repository = "- {type: github_repository, url: 'https://github.com/o/r', authorization_token: hunter22}"
    team.replace("deployments/nightly.md", "schedule:", f"{repository}\ndescription: Old.\nschedule:")
    team.apply()
    team.change_on_server("deployments/nightly.md", description="New.")

    assert "hunter22" not in team.ant("pull").text
    assert f"{repository}\ndescription: New.\n" in team.read("deployments/nightly.md")
    assert team.plan().out.startswith("No changes.")


def servers(**urls):
    return {
        "mcp_servers": [{"type": "url", "name": name, "url": url} for name, url in urls.items()],
        "tools": [MCP | {"mcp_server_name": name} for name in sorted(urls)],
    }


@pytest.mark.parametrize("ours", [("wiki", "docs"), ("docs", "wiki"), ("new", "wiki", "docs")])
@pytest.mark.parametrize("theirs", [("wiki", "docs"), ("docs", "wiki"), ("wiki", "renamed")])
def test_a_conflict_hides_a_variable_s_other_values_wherever_its_element_is(
    project, monkeypatch, ours, theirs
):
    def write(prose, names):
        urls = {name: "URL" if name == "docs" else f"https://{name}.example" for name in names}
        project.agent("a", prose, **servers(**urls))
        project.replace("agents/a.md", "URL", "!env DOCS")

    monkeypatch.setenv("DOCS", "https://first.example/hush")
    write("Work.", ("docs", "wiki"))
    project.apply()
    urls = {name: "https://moved.example" if name == "wiki" else "https://b.example/hush" for name in theirs}
    project.change_on_server("agents/a.md", system="Theirs.", **servers(**urls))
    monkeypatch.setenv("DOCS", "https://third.example/hush")
    write("Mine.", ours)

    said = project.ant("pull", code=1).text
    assert "hush" not in said
    assert "mcp_servers[wiki].url: https://wiki.example → ***" in said


def test_force_keeps_our_edit_to_a_key_that_is_called_type(project):
    project.agent("a", metadata={"type": "old", "owner": "old"})
    project.apply()
    project.replace("agents/a.md", "type: old", "type: mine")
    project.change_on_server("agents/a.md", metadata={"owner": "theirs"})
    project.ant("pull", "--force")

    assert "type: mine\n  owner: theirs\n" in project.read("agents/a.md")
