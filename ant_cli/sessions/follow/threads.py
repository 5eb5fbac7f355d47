"""A session's threads, and what to call them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ant_cli.kinds.remote import without_draft_suffix
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import JsonObject, as_object, parse_time, value_at

ADVISOR_NAME = "anthropic.advisor"
WORKING = frozenset({"running", "rescheduling", "rescheduled"})


@dataclass
class Thread:
    id: str
    agent: str
    # The agent's name, numbered if another thread has it.
    label: str
    # "primary", "predefined", "inline" or "advisor"; blank until the thread has been listed.
    role: str = ""
    agent_id: str = ""
    parent: str = ""
    run: str = ""
    status: str = "running"
    stop_reason: str = ""
    # The API's object, as it was last listed.
    resource: JsonObject = field(default_factory=dict)
    # An advisor that has neither advised nor failed.
    owes_advice: bool = False

    @property
    def name(self) -> str:
        return _name(self.agent)

    @property
    def full_name(self) -> str:
        """With a draft's suffix, which `name` and `label` leave out."""
        return self.name if self.agent in ("", ADVISOR_NAME) else self.agent

    @property
    def usage(self) -> Usage:
        return Usage.read(self.resource.get("usage"))


def _name(agent: str) -> str:
    return "advisor" if agent == ADVISOR_NAME else without_draft_suffix(agent) or "agent"


def agent_name(listed: JsonObject) -> str:
    """An advisor's `agent` has no name, and the preview API gave the name beside it."""
    agent = as_object(listed.get("agent"))
    return (
        ADVISOR_NAME
        if agent.get("type") == "advisor"
        else str(agent.get("name") or listed.get("agent_name") or "")
    )


def primary_id(session: JsonObject, listed: list[JsonObject]) -> str:
    """The session's id stands in if the server lists no primary thread."""
    name = value_at(session, "agent", "name")
    parentless = (thread for thread in listed if not thread.get("parent_thread_id"))
    primary = next((t for t in parentless if "parent_thread_id" in t or agent_name(t) == name), session)
    return str(primary.get("id"))


class Threads:
    """Keyed by id, because names repeat."""

    def __init__(self, primary: str, agent: str) -> None:
        self._by_id: dict[str, Thread] = {}
        self._names: Counter[str] = Counter()
        self.primary = self.add(primary, agent)
        self.primary.role, self.primary.status = "primary", "idle"

    def __iter__(self) -> Iterator[Thread]:
        return iter(self._by_id.values())

    def __contains__(self, thread_id: str) -> bool:
        return thread_id in self._by_id

    def __getitem__(self, thread_id: str) -> Thread:
        """A thread that was never announced or listed can only be the primary."""
        return self._by_id.get(thread_id, self.primary)

    def add(self, thread_id: str, agent: str) -> Thread:
        if thread_id not in self._by_id:
            name, is_advisor = _name(agent), agent == ADVISOR_NAME
            self._names[name] += 1
            label = name if self._names[name] == 1 else f"{name} #{self._names[name]}"
            self._by_id[thread_id] = Thread(thread_id, agent, label, "advisor" if is_advisor else "")
        return self._by_id[thread_id]

    def add_listed(self, listing: list[JsonObject]) -> None:
        # Oldest first, so that each thread gets the same number however it was met.
        for listed in sorted(listing, key=lambda listed: parse_time(listed.get("created_at")) or 0):
            # A new session's primary thread may be listed only after the session's id has stood in for it.
            is_primary = listed.get("parent_thread_id", "") is None
            thread = self.primary if is_primary else self.add(str(listed.get("id")), agent_name(listed))
            inline = value_at(listed, "agent", "type") == "inline"
            thread.role = thread.role or ("inline" if inline else "predefined")
            thread.agent_id = str(value_at(listed, "agent", "id") or "")
            thread.parent = str(listed.get("parent_thread_id") or "")
            thread.run = str(listed.get("workflow_run_id") or "")
            thread.status = str(listed.get("status"))
            thread.resource = listed
