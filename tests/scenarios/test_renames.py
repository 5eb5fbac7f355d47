"""Files that were renamed without `ant mv`."""

import pytest

from tests.support.workspace import MODEL


def rename(project, old, new):
    (project.root / new).parent.mkdir(exist_ok=True)
    (project.root / old).rename(project.root / new)


def test_a_renamed_file_keeps_its_id_and_what_pins_it_is_not_rewritten(team):
    old = team.entry("memory_stores/notes.yaml")["id"]
    rename(team, "memory_stores/notes.yaml", "memory_stores/diary.yaml")
    team.replace("deployments/nightly.md", "notes.yaml", "diary.yaml")

    [move, update] = team.ant("plan", "--format=json").json()["changes"]
    team.apply("--prune")

    assert (move["action"], move["id"], move["edits"][0]["before"]) == (
        "move",
        old,
        "./memory_stores/notes.yaml",
    )
    assert update["edits"] == [{"path": "name", "before": "notes", "after": "diary"}]
    assert team.id("memory_stores/diary.yaml") == old
    assert len(team.network.writes) == 1
    team.assert_converged()


def test_a_whole_team_moves_with_no_write(team):
    rename(team, "agents", "crew/agents")
    rename(team, "skills", "crew/skills")
    team.replace("deployments/nightly.md", "../agents", "../crew/agents")
    assert len(team.apply("--prune").rows("moved")) == 3
    assert team.network.writes == []
    team.assert_converged()


def test_a_name_is_enough_and_content_is_not_if_the_name_was_changed_on_purpose(project):
    project.agent("a", name="Reviewer")
    project.apply()
    project.delete("agents/a.md")
    project.agent("b", name="Another")
    assert project.plan(".").rows("create") == ["./agents/b.md"]
    project.agent("b", "Rewritten.", name="Reviewer")
    assert project.plan(".").rows("move") == ["./agents/b.md"]


def test_one_that_drifted_is_still_recognised(project):
    project.agent("a")
    project.apply()
    project.change_on_server("agents/a.md", system="From the Console.")
    rename(project, "agents/a.md", "agents/b.md")
    plan = project.plan(".")
    assert (plan.rows("move"), "changed on the server" in plan.out) == (["./agents/b.md"], True)


def test_two_candidates_are_no_move_and_block_the_prune(project):
    project.agent("a")
    project.apply()
    project.delete("agents/a.md")
    project.agent("b")
    project.agent("c")
    plan = project.apply(".", "--prune", code=1)
    assert (plan.rows("move"), "seems to have been renamed" in plan.out) == ([], True)


@pytest.mark.parametrize("new", ["critic.md", "elsewhere/critic.md"])
def test_an_untracked_file_that_matches_blocks_the_prune(project, new):
    project.resource("reviewer.md", "Review.", model=MODEL)
    project.apply("reviewer.md")
    rename(project, "reviewer.md", new)
    assert f"./reviewer.md seems to have been renamed to ./{new}" in project.apply("--prune", code=1).out
