"""Pushing, finding and discarding drafts."""

import itertools
import json
import shutil

import pytest
from filelock import FileLock

from tests.support.git import commit, git
from tests.support.network import Fault
from tests.support.workspace import MODEL, TOOLSET, roster


def push(project, *flags, name="pr-1", **how):
    return project.ant("drafts", "push", "lead", f"--draft-name={name}", *flags, **how)


def copies(project):
    stored = [s for folder in ("skills", "environments", "agents") for s in project.listed(folder)]
    return sorted(name for s in stored if "(draft " in (name := s.get("name") or s["display_name"]))


def forget(project):
    shutil.rmtree(project.root / ".ant")


def edit_skill(team, word="Do"):
    team.skill("style", f"{word} it.")


def test_with_no_edits_nothing_is_written(team):
    assert push(team).out.strip() == team.id("agents/lead.md")
    assert team.network.writes == []


def test_only_what_differs_is_copied_with_what_lists_it(team):
    lock = team.read("claude-lock.json")
    team.replace("agents/reviewer.md", "Check", "Test")

    result = push(team, "--format=json")

    assert "copied ./agents/reviewer.md, ./agents/lead.md" in result.err
    assert copies(team) == ["lead (draft pr-1)", "reviewer (draft pr-1)"]
    reviewer = team.call("GET", f"/v1/agents/{result.json()['copies'][0]['id']}")
    assert reviewer["metadata"] == {"ant_draft": "pr-1"}
    assert reviewer["skills"] == team.stored("agents/reviewer.md")["skills"]
    assert [str(write) for write in team.network.writes] == ["POST /v1/agents"] * 2
    assert team.read("claude-lock.json") == lock


@pytest.mark.parametrize("is_fresh_checkout", [False, True])
def test_a_second_edit_updates_the_same_copies(team, is_fresh_checkout):
    team.replace("environments/box.yaml", "cloud", "cloud\ndescription: Roomy.")
    edit_skill(team)
    first = push(team).out
    for word, writes in (("Do", 0), ("Redo", 3)):
        edit_skill(team, word)
        if is_fresh_checkout:
            forget(team)
        team.network.requests.clear()
        assert (push(team).out, len(team.network.writes)) == (first, writes)
    assert len(copies(team)) == 4


def test_a_checkout_that_has_used_a_draft_lists_only_newer_agents(team):
    team.replace("agents/lead.md", "Lead the", "Guide the")
    push(team)
    team.network.requests.clear()
    team.replace("agents/lead.md", "Guide the", "Steer the")
    push(team)
    assert team.network.seen("GET /v1/agents") == []
    team.replace("agents/reviewer.md", "Check", "Test")
    push(team)
    assert ["created_at" in listing.query for listing in team.network.seen("GET /v1/agents")] == [True]


def test_two_checkouts_share_one_draft(team):
    team.replace("agents/lead.md", "Lead the", "Guide the")
    push(team)
    shutil.copytree(team.root, team.root / ".other", ignore=shutil.ignore_patterns(".ant"))
    team.ant("drafts", "discard", "pr-1", "--yes", cwd=".other")
    team.replace(".other/agents/reviewer.md", "Check", "Test")
    theirs = push(team, cwd=".other").out

    assert push(team).out == theirs
    team.replace("agents/reviewer.md", "Check", "Probe")
    assert push(team).out == theirs
    assert len(copies(team)) == 2


def test_a_project_that_was_never_applied_can_be_tried(project):
    project.resource("helper.md", "Help.", model=MODEL)
    project.resource("lead.md", "Lead.", model=MODEL, multiagent=roster("./helper.md"))
    project.resource("environment.yaml", name="box")
    assert "Draft x: copied" in project.ant("run", "lead", "--draft-name=x", "Go. [emulate: solo]").err
    assert copies(project) == ["box (draft x)", "helper (draft x)", "lead (draft x)"]
    assert not (project.root / "claude-lock.json").exists()
    assert len(project.apply("lead.md", "environment.yaml").rows("created")) == 3


def test_the_default_name_is_of_the_user_the_folder_and_the_branch(team, monkeypatch):
    monkeypatch.setenv("LOGNAME", "dev")
    commit(team)
    team.replace("agents/lead.md", "Lead the", "Guide the")
    for branch in ("tone", "fix/é", "fix/è"):
        git(team, "switch", "--create", branch)
        team.ant("drafts", "push", "lead")
    names = [draft["name"] for draft in team.ant("drafts", "list", "--format=json").json()]
    assert (len(names), names[-1][:-6]) == (3, "dev-project-tone-")


def test_projects_in_folders_of_one_name_have_separate_drafts(project):
    def push_from(owner):
        project.resource(f"{owner}/app/lead.md", f"Serve {owner}.", model=MODEL)
        project.write(f"{owner}/app/claude-lock.json", '{"version": 1, "resources": {}}')
        return project.ant("drafts", "push", "lead.md", cwd=f"{owner}/app").out.strip()

    ours, theirs = push_from("us"), push_from("them")
    project.ant("drafts", "discard", "--yes", cwd="them/app")

    assert ours != theirs
    assert [(it["id"], it["system"].strip()) for it in project.listed("agents")] == [(ours, "Serve us.")]


def test_what_has_drifted_on_the_server_is_copied(team):
    team.replace("environments/box.yaml", "cloud", "cloud\n  networking: {type: limited}")
    team.apply()
    opened = {"type": "cloud", "networking": {"type": "unrestricted"}}
    team.change_on_server("environments/box.yaml", config=opened)
    team.call("POST", f"/v1/agents/{team.id('agents/reviewer.md')}/archive")

    result = team.ant("sessions", "create", "lead", "--draft-name=x", "--format=json")

    assert "changed on the server" in result.err
    assert copies(team) == ["box (draft x)", "lead (draft x)", "reviewer (draft x)"]
    used = team.call("GET", f"/v1/environments/{result.json()['environment_id']}")
    assert used["config"]["networking"]["type"] == "limited"


def test_a_deployments_draft_has_only_the_vaults_that_are_asked_for(team):
    without = team.ant("sessions", "create", "nightly", "--draft", "--format=json")
    asked = team.ant(
        "sessions", "create", "nightly", "--draft", "--vault=./vaults/keys.yaml", "--format=json"
    )
    assert (without.json()["vault_ids"], asked.json()["vault_ids"]) == ([], [team.id("vaults/keys.yaml")])
    assert ("add --vault ./vaults/keys.yaml" in without.err, "--vault" in asked.err) == (True, False)


def test_a_draft_is_in_nobodys_way(team):
    team.agent("lead", "Guide.", multiagent=roster("./reviewer.md"))
    push(team)
    assert "Nothing to import" in team.ant("import", "--all").out
    team.agent("lead", "Alone.")
    team.delete("agents/reviewer.md")
    assert team.apply(".", "--prune").rows("archived") == ["./agents/reviewer.md"]


def test_discard_takes_only_what_has_both_marks_and_no_lockfile(team):
    edit_skill(team)
    push(team)
    tracked = {"./lead.md": {"kind": "agent", "id": push(team, name="pr-10").out.strip()}}
    team.write("claude-lock.preview.json", json.dumps({"version": 1, "resources": tracked}))
    team.call("POST", "/v1/agents", {"name": "own (draft pr-10)", "model": MODEL})
    team.call("POST", "/v1/agents", {"name": "clone", "model": MODEL, "metadata": {"ant_draft": "pr-10"}})
    forget(team)
    before = len(team.listed("agents"))

    assert "add --yes" in team.ant("drafts", "discard", "pr-1", code=1).err
    assert "Discarded 1 draft of 3 resources" in team.ant("drafts", "discard", "pr-1", "--yes").out
    assert len(team.listed("agents")) == before - 2

    team.delete("claude-lock.preview.json")
    [draft] = team.ant("drafts", "list", "--format=json").json()
    assert (draft["name"], len(draft["copies"])) == ("pr-10", 3)
    team.write("claude-lock.preview.json", json.dumps({"version": 1, "resources": tracked}))
    assert "still used by" in team.ant("drafts", "discard", "pr-10", "--yes", code=1).err


def test_a_copy_that_a_real_deployment_runs_is_not_discarded(team):
    team.replace("agents/lead.md", "Lead the", "Guide the")
    team.change_on_server("deployments/nightly.md", agent=push(team).out.strip())
    assert "still used by deployment" in team.ant("drafts", "discard", "pr-1", "--yes", code=1).err


def test_old_drafts_are_discarded_by_age(team):
    edit_skill(team)
    push(team)
    assert "Nothing to discard" in team.ant("drafts", "discard", "--older-than=7d", "--yes").out
    team.ant("drafts", "discard", "--older-than=0s", "--yes")
    assert copies(team) == []


@pytest.mark.parametrize("after_acting", [False, True])
@pytest.mark.parametrize("command", [("push", "lead", "--draft-name=x"), ("discard", "x", "--yes")])
def test_a_cut_at_any_write_leaves_nothing_twice_and_nothing_hidden(team, monkeypatch, command, after_acting):
    monkeypatch.setattr("ant_cli.api.retry.MAX_FAILURES", 1)
    network = team.network
    edit_skill(team)
    for position in itertools.count(1):
        if command[0] == "discard":
            push(team, name="x")
        network.requests.clear()

        async def strike(request, position=position):
            if request.method != "GET" and len(network.writes) == position and not network.faults:
                network.faults = [Fault(".*", None, after_acting=after_acting), Fault(".*", None, times=999)]

        network.before = strike
        code = team.ant("drafts", *command, code=None).code
        network.before, network.faults = None, []
        if position % 2:
            forget(team)
        listed = team.ant("drafts", "list", "--format=json").json()
        assert sorted(copy["name"] for draft in listed for copy in draft["copies"]) == copies(team)
        team.ant("drafts", *command)
        assert len(copies(team)) == (3 if command[0] == "push" else 0)
        if code == 0:
            break
        if command[0] == "push":
            team.ant("drafts", "discard", "x", "--yes")
    assert position > 3


@pytest.mark.parametrize(
    ("fields", "line", "said"),
    [
        ({"metadata": {f"k{n}": "v" for n in range(16)}}, 3, "no room for a draft's mark"),
        ({"name": "n" * 250}, 3, "over the limit of 256"),
        ({"tools": [{"type": "custom"}]}, 4, "is missing"),
    ],
)
def test_what_cannot_be_copied_is_located_before_any_write(project, fields, line, said):
    project.agent("lead", **fields)
    error = push(project, code=1).err
    assert (f"agents/lead.md:{line}:" in error, said in error) == (True, True), error
    assert project.network.requests == []


def test_an_unsafe_name_is_refused(project):
    project.agent("lead")
    for name in ("", "../x", "a b", "x" * 65, "a)"):
        assert "draft's name" in push(project, name=name, code=1).err


def test_a_targets_draft_is_made_of_that_targets_resources(team):
    team.write("ant.yaml", "targets: {eu: {suffix: -eu, set: {agents/lead.md: {description: Europe.}}}}")
    team.apply(".", "--target=eu")
    team.replace("agents/lead.md", "Lead the", "Guide the")
    lead = team.call("GET", f"/v1/agents/{push(team, '--target=eu').out.strip()}")
    assert (lead["name"], lead["description"]) == ("lead-eu (draft pr-1)", "Europe.")
    member = lead["multiagent"]["subagents"]["predefined_agents"][0]["id"]
    assert member == team.ant("id", "reviewer", "--target=eu").out.strip()


def test_a_deployments_draft_is_a_plain_session_that_cannot_write_memory(team):
    team.replace("deployments/nightly.md", "read_only", "read_write")
    team.replace("deployments/nightly.md", "today's", "this week's")
    team.replace("agents/reviewer.md", "Check", "Test")

    result = team.ant("run", "nightly", "--draft", "--format=json")

    session = team.call("GET", f"/v1/sessions/{result.json()['session_id']}")
    assert "this week's" in result.json()["answer"]
    assert session["agent"]["name"].startswith("lead (draft ")
    assert (session["vault_ids"], session.get("deployment_id")) == ([], None)
    assert [resource["access"] for resource in session["resources"]] == ["read_only"]
    assert team.network.seen("POST /v1/deployments.*") == []


@pytest.mark.parametrize(("flag", "access"), [("notes", "read_only"), ("notes:rw", "read_write")])
def test_memory_is_read_only_in_a_draft_unless_told(team, flag, access):
    team.replace("agents/lead.md", "Lead the", "Guide the")
    team.replace("deployments/nightly.md", "read_only", "read_write")
    for words in (("lead", "--draft"), (push(team).out.strip(),), ("nightly", "--draft")):
        result = team.ant("sessions", "create", *words, "--memory", flag, "--format=json")
        assert [resource["access"] for resource in result.json()["resources"]] == [access]
    assert ("mounts this read-only" in result.err) == (access == "read_only")


def test_a_draft_is_named_by_its_file(team):
    team.agent("reviewer", "Test it.", name="Code reviewer", tools=[TOOLSET])
    assert "--draft" in team.ant("run", "lead", "Go.").err
    drafted = team.ant("run", "lead", "--draft", "Go.", "--format=json").json()["session_id"]

    for words in (("threads", "tail", "last", "reviewer"), ("sessions", "tail", "last", "--agent=reviewer")):
        agents = {line["agent"] for line in team.ant(*words, "--format=jsonl").jsonl()}
        assert any(agent.startswith("Code reviewer (draft ") for agent in agents)
    listed = team.ant("sessions", "list", "--agent=lead", "--format=json").json()
    assert (len(listed), listed[0]["id"]) == (2, drafted)


def test_a_file_that_was_never_applied_names_its_draft_too(project):
    project.agent("lead", name="Team lead")
    project.resource("environment.yaml", name="box")
    session = project.ant("sessions", "create", "lead", "--draft").out.strip()
    assert [it["id"] for it in project.ant("sessions", "list", "--agent=lead", "--format=json").json()] == [
        session
    ]


def test_a_new_team_runs_in_the_new_environment_beside_it(team):
    team.resource("billing/agent.md", "Bill.", model=MODEL)
    team.resource("billing/environment.yaml", name="ledger")
    team.ant("sessions", "create", "billing", "--draft-name=x")
    assert copies(team) == ["billing (draft x)", "ledger (draft x)"]


def test_only_a_resource_that_is_there_can_be_drafted(team):
    team.write("agents/README.md", "About the team.")
    team.write("evals/case.md", "---\nagent: ../agents/lead.md\nchecks: []\n---\nHello.")
    team.agent("new")
    team.replace("environments/box.yaml", "cloud", "cloud\ndescription: Roomy.")
    for name in ("agents/README.md", "evals/case.md"):
        assert "not a resource" in team.ant("drafts", "push", name, code=1).err
    team.ant("drafts", "push", "", code=1)
    team.delete("environments/box.yaml")
    assert "its file is gone" in team.ant("run", "lead", "--draft", "Go.", code=1).err
    assert team.network.writes == []
    assert push(team).out.strip() == team.id("agents/lead.md")


def test_a_copy_gives_way_to_a_new_one_only_if_nothing_else_uses_it(team):
    def push_new(**model):
        # An update can ask for a known model's default effort, but not for this one's.
        team.agent("new", model={"id": "claude-next-9", **model})
        return team.ant("drafts", "push", "new", "--draft-name=x", code=None)

    first = push_new(effort="low").out.strip()
    team.change_on_server("deployments/nightly.md", agent=first)
    assert "still used by deployment" in push_new().err
    assert team.stored("deployments/nightly.md")["archived_at"] is None

    team.change_on_server("deployments/nightly.md", agent=team.id("agents/lead.md"))
    assert team.call("GET", f"/v1/agents/{push_new().out.strip()}")["model"]["effort"] != {"type": "low"}
    assert copies(team) == ["new (draft x)"]


def test_a_discard_waits_for_a_push_of_the_same_draft(team, monkeypatch):
    monkeypatch.setattr("ant_cli.ops.drafts._LONGEST_WAIT_SECONDS", 0)
    edit_skill(team)
    push(team)
    [index] = team.root.glob(".ant/draft-*.json")
    with FileLock(f"{index}.lock"):
        assert "still writing the draft" in team.ant("drafts", "discard", "pr-1", "--yes", code=1).err
    assert len(copies(team)) == 3


def test_a_variable_in_an_untracked_file_is_neither_printed_nor_stored(project, monkeypatch):
    monkeypatch.setenv("NAME", "a-private-name")
    monkeypatch.setenv("ABOUT", "a-private-description")
    project.write("lead.md", f"---\nname: Lead\nmodel: {MODEL}\ndescription: !env ABOUT\n---\nLead.")
    project.write("environment.yaml", "name: !env NAME")
    created = project.ant("sessions", "create", "lead", "--draft-name=x", "--format=json")
    shown = project.ant("sessions", "show", created.json()["id"], "--format=json")
    listed = project.ant("drafts", "list", "--format=json")
    project.network.fail("POST .*/archive", 400)
    discarded = project.ant("drafts", "discard", "x", "--yes", code=1)

    assert "!env NAME" in discarded.out
    stored = (path.read_text() for path in project.root.glob(".ant/*") if path.is_file())
    assert "private" not in "".join([created.text, shown.text, listed.text, discarded.text, *stored])
