"""Tool calls, and which of them wait on the client."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum

from msgspec import Struct

from ant_cli.sessions.follow.events import ToolConfirmation, ToolResult, ToolUse
from ant_cli.values import Json

_LEARNED_LATER = ("is_blocking", "allowed", "denied", "failed", "confirmed_at", "answered_at")


class Need(StrEnum):
    APPROVAL = "approval"
    RESULT = "result"


class Call(Struct, gc=False):
    id: str
    thread: str = ""
    # Blank until the call itself arrives: what refers to it can come first.
    name: str = ""
    server: str = ""
    is_custom: bool = False
    permission: str = ""
    # Of a custom tool's call: the same for each of its copies, and for no other call.
    fingerprint: str = ""
    # Kept only while the call may need an answer.
    input: Json = None
    # An idle event named it as what the thread is waiting for.
    is_blocking: bool = False
    allowed: bool = False
    # This client is working out its answer, or sending it.
    is_being_answered: bool = False
    closed: bool = False
    denied: bool = False
    failed: bool = False
    # When it was made, was allowed or denied, and got its result; zero if not yet.
    made_at: float = 0
    confirmed_at: float = 0
    answered_at: float = 0
    # When its thread stopped without it.
    abandoned_at: float = 0

    @property
    def label(self) -> str:
        return f"{self.server}.{self.name}" if self.server else self.name

    @property
    def is_for_worker(self) -> bool:
        is_built_in = not self.is_custom and not self.server
        return is_built_in and self.is_blocking and not self.denied and self.need is not Need.APPROVAL

    @property
    def need(self) -> Need | None:
        if self.closed or not self.name or self.permission == "deny":
            return None
        if self.permission == "ask" and not self.allowed:
            return Need.APPROVAL
        if self.is_custom:
            return Need.RESULT if self.permission or self.is_blocking else None
        # In a self-hosted environment, a worker sends the results of the built-in tools too.
        return Need.RESULT if self.is_blocking and self.permission != "ask" else None


class Calls:
    def __init__(self) -> None:
        self._by_id: dict[str, Call] = {}
        self._open: dict[str, Call] = {}
        self._alike: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Call]:
        return (call for call_id, call in self._by_id.items() if call_id == call.id and call.name)

    def get(self, call_id: str) -> Call:
        return self._by_id.get(call_id) or self._by_id.setdefault(call_id, Call(call_id))

    @property
    def open(self) -> list[Call]:
        return list(self._open.values())

    @property
    def waiting(self) -> list[Call]:
        return [call for call in self._open.values() if call.need]

    def made(self, event: ToolUse) -> None:
        call = self.get(event.id)
        call.thread, call.name, call.server = event.thread, event.name, event.mcp_server_name
        call.is_custom = event.is_custom
        call.permission, call.made_at = event.evaluated_permission, event.time
        call.denied = call.denied or call.permission == "deny"
        if call.is_custom:
            likeness = json.dumps([call.thread, call.name, event.input], sort_keys=True)
            self._alike[digest := hashlib.sha256(likeness.encode()).hexdigest()] += 1
            call.fingerprint = f"{digest}.{self._alike[digest]}"
        if not call.closed:
            call.input = event.input
            self._open[call.id] = call

    def copied(self, copy_id: str, first_id: str) -> None:
        """Lets either copy's id stand for the call."""
        call, early = self.get(first_id), self.get(copy_id)
        self._by_id[copy_id] = call
        for name in _LEARNED_LATER:
            setattr(call, name, getattr(call, name) or getattr(early, name))
        if early.closed:
            self.close(call.id)

    def confirmed(self, event: ToolConfirmation) -> None:
        call = self.get(event.call_id)
        call.confirmed_at = call.confirmed_at or event.time
        self.confirm(call.id, allow=event.result == "allow")

    def answered(self, event: ToolResult) -> None:
        call = self.get(event.call_id)
        call.answered_at, call.failed = call.answered_at or event.time, event.is_error
        self.close(call.id)

    def confirm(self, call_id: str, *, allow: bool) -> None:
        call = self.get(call_id)
        call.allowed, call.denied = allow, not allow
        if not allow:
            self.close(call_id)

    def close(self, call_id: str) -> None:
        call = self.get(call_id)
        call.closed, call.input = True, None
        self._open.pop(call.id, None)

    def list_as_blocking(self, call_ids: Iterable[str]) -> None:
        for call_id in call_ids:
            self.get(call_id).is_blocking = True

    def abandon(self, thread: str, time: float) -> None:
        for call in [call for call in self._open.values() if call.thread == thread]:
            call.abandoned_at = time
            self.close(call.id)
