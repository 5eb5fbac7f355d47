"""Which events a user asked to see."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ant_cli.follow.events import Event
from ant_cli.follow.threads import Thread, Threads


@dataclass(frozen=True)
class Filter:
    agents: Sequence[str] = ()
    # Exact types, or patterns such as `agent.*`.
    types: Sequence[str] = ()
    since: float | None = None

    def admits(self, event: Event, threads: Threads) -> bool:
        if self.since is not None and event.time < self.since:
            return False
        if self.types and not any(fnmatchcase(event.type, pattern) for pattern in self.types):
            return False
        if not self.agents:
            return True
        return any(is_called(threads[thread], name) for thread in event.involved for name in self.agents)


def is_called(thread: Thread, name: str) -> bool:
    names = (thread.id, thread.agent, thread.name, thread.label, thread.agent_id)
    return name.casefold() in (known.casefold() for known in names if known)
