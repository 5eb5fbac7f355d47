"""Two branches have applied, and git cannot merge their lockfiles."""

import json

import pytest

from tests.support.git import commit, git, join

MAIN, STAGING = "claude-lock.json", "claude-lock.staging.json"


@pytest.fixture
def branches(project):
    project.agent("lead")
    project.agent("old")
    project.skill("style")
    project.resource("environments/box.yaml", description="First.")
    project.resource("ant.yaml", targets={"staging": {"suffix": " (staging)"}})
    project.apply()
    commit(project)

    def diverge(first, second, *, how="merge", into="two"):
        """Does each on a branch of its own, in this order, and starts to join them."""
        for name, work in (("one", first), ("two", second)):
            git(project, "switch", "--create", name, "main")
            work()
            commit(project)
        git(project, "switch", into)
        conflicted = join(project, how, "one" if into == "two" else "two")
        project.network.requests.clear()
        return conflicted

    return diverge


def adding(project, name, *flags):
    return lambda: (project.agent(name), project.apply(".", *flags))


def names(project):
    return sorted(agent["name"] for agent in project.listed("agents"))


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_plan_reads_the_merge_and_an_apply_saves_it(project, branches, how):
    assert branches(adding(project, "a"), adding(project, "b"), how=how) == [MAIN]
    marked = project.read(MAIN)

    plan = project.ant("plan", "--exit-code")
    assert "read as the merge of both sides" in plan.err
    assert project.ant("id", "a").out != project.ant("id", "b").out
    assert project.read(MAIN) == marked

    assert "saved the merge" in project.apply().err
    assert {project.id(f"agents/{name}.md") for name in names(project)} == {
        agent["id"] for agent in project.listed("agents")
    }
    assert project.network.writes == []
    project.assert_converged()


def test_a_removal_stays_removed_although_the_other_side_updated_it(project, branches):
    branches(
        lambda: (project.agent("old", "Edited."), project.apply()),
        lambda: (project.delete("agents/old.md"), project.apply(".", "--prune", "--force")),
    )
    project.delete("agents/old.md")

    assert "warning" not in project.apply().err
    assert "./agents/old.md" not in project.lock["resources"]
    project.assert_converged()


@pytest.mark.parametrize("into", ["one", "two"])
def test_the_later_record_of_each_kind_wins_from_either_side(project, branches, into):
    def editing(text):
        project.agent("lead", text)
        project.skill("style", text)
        project.resource("environments/box.yaml", description=text)
        project.apply(".", "--force")

    branches(lambda: editing("One."), lambda: editing("Two."), into=into)
    git(project, "checkout", "two", "--", "agents", "skills", "environments")

    assert "behind" not in project.ant("apply", "--only", MAIN).err
    assert project.read(MAIN) == git(project, "show", f"two:{MAIN}")
    assert project.network.writes == []


def test_a_field_that_either_side_took_from_a_variable_stays_secret(project, branches, monkeypatch):
    monkeypatch.setenv("SECRET", "a-value-to-hide")

    def hiding(field):
        project.write("agents/lead.md", f"---\nmodel: claude-opus-5-5\n{field}: !env SECRET\n---\n")
        project.apply(".", "--force")

    branches(lambda: hiding("description"), lambda: hiding("system"))
    project.agent("lead")

    assert "a-value-to-hide" not in project.apply(".", "--verbose").text
    assert project.entry("agents/lead.md")["env_fields"] == ["description", "system"]


def test_a_rename_keeps_the_other_side_s_later_record(project, branches):
    branches(
        lambda: project.ant("mv", "agents/old.md", "agents/a.md"),
        lambda: (project.agent("old", "Edited."), project.apply()),
    )
    project.agent("a", "Edited.", name="old")
    (project.root / "agents/old.md").unlink(missing_ok=True)

    assert "warning" not in project.apply().err
    assert project.entry("agents/a.md")["version"] == "2"
    assert project.network.writes == []


@pytest.mark.parametrize(("kept", "deleted"), ["az", "za"])
def test_of_two_renames_the_file_that_is_kept_has_the_id(project, branches, kept, deleted):
    old = project.id("agents/old.md")
    branches(*(lambda name=name: project.ant("mv", "old", f"agents/{name}.md") for name in "az"))
    project.delete(f"agents/{deleted}.md")
    git(project, "checkout", "one" if kept == "a" else "two", "--", f"agents/{kept}.md")

    project.apply()

    assert [key for key, it in project.lock["resources"].items() if it["id"] == old] == [
        f"./agents/{kept}.md"
    ]


@pytest.mark.parametrize("unwanted", [0, 1])
def test_two_ids_for_one_file_block_the_plan_until_one_is_deleted(project, branches, unwanted):
    branches(adding(project, "a"), adding(project, "a", "--allow-duplicates"))
    ids = [agent["id"] for agent in project.listed("agents") if agent["name"] == "a"]
    marked = project.read(MAIN)

    [change] = project.ant("plan", "--exit-code", "--format=json", code=3).json()["changes"]
    assert all(found in change["blocked"] for found in ids)
    for command in (
        ["apply", "--yes", "--force", "--prune", "--adopt"],
        ["apply", "--only", MAIN],
        ["destroy", "--yes", "--lock-file", MAIN],
        ["mv", "old", "agents/new.md"],
        ["validate"],
        ["id", "a"],
    ):
        assert "delete the line with the id" in project.ant(*command, code=1).text
    assert (project.read(MAIN), project.network.writes) == (marked, [])

    loser = ids.pop(unwanted)
    project.replace(MAIN, f'      "id": "{loser}",\n', "")
    assert f"({loser}) is live" in project.apply().err
    assert [project.id("agents/a.md")] == ids
    project.assert_converged()


def test_each_target_s_lockfile_is_merged_by_an_apply_to_it_alone(project, branches):
    def both(name):
        adding(project, name)()
        project.apply(".", "--target=staging", "--adopt")

    assert branches(lambda: both("a"), lambda: both("b")) == [MAIN, STAGING]
    marked, command = project.read(MAIN), f"apply --only {STAGING} --target staging"
    project.agent("lead", "Not to be sent yet.")

    assert f"`ant {command}`" in project.ant("status").err
    project.ant(*command.split())

    assert {"./agents/a.md", "./agents/b.md"} < json.loads(project.read(STAGING))["resources"].keys()
    assert (project.read(MAIN), project.network.writes) == (marked, [])


def test_sides_from_two_workspaces_are_not_merged(project, branches):
    def elsewhere():
        adding(project, "b")()
        project.edit_lock(lambda lock: lock["origin"].update(workspace_id="wrkspc_other"))

    branches(adding(project, "a"), elsewhere)

    assert "wrkspc_other" in project.apply(code=1).err


def test_markers_that_were_staged_say_how_to_get_the_sides_back(project, branches):
    branches(adding(project, "a"), adding(project, "b"))
    git(project, "add", "--all")

    assert "git checkout --merge" in project.apply(code=1).err

    git(project, "checkout", "--merge", MAIN)
    project.apply()
    assert names(project) == ["a", "b", "lead", "old"]
