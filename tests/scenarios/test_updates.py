"""Edits, re-pins and resets."""

import pytest

from tests.support.workspace import MODEL, TOOLSET, roster


def test_an_unchanged_project_writes_nothing_anywhere(team):
    before = (team.root / "claude-lock.json").stat()
    assert team.apply().out == "No changes. 7 unchanged.\n"
    assert team.network.writes == []
    assert (team.root / "claude-lock.json").stat().st_ino == before.st_ino


def test_a_dry_run_beats_yes(team):
    team.agent("new")
    assert team.apply(".", "--dry-run").rows("create") == ["./agents/new.md"]
    assert team.network.writes == []


def test_editing_a_skill_repins_everything_above_it_in_one_run(team):
    team.skill("style", "New steps.")

    result = team.apply()

    assert result.rows("updated") == [
        "./skills/style",
        "./agents/reviewer.md",
        "./agents/lead.md",
        "./deployments/nightly.md",
    ]
    assert team.stored("agents/reviewer.md")["skills"][0]["version"] == team.entry("skills/style")["version"]
    assert [
        pin["version"]
        for pin in team.stored("agents/lead.md")["multiagent"]["subagents"]["predefined_agents"]
    ] == [2, 2]
    assert team.stored("deployments/nightly.md")["agent"]["version"] == 2
    team.assert_converged()


def test_a_member_at_latest_is_repinned_too(project):
    project.agent("a")
    project.agent("lead", multiagent=roster({"path": "./a.md", "version": "latest"}))
    project.apply()
    project.agent("a", "Other work.")

    assert project.apply().rows("updated") == ["./agents/a.md", "./agents/lead.md"]
    project.assert_converged()


def test_a_write_that_changes_nothing_repins_nothing(team):
    # A server that drops a field it does not use makes no new version.
    async def drop_unknown_field(scope, receive, send):
        message = await receive()
        body = message["body"].replace(b'"future":1,', b"")

        async def replay():
            return message | {"body": body}

        await emulator(scope, replay, send)

    emulator, team.network.app = team.network.app, drop_unknown_field
    team.replace("agents/reviewer.md", "model:", "future: 1\nmodel:")

    result = team.apply()

    assert result.rows("unchanged") == result.rows("update")
    assert len(result.rows("update")) == 3
    assert [request.path for request in team.network.writes] == [team.route("agents/reviewer.md")]
    assert team.plan().out.startswith("No changes.")


def test_spelling_out_defaults_is_no_change(team):
    model = {"id": MODEL, "speed": "standard", "effort": "medium"}
    block = roster("./reviewer.md", "self", workflows={"type": "enabled"}, advisor={"type": "disabled"})
    team.agent("lead", "Lead the team.", model=model, multiagent=block, tools=[], description="")
    team.resource("environments/box.yaml", config={"type": "cloud", "packages": {"pip": []}})
    team.assert_converged()


def test_deleting_lines_resets_them_though_the_api_merges(project):
    limited = {"type": "limited", "allow_package_managers": True, "allowed_hosts": ["Example.com"]}
    budget = {"type": "limit", "max_list_cost": {"amount": "100", "currency": "USD"}}
    schedule = {"type": "cron", "expression": "0 2 * * *", "timezone": "UTC"}
    targets = {"agent": "../agents/lead.md", "environment_id": "../environments/box.yaml"}
    project.agent("a")
    advised = roster("./a.md", advisor={"type": "enabled", "model": MODEL})
    project.agent("lead", multiagent=advised, metadata={"keep": "1", "drop": "2"})
    project.resource(
        "environments/box.yaml", config={"type": "cloud", "networking": limited, "packages": {"pip": ["x"]}}
    )
    project.resource("deployments/d.md", "Go.", **targets, schedule=schedule, budget=budget)
    project.apply()

    project.agent("lead", multiagent={"type": "multiagent_20261001"}, metadata={"keep": "1"})
    project.resource("environments/box.yaml", config={"type": "cloud", "networking": {"type": "limited"}})
    project.resource("deployments/d.md", "Go.", **targets)
    project.apply()

    lead, config = project.stored("agents/lead.md"), project.stored("environments/box.yaml")["config"]
    deployment = project.stored("deployments/d.md")
    assert lead["multiagent"]["advisor"] == {"type": "disabled"}
    assert (lead["multiagent"]["subagents"]["predefined_agents"], lead["metadata"]) == ([], {"keep": "1"})
    assert (config["packages"]["pip"], config["networking"]["allowed_hosts"]) == ([], [])
    assert (deployment["schedule"], deployment["budget"]) == (None, None)
    project.assert_converged()


def test_an_effort_whose_default_is_unknown_is_said_to_stay(project):
    project.agent("a", model={"id": "claude-sonnet-5-5", "effort": "low"})
    project.apply()

    project.agent("a", model="claude-sonnet-5-5")
    assert "warning: model.effort stays low" in project.plan().err
    project.agent("a", "Other work.", model="claude-sonnet-5-5")
    assert "model.effort stays low" in project.apply().out
    project.agent("a", "Yet other work.", model="claude-sonnet-5-5")
    assert "effort" not in project.plan().text


def test_deleting_a_pinned_version_moves_to_the_latest(project):
    other = project.call("POST", "/v1/agents", {"name": "other", "model": MODEL})["id"]
    project.call("POST", f"/v1/agents/{other}", {"system": "Version two."})
    project.agent("lead", multiagent=roster({"type": "agent", "id": other, "version": 1}))
    project.apply()
    project.agent("lead", multiagent=roster(other))

    assert "version: 1 → latest" in project.apply().out

    assert project.stored("agents/lead.md")["multiagent"]["subagents"]["predefined_agents"][0]["version"] == 2
    project.assert_converged()


def test_a_rotated_token_is_sent_though_it_cannot_be_compared_and_is_never_shown(team, monkeypatch):
    def repository(token):
        return f"- {{type: github_repository, url: 'https://github.com/o/r', {token}}}\n- path"

    monkeypatch.setenv("TOKEN", "first-secret")
    team.replace("deployments/nightly.md", "- path", repository("authorization_token: !env TOKEN"))
    first = team.apply(".", "-v", "--debug")
    team.assert_converged()
    monkeypatch.setenv("TOKEN", "second-secret")
    second = team.apply(".", "-v", "--debug")

    assert team.network.writes[-1].json["resources"][0]["authorization_token"] == "second-secret"
    assert "-secret" not in first.text + second.text + team.read("claude-lock.json")
    assert "the-test-key" not in second.text


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            "environments/box.yaml",
            "cloud",
            "self_hosted",
            "box.yaml:2:3: blocked: the API cannot change the `config.type`",
        ),
        (
            "skills/style/SKILL.md",
            "name: style",
            "name: other",
            "SKILL.md:2:1: blocked: the API cannot change the `name`",
        ),
        ("skills/style/SKILL.md", "name: style", "name: style\ntitle: Style", "`display_name` of a skill"),
    ],
)
def test_what_the_api_cannot_change_blocks_the_whole_plan_even_with_force(team, file, old, new, said):
    team.replace(file, old, new)
    team.agent("new")

    assert said in team.plan().out
    assert said in team.apply(".", "--force", code=1).out
    assert team.network.writes == []


def test_a_file_that_changes_kind_is_blocked(project):
    project.resource("x.yaml", type="environment")
    project.apply()
    project.resource("x.yaml", type="memory_store")
    assert "applied as an environment and is now a memory store" in project.apply(".", "--force", code=1).out


def test_a_skill_uploads_its_bytes_and_says_what_it_leaves_out(project):
    project.write("skills/s/SKILL.md", b"\xef\xbb\xbf---\r\nname: s\r\ndescription: d\r\n---\r\nA\n---\nB")
    for name in ("data/a.bin", ".env", "dist/out.js", "__pycache__/x.pyc"):
        project.write(f"skills/s/{name}", b"\xff\r\n")
    (project.root / "skills/s/link").symlink_to("SKILL.md")

    result = project.apply("skills/s/SKILL.md")

    assert "files: [SKILL.md, data/a.bin]\n      not uploaded: [.env, dist, link]" in result.out
    assert (
        b'filename="s/data/a.bin"\r\nContent-Type: application/octet-stream\r\n\r\n\xff\r\n'
        in project.network.writes[0].body
    )
    project.assert_converged()


def test_a_skill_at_the_root_converges(project):
    project.resource("SKILL.md", name="whole", description="The repository is the skill.")
    project.apply()
    project.assert_converged()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("SKILL.md", "---\nname: ../x\n---\n", "SKILL.md:2:1: error: `name` cannot be used"),
        ("SKILL.md", "No frontmatter.", "SKILL.md:1: error: the skill has no frontmatter"),
        ("big.bin", b"x" * (16 * 2**20 + 1), "big.bin is over the limit of 16 MiB"),
    ],
    ids=["name", "frontmatter", "size"],
)
def test_a_bad_skill_is_refused(project, name, content, said):
    project.skill("s")
    project.agent("a", tools=[TOOLSET], skills=["../skills/s"])
    project.write(f"skills/s/{name}", content)
    assert said in project.apply(code=1).err
