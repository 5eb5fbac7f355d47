"""`ant mv`."""

import pytest

from tests.support.workspace import MODEL, TOOLSET, roster


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("agents/reviewer.md", "agents/critic.md"),
        ("agents/reviewer.md", "environments/reviewer.md"),
        ("agents/lead.md", "teams/core/agent.md"),
        ("environments/box.yaml", "infra/box.yml"),
        ("vaults/keys.yaml", "infra/secrets.yaml"),
        ("memory_stores/notes.yaml", "memory_store-other.yaml"),
        ("deployments/nightly.md", "nightly.md"),
        ("skills/style", "common/house-style"),
    ],
)
def test_a_move_keeps_the_id_and_changes_nothing_on_the_server(team, old, new):
    entry = team.entry(old)
    team.ant("mv", old, new)

    assert team.network.requests == []
    assert team.entry(new) == entry
    assert not (team.root / old).exists()
    team.assert_converged()


def test_untracked_files_follow_and_keep_their_bytes(team):
    text = f"---\r\nmodel: {MODEL}\r\ncallable_agents: ['../agents/reviewer.md']  # one\r\n---\r\nreviewer.md"
    team.write("drafts/next.md", text.encode())
    team.ant("mv", team.id("agents/reviewer.md"), "agents/critic.md")

    assert team.read("drafts/next.md") == text.replace("agents/reviewer", "agents/critic")
    assert team.read("agents/critic.md").startswith("---\nname: reviewer\n")


def test_a_skill_keeps_the_name_of_its_old_folder(project):
    project.write("skills/tidy/SKILL.md", "---\ndescription: Tidies.\n---\nGo.\n")
    project.agent("a", tools=[TOOLSET], skills=["../skills/*"])
    project.apply()
    project.ant("mv", "skills/tidy", "skills/neat")

    assert project.read("skills/neat/SKILL.md") == "---\nname: tidy\ndescription: Tidies.\n---\nGo.\n"
    assert "../skills/*" in project.read("agents/a.md")
    project.assert_converged()


@pytest.mark.parametrize(
    ("old", "new", "keeps_glob"),
    [
        ("m-b", "m-bb", True),
        ("m-c", "z", True),
        ("m-b", "z", False),
        ("m-a", "m-z", False),
        ("other", "m-d", False),
        ("lead", "../lead", True),
    ],
)
def test_a_glob_still_means_the_same_agents_in_the_same_order(project, old, new, keeps_glob):
    for name in ("m-a", "m-b", "m-c", "other"):
        project.agent(name)
    project.agent("lead", multiagent=roster("./m-*.md"))
    project.apply()
    project.ant("mv", f"agents/{old}.md", f"agents/{new}.md")

    assert ("m-*.md" in project.read("lead.md" if old == "lead" else "agents/lead.md")) == keeps_glob
    project.assert_converged()


def test_an_included_file_can_move(project):
    project.resource("tools/all.yaml", **TOOLSET)
    project.agent("a", tools=["../tools/all.yaml"])
    project.apply()
    project.ant("mv", "tools/all.yaml", "common/")

    assert "../common/all.yaml" in project.read("agents/a.md")
    project.assert_converged()


@pytest.mark.parametrize("flags", [("--local",), ("--local", "--target", "staging")])
def test_the_emulators_lockfiles_follow(project, flags):
    project.write("ant.yaml", "targets: {staging: {}}")
    project.agent("a")
    project.apply(".", *flags)
    tried = project.ant("id", "a", *flags).out
    project.ant("mv", "agents/a.md", "agents/b.md")

    assert project.ant("id", "agents/b.md", *flags).out == tried
    assert project.plan(*flags).out.startswith("No changes.")


def test_a_path_that_only_the_emulator_still_tracks_is_free(project):
    project.agent("a")
    project.agent("b")
    project.apply(".", "--local")
    project.delete("agents/b.md")
    tried = project.read(".ant/local-lock.json")
    project.ant("mv", "agents/a.md", "agents/b.md")

    assert project.read(".ant/local-lock.json") == tried


def test_before_the_first_apply_paths_above_the_current_folder_follow(project):
    project.write("ant.yaml", "targets: {staging: {set: {agents/a.md: {description: Staged.}}}}")
    project.agent("a")
    project.ant("mv", "a.md", "b.md", cwd="agents")

    assert "agents/b.md" in project.read("ant.yaml")


def test_a_file_that_only_a_target_tracks_follows(project):
    project.write("ant.yaml", "targets: {staging: {}}")
    project.agent("a")
    project.resource(".trial/lead.md", model=MODEL, multiagent=roster("../agents/a.md"))
    project.apply(".trial/lead.md", "--target", "staging")
    project.ant("mv", "agents/a.md", "agents/b.md")

    assert "../agents/b.md" in project.read(".trial/lead.md")


def test_refusals_change_nothing(team, files):
    before = files()
    for old, new, said in [
        ("agents/lead.md", "agents/reviewer.md", "already exists"),
        ("agents/nobody.md", "x.md", "no tracked resource"),
        ("agents/lead.md", "lead.yaml", "cannot change a file's format"),
        ("agents/lead.md", "skills/style/lead.md", "inside the skill"),
        ("agents", "team", "one at a time"),
        ("agents/reviewer.md", "agents/lead.md/x.md", "cannot be written"),
    ]:
        assert said in team.ant("mv", old, new, code=1).err
    assert "+    - ./critic.md" in team.ant("mv", "reviewer", "agents/critic.md", "--dry-run").out
    assert files() == before
