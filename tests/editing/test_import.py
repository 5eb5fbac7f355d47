"""`ant import`."""

import itertools

import pytest
from hypothesis import Phase, given, settings

from ant_cli.editing.skill_files import bundle_for
from ant_cli.kinds import SKILL
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure
from tests.support.definitions import FILES, write_files
from tests.support.workspace import MODEL, TOOLSET, Workspace, roster

_NUMBERS = itertools.count()


def beside(project):
    return Workspace(project.root.parent / f"other-{next(_NUMBERS)}", project.network, project.http)


def create(project, name, **fields):
    return project.call("POST", "/v1/agents", {"name": name, "model": MODEL, **fields})["id"]


def test_a_deployment_comes_with_all_that_it_refers_to(team):
    other = beside(team)
    other.ant("import", team.id("deployments/nightly.md"))

    assert team.network.writes == []
    assert other.lock["resources"].keys() == team.lock["resources"].keys()
    for name in ("agents/reviewer.md", "agents/lead.md", "deployments/nightly.md", "skills/style"):
        assert other.entry(name) == team.entry(name)
    assert other.read("agents/lead.md") == (
        f"---\nname: lead\nmodel: {MODEL}\nmultiagent:\n  type: multiagent_20261001\n"
        "  subagents:\n    type: enabled\n    predefined_agents:\n"
        "      - ./reviewer.md\n      - {type: self}\n---\n\nLead the team.\n"
    )
    other.assert_converged()


@settings(max_examples=6, phases=[Phase.generate])
@given(FILES)
def test_import_then_plan_is_empty(project, definitions):
    source, imported = beside(project), beside(project)
    write_files(source, definitions)
    source.apply("--allow-duplicates", ".")
    imported.ant("import", *(entry["id"] for entry in source.lock["resources"].values()))

    assert imported.plan("--force").out.startswith("No changes.")
    # Without its hash, a file is compared with the server's copy, value by value.
    imported.edit_lock(
        lambda lock: [e.update(hash="") for e in lock["resources"].values() if "remote_hash" in e]
    )
    edits = [
        edit
        for change in imported.ant("plan", "--format", "json").json()["changes"]
        for edit in change["edits"]
    ]
    assert [edit for edit in edits if "authorization_token" not in str(edit["path"])] == []


def test_names_become_safe_and_distinct_files(project):
    for name in ("../../Évil name", "Reviewer", "reviewer", "README", "???"):
        create(project, name)
    project.ant("import", "--all")

    stems = ("evil-name", "readme-agent", "reviewer", "reviewer-2", "unnamed")
    assert set(project.lock["resources"]) == {f"./agents/{stem}.md" for stem in stems}
    project.assert_converged()
    assert project.ant("import", "--all").out == "Nothing to import.\n"


@pytest.mark.parametrize("prompt", [" leading", "trailing\n", "a\r\nb", "---\nx: 1\n---\ntext"])
def test_any_prompt_is_kept_exactly(project, prompt):
    project.ant("import", create(project, "a", system=prompt))
    other = beside(project)
    other.write("agents/a.md", project.read("agents/a.md").encode())
    other.apply("--allow-duplicates", ".")
    assert other.stored("agents/a.md")["system"] == prompt


def test_an_older_pin_is_kept_with_a_notice(project):
    member = create(project, "member")
    lead = create(project, "lead", multiagent=roster(member))
    project.call("POST", f"/v1/agents/{member}", {"system": "Newer."})

    assert "the pin of ./member.md at version 1 is kept" in project.ant("import", lead).err
    assert member in project.read("agents/lead.md")
    project.assert_converged()


def test_what_is_tracked_keeps_its_file(project):
    project.resource("team/critic.md", "Check.", model=MODEL)
    project.apply("team/critic.md")
    project.ant("import", create(project, "lead", multiagent=roster(project.id("team/critic.md"))))

    assert "[../team/critic.md]" in project.read("agents/lead.md")
    project.assert_converged()


def test_a_token_is_said_to_be_missing(team):
    repository = {
        "type": "github_repository",
        "url": "https://github.com/o/r",
        "authorization_token": "t0ken!",
    }
    team.change_on_server("deployments/nightly.md", resources=[repository])
    other = beside(team)

    assert "never returns tokens" in other.ant("import", "--all").err
    assert other.plan().out.startswith("No changes.")


def test_a_skill_can_be_edited_after_its_import(project):
    manifest = ("files[]", ("tidy/SKILL.md", b"---\r\ndescription: Tidies.\r\n---\r\nGo.\r\n"))
    skill = project.http.post("/v1/skills", files=[manifest], data={"display_name": "Tidy up"}).json()
    project.ant(
        "import", create(project, "a", tools=[TOOLSET], skills=[{"type": "custom", "skill_id": skill["id"]}])
    )
    project.assert_converged()

    assert "display_name: Tidy up\r\n" in project.read("skills/tidy/SKILL.md")
    project.replace("skills/tidy/SKILL.md", "Go.", "Stop.")
    project.apply()


@pytest.mark.parametrize("name", ["../x", "/x", "a\\b", "C:x"])
def test_a_skills_files_stay_in_its_folder(tmp_path, name):
    with pytest.raises(Failure, match="not a path inside"):
        bundle_for(
            tmp_path,
            Remote(
                SKILL, {"name": "s", "display_name": "s"}, {"SKILL.md": b"---\nname: s\n---\n", name: b""}
            ),
        )


def test_refusals_change_nothing(project, files):
    live, archived = create(project, "live"), create(project, "old")
    project.call("POST", f"/v1/agents/{archived}/archive")
    project.write("agents/taken.md", "Mine.")
    before = files()

    for arguments, said in [
        ([], "either ids or --all"),
        (["reviewer"], "is not an id"),
        ([live, f"agent_{'0' * 24}"], "does not exist"),
        ([live, archived], "is archived"),
        ([live, create(project, "taken")], "exists and is not tracked"),
        ([live, "--local"], "cannot be used with --local"),
    ]:
        assert said in project.ant("import", *arguments, code=1).err
    assert "agents/live.md" in project.ant("import", live, "--dry-run").out
    assert files() == before


def test_a_failed_write_is_undone(team):
    other = beside(team)
    other.write("deployments", "A file where the folder should be.")

    assert "cannot be written" in other.ant("import", "--all", code=1).err
    assert sorted(path.name for path in other.root.iterdir()) == [".ant", ".git", "deployments"]


def test_a_glob_that_takes_in_a_new_file_is_pointed_out(project):
    project.agent("m-a")
    project.agent("lead", multiagent=roster("./m-*.md"))
    project.apply()

    assert "./m-*.md also matches ./agents/m-b.md" in project.ant("import", create(project, "m b")).err
