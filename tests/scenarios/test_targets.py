"""Targets, destroy, a plan's digest, and rolling back."""

import json
import shutil

import pytest

from tests.support.git import commit, git
from tests.support.terminal import Terminal
from tests.support.workspace import MODEL, TOOLSET, roster

STAGING = """\
targets:
  staging:
    suffix: " (staging)"
    set:
      # Cheaper here.
      agents/*.md:
        model: claude-haiku-5-5
      agents/lead.md:
        model.effort: low   # later entries win
        multiagent.subagents.predefined_agents[./agents/reviewer.md].version: latest
      deployments/nightly.md:
        schedule: null
"""
TARGET = ("--target", "staging")


@pytest.fixture
def staged(team):
    team.write("ant.yaml", STAGING)
    team.ant("apply", "--yes", *TARGET)
    team.network.requests.clear()
    return team


def staged_entries(project):
    return json.loads(project.read("claude-lock.staging.json"))["resources"]


def stored_in_staging(project, name):
    entry = staged_entries(project)[f"./{name}"]
    return project.call("GET", f"/v1/{entry['kind']}s/{entry['id']}")


def test_a_target_has_its_own_resources_and_lockfile(team):
    lock = team.read("claude-lock.json")
    team.write("ant.yaml", STAGING)

    assert len(team.ant(*TARGET, "apply", "--yes", cwd="agents").rows("created")) == 7

    lead, nightly = (stored_in_staging(team, name) for name in ("agents/lead.md", "deployments/nightly.md"))
    assert (lead["name"], lead["model"]["id"]) == ("lead (staging)", "claude-haiku-5-5")
    assert (lead["model"]["effort"], nightly["schedule"]) == ({"type": "low"}, None)
    assert stored_in_staging(team, "skills/style")["display_name"] == "style (staging)"
    assert team.ant("id", "lead", *TARGET).out.strip() == lead["id"] == nightly["agent"]["id"]
    assert team.read("claude-lock.json") == lock
    assert team.plan(".", "*.yaml", "*.json").out.startswith("No changes. 7")
    assert team.plan(".", *TARGET).out.startswith("No changes. 7")
    assert {row["state"] for row in team.ant("status", *TARGET, "--format=json").json()} == {"applied"}


def test_a_plan_shows_a_targets_values_in_clear(staged):
    staged.replace("ant.yaml", "claude-haiku-5-5", "claude-sonnet-5-5")
    assert "model.id: claude-haiku-5-5 → claude-sonnet-5-5" in staged.ant("plan", *TARGET).out


def test_a_targets_lockfile_without_the_target_is_refused(staged):
    for command in (["apply", "--yes"], ["pull"], ["import", "--all"]):
        refused = staged.ant(*command, "--lock-file=claude-lock.staging.json", code=1)
        assert "use --target staging" in refused.err
    assert staged.network.writes == []


def test_a_rehearsal_of_a_target_needs_no_profile_and_no_suffix(team):
    team.write("ant.yaml", "targets: {eu: {profile: missing}}")
    team.agent("only-rehearsed")
    team.apply(".", "--local")
    assert len(team.ant("apply", "--yes", "--local", "--target=eu").rows("created")) == 8
    assert "no profile called missing" in team.ant("plan", "--target=eu", code=1).err
    assert not (team.root / "claude-lock.eu.json").exists()


def test_a_variable_in_a_target_stays_hidden(team, monkeypatch):
    monkeypatch.setenv("NAME", "a-private-name")
    team.write("ant.yaml", "targets: {staging: {suffix: -x, set: {agents/lead.md: {name: !env NAME}}}}")
    assert "private" not in team.apply(".", "-v", *TARGET).text
    assert stored_in_staging(team, "agents/lead.md")["name"] == "a-private-name-x"


def test_a_variable_in_a_target_stays_hidden_without_the_flag(team, monkeypatch):
    monkeypatch.setenv("ABOUT", "a-private-description")
    team.write("ant.yaml", "targets: {staging: {suffix: -x, set: {agents/*: {description: !env ABOUT}}}}")
    team.apply("agents/reviewer.md", *TARGET)
    listed = team.ant("agents", "list", "--format=json").out
    assert ("!env ABOUT" in listed, "private" in listed) == (True, False)


def in_staging(*lines):
    return "targets:\n  staging:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("targets:\n  staging: [a\n", 2, "invalid YAML"),
        ("- staging", 1, "must be a mapping"),
        ("target:\n  staging: {}", 1, "did you mean `targets`?"),
        ("targets:\n  staging: {}\n  ../up: {}", 3, "cannot be part of its lockfile's name"),
        ("targets:\n  staging: {}\n  Staging: {}", 3, "would share a lockfile"),
        (in_staging("sufix: x"), 3, "did you mean `suffix`?"),
        (in_staging("suffix: [x]"), 3, "must be text"),
        (in_staging(f"suffix: {'x' * 255}"), 3, "over the limit"),
        (in_staging("set:", "  agents/led.md: {model: x}"), 4, "did you mean agents/lead.md?"),
        (in_staging("set:", "  agent/*.md: {model: x}"), 4, "matches nothing"),
        (in_staging("set:", "  agents: {model: x}"), 4, "write agents/*"),
        (in_staging("set:", "  skills/style: {name: x}"), 4, "uploaded as it is"),
        (in_staging("set:", "  agents/*:", "    modle: x"), 5, "did you mean `model`?"),
        (in_staging("set:", "  agents/*:", "    tools[bsh].name: x"), 5, "matches no entry `bsh`"),
        (in_staging("set:", "  agents/*:", "    tools[: x"), 5, "not the path of a field"),
        (in_staging("set:", "  agents/lead.md:", "    system.text: x"), 5, "has no fields"),
        (in_staging("set:", "  agents/lead.md:", "    model.effort: [x]"), 5, "`model.effort` must be"),
        (in_staging("set:", "  agents/lead.md:", "    skills: [./none]"), 5, "does not exist"),
    ],
)
def test_a_mistake_in_the_targets_is_located_before_any_request(project, text, line, said):
    project.skill("style")
    project.agent("lead", tools=[TOOLSET])
    project.write("ant.yaml", text)
    for result in (project.apply(".", *TARGET, code=1), project.ant("validate", code=1)):
        assert f"ant.yaml:{line}:" in result.text
        assert said in result.text
        assert "hint: " in result.text
    assert project.network.requests == []
    assert len(project.plan(".").rows("create")) == 2


def test_an_unknown_target_is_an_error_on_every_command(project):
    project.write("ant.yaml", STAGING)
    for command in (["plan"], ["id", "lead"], ["sessions", "list"], ["drafts", "list"]):
        assert "did you mean staging?" in project.ant(*command, "--target=stagin", code=1).err
        assert "is blank" in project.ant(*command, "--target=", code=1).err


def test_pull_and_import_refuse_a_target_that_changes_the_files(project):
    project.write("ant.yaml", STAGING)
    for command in (["pull"], ["import", "--all"]):
        assert "files that all targets share" in project.ant(*command, *TARGET, code=1).err


def test_a_move_changes_no_target(staged):
    moves = [
        ("agents/reviewer.md", "agents/critic.md"),
        ("agents/lead.md", "lead/agent.md"),
        ("deployments/nightly.md", "deployments/daily.md"),
        ("environments/box.yaml", "environment.yaml"),
        ("vaults/keys.yaml", "vaults/more/keys.yaml"),
        ("skills/style", "skills/manner"),
    ]
    paths = "        environment_id: ../environments/box.yaml\n        vault_ids: [vaults/keys.yaml]\n"
    staged.write("ant.yaml", STAGING + paths)
    for old, new in moves:
        staged.ant("mv", old, new)
        assert f"./{new}" in staged_entries(staged)
        assert staged.plan(*TARGET).out.startswith("No changes. 7"), new
    assert all(comment in staged.read("ant.yaml") for comment in ("# Cheaper here.", "# later entries win"))
    staged.assert_converged()


@pytest.mark.parametrize(
    ("fields", "moves"),
    [
        # A path that is read from beside each file.
        (
            "tools: [../tools/all.yaml]",
            [("agents/lead.md", "a/b/agent.md"), ("tools/all.yaml", "tools/t.yaml")],
        ),
        # A field that fits one of the files.
        (
            "skills[../skills/style]: null",
            [("agents/lead.md", "a/agent.md"), ("agents/reviewer.md", "b/agent.md")],
        ),
        # A glob as a value.
        ("{tools: [tools/*], skills: [skills/*]}", [("skills/style", "shared/style")]),
    ],
)
def test_a_move_keeps_what_a_glob_sets_in_each_file(team, fields, moves):
    team.write("agents/README.md", "About the team.")
    team.resource("tools/all.yaml", **TOOLSET)
    team.skill("tone")
    team.write("ant.yaml", in_staging("suffix: -x", "set:", "  agents/*:", f"    {fields}"))
    team.apply(".", *TARGET)
    for move in moves:
        team.ant("mv", *move)
        assert team.plan(*TARGET).out.startswith("No changes."), team.read("ant.yaml")


def test_a_move_keeps_a_line_that_fits_no_file(project):
    project.agent("lead")
    project.write(
        "ant.yaml", in_staging("set:", "  agents/lead.md:", "    description: Ours.", "    modle: x")
    )
    project.ant("mv", "agents/lead.md", "agents/boss.md")
    assert "agents/boss.md:\n        description: Ours.\n        modle: x\n" in project.read("ant.yaml")


def test_a_move_into_a_glob_does_not_take_its_settings(staged):
    staged.write("agents/README.md", "About the team.")
    staged.resource("solo.md", "Alone.", model=MODEL)
    staged.apply("solo.md")
    staged.apply("solo.md", *TARGET)
    staged.ant("mv", "solo.md", "agents/", *TARGET)
    assert staged.plan(*TARGET).out.startswith("No changes. 8")
    staged.assert_converged()


def test_destroy_removes_one_target_and_nothing_else(staged):
    assert "--target NAME or --lock-file" in staged.ant("destroy", "--yes", code=1).err
    assert "add --yes" in staged.ant("destroy", *TARGET, code=1).err
    staged.ant("destroy", *TARGET, "--dry-run", "--yes")
    assert staged.network.writes == []

    result = staged.ant("destroy", *TARGET, "--yes")

    assert (len(result.rows("archived")), result.rows("deleted")) == (6, ["./skills/style"])
    assert staged_entries(staged) == {}
    assert "Nothing to destroy" in staged.ant("destroy", *TARGET).out
    staged.assert_converged()


def test_destroy_asks_for_the_targets_name(staged):
    for typed, code in (("y", 1), ("staging", 0)):
        terminal = Terminal(staged, "destroy", *TARGET)
        terminal.expect("type staging:")
        terminal.type(f"{typed}\n")
        assert (terminal.finish(), bool(staged_entries(staged))) == (code, bool(code))


def test_destroy_has_the_guards_of_a_prune(staged):
    reviewer = staged_entries(staged)["./agents/reviewer.md"]["id"]
    staged.call("POST", "/v1/agents", {"name": "theirs", "model": MODEL, "multiagent": roster(reviewer)})
    assert 'still used by agent "theirs"' in staged.ant("destroy", *TARGET, "--yes", code=1).out

    staged.write("claude-lock.staging.json", staged.read("claude-lock.json"))
    assert "tracked by claude-lock.json too" in staged.ant("destroy", *TARGET, "--yes", "--force", code=1).out
    assert staged.network.writes == []


def digest(project, *flags, cwd="."):
    return project.ant("plan", "--format=json", *flags, cwd=cwd).json()["digest"]


def test_only_the_plan_that_was_reviewed_is_applied(team):
    team.replace("agents/reviewer.md", "Check", "Test")
    team.replace("skills/style/SKILL.md", "Steps", "Do")
    reviewed = digest(team)
    assert f"Digest: {reviewed}" in team.ant("plan", "-v").out
    assert reviewed in team.ant("plan", "--format=markdown").out
    shutil.copytree(team.root, team.root / ".elsewhere", ignore=shutil.ignore_patterns(".ant"))
    for path in (team.root / ".elsewhere").rglob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert digest(team, cwd=".elsewhere") == reviewed

    team.replace("agents/reviewer.md", "Test", "Try")
    assert "nothing was applied" in team.apply("--expect", reviewed, code=1).err
    team.replace("agents/reviewer.md", "Try", "Test")
    assert "is blank" in team.apply("--expect=", code=1).err
    assert team.network.writes == []
    team.apply("--expect", reviewed)
    team.apply("--expect", reviewed, code=1)


def test_a_digest_covers_what_would_be_overwritten_and_where(team):
    team.write("ant.yaml", "targets: {a: {}, b: {}}")
    assert digest(team, "--target=a", "--allow-duplicates") != digest(
        team, "--target=b", "--allow-duplicates"
    )
    team.change_on_server("environments/box.yaml", description="One.")
    first = digest(team, "--force")
    team.change_on_server("environments/box.yaml", description="Two.")
    assert digest(team, "--force") != first


@pytest.fixture
def reverted(team):
    """A release that edited three kinds and added an agent, committed with its lockfile, and reverted."""
    commit(team)
    team.replace("agents/reviewer.md", "Check", "Skip")
    team.replace("skills/style/SKILL.md", "Steps", "None")
    team.resource("environments/box.yaml", config={"type": "cloud"}, description="Bad.")
    team.agent("extra", tools=[TOOLSET])
    team.apply()
    commit(team)
    git(team, "revert", "--no-edit", "HEAD")
    return team


def test_a_revert_rolls_back_although_it_takes_the_lockfile_back(reverted):
    assert "Nothing to pull" in reverted.ant("pull").out
    result = reverted.apply()

    assert result.out.count("rolls back") == len(result.rows("updated")) == 5
    assert 'agent "extra"' in result.err
    assert reverted.stored("agents/reviewer.md")["system"] == "Check the code."
    assert reverted.stored("environments/box.yaml")["description"] is None
    reverted.assert_converged()

    commit(reverted)
    git(reverted, "checkout", "HEAD~2", "--", ".")
    assert reverted.apply().out.count("rolls back") == 5


def test_a_rollback_is_found_whatever_git_is_set_to(reverted):
    reverted.write(".gitattributes", "claude-lock.json -diff")
    git(reverted, "config", "log.follow", "true")
    for old, new in (("claude-lock.json", "aside.json"), ("aside.json", "claude-lock.json")):
        git(reverted, "mv", old, new)
        commit(reverted)
    assert reverted.plan().out.count("rolls back") == 5


def test_a_change_on_top_of_the_reverted_release_is_still_drift(reverted):
    reverted.change_on_server("agents/reviewer.md", description="A hot fix.")
    assert reverted.apply(code=1).rows("update").count("./agents/reviewer.md") == 1
    assert "1 blocked" in reverted.plan().out


def test_an_older_release_put_back_by_hand_is_drift(team):
    commit(team)
    team.resource("vaults/keys.yaml", display_name="New")
    team.apply()
    commit(team)
    team.change_on_server("vaults/keys.yaml", display_name="Keys")
    assert "1 blocked" in team.plan().out


def test_without_the_history_a_revert_blocks_and_says_why_first(reverted):
    shutil.rmtree(reverted.root / ".git")
    (reverted.root / ".git").mkdir()
    blocked = reverted.apply(code=1).out
    assert blocked.index("the lockfile may be out of date") < blocked.index("ant pull")
