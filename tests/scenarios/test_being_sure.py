"""No create is repeated, and nothing is removed, on a guess."""

import json
import shutil
import stat

import pytest

from tests.support.gateway import PAGE, Gateway, answering
from tests.support.git import commit, git
from tests.support.workspace import MODEL, REPOSITORY, TOOLSET, roster

JOURNAL = ".ant/claude-lock.json.journal"


@pytest.fixture
def gateway(project):
    project.network.app = Gateway(project.network.app)
    return project.network.app


def lose_a_create(project, pattern="POST /v1/agents"):
    """It lands, and the network then stays down."""

    async def outage(request):
        if request.method == "POST":
            project.network.fail(pattern, None, after_acting=True)
            project.network.fail("GET .*", 403, times=99)

    project.network.before = outage
    project.apply(code=1)
    project.network.before, project.network.faults = None, []


@pytest.mark.parametrize("applies_again", [True, False])
def test_a_note_of_another_branch_adopts_and_archives_nothing(project, applies_again):
    project.agent("old")
    project.apply()
    commit(project)
    git(project, "switch", "--create", "feature")
    project.agent("new")
    lose_a_create(project)
    note = project.read(JOURNAL)
    project.apply()
    project.write(JOURNAL, note)
    if applies_again:
        assert project.apply().out.startswith("No changes.")
        assert not (project.root / JOURNAL).exists()
    commit(project)
    git(project, "switch", "main")

    for _ in range(2):
        result = project.apply(".", "--prune")

    assert ("is left alone" in result.err) != applies_again
    assert (len(project.listed("agents")), list(project.lock["resources"])) == (2, ["./agents/old.md"])


def test_a_note_outlasts_an_apply_that_does_not_concern_it(project):
    project.agent("a")
    lose_a_create(project)
    project.delete("agents/a.md")
    project.agent("b", "Other work.")
    project.apply()
    project.agent("a")
    assert project.apply().rows("adopted") == ["./agents/a.md"]


def test_a_lost_update_is_adopted_in_one_run_and_pruned_in_the_next(project):
    project.agent("a")
    project.agent("b")
    project.apply()
    project.agent("a", "Edited.")
    project.network.fail("POST /v1/agents/.*", 504, after_acting=True)
    project.network.fail("POST /v1/agents/.*", 403)
    project.apply(code=1)
    project.delete("agents/a.md")

    first, second = project.apply(".", "--prune"), project.apply(".", "--prune")

    assert (first.rows("adopted"), first.rows("archived")) == (["./agents/a.md"], [])
    assert second.rows("archived") == ["./agents/a.md"]


@pytest.mark.parametrize(("requests", "code"), [(0, 0), (99, 1)], ids=["during the look", "after the run"])
def test_a_create_that_lands_behind_a_gateways_error_is_not_sent_again(project, gateway, requests, code):
    project.agent("a")

    async def hold(request):
        if request.method == "POST":
            gateway.holds_write, gateway.holds_for = 503, requests + 1

    project.network.before = hold
    project.apply(code=code)
    project.network.before = None
    gateway.deliver(project)
    project.apply()
    assert [agent["id"] for agent in project.listed("agents")] == [project.id("agents/a.md")]


def test_a_create_that_lands_while_the_next_apply_plans_is_not_sent_again(project, gateway):
    project.agent("a")
    gateway.holds_write = 504
    project.apply(code=1)
    # After the workspace is identified and the agents are listed.
    gateway.holds_for = 2
    project.apply()
    assert [agent["id"] for agent in project.listed("agents")] == [project.id("agents/a.md")]


@pytest.mark.parametrize("status", [500, 503])
def test_a_server_error_is_no_proof_that_nothing_was_created(project, status):
    project.agent("a")
    project.network.fail("POST /v1/agents", status)
    project.apply(code=1)
    assert len(project.network.writes) == 1


@pytest.mark.parametrize("status", [500, 529])
def test_a_skill_that_cannot_be_downloaded_is_not_uploaded_again(project, status):
    project.skill("tidy")
    project.network.fail("POST /v1/skills", status, after_acting=True)
    project.network.fail("GET .*/content", 503, times=99)
    project.apply(code=1)
    assert "cannot be read now" in project.apply(".", "--allow-duplicates", code=1).out
    project.network.faults.clear()
    project.apply()
    assert len(project.listed("skills")) == 1


def test_a_skill_that_can_never_be_downloaded_can_be_overwritten(project):
    project.skill("tidy")
    project.network.fail("POST /v1/skills", 500, after_acting=True)
    empty_archive = b"PK\5\6" + bytes(18)
    answering(project, lambda request: request.endswith("/content"), 200, empty_archive, "application/zip")
    project.apply(code=1)
    assert "--adopt --force overwrites it unread" in project.apply(".", "--force", code=1).out
    project.apply(".", "--adopt", "--force")
    assert [skill["id"] for skill in project.listed("skills")] == [project.id("skills/tidy")]
    project.assert_converged()


def test_a_list_that_is_missing_shows_nothing_of_a_lost_create(team):
    team.write("deployments/weekly.md", team.read("deployments/nightly.md"))
    lose_a_create(team, "POST /v1/deployments")
    restore = answering(team, "GET /v1/deployments".__eq__, 404, PAGE)
    team.apply(code=1)
    restore()
    assert team.apply().rows("adopted") == ["./deployments/weekly.md"]


@pytest.mark.parametrize("now", [1e9, 4e9], ids=["behind", "ahead"])
def test_a_lost_create_is_found_whatever_the_clock_says(project, monkeypatch, now):
    monkeypatch.setattr("ant_cli.api.client.Api.server_time", lambda api: now)
    project.agent("a")
    lose_a_create(project)
    assert project.apply().rows("adopted") == ["./agents/a.md"]


@pytest.mark.parametrize(
    ("status", "body"), [(200, b""), (200, b'{"ok": true}'), (204, b""), (404, PAGE)], ids=repr
)
def test_an_entry_stays_unless_the_api_confirms_the_removal(project, status, body):
    project.agent("a")
    project.agent("b")
    project.apply()
    project.delete("agents/a.md")
    answering(project, lambda request: request.endswith("/archive"), status, body)
    project.apply(".", "--prune", code=1)
    assert project.entry("agents/a.md")


@pytest.mark.parametrize(
    ("body", "is_gone"),
    [(b'{"message": "no route"}', False), (b'{"error": {"type": "not_found_error"}}', True)],
    ids=["a gateway's", "the API's"],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_the_api_can_say_that_something_is_gone(project, method, body, is_gone):
    project.agent("a")
    project.apply()
    project.delete("agents/a.md")
    answering(project, lambda r: r.startswith(f"{method} /v1/agents/"), 404, body, "application/json")
    project.ant("apply", "--yes", "--prune", code=0 if is_gone else 1)
    assert bool(project.lock["resources"]) != is_gone


def test_a_gateways_529_sends_no_create_again(project):
    project.agent("a")
    answering(project, "POST /v1/agents".__eq__, 529, b'{"message": "busy"}', "application/json")
    project.apply(code=1)
    assert len(project.network.writes) == 1


@pytest.mark.parametrize("body", [b"", b'{"ok": true}'], ids=repr)
def test_no_command_takes_a_strangers_200_for_done(team, body):
    storing = ("vaults", "set-credential", "keys", "--mcp-server", "https://mcp.example.com")
    team.ant(*storing, stdin="first-token")
    session = team.ant("sessions", "create", "reviewer").out.strip()
    answering(team, lambda request: not request.startswith("GET"), 200, body, "application/json")

    team.ant(*storing, stdin="second-token", code=1)
    team.ant("vaults", "remove-credential", *storing[2:], "--yes", code=1)
    team.ant("deployments", "pause", "nightly", code=1)
    team.ant("sessions", "archive", session, code=1)
    team.ant("sessions", "delete", session, "--yes", code=1)


@pytest.mark.parametrize(("status", "body"), [(200, b""), (200, b'{"ok": true}'), (404, PAGE)], ids=repr)
@pytest.mark.parametrize("route", ["GET /v1/agents/", "GET /v1/agents"])
def test_a_read_that_shows_nothing_creates_nothing(project, route, status, body):
    project.agent("a")
    project.apply()
    project.agent("b")
    answering(project, lambda request: route in (request, request[: len("GET /v1/agents/")]), status, body)
    project.apply(".", "--force", code=1)
    assert len(project.network.writes) == 1


@pytest.mark.parametrize("name", ["vaults/keys.yaml", "agents/lead.md", "skills/style/SKILL.md"])
def test_a_copy_older_than_the_lockfiles_is_read_again(team, gateway, name):
    old, new = {"v": ("Keys", "Secrets"), "a": ("Lead the", "Guide the"), "s": ("Steps", "Do")}[name[0]]
    team.replace(name, old, new)
    team.apply("--only", name)
    gateway.stale_reads = 1
    assert team.plan("--only", name).out.startswith("No changes.")

    gateway.stale_reads = 99
    blocked = team.apply("--only", name, code=1).out
    assert ("older than the lockfile's" in blocked, "ant pull" in blocked) == (True, False)
    team.ant("pull", code=1)
    assert new in team.read(name)


@pytest.mark.parametrize(
    "spelling", ["{link}/agents", "{link}/agents/lead.md", "{parent}/project/agents", "{inner}", "alias"]
)
@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_file_has_one_key_however_it_is_reached(project, tmp_path, spelling, is_tracked):
    links = {"link": project.root, "parent": tmp_path, "inner": project.root / "agents"}
    for name, target in {**links, "project/alias": "agents"}.items():
        (tmp_path / name).symlink_to(target)
    project.agent("member")
    project.agent("lead", multiagent=roster(str(tmp_path / "link/agents/member.md")))
    if is_tracked:
        project.apply("agents")
    path = spelling.format(**{name: tmp_path / name for name in links})

    project.apply(*["agents"] * (spelling == "alias"), path, f"--lock-file={tmp_path}/link/claude-lock.json")

    assert list(project.lock["resources"]) == ["./agents/lead.md", "./agents/member.md"]
    assert project.ant("id", f"{tmp_path}/project/alias/lead.md").out.strip() == project.id("agents/lead.md")
    project.assert_converged()


def test_mv_and_pull_take_a_path_through_a_symlink(team, tmp_path):
    (tmp_path / "link").symlink_to(team.root)
    team.ant("mv", f"{tmp_path}/link/agents/reviewer.md", f"{tmp_path}/link/agents/critic.md")
    team.change_on_server("vaults/keys.yaml", display_name="From the Console")
    team.ant("pull", f"{tmp_path}/link/vaults")
    assert "./critic.md" in team.read("agents/lead.md")
    team.assert_converged()


def test_symlinks_that_are_tracked_apart_stay_apart(project):
    project.agent("a")
    project.agent("b")
    project.apply()
    project.delete("agents/b.md")
    (project.root / "agents/b.md").symlink_to("a.md")
    assert project.apply(".", "--prune").out.startswith("No changes. 2 unchanged.")


def test_a_server_without_deployments_or_models_has_none(project, tmp_path):
    answering(project, lambda request: "/v1/deployment" in request or "/v1/models" in request, 404, PAGE)
    project.agent("a")
    project.agent("b")
    assert "warning" not in project.apply().err
    project.delete("agents/a.md")
    assert project.apply(".", "--prune").rows("archived") == ["./agents/a.md"]
    project.call("POST", "/v1/agents", {"name": "c", "model": MODEL})
    assert "Imported 1 resource" in project.ant("import", "--all").out
    project.edit_lock(lambda lock: lock["origin"].update(workspace_id="wrkspc_other"))
    assert "belongs to the workspace wrkspc_other" in project.plan(code=1).err

    for listing in ("list", "runs"):
        assert project.ant("deployments", listing, "--format=json").json() == []


@pytest.mark.parametrize("endings", [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
@pytest.mark.parametrize("fixed", [b"\0\r\n", b"echo\r\n"], ids=["binary", "always CRLF"])
def test_a_skills_line_endings_are_no_change(project, endings, fixed):
    manifest = project.skill("tidy").read_bytes()
    project.agent("a", tools=[TOOLSET], skills=["../skills/tidy"])
    project.write("skills/tidy/fixed", fixed)
    project.write("skills/tidy/SKILL.md", manifest.replace(b"\n", endings[0]))
    project.apply()
    lock = project.read("claude-lock.json")
    project.write("skills/tidy/SKILL.md", manifest.replace(b"\n", endings[1]))

    assert project.apply().out.startswith("No changes.")
    assert project.read("claude-lock.json") == lock
    assert {row["state"] for row in project.ant("status", "--format=json").json()} == {"applied"}
    assert project.apply(".", "--force").rows("updated") == ["./skills/tidy", "./agents/a.md"]


def test_an_edit_that_changes_nothing_on_the_server_counts_as_applied(project):
    project.resource("environments/e.yaml", config={"type": "cloud", "networking": limited("example.com")})
    project.agent("a")
    project.apply()
    project.edit_lock(lambda lock: lock["resources"]["./agents/a.md"].pop("stamp"))
    untouched = project.read("claude-lock.json")
    project.ant("apply")
    assert project.read("claude-lock.json") == untouched

    project.replace("environments/e.yaml", "example.com", "Example.com")
    project.plan()
    assert project.read("claude-lock.json") == untouched
    project.ant("apply")
    assert {row["state"] for row in project.ant("status", "--format=json").json()} == {"applied"}
    assert len(project.network.writes) == 2


def limited(*hosts):
    return {"type": "limited", "allowed_hosts": list(hosts)}


@pytest.mark.parametrize(
    ("had", "said"), [({}, False), ({"effort": "high"}, True), ({"effort": "low"}, True)]
)
def test_an_effort_is_said_to_stay_only_if_the_file_had_one(project, had, said):
    project.agent("a", model={"id": "claude-sonnet-5-5", **had}, tools=[TOOLSET])
    project.apply()
    spelled_out = {} if had else {"description": None}
    project.agent("a", "Other words.", model={"id": "claude-sonnet-5-5"}, tools=[TOOLSET], **spelled_out)
    assert ("model.effort stays" in project.plan().text) == said


def test_a_lockfile_keeps_its_mode(project):
    project.agent("a")
    project.apply()
    (project.root / "claude-lock.json").chmod(0o664)
    project.agent("b")
    project.apply()
    assert stat.S_IMODE((project.root / "claude-lock.json").stat().st_mode) == 0o664


def test_a_rehearsal_takes_a_pasted_id_for_the_file_that_has_it(team):
    vault, reviewer = team.id("vaults/keys.yaml"), team.id("agents/reviewer.md")
    team.replace("deployments/nightly.md", "../vaults/keys.yaml", vault)
    team.agent("lead", multiagent=roster({"type": "agent", "id": reviewer, "version": 7}))

    assert "placeholder" not in team.ant("apply", "--local", "--yes").err

    local = json.loads(team.read(".ant/local-lock.json"))["resources"]
    [nightly] = team.ant("deployments", "list", "--local", "--format=json").json()
    lead = team.ant("agents", "show", team.id("agents/lead.md"), "--local", "--format=json").json()
    assert nightly["vault_ids"] == [local["./vaults/keys.yaml"]["id"]]
    assert (
        lead["multiagent"]["subagents"]["predefined_agents"][0]["id"] == local["./agents/reviewer.md"]["id"]
    )


def test_the_released_journal_and_lockfile_still_recover_a_create(project, monkeypatch):
    shutil.copytree(REPOSITORY / "tests/data/killed-apply-v1", project.root, dirs_exist_ok=True)
    project.edit_lock(lambda lock: lock.pop("origin"))
    lost = {"name": "lost", "model": MODEL, "system": "Work.", "tools": [TOOLSET], "metadata": {"team": "a"}}
    created = project.call("POST", "/v1/agents", lost)
    monkeypatch.setattr("ant_cli.reconcile.journal._LONGEST_REQUEST_SECONDS", 1e10)
    before = project.entry("agents/saved.md")

    assert project.apply("--only", "agents/lost.md").rows("adopted") == ["./agents/lost.md"]
    assert (project.id("agents/lost.md"), project.entry("agents/saved.md")) == (created["id"], before)
