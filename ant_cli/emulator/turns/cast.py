"""Who plays in a turn, from the session's agent and the cues."""

from dataclasses import dataclass

from ..resources.multiagent import advisor_model
from ..shapes import Json
from .cues import Cues

_MAX_SUBAGENTS = 25
_AGENTS_A_RUN = 3
_INHERITED = ("execution_identity", "mcp_servers", "model", "skills", "tools")


@dataclass(frozen=True)
class Cast:
    advisor: str | None
    subagents: list[Json]
    """An agent for each thread."""
    turned_away: int
    """How many more were asked for than a session can hold."""
    workers: list[Json]
    """The agents that a run's threads take in rotation."""
    run_size: int


def cast_for(agent: Json, cues: Cues) -> Cast:
    block = agent["multiagent"]
    if block is None or "solo" in cues.flags:
        return Cast(None, [], 0, [], 0)
    if block["type"] == "coordinator":
        roster, workers = [entry for entry in block["agents"] if entry["type"] == "agent"], []
    else:
        roster = _roster(agent, block["subagents"], "Assistant")
        workers = _roster(agent, block["workflows"], "Investigator")
    wanted = cues.threads if cues.threads and roster and not workers else len(roster)
    subagents = [roster[seat % len(roster)] for seat in range(min(wanted, _MAX_SUBAGENTS))]
    run_size = (cues.threads or max(len(workers), _AGENTS_A_RUN)) if workers else 0
    return Cast(advisor_model(block), subagents, wanted - len(subagents), workers, run_size)


def _roster(owner: Json, section: Json, inline_name: str) -> list[Json]:
    if section["type"] == "disabled":
        return []
    inline = {
        "type": "inline",
        "name": inline_name,
        "description": None,
        "system": "Do the task you are given.",
    }
    return list(section["predefined_agents"]) or [inline | {name: owner[name] for name in _INHERITED}]
