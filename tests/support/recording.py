"""An export written by a test, with each event at the second that the test chooses."""

import itertools
import json
from datetime import UTC, datetime, timedelta

from tests.support.wire import LEAD, SESSION, text

_START = datetime(2026, 1, 1, tzinfo=UTC)
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def costing(cents):
    return {"list_cost": {"amount": str(cents), "currency": "USD"}}


class Recording:
    def __init__(self, name="lead"):
        self.session = {"id": SESSION, "status": "idle", "agent": {"name": name}}
        self.threads = {LEAD: {"id": LEAD, "parent_thread_id": None, "agent": {"name": name}}}
        self._events = []
        self._ids = itertools.count(1)

    def emit(self, at, kind, log=LEAD, /, **fields):
        time = (_START + timedelta(seconds=at)).isoformat()
        event = {"id": f"sevt_{next(self._ids)}", "type": kind, "processed_at": time, **fields}
        self._events.append((at, {"thread_id": log, "event": event}))
        return event["id"]

    def turn(self, start, end, reason="end_turn"):
        self.emit(start, "session.status_running")
        self.emit(start, "user.message", content=text("Go."))
        self.emit(end, "session.status_idle", stop_reason={"type": reason})

    def child(self, start, end, name="worker", run=None, **listed):
        thread = f"sthr_{len(self.threads)}"
        self.threads[thread] = {
            "id": thread,
            "parent_thread_id": LEAD,
            "agent": {"name": name},
            "workflow_run_id": run,
            **listed,
        }
        about = {"session_thread_id": thread, "agent_name": name}
        self.emit(start, "session.thread_created", workflow_run_id=run, **about)
        self.emit(start, "session.thread_status_running", thread, **about)
        self.emit(end, "session.thread_status_idle", thread, stop_reason={"type": "end_turn"}, **about)
        return thread

    def request(self, start, end, log=LEAD, tokens=(1, 1, 0, 0)):
        begun = self.emit(start, "span.model_request_start", log)
        usage = dict(zip(_TOKENS, tokens, strict=True))
        self.emit(end, "span.model_request_end", log, model_request_start_id=begun, model_usage=usage)
        return begun

    def call(self, start, end, log=LEAD, *, name="bash", given="ls", result="ok", allowed_at=None, **fields):
        permission = "allow" if allowed_at is None else "ask"
        use = {"name": name, "input": {"command": given}, "evaluated_permission": permission}
        call = self.emit(start, "agent.tool_use", log, **use)
        if allowed_at is not None:
            self.emit(allowed_at, "user.tool_confirmation", log, tool_use_id=call, result="allow")
        if end is not None:
            self.emit(end, "agent.tool_result", log, tool_use_id=call, content=text(result), **fields)
        return call

    @property
    def text(self):
        records = [
            {"format": "ant-session-export", "format_version": 1},
            {"session": self.session},
            *({"thread": thread} for thread in self.threads.values()),
            *(record for _, record in sorted(self._events, key=_in_order)),
            {"end": {"events": len(self._events)}},
        ]
        return "".join(json.dumps(record) + "\n" for record in records)

    def trace(self, workspace, *flags):
        workspace.write("recording.jsonl", self.text.encode())
        return workspace.ant("sessions", "trace", "recording.jsonl", *flags)

    def figures(self, workspace):
        return self.trace(workspace, "--format=json").json()


def _in_order(timed):
    at, record = timed
    return at, record["event"]["type"].endswith("status_idle")
