"""What a run did, in every thread. Checks see nothing else, so they can be run again on what is stored."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ant_cli.follow.events import (
    AgentMessage,
    DefineOutcome,
    Event,
    ThreadMessage,
    ToolResult,
    ToolUse,
    UserMessage,
)
from ant_cli.follow.usage import sum_known
from ant_cli.trace.export import ExportFile
from ant_cli.trace.spans import Activity, Outcome, Recorder
from ant_cli.trace.timeline import Trace, build_trace
from ant_cli.values import Json, JsonObject

_OF_THE_PLATFORM = ("model_", "billing_", "unknown_")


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
    failed_custom_tools: Sequence[str]
    threads: Sequence[Thread]
    calls: Sequence[Call]
    platform_errors: Sequence[PlatformError]
    # The id that each agent's file had in this run, by its key. A draft's copies have ids of their own.
    agent_ids: Mapping[str, str]
    outputs_folder: Path

    @classmethod
    def of(cls, facts: JsonObject, agent_ids: Mapping[str, str], outputs_folder: Path) -> "Evidence":
        typed: JsonObject = facts | {
            "threads": list(map(Thread._make, facts["threads"])),
            "calls": list(map(Call._make, facts["calls"])),
            "platform_errors": list(map(PlatformError._make, facts["platform_errors"])),
        }
        return cls(**typed, agent_ids=agent_ids, outputs_folder=outputs_folder)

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

    def note(batch: list[Event]) -> None:
        recorder.note(batch)
        starts = (event for event in batch if isinstance(event, UserMessage | DefineOutcome))
        tasks.extend(it.text if isinstance(it, UserMessage) else it.description for it in starts)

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
        "failed_custom_tools": sorted({call.name for call in state.calls if call.is_custom and call.failed}),
        "threads": [
            Thread(t.id, t.name, t.agent_id, t.role, bool(t.run), t.usage.cents) for t in state.threads
        ],
        "calls": [Call(t.id, t.name, call.name, call.label, trace.inputs.get(call.id)) for call, t in made],
        "platform_errors": list(_platform_errors(trace)),
    }


def _platform_errors(trace: Trace) -> Iterator[PlatformError]:
    """An MCP server that cannot be reached may be the agent's own mistake, and advice is optional."""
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
