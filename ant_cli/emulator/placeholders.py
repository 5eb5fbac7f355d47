"""Stand-ins for ids that belong to a real workspace, so that files which name them work with `--local`."""

from .resources import skills
from .resources.agents import AGENT
from .resources.environments import ENVIRONMENT
from .resources.memories import MEMORY_STORE
from .resources.vaults import VAULT
from .store import Store


def add_placeholder(store: Store, resource_id: str) -> bool:
    """Make a stand-in if the id is absent. Return whether the id is a stand-in, new or from before."""
    name = f"Placeholder for {resource_id}"
    requests = (
        (AGENT, {"name": name, "model": "claude-haiku-4-5"}),
        (ENVIRONMENT, {"name": name}),
        (MEMORY_STORE, {"name": name}),
        (VAULT, {"display_name": name}),
    )
    with store.transaction(write=True) as tables:
        for kind, body in requests:
            if resource_id.startswith(f"{kind.prefix}_") and not tables.get(kind.name, resource_id):
                kind.insert(tables, resource_id, body)
                tables.mark_placeholder(resource_id)
        if resource_id.startswith("skill_") and not tables.get(skills.SKILLS, resource_id):
            skills.insert(tables, resource_id, skills.PLACEHOLDER, name)
            tables.mark_placeholder(resource_id)
        return tables.is_placeholder(resource_id)
