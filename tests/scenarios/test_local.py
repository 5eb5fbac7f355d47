"""`--local` and `ant emulator serve`."""

import json
import re

from tests.support.workspace import TOOLSET, roster


def test_local_rehearses_the_tracked_project_without_a_key_and_touches_nothing_real(team, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    lock = team.read("claude-lock.json")

    first = team.ant("--local", "apply", "--yes")
    second = team.ant("apply", "--local", cwd="agents")

    assert len(first.rows("created")) == 7
    assert first.err.count("\n") == first.err.count("using the local emulator") == 1
    assert second.out == "No changes. 7 unchanged.\n"
    assert (team.read("claude-lock.json"), team.network.requests) == (lock, [])
    assert team.read(".ant/.gitignore") == "*\n"


def test_a_pasted_id_gets_a_placeholder_and_a_notice(project):
    agent_id, skill_id = "agent_" + "1" * 24, "skill_" + "2" * 24
    pinned = {"type": "agent", "id": agent_id, "version": 7}
    project.agent("lead", multiagent=roster(pinned), tools=[TOOLSET], skills=[skill_id])

    result = project.apply(".", "--local")

    assert re.findall(r"cannot know (\w+), so a placeholder", result.err) == [agent_id, skill_id]
    assert list(json.loads(project.read(".ant/local-lock.json"))["resources"]) == ["./agents/lead.md"]
    assert not (project.root / "claude-lock.json").exists()


def test_a_corrupt_database_is_explained(project):
    project.agent("a")
    project.write(".ant/emulator.sqlite3", "not a database, but long enough to be read as one")
    assert "Delete it to start afresh" in project.apply(".", "--local", code=1).err


def test_serve_prints_how_to_use_it_and_stops_cleanly(project):
    project.agent("a")
    server = project.start("emulator", "serve", "--port", "0")
    try:
        url = re.search(r"ANTHROPIC_BASE_URL=(\S+)", server.stdout.readline())[1]
        assert project.apply(".", "--base-url", url).rows("created") == ["./agents/a.md"]
        assert "Try another port" in project.ant("emulator", "serve", "--port", url.split(":")[2], code=1).err
    finally:
        server.terminate()
    assert (server.wait(), project.network.requests) == (0, [])
