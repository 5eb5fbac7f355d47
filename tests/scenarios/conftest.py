from dataclasses import replace

import pytest

from ant_cli.sessions.follow import follower
from tests.support.wire import SESSION, Wire
from tests.support.workspace import ASKING, OFF, TOOLSET, roster

CUSTOM = {"type": "custom", "name": "lookup", "description": "Looks up.", "input_schema": {"type": "object"}}


@pytest.fixture
def team(project):
    """An applied project with one of each kind, each referred to by another."""
    project.skill("style")
    project.agent("reviewer", "Check the code.", tools=[TOOLSET], skills=["../skills/style"])
    project.agent("lead", "Lead the team.", multiagent=roster("./reviewer.md", {"type": "self"}))
    project.resource("environments/box.yaml", config={"type": "cloud"})
    project.resource("memory_stores/notes.yaml", description="Notes.")
    project.resource("vaults/keys.yaml", display_name="Keys")
    project.resource(
        "deployments/nightly.md",
        "Review today's commits.",
        agent="../agents/lead.md",
        environment_id="../environments/box.yaml",
        vault_ids=["../vaults/keys.yaml"],
        resources=[{"path": "../memory_stores/notes.yaml", "access": "read_only"}],
        schedule={"type": "cron", "expression": "0 2 * * *", "timezone": "UTC"},
    )
    project.start_applied()
    return project


@pytest.fixture
def crew(project):
    """An applied project whose agents each make a session go another way."""
    project.agent("reader", tools=[TOOLSET])
    project.agent("asker", tools=[ASKING])
    project.agent("caller", tools=[CUSTOM])
    project.agent("lead", multiagent=roster("./reader.md", workflows=OFF))
    project.agent("boss", multiagent=roster("./asker.md", workflows=OFF))
    project.resource("environments/box.yaml", name="box")
    project.start_applied()
    return project


@pytest.fixture
def wire(project):
    wire = Wire()
    project.network.app = wire.app
    wire.start()
    return wire


@pytest.fixture
def tail(project, wire):
    def tail(script=lambda: None, *flags, code=0, whole=True):
        """Checks that every log came out whole and in order, and returns the same session as text."""
        with wire.playing(script):
            lines = project.ant(
                "sessions", "tail", SESSION, "--format=jsonl", "--timeout=20", *flags, code=code
            ).jsonl()
        for log, events in wire.logs.items() if whole else ():
            assert [line["event"] for line in lines if line["thread_id"] == log] == events
        assert project.network.writes == []
        return lines

    return tail


@pytest.fixture
def patience(monkeypatch):
    return lambda **waits: monkeypatch.setattr(follower, "PATIENCE", replace(follower.PATIENCE, **waits))
