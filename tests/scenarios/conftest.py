import pytest

from tests.support.workspace import TOOLSET, roster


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
    project.apply()
    project.network.requests.clear()
    return project
