"""What a run did, in every thread. Checks see nothing else, so they can be run again on what is stored."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ant_cli.follow.events import CALLS, MESSAGES_BETWEEN_THREADS, RESULTS, TURN_STARTS, Event
from ant_cli.follow.threads import Thread
from ant_cli.follow.usage import sum_known
from ant_cli.kinds.remote import without_draft_suffix
from ant_cli.trace.export_file import ExportFile
from ant_cli.trace.spans import Activity, Outcome, Recorder, ReportedError
from ant_cli.trace.timeline import Trace, build_trace
from ant_cli.values import JsonObject

_OF_THE_PLATFORM = ("model_", "billing_", "unknown_")
_SAID = frozenset({"agent.message", *MESSAGES_BETWEEN_THREADS, *CALLS, *RESULTS})


@dataclass(frozen=True)
class Evidence:
    trace: Trace
    events: Sequence[Event]
    # The id that each agent's file had in this run, by its key. A draft's copies have ids of their own.
    agent_ids: Mapping[str, str]
    outputs_folder: Path

    @classmethod
    def read(cls, export: ExportFile, agent_ids: Mapping[str, str], outputs_folder: Path) -> "Evidence":
        recorder = Recorder(export.state)
        events: list[Event] = []

        def note(batch: list[Event]) -> None:
            recorder.note(batch)
            events.extend(batch)

        export.replay(note)
        return cls(build_trace(recorder, is_cut_off=export.is_cut_off), events, agent_ids, outputs_folder)

    @property
    def session_id(self) -> str:
        return str(self.trace.state.session.get("id"))

    @property
    def task(self) -> str:
        return next((e.field("description") or e.text for e in self.events if e.type in TURN_STARTS), "")

    @property
    def answer(self) -> str:
        return self.trace.state.answer

    @property
    def threads(self) -> list[Thread]:
        return list(self.trace.state.threads)

    @property
    def lead(self) -> str:
        return agent_of(self.trace.state.threads.primary)

    @cached_property
    def outputs(self) -> dict[str, Path]:
        files = (path for path in sorted(self.outputs_folder.rglob("*")) if path.is_file())
        return {path.relative_to(self.outputs_folder).as_posix(): path for path in files}

    @property
    def cents_by_agent(self) -> dict[str, int | None]:
        cents: dict[str, int | None] = {}
        for thread in self.threads:
            cents[agent_of(thread)] = sum_known((cents.get(agent_of(thread)), thread.usage.cents))
        return cents

    @property
    def failed_custom_tools(self) -> list[str]:
        return sorted({call.name for call in self.trace.state.calls if call.is_custom and call.failed})

    @property
    def platform_error(self) -> ReportedError | None:
        """One that ended a thread's work. The lead may answer all the same, without what it asked for."""
        return next((error for error in self._platform_errors if not error.is_retried), None)

    @property
    def unrecovered_error(self) -> ReportedError | None:
        """One after which no request of its thread succeeded."""
        spans = (span for lane in self.trace.lanes for span in lane.spans)
        latest = {
            it.thread: it.order
            for it in spans
            if it.activity is Activity.MODEL and it.outcome is Outcome.DONE
        }
        return next(
            (error for error in self._platform_errors if error.order > latest.get(error.thread, 0)), None
        )

    @property
    def _platform_errors(self) -> Iterator[ReportedError]:
        """An MCP server that cannot be reached may be the agent's own mistake, and advice is optional."""
        for error in self.trace.errors:
            if (
                error.type.startswith(_OF_THE_PLATFORM)
                and self.trace.state.threads[error.thread].role != "advisor"
            ):
                yield error

    def transcript(self) -> Iterator[JsonObject]:
        """All that was said and called, once each."""
        state = self.trace.state
        for event in self.events:
            if event.is_copy or event.type not in _SAID:
                continue
            agent = agent_of(state.threads[event.thread])
            if event.type in CALLS:
                given = json.dumps(event.raw.get("input"), ensure_ascii=False)
                yield {"agent": agent, "calls": state.calls.get(event.id).label, "input": given}
            elif event.type in RESULTS:
                call = state.calls.get(event.call_id)
                yield {"tool": call.label, "failed" if call.failed else "returns": event.text}
            elif event.type in MESSAGES_BETWEEN_THREADS:
                sender, receiver = (agent_of(state.threads[thread]) for thread in event.route)
                yield {"agent": sender, "to": receiver, "says": event.text}
            else:
                yield {"agent": agent, "says": event.text}


def agent_of(thread: Thread) -> str:
    return without_draft_suffix(thread.name)
