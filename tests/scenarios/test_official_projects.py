"""Projects as the official tool leaves them, and the lockfile as it would write it."""

import os
import stat

from ant_cli.kinds import AGENT
from ant_cli.project.hashing import body_hash, remote_hash
from tests.support.workspace import MODEL, roster


def as_officially_applied(project, name, sent, hashed):
    """Creates an agent from `sent`, and records it with the hash of `hashed`."""
    stored = project.call("POST", "/v1/agents", sent)
    entry = {"kind": "agent", "id": stored["id"], "version": "1", "hash": body_hash(hashed)}
    project.write("claude-lock.json", '{"version": 1, "resources": {}}')
    project.edit_lock(
        lambda lock: lock["resources"].update({name: entry | {"remote_hash": remote_hash(AGENT, stored)}})
    )


def test_the_lockfile_has_the_official_fields_in_the_official_order(team):
    assert list(team.lock) == ["version", "origin", "resources"]
    assert list(team.lock["origin"]) == ["base_url", "organization_id", "workspace_id"]
    assert list(team.lock["resources"]) == sorted(team.lock["resources"])
    assert list(team.entry("agents/lead.md")) == ["kind", "id", "version", "hash", "remote_hash", "stamp"]
    assert list(team.entry("skills/style")) == ["kind", "id", "version", "hash"]
    vault = team.entry("vaults/keys.yaml")
    assert (vault["remote_hash"], vault["stamp"]) == (
        vault["hash"],
        team.stored("vaults/keys.yaml")["updated_at"],
    )
    assert stat.S_IMODE(os.stat(team.root / "claude-lock.json").st_mode) == 0o644


def test_an_old_lockfile_plans_as_unchanged_and_is_refreshed_by_the_next_write(team):
    fresh = team.lock["resources"]

    def age(lock):
        del lock["origin"]
        for key, entry in lock["resources"].items():
            entry.pop("stamp", None)
            entry["hash"] = entry["hash"] if key == "./skills/style" else ""

    team.edit_lock(age)
    team.assert_converged()
    team.agent("new")
    team.apply()

    fresh["./skills/style"]["stamp"] = fresh["./skills/style"]["version"]
    assert fresh.items() < team.lock["resources"].items()
    assert "origin" in team.lock


def test_a_hash_of_crlf_text_plans_as_unchanged(project):
    other = project.call("POST", "/v1/agents", {"name": "other", "model": MODEL})["id"]
    body = {
        "name": "a",
        "model": MODEL,
        "system": "One.\r\nTwo.",
        "multiagent": roster({"type": "agent", "id": other}),
    }
    as_officially_applied(project, "./agents/a.md", body, body)
    project.agent("a", "One.\nTwo.", multiagent=roster(other))
    project.assert_converged()
    project.write("agents/a.md", project.read("agents/a.md").replace("\n", "\r\n").encode())
    project.assert_converged()


def test_a_setting_that_was_left_behind_is_a_warning_until_forced(project):
    body = {"name": "a", "model": MODEL, "system": "Work.", "multiagent": {"type": "multiagent_20261001"}}
    advised = body | {"multiagent": body["multiagent"] | {"advisor": {"type": "enabled", "model": MODEL}}}
    as_officially_applied(project, "./agents/a.md", advised, body)
    project.agent("a", multiagent=body["multiagent"])

    plan = project.plan()
    assert plan.out.startswith("No changes.")
    assert (
        "warning: the server still has a setting that this file no longer gives: multiagent.advisor"
        in plan.err
    )

    project.apply("--force")
    assert project.stored("agents/a.md")["multiagent"]["advisor"] == {"type": "disabled"}
    project.assert_converged()


def test_fields_from_a_newer_tool_survive_an_update(team):
    team.edit_lock(
        lambda lock: (lock.update(future=1), lock["resources"]["./agents/lead.md"].update(future=2))
    )
    team.replace("agents/lead.md", "Lead", "Guide")
    team.apply()
    assert (team.lock["future"], team.entry("agents/lead.md")["future"]) == (1, 2)
