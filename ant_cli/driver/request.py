"""What a session is to be, in plain values: ids and amounts, with no names or flags left to look up."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Message:
    text: str

    @property
    def event(self) -> JsonObject:
        return {"type": "user.message", "content": [{"type": "text", "text": self.text}]}


@dataclass(frozen=True)
class Memory:
    store_id: str

    @property
    def resource(self) -> JsonObject:
        return {"type": "memory_store", "memory_store_id": self.store_id}


@dataclass(frozen=True, kw_only=True)
class SessionRequest:
    agent_id: str
    # None is the latest.
    agent_version: int | str | None = None
    environment_id: str
    message: Message | None = None
    vault_ids: Sequence[str] = ()
    memory: Sequence[Memory] = ()
    # A path is uploaded, and text is the id of a file that has been.
    files: Sequence[Path | str] = ()
    budget_cents: int | None = None
    title: str | None = None
    # Overrides. An empty `system` removes the agent's prompt.
    model: str | None = None
    system: str | None = None


def budget_of(cents: int) -> JsonObject:
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}
