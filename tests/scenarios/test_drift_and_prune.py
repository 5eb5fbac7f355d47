"""When the server or the set of files has changed since the last apply."""

import shutil

import pytest


@pytest.mark.parametrize("file", ["agents/reviewer.md", "environments/box.yaml", "deployments/nightly.md"])
def test_drift_blocks_until_forced(team, file):
    team.change_on_server(file, description="From the Console.")

    blocked = team.apply(code=1)
    assert f"✗ ./{file}" in blocked.out
    assert "- description: From the Console." in blocked.out
    assert "--force" in blocked.out
    assert team.network.writes == []

    team.apply("--force")
    assert team.stored(file)["description"] is None
    team.assert_converged()


def test_drift_that_the_file_has_caught_up_with_still_repins(team):
    team.change_on_server("agents/reviewer.md", system="Check the tests.")
    team.replace("agents/reviewer.md", "the code", "the tests")

    result = team.apply("--force")

    assert result.rows("updated") == ["./agents/reviewer.md", "./agents/lead.md", "./deployments/nightly.md"]
    assert team.entry("agents/reviewer.md")["version"] == "2"
    team.assert_converged()


def test_a_skill_uploaded_elsewhere_is_drift(team):
    files = {"files[]": ("style/SKILL.md", b"---\nname: style\ndescription: Helps.\n---\nOther steps.\n")}
    assert team.http.post(team.route("skills/style") + "/versions", files=files).is_success
    assert "[-Other steps-]{+Steps+}" in team.apply(code=1).out
    team.apply("--force")
    team.assert_converged()


def test_pausing_a_deployment_is_not_drift(team):
    team.call("POST", team.route("deployments/nightly.md") + "/pause")
    team.assert_converged()


@pytest.mark.parametrize(
    ("method", "suffix", "said"), [("POST", "/archive", "was archived"), ("DELETE", "", "does not exist")]
)
def test_what_is_gone_is_recreated_only_by_force(team, method, suffix, said):
    old = team.id("environments/box.yaml")
    team.call(method, team.route("environments/box.yaml") + suffix)

    assert f"blocked: {old} {said}" in team.apply(code=1).out
    team.apply("--force")

    assert team.stored("deployments/nightly.md")["environment_id"] == team.id("environments/box.yaml") != old
    team.assert_converged()


def test_when_every_id_is_unknown_the_workspace_is_suspected(team):
    team.edit_lock(
        lambda lock: [entry.update(id=entry["id"][:-4] + "0000") for entry in lock["resources"].values()]
    )
    assert "none of the 7 tracked resources exists" in team.plan(code=1).err


@pytest.mark.parametrize("field", ["base_url", "organization_id", "workspace_id"])
def test_a_lockfile_from_elsewhere_is_refused_even_with_force(team, field):
    team.edit_lock(lambda lock: lock["origin"].update({field: "https://elsewhere.example"}))
    team.agent("new")
    assert "the lockfile belongs to the" in team.apply(".", "--force", code=1).err
    assert team.network.writes == []


def test_an_unknown_identity_is_fatal_only_when_one_is_recorded(team):
    team.network.fail("GET /v1/models", 403, times=2)
    assert "error: could not identify the workspace" in team.plan(code=1).err
    team.edit_lock(lambda lock: lock.pop("origin"))
    assert "warning: could not identify the workspace" in team.plan().err


def test_an_orphan_is_only_a_warning_without_prune(team):
    team.delete("deployments/nightly.md")
    assert "./deployments/nightly.md is still tracked" in team.apply().err
    assert team.network.writes == []


def test_prune_removes_last_and_dependents_first(team):
    routes = [
        team.route(name) for name in ("deployments/nightly.md", "agents/reviewer.md", "vaults/keys.yaml")
    ]
    team.skill("style", "A second version.")
    team.apply()
    for name in ("deployments/nightly.md", "agents/reviewer.md", "vaults/keys.yaml"):
        team.delete(name)
    shutil.rmtree(team.root / "skills")
    team.agent("lead", "Work alone.")
    team.network.requests.clear()

    result = team.apply("--prune")

    paths = [request.path for request in team.network.writes]
    assert paths[:4] == [team.route("agents/lead.md"), *(f"{route}/archive" for route in routes)]
    assert (result.rows("deleted"), team.listed("skills")) == (["./skills/style"], [])
    assert len(team.lock["resources"]) == 3
    team.assert_converged()


def test_pruning_what_is_already_gone_succeeds(project):
    project.resource("vaults/v.yaml", display_name="v")
    project.apply()
    project.call("DELETE", project.route("vaults/v.yaml"))
    project.delete("vaults/v.yaml")
    project.apply("--prune")
    assert project.lock["resources"] == {}


def test_prune_spares_an_id_that_another_entry_uses(team):
    team.edit_lock(lambda lock: lock["resources"].update({"./old.yaml": team.entry("vaults/keys.yaml")}))
    assert "has the same id as ./vaults/keys.yaml" in team.apply("--prune", code=1).out


def test_prune_spares_what_a_partial_checkout_lacks(project):
    project.agent("a")
    project.apply("agents", "--lock-file", "app/lock.json")
    shutil.rmtree(project.root / "agents")
    assert "partial checkout" in project.apply("--prune", "--lock-file", "app/lock.json", code=1).out
