"""Tool calls, and which of them wait on the client."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ant_cli.follow.events import Event
from ant_cli.values import Json


class Need(StrEnum):
    APPROVAL = "approval"
    RESULT = "result"


@dataclass(slots=True)
class Call:
    id: str
    thread: str = ""
    # Blank until the call itself arrives: what refers to it can come first.
    name: str = ""
    server: str = ""
    is_custom: bool = False
    permission: str = ""
    # Kept only while the call may need an answer.
    input: Json = None
    # An idle event named it as what the thread is waiting for.
    listed: bool = False
    allowed: bool = False
    closed: bool = False

    @property
    def label(self) -> str:
        return f"{self.server}.{self.name}" if self.server else self.name

    @property
    def need(self) -> Need | None:
        if self.closed or not self.name or self.permission == "deny":
            return None
        if self.permission == "ask" and not self.allowed:
            return Need.APPROVAL
        if self.is_custom:
            return Need.RESULT if self.permission or self.listed else None
        # In a self-hosted environment, the client runs the built-in tools too.
        return Need.RESULT if self.listed and self.permission != "ask" else None


class Calls:
    def __init__(self) -> None:
        self._by_id: dict[str, Call] = {}
        self._open: dict[str, Call] = {}

    def get(self, call_id: str) -> Call:
        return self._by_id.setdefault(call_id, Call(call_id))

    @property
    def waiting(self) -> list[Call]:
        return [call for call in self._open.values() if call.need]

    def made(self, event: Event) -> None:
        call = self.get(event.id)
        call.thread, call.name, call.server = (
            event.thread,
            event.field("name"),
            event.field("mcp_server_name"),
        )
        call.is_custom = event.type == "agent.custom_tool_use"
        call.permission = event.field("evaluated_permission")
        if not call.closed:
            call.input = event.raw.get("input")
            self._open[call.id] = call

    def copied(self, copy_id: str, first_id: str) -> None:
        """Lets either copy's id stand for the call."""
        call, early = self.get(first_id), self.get(copy_id)
        self._by_id[copy_id] = call
        call.listed, call.allowed = call.listed or early.listed, call.allowed or early.allowed
        if early.closed:
            self.close(call.id)

    def confirm(self, call_id: str, *, allow: bool) -> None:
        if allow:
            self.get(call_id).allowed = True
        else:
            self.close(call_id)

    def close(self, call_id: str) -> None:
        call = self.get(call_id)
        call.closed, call.input = True, None
        self._open.pop(call.id, None)

    def list_as_blocking(self, call_ids: Iterable[Json]) -> None:
        for call_id in call_ids:
            self.get(str(call_id)).listed = True

    def abandon(self, thread: str) -> None:
        for call in [call for call in self._open.values() if call.thread == thread]:
            self.close(call.id)
