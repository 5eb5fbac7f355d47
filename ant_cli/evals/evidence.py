"""What a run did, in every thread. Checks see nothing else, so they can be run again on what is stored."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ant_cli.redaction import MASK
from ant_cli.sessions.follow.events import (
    AgentMessage,
    DefineOutcome,
    Event,
    GradingEnd,
    SessionError,
    SessionUsage,
    ThreadCreated,
    ThreadMessage,
    ToolResult,
    ToolUse,
    UserMessage,
    WithContent,
)
from ant_cli.sessions.follow.state import SessionState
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
    id: str
    thread: str
    agent: str
    name: str
    # With an MCP tool's server.
    label: str
    input: Json
    # What the agent was told, if this is a custom tool's call that got an error.
    error: str | None


class Turn(NamedTuple):
    task: str
    answer: str
    answer_id: str
    calls: list[Call]
    # By the id of each thread that was given work, the event that first gave it.
    work: dict[str, str]
    cents: int | None
    seconds: float
    # The grader's verdict and reason, if there was a rubric.
    rubric_verdict: str
    rubric_reason: str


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


class Finding(NamedTuple):
    """What a check makes of the evidence."""

    # None where the evidence cannot tell.
    passed: bool | None
    expected: str
    got: str
    # Whom it is about, if not the session's own agent.
    agent: str = ""
    # The call or the message that it is about, if there is one.
    event_id: str = ""


def undecided(why: str, agent: str = "") -> Finding:
    return Finding(None, "", why, agent)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    session_id: str
    lead: str
    # At least one.
    turns: Sequence[Turn]
    cents: int | None
    seconds: float
    ending: str | None
    is_cut_off: bool
    # Whether any message or result has *** in it.
    has_mask: bool
    threads: Sequence[Thread]
    platform_errors: Sequence[PlatformError]
    server_errors: Sequence[ServerError]
    # The id that each agent's file had in this run, by its key. A draft's copies have ids of their own.
    agent_ids: Mapping[str, str]
    outputs_folder: Path
    may_lack_outputs: bool
    # Whether *** may stand for a secret, and not for itself.
    may_be_masked: bool
    # As the agent wrote them, the outputs that are stored masked.
    unmasked: Mapping[Path, bytes] = field(default_factory=dict, repr=False)

    def of_turn(self, number: int | None) -> "Evidence":
        """Of that turn alone, counted from 1; or else of them all."""
        if number is None:
            return self
        turn = self.turns[number - 1]
        at_work = {*turn.work, *(call.thread for call in turn.calls)}
        threads = [it for it in self.threads if it.role == "primary" or it.id in at_work]
        return replace(self, turns=[turn], threads=threads, cents=turn.cents, seconds=turn.seconds)

    def turn_with(self, event_id: str) -> int | None:
        ids = ([it.answer_id, *it.work.values(), *(call.id for call in it.calls)] for it in self.turns)
        return next((number for number, its in enumerate(ids, 1) if event_id and event_id in its), None)

    @cached_property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @cached_property
    def work(self) -> dict[str, str]:
        return {thread: event_id for turn in reversed(self.turns) for thread, event_id in turn.work.items()}

    @property
    def broken_call(self) -> Call | None:
        """The first to one of the case's tools whose command could not run."""
        return next((call for call in self.calls if _COULD_NOT_RUN.match(call.error or "")), None)

    def read_output(self, name: str) -> bytes:
        return self.unmasked.get(self.outputs[name]) or self.outputs[name].read_bytes()

    @property
    def has_masked_work(self) -> bool:
        return self.may_be_masked and (
            self.has_mask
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
    recorder, state, events = Recorder(export.state), export.state, list[Event]()

    def note(batch: list[Event]) -> None:
        recorder.note(batch)
        events.extend(batch)

    export.replay(note)
    trace = build_trace(recorder, is_cut_off=export.is_cut_off)
    return {
        "session_id": export.session_id,
        "lead": state.threads.primary.name,
        "turns": list(_turns(events, trace)),
        "cents": state.cents,
        "seconds": trace.seconds,
        "ending": trace.ending,
        "is_cut_off": trace.is_cut_off,
        "has_mask": any(isinstance(event, WithContent) and MASK in event.text for event in events),
        "threads": [
            Thread(t.id, t.name, t.agent_id, t.role, bool(t.run), t.usage.cents) for t in state.threads
        ],
        "platform_errors": list(_platform_errors(trace)),
        "server_errors": [
            ServerError(
                state.threads[it.thread].name, it.error.mcp_server_name, it.error.type, it.error.message
            )
            for it in events
            if isinstance(it, SessionError) and it.error.mcp_server_name and not it.error.is_retried
        ],
    }


def _by_turn(events: Sequence[Event], state: SessionState) -> list[list[Event]]:
    """Each event once. The lead's log is in order, and only time places another's events among its."""

    def begins_turn(event: Event) -> bool:
        return isinstance(event, UserMessage | DefineOutcome) and event.log == state.root

    originals = [event for event in events if not event.is_copy]
    starts = [event.time for event in originals if begins_turn(event)]
    turns, begun = [list[Event]() for _ in starts] or [[]], 0
    for event in originals:
        begun += begins_turn(event)
        number = begun if event.log == state.root else bisect_right(starts, event.time)
        turns[max(number - 1, 0)].append(event)
    return turns


def _turns(events: Sequence[Event], trace: Trace) -> Iterator[Turn]:
    state, turns = trace.state, _by_turn(events, trace.state)
    errors = {
        state.calls.get(it.call_id).id: it.text
        for it in events
        if isinstance(it, ToolResult) and it.is_error and it.custom_tool_use_id
    }
    spent: int | None = 0
    for turn in turns:
        task = verdict = reason = ""
        answer, calls, work = AgentMessage(), list[Call](), dict[str, str]()
        spent_before, spent = spent, None
        for event in turn:
            match event:
                case UserMessage(text=text) | DefineOutcome(description=text):
                    task = task or text
                case AgentMessage() if event.log == state.root and event.text.strip():
                    answer = event if event.time >= answer.time else answer
                case ToolUse():
                    made, thread = state.calls.get(event.id), state.threads[event.thread]
                    calls.append(
                        Call(
                            made.id,
                            thread.id,
                            thread.name,
                            made.name,
                            made.label,
                            event.input,
                            errors.get(made.id),
                        )
                    )
                case ThreadMessage() | ThreadCreated():
                    work.setdefault(event.involved[-1], event.id)
                case GradingEnd():
                    verdict, reason = event.result, event.explanation
                case SessionUsage():
                    spent = event.usage.cents
        # The session itself can have these before its history does.
        if turn is turns[-1]:
            spent, verdict = state.cents, state.verdict
        cents = None if spent is None or spent_before is None else spent - spent_before
        times = [event.time for event in turn if event.time] or [0]
        yield Turn(task, answer.text, answer.id, calls, work, cents, max(times) - min(times), verdict, reason)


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


def transcripts_in(export: ExportFile) -> list[list[JsonObject]]:
    """For each turn, all that was said and called."""
    events: list[Event] = []
    export.replay(events.extend)
    return [list(_transcript(turn, export.state)) for turn in _by_turn(events, export.state)]


def _transcript(events: Sequence[Event], state: SessionState) -> Iterator[JsonObject]:
    for event in events:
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
