"""What a run did, in every thread. Checks see nothing else, so they can be run again on what is stored."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ant_cli.redaction import MASK
from ant_cli.sessions.follow.events import (
    AgentMessage,
    DefineOutcome,
    Event,
    SessionError,
    ThreadMessage,
    ToolResult,
    ToolUse,
    UserMessage,
    WithContent,
)
from ant_cli.sessions.follow.usage import sum_known
from ant_cli.sessions.trace.export import ExportFile
from ant_cli.sessions.trace.spans import Activity, Outcome, Recorder
from ant_cli.sessions.trace.timeline import Trace, build_trace
from ant_cli.values import Json, JsonObject

_OF_THE_PLATFORM = ("model_", "billing_", "unknown_")
# How the driver answers a call whose command could not run.
_COULD_NOT_RUN = re.compile(r"The command (could not be started|exited with 12[67]\.)")


class Thread(NamedTuple):
    id: str
    agent: str
    agent_id: str
    role: str
    is_in_workflow: bool
    cents: int | None


class Call(NamedTuple):
    thread: str
    agent: str
    name: str
    # With an MCP tool's server.
    label: str
    input: Json


class PlatformError(NamedTuple):
    agent: str
    type: str
    message: str
    is_retried: bool
    # Whether a later request of its thread succeeded.
    is_recovered: bool


class ServerError(NamedTuple):
    """An MCP server's, after which the agent went on without its tools."""

    agent: str
    server: str
    type: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    session_id: str
    lead: str
    task: str
    answer: str
    cents: int | None
    seconds: float
    ending: str | None
    # The grader's, if there was a rubric.
    rubric_verdict: str
    is_cut_off: bool
    # Whether any message or result has *** in it.
    has_stars: bool
    failed_custom_tools: Sequence[str]
    threads: Sequence[Thread]
    calls: Sequence[Call]
    platform_errors: Sequence[PlatformError]
    server_errors: Sequence[ServerError]
    # What the agent was told by each of the case's tools whose command could not run.
    broken_tools: Mapping[str, str]
    # The id that each agent's file had in this run, by its key. A draft's copies have ids of their own.
    agent_ids: Mapping[str, str]
    outputs_folder: Path
    may_lack_outputs: bool
    # Whether *** may stand for a secret, and not for itself.
    may_be_masked: bool
    # As the agent wrote them, the outputs that are stored masked.
    unmasked: Mapping[Path, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, facts: JsonObject, **others: Json) -> "Evidence":
        typed: JsonObject = facts | {
            "threads": list(map(Thread._make, facts["threads"])),
            "calls": list(map(Call._make, facts["calls"])),
            "platform_errors": list(map(PlatformError._make, facts["platform_errors"])),
            "server_errors": list(map(ServerError._make, facts["server_errors"])),
        }
        return cls(**typed, **others)

    def read_output(self, name: str) -> bytes:
        return self.unmasked.get(self.outputs[name]) or self.outputs[name].read_bytes()

    @property
    def has_masked_work(self) -> bool:
        return self.may_be_masked and (
            self.has_stars
            or MASK in json.dumps(self.calls)
            or any(MASK.encode() in self.read_output(name) for name in self.outputs)
        )

    @cached_property
    def outputs(self) -> dict[str, Path]:
        files = (Path(folder, name) for folder, _, names in os.walk(self.outputs_folder) for name in names)
        return {path.relative_to(self.outputs_folder).as_posix(): path for path in sorted(files)}

    @property
    def cents_by_agent(self) -> dict[str, int | None]:
        cents: dict[str, int | None] = {}
        for thread in self.threads:
            cents[thread.agent] = sum_known((cents.get(thread.agent), thread.cents))
        return cents


def facts_in(export: ExportFile) -> JsonObject:
    """The part of the evidence that comes from the export, as JSON, so that it can be kept."""
    recorder, state = Recorder(export.state), export.state
    tasks: list[str] = []
    server_errors: list[ServerError] = []
    broken_tools: dict[str, str] = {}
    has_stars = False

    def note(batch: list[Event]) -> None:
        nonlocal has_stars
        recorder.note(batch)
        has_stars |= any(isinstance(event, WithContent) and MASK in event.text for event in batch)
        for event in batch:
            match event:
                case UserMessage(text=task) | DefineOutcome(description=task):
                    tasks.append(task)
                case SessionError(error=error) if error.mcp_server_name and not error.is_retried:
                    agent = state.threads[event.thread].name
                    server_errors.append(ServerError(agent, error.mcp_server_name, error.type, error.message))
                case ToolResult(is_error=True) if event.custom_tool_use_id and _COULD_NOT_RUN.match(
                    event.text
                ):
                    broken_tools[state.calls.get(event.call_id).name] = event.text

    export.replay(note)
    trace = build_trace(recorder, is_cut_off=export.is_cut_off)
    made = ((call, state.threads[call.thread]) for call in state.calls)
    return {
        "session_id": export.session_id,
        "lead": state.threads.primary.name,
        "task": next(iter(tasks), ""),
        "answer": state.answer,
        "cents": state.cents,
        "seconds": trace.seconds,
        "ending": trace.ending,
        "rubric_verdict": state.verdict,
        "is_cut_off": trace.is_cut_off,
        "has_stars": has_stars,
        "failed_custom_tools": sorted({call.name for call in state.calls if call.is_custom and call.failed}),
        "threads": [
            Thread(t.id, t.name, t.agent_id, t.role, bool(t.run), t.usage.cents) for t in state.threads
        ],
        "calls": [Call(t.id, t.name, call.name, call.label, trace.inputs.get(call.id)) for call, t in made],
        "platform_errors": list(_platform_errors(trace)),
        "server_errors": server_errors,
        "broken_tools": broken_tools,
    }


def _platform_errors(trace: Trace) -> Iterator[PlatformError]:
    """An MCP server's failure matters only to checks on its tools, and advice is optional."""
    spans = (span for lane in trace.lanes for span in lane.spans)
    latest = {
        it.thread: it.order for it in spans if it.activity is Activity.MODEL and it.outcome is Outcome.DONE
    }
    for error in trace.errors:
        thread = trace.state.threads[error.thread]
        if error.type.startswith(_OF_THE_PLATFORM) and thread.role != "advisor":
            is_recovered = error.order <= latest.get(error.thread, 0)
            yield PlatformError(thread.name, error.type, error.message, error.is_retried, is_recovered)


def transcript_in(export: ExportFile) -> Iterator[JsonObject]:
    """All that was said and called, once each."""
    state, events = export.state, list[Event]()
    export.replay(events.extend)
    for event in events:
        if event.is_copy:
            continue
        agent = state.threads[event.thread].name
        if isinstance(event, ToolUse):
            given = json.dumps(event.input, ensure_ascii=False)
            yield {"agent": agent, "calls": state.calls.get(event.id).label, "input": given}
        elif isinstance(event, ToolResult):
            call = state.calls.get(event.call_id)
            yield {"tool": call.label, "failed" if call.failed else "returns": event.text}
        elif isinstance(event, ThreadMessage):
            sender, receiver = (state.threads[thread].name for thread in event.involved)
            yield {"agent": sender, "to": receiver, "says": event.text}
        elif isinstance(event, AgentMessage):
            yield {"agent": agent, "says": event.text}
