"""Which files become which resources."""

import pytest

from tests.support.workspace import MODEL, TOOLSET, roster


@pytest.mark.parametrize(
    ("file", "fields", "kind", "name"),
    [
        ("Agents/x.yml", {"model": MODEL}, "agent", "x"),
        ("crew/agent-Triage.md", {"model": MODEL}, "agent", "Triage"),
        ("crew/pilot/agent.yaml", {"model": MODEL}, "agent", "pilot"),
        ("crew/Environment.prod.yaml", {"description": "d"}, "environment", "prod"),
        ("agents/environment.yaml", {"type": " environment "}, "environment", "environment"),
        ("memory_stores/.hidden.yaml", {"description": "d"}, "memory_store", ".hidden"),
        ("x.yaml", {"type": "vault", "display_name": "Keys"}, "vault", None),
    ],
)
def test_a_walk_infers_the_kind_and_name(project, file, fields, kind, name):
    project.resource(file, **fields)
    project.apply()
    assert (project.entry(file)["kind"], project.stored(file).get("name")) == (kind, name)


def test_a_walk_passes_over_what_is_not_a_resource(project):
    project.agent("real")
    for folder in ("node_modules", ".claude", "dist", "skills/style"):
        project.resource(f"{folder}/agents/stray.md", model=MODEL)
    project.skill("style")
    project.resource("docs/page.md", "Text.", title="A page")
    project.resource("vaults/ansible.yaml", password="hunter2")
    project.resource("vault.yaml", display_name="Never by its stem")
    project.write("agents/README.md", "# Our agents")
    project.write("agents/empty.yaml", "")
    project.write("agents/shared-tools.yaml", "- {type: agent_toolset_20260401}")
    project.write("package.json", '{"type": "module"}')
    project.write("chart/template.yaml", "{{ broken")
    (project.root / "link").symlink_to("agents")

    assert project.plan(".").rows("create") == ["./skills/style", "./agents/real.md"]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("agents/*", ["!", ".c", "a", "b"]), ("agents/[^a].md", ["!", "b"]), ("agents/[!a].md", ["!", "a"])],
)
def test_globs_are_gos(project, pattern, names):
    for name in ("a", "b", ".c", "!"):
        project.agent(name)
    assert project.plan(pattern).rows("create") == [f"./agents/{name}.md" for name in names]


def test_a_name_with_brackets_means_itself(project):
    project.agent("[draft] a")
    assert project.plan("agents/[draft] a.md").rows("create") == ["./agents/[draft] a.md"]


def test_a_readme_among_the_agents_is_skipped_with_a_notice(project):
    project.resource("lead.md", "Lead.", model=MODEL)
    project.write("README.md", "# Our agents")
    project.write("environments/README.md", "# Our environments")

    result = project.apply("README.md", "lead.md", "environments/README.md")

    assert result.rows("created") == ["./lead.md"]
    assert "README.md: notice: skipped, since it has no frontmatter" in result.err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\n \n" + text,
        lambda text: text.rstrip(),
    ],
    ids=["bom", "crlf", "cr", "blank-lines-first", "no-final-newline"],
)
def test_how_a_file_is_saved_changes_nothing(project, save):
    files = {
        "agents/a.md": f"---\ndescription: |\n  One\n  two\nmodel: {MODEL}\n---\n灯台を\n守る。\n".encode(),
        "environments/b.yaml": b"description: >-\n  One\n  two\n",
        "vaults/c.json": b'{\n\t"display_name": "c"\n}\n',
    }
    for name, content in files.items():
        project.write(name, content)
    project.apply()
    lock = project.lock
    for name, content in {**files, "claude-lock.json": project.read("claude-lock.json").encode()}.items():
        project.write(name, save(content))

    project.assert_converged()
    project.agent("new")
    project.apply()
    assert lock["resources"].items() < project.lock["resources"].items()


def test_referenced_files_load_by_themselves_and_are_pinned(team):
    team.delete("claude-lock.json")
    team.agent("unrelated")

    assert team.plan("deployments/nightly.md").rows("create") == [
        "./skills/style",
        "./environments/box.yaml",
        "./memory_stores/notes.yaml",
        "./vaults/keys.yaml",
        "./agents/reviewer.md",
        "./agents/lead.md",
        "./deployments/nightly.md",
    ]


def test_every_site_holds_the_id_of_its_file(team):
    deployment, skill = team.stored("deployments/nightly.md"), team.entry("skills/style")
    assert deployment["agent"] == {"type": "agent", "id": team.id("agents/lead.md"), "version": 1}
    assert deployment["environment_id"] == team.id("environments/box.yaml")
    assert deployment["vault_ids"] == [team.id("vaults/keys.yaml")]
    assert deployment["resources"][0]["memory_store_id"] == team.id("memory_stores/notes.yaml")
    assert team.stored("agents/reviewer.md")["skills"] == [
        {"type": "custom", "skill_id": skill["id"], "version": skill["version"]}
    ]


def test_a_roster_takes_paths_ids_pinned_versions_and_self(project):
    by_id, pinned = (project.call("POST", "/v1/agents", {"name": n, "model": MODEL})["id"] for n in "xy")
    project.call("POST", f"/v1/agents/{pinned}", {"system": "Version two."})
    project.agent("a")
    members = ["./a.md", by_id, {"type": "agent", "id": pinned, "version": 1}, "self"]
    workflows = {"type": "enabled", "predefined_agents": members[::-1], "inline_agents": {"type": "disabled"}}
    advisor = {"type": "enabled", "model": MODEL}
    project.agent("lead", multiagent=roster(*members, workflows=workflows, advisor=advisor))

    project.apply()

    block = project.stored("agents/lead.md")["multiagent"]
    ids = [project.id("agents/a.md"), by_id, pinned, project.id("agents/lead.md")]
    pins = [{"type": "agent", "id": agent_id, "version": 1} for agent_id in ids]
    assert block["subagents"]["predefined_agents"] == pins
    assert block["workflows"] == workflows | {"predefined_agents": pins[::-1]}
    assert block["advisor"] == advisor
    project.assert_converged()


def test_the_previews_callable_agents_is_sent_as_a_coordinator(project):
    project.agent("a")
    project.agent("lead", callable_agents=["./a.md"])

    assert "agents/lead.md:3:1: notice: `callable_agents`" in project.apply().err

    pin = {"type": "agent", "id": project.id("agents/a.md"), "version": 1}
    assert project.stored("agents/lead.md")["multiagent"] == {"type": "coordinator", "agents": [pin]}
    assert project.plan().out.startswith("No changes.")


def test_a_glob_in_a_roster_takes_only_the_other_agents(project):
    project.agent("a")
    project.agent("lead", multiagent={"type": "coordinator", "agents": ["./*"]})
    project.resource("agents/box.yaml", type="environment")
    project.write("agents/README.md", "# Agents")

    assert project.apply("agents/lead.md").rows("created") == ["./agents/a.md", "./agents/lead.md"]


def test_an_aliased_roster_resolves_at_both_sites(project):
    project.agent("a")
    project.write(
        "agents/lead.yaml",
        f"""\
        model: {MODEL}
        multiagent:
          type: multiagent_20261001
          subagents: &team {{type: enabled, predefined_agents: [./a.md]}}
          workflows: *team
        """,
    )
    project.apply()
    block = project.stored("agents/lead.yaml")["multiagent"]
    assert block["subagents"] == block["workflows"]
    assert block["workflows"]["predefined_agents"][0]["id"] == project.id("agents/a.md")


def test_editing_an_included_file_updates_the_agents_that_include_it(project):
    project.resource("tools/kit.yaml", **TOOLSET)
    project.agent("a", tools=["../tools/*"])
    project.apply()
    project.resource("tools/kit.yaml", **TOOLSET, default_config={"enabled": False})

    assert project.apply().rows("updated") == ["./agents/a.md"]


def test_the_lockfile_is_found_upwards_but_not_past_a_repository(team):
    assert team.plan(cwd="agents").out == "No changes. 7 unchanged.\n"
    (team.root / "agents/.git").touch()
    assert "nothing to apply" in team.plan(cwd="agents", code=1).err


def test_keys_are_relative_to_the_chosen_lockfile(project):
    project.agent("a")
    project.ant("--lock-file", "locks/staging.json", "apply", "--yes", "agents")
    assert '"../agents/a.md"' in project.read("locks/staging.json")
    assert project.plan("--lock-file", "locks/staging.json").out.startswith("No changes. 1")
    assert not (project.root / "claude-lock.json").exists()
