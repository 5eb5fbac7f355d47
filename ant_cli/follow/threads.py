"""A session's threads, and what to call them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ant_cli.follow.events import number
from ant_cli.values import Json, JsonObject, as_object, parse_time, value_at

ADVISOR_NAME = "anthropic.advisor"
WORKING = frozenset({"running", "rescheduling", "rescheduled"})


@dataclass(frozen=True)
class Usage:
    """What the server reports. None is unknown, which is not zero."""

    # Cached ones included, which the API counts apart.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cents: int | None = None

    @classmethod
    def read(cls, usage: Json) -> "Usage":
        uncached, cents = (
            number(value_at(usage, "input_tokens")),
            number(value_at(usage, "list_cost", "amount")),
        )
        cached = (
            value_at(usage, "cache_read_input_tokens"),
            *as_object(value_at(usage, "cache_creation")).values(),
        )
        read = None if uncached is None else uncached + sum(number(tokens) or 0 for tokens in cached)
        return cls(read, number(value_at(usage, "output_tokens")), cents)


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
    usage: Usage = field(default_factory=Usage)
    # An advisor that has neither advised nor failed.
    owes_advice: bool = False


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
            is_advisor = agent == ADVISOR_NAME
            name = "advisor" if is_advisor else agent or "agent"
            self._names[name] += 1
            label = name if self._names[name] == 1 else f"{name} #{self._names[name]}"
            self._by_id[thread_id] = Thread(thread_id, agent, label, "advisor" if is_advisor else "")
        return self._by_id[thread_id]

    def add_listed(self, listing: list[JsonObject]) -> None:
        # Oldest first, so that each thread gets the same number however it was met.
        for listed in sorted(listing, key=lambda listed: parse_time(listed.get("created_at")) or 0):
            thread = self.add(str(listed.get("id")), agent_name(listed))
            inline = value_at(listed, "agent", "type") == "inline"
            thread.role = thread.role or ("inline" if inline else "predefined")
            thread.agent_id = str(value_at(listed, "agent", "id") or "")
            thread.parent = str(listed.get("parent_thread_id") or "")
            thread.run = str(listed.get("workflow_run_id") or "")
            thread.status = str(listed.get("status"))
            thread.usage = Usage.read(listed.get("usage"))
