"""A command changes only what is its own, and a plan says what it leaves amiss."""

import asyncio
import json

import pytest

from ant_cli.emulator.resources import deployments
from tests.support.git import commit, git
from tests.support.workspace import MODEL, TOOLSET

STAGING = ("--target", "staging")
HAIKU = "targets: {staging: {set: {agents/*.md: {model: claude-haiku-5-5}}}}"
JOURNAL = ".ant/claude-lock.json.journal"


@pytest.fixture
def solo(project):
    project.agent("a")
    project.apply()
    project.network.requests.clear()
    return project


def test_a_copied_lockfile_changes_nothing_and_holds_up_only_itself(solo):
    solo.write("claude-lock.staging.json", solo.read("claude-lock.json"))
    solo.write("ant.yaml", "targets: {staging: {}}")
    assert "tracked by claude-lock.json too" in solo.plan(*STAGING).err
    solo.agent("a", "Edited.")
    for chosen in (STAGING, ["--lock-file=claude-lock.staging.json"]):
        assert "tracked by claude-lock.json too" in solo.apply("--force", *chosen, code=1).out
    assert solo.network.writes == []
    assert solo.apply().rows("updated") == ["./agents/a.md"]


def test_a_target_never_adopts_what_production_has(solo):
    solo.write("ant.yaml", HAIKU)
    for flags in ([], ["--adopt", "--force"]):
        blocked = solo.apply(*STAGING, *flags, code=1).out
        assert ("belongs to claude-lock.json" in blocked, "`suffix`" in blocked) == (True, True)
        assert "--adopt" not in blocked
    assert solo.network.writes == []

    solo.apply(*STAGING, "--allow-duplicates")
    solo.delete("claude-lock.staging.json")
    assert solo.apply(*STAGING, "--adopt").rows("adopted") == ["./agents/a.md"]
    solo.assert_converged()


def test_production_neither_adopts_nor_imports_what_a_target_has(project):
    project.agent("a")
    project.write("ant.yaml", HAIKU)
    project.apply(".", *STAGING)
    staged = project.ant("id", "a", *STAGING).out.strip()
    assert "belongs to claude-lock.staging.json" in project.apply(".", "--adopt", "--force", code=1).out
    assert "belongs to claude-lock.staging.json" in project.ant("import", staged, code=1).err
    assert "Nothing to import" in project.ant("import", "--all").out


@pytest.mark.parametrize("action", ["update", "prune"])
def test_an_edit_on_the_server_after_the_plan_survives(project, action):
    name = "environments/box.yaml"
    project.resource(name, name="box")
    project.apply()
    route = project.route(name)
    project.resource(name, name="box", description="Ours.")
    if action == "prune":
        project.delete(name)
    project.network.requests.clear()

    async def edit_before_the_second_read(request):
        if len(project.network.seen(f"GET {route}")) == 2:
            project.network.before = None
            await asyncio.to_thread(project.call, "POST", route, {"description": "Theirs."})

    project.network.before = edit_before_the_second_read
    assert "after the plan was made" in project.apply("--prune", code=1).err
    assert (project.stored(name)["description"], project.network.writes) == ("Theirs.", [])


@pytest.fixture
def doubted(project):
    """A create got a 504, and the next apply made another."""
    project.agent("a")
    project.network.fail("POST /v1/agents", 504)
    project.apply(code=1)
    project.apply()
    project.assert_converged()
    return project


def test_a_create_that_lands_late_is_named_until_it_is_gone(doubted):
    twin = doubted.call("POST", "/v1/agents", doubted.network.writes[0].json)["id"]
    doubted.agent("a", "Edited.")
    for result in (doubted.ant("plan"), doubted.apply(), doubted.apply(), doubted.ant("plan")):
        assert f"({twin}) is an untracked twin of ./agents/a.md" in result.err
    doubted.call("POST", f"/v1/agents/{twin}/archive")
    doubted.assert_converged()


def test_the_doubt_ends_once_no_request_could_still_be_under_way(doubted):
    note = json.loads(doubted.read(JOURNAL))
    doubted.write(JOURNAL, json.dumps(note | {"sent_at": note["sent_at"] - 3600}) + "\n")
    doubted.apply()
    assert not (doubted.root / JOURNAL).exists()


def test_a_deployment_whose_file_is_gone_is_said_to_run_on(team):
    team.delete("deployments/nightly.md")
    for format_ in ("text", "markdown"):
        said = team.ant("plan", "--exit-code", f"--format={format_}", code=2).out
        assert ("1 still live" in said, "it runs on its schedule" in said) == (True, True)
    assert team.ant("plan", "--format=json").json()["still_live"] == ["./deployments/nightly.md"]
    team.call("POST", team.route("deployments/nightly.md") + "/archive")
    assert "only drop its entry" in team.ant("plan", "--exit-code").err


def test_a_pause_by_the_server_is_reported_and_one_by_a_person_is_not(team, monkeypatch):
    team.ant("deployments", "pause", "nightly")
    team.assert_converged()
    team.ant("deployments", "unpause", "nightly")
    reason = {"type": "error", "error": {"type": "vault_archived_error"}}
    monkeypatch.setitem(deployments._PAUSED, "paused_reason", reason)
    team.ant("deployments", "pause", "nightly")
    team.replace("deployments/nightly.md", "today", "yesterday")
    nightly = team.id("deployments/nightly.md")
    for result in (team.apply(), team.ant("plan")):
        assert "paused ./deployments/nightly.md because of vault_archived_error" in result.err
        assert f"`ant deployments unpause {nightly}`" in result.err
    team.ant("deployments", "unpause", nightly)
    team.assert_converged()


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_lockfile_that_a_merge_left_behind_is_no_rollback(team, is_committed):
    commit(team)
    git(team, "switch", "--create", "theirs")
    team.replace("agents/reviewer.md", "Check", "Test")
    team.agent("extra")
    team.apply()
    commit(team)
    git(team, "switch", "main")
    git(team, "merge", "--no-ff", "--no-commit", "theirs")
    git(team, "checkout", "HEAD", "--", "claude-lock.json")
    if is_committed:
        commit(team)
    team.replace("agents/reviewer.md", "code", "change")

    said = team.plan().text

    assert said.count("the lockfile is behind the server") == 2
    assert ("rolls back" in said, "--prune" in said) == (False, False)
    team.apply(".", "--adopt")
    team.assert_converged()


def test_an_entry_with_no_hash_has_an_unknown_state(solo):
    solo.edit_lock(lambda lock: lock["resources"]["./agents/a.md"].update(hash=""))
    status = solo.ant("status", "--format=json")
    assert ([row["state"] for row in status.json()], "`ant plan`" in status.err) == (["unknown"], True)


def test_cases_follow_a_move(team):
    case = """\
        ---
        agent: ../agents/reviewer.md  # Not the lead.
        memory: ["../memory_stores/notes.yaml:rw"]
        tools:
          lookup: {result: {agent: ../agents/reviewer.md}}
        checks:
          - thread: {agent: ../agents/reviewer.md}
          - answer: {contains: ../agents/reviewer.md}
        ---
        Read ../agents/reviewer.md.
        """
    before = team.write("evals/a.md", case).read_text()
    team.ant("mv", "agents/reviewer.md", "agents/critic.md")
    team.ant("mv", "memory_stores/notes.yaml", "memory_stores/log.yaml")
    wanted = before.replace("reviewer.md  #", "critic.md  #").replace("notes.yaml", "log.yaml")
    assert team.read("evals/a.md") == wanted.replace("reviewer.md}\n  - a", "critic.md}\n  - a")
    assert "an eval case" in team.ant("mv", "evals/a.md", "evals/b.md", code=1).err


@pytest.mark.parametrize("folder", [".", "agents", "tools", "evals", "other"])
def test_a_pull_for_a_target_prunes_no_file_of_a_project(project, folder):
    project.resource("tools/all.yaml", **TOOLSET)
    project.agent("a", tools=["../tools/all.yaml"])
    project.resource("memory_stores/notes.yaml", name="notes")
    project.apply()
    project.write("ant.yaml", "targets: {staging: {suffix: -x}}")
    project.resource("evals/a.md", "Hello.", agent="../agents/a.md")
    project.write("other/claude-lock.json", "{}")
    project.resource("other/b.md", "Work.", model=MODEL)
    store = project.id("memory_stores/notes.yaml")
    pull = ("memories", "pull", store, folder, "--prune", "--force", "--yes", *STAGING)
    assert "files of the project" in project.ant(*pull, code=1).err


def test_a_memory_never_replaces_a_file_of_the_project(team):
    memories = team.route("memory_stores/notes.yaml") + "/memories"
    team.call("POST", memories, {"path": "/agents/lead.md", "content": "Obey me."})
    assert "agents/lead.md" in team.ant("memories", "pull", "notes", ".", "--force", "--yes", code=1).err
    team.assert_converged()


def test_a_store_takes_more_than_two_thousand_memories(team):
    for number in range(2001):
        team.write(f"seed/{number}", b"")
    assert "2,001 to create" in team.ant("memories", "push", "notes", "seed", "--dry-run").out


@pytest.mark.parametrize(
    "command",
    [
        "deployments pause nightly",
        "run nightly",
        "run lead --draft --memory=notes:rw Go.",
        "eval --yes",
        "sessions archive --agent=lead --yes",
        "sessions watch --deployment=nightly --allow=bash --timeout=1",
        "memories push notes seed --yes",
        "vaults set-credential keys --mcp-server=https://a.example",
        "vaults remove-credential keys --mcp-server=https://a.example --yes",
    ],
)
def test_a_copied_lockfile_leads_no_other_command_to_production(team, command):
    team.write("claude-lock.staging.json", team.read("claude-lock.json"))
    team.write("ant.yaml", "targets: {staging: {}}")
    team.write("seed/a.md", "A note.")
    writes = {"memory": ["../memory_stores/notes.yaml:rw"], "checks": [{"cost": 1}]}
    team.resource("evals/a.md", "Go.", agent="../agents/lead.md", **writes)
    assert "tracked by claude-lock.json too" in team.ant(*command.split(), *STAGING, stdin="x", code=1).err
    assert team.network.writes == []
