"""What a client gave a session: its messages, and its answers to the calls of every thread."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ant_cli.sessions.follow.events import (
    AgentMessage,
    DefineOutcome,
    Event,
    ToolConfirmation,
    ToolResult,
    ToolUse,
    UserMessage,
)
from ant_cli.sessions.follow.state import SessionState


@dataclass
class Exchange:
    prompt: UserMessage | DefineOutcome
    # The last that the agent said before the next prompt.
    answer: str = ""


@dataclass
class Inputs:
    state: SessionState = field(default_factory=lambda: SessionState({}, []))
    exchanges: list[Exchange] = field(default_factory=list)
    # The types of whatever else the client sent.
    other_types: set[str] = field(default_factory=set)
    has_reason_for_denial: bool = False
    _custom_calls: list[ToolUse] = field(default_factory=list)
    _results: list[ToolResult] = field(default_factory=list)

    def note(self, state: SessionState, events: list[Event]) -> None:
        self.state = state
        for event in events:
            if event.is_copy:
                continue
            match event:
                case UserMessage() | DefineOutcome() if event.log == state.root:
                    self.exchanges.append(Exchange(event))
                case AgentMessage() if event.log == state.root and self.exchanges and event.text.strip():
                    self.exchanges[-1].answer = event.text
                case ToolUse(is_custom=True):
                    self._custom_calls.append(event)
                case ToolResult():
                    if event.custom_tool_use_id:
                        self._results.append(event)
                case ToolConfirmation():
                    self.has_reason_for_denial |= bool(event.deny_message)
                case _ if event.type.startswith(("user.", "system.")):
                    self.other_types.add(event.type)

    def custom_calls(self) -> Iterator[tuple[ToolUse, ToolResult | None]]:
        """Those that were not denied. A result may name any copy of its call, and come before it."""
        calls = self.state.calls
        results = {calls.get(result.call_id).id: result for result in reversed(self._results)}
        return ((use, results.get(use.id)) for use in self._custom_calls if not calls.get(use.id).denied)
