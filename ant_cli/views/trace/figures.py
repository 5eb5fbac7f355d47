"""A trace as JSON."""

from datetime import UTC, datetime, timedelta

from ant_cli.redaction import mask_text
from ant_cli.sessions.trace.lanes import Lane, Pause, Totals, Wait
from ant_cli.sessions.trace.spans import Activity, Period, ReportedError, Span
from ant_cli.sessions.trace.timeline import Trace, by_agent
from ant_cli.values import JsonObject
from ant_cli.views.trace import words


def trace_figures(trace: Trace) -> JsonObject:
    started_at = datetime.fromtimestamp(0, UTC) + timedelta(seconds=trace.started_at)
    return {
        "format_version": 1,
        "session_id": trace.state.session.get("id"),
        "outcome": "not_started" if trace.never_ran else trace.ending or "running",
        "reason": mask_text(words.reason(trace)) or None,
        "answer": mask_text(trace.state.answer) or None,
        "errors": [_error(error) for error in trace.errors],
        "waiting_calls": [{"thread_id": span.thread, **_span(span)} for span in trace.waiting_calls],
        "cut_off": trace.is_cut_off,
        "started_at": started_at.isoformat(),
        "seconds": _seconds(trace.seconds),
        "events": trace.events,
        "totals": _totals(trace.totals),
        "agents": [
            {"agent": lanes[0].thread.full_name, **_totals(trace.agents[name])}
            for name, lanes in by_agent(trace.lanes).items()
        ],
        "slowest_calls": [{"thread_id": span.thread, **_span(span)} for span in trace.slowest_calls],
        "waited_on": [_wait(wait) for wait in trace.waits],
        "workflow_runs": [_run(trace, group.run) for group in trace.groups if group.run],
        "threads": [_lane(lane) for lane in trace.lanes],
    }


def _totals(totals: Totals) -> JsonObject:
    usage = totals.usage
    return {
        "threads": totals.threads,
        "seconds": {"total": _seconds(totals.total_seconds)}
        | {activity.value: _seconds(seconds) for activity, seconds in totals.seconds.items()},
        "model_requests": totals.model_requests,
        "tool_calls": totals.tool_calls,
        "errors": totals.errors,
        "tokens": {
            "input": usage.input_tokens,
            "output": usage.output_tokens,
            "cache_read": usage.cache_read_tokens,
            "cache_write": usage.cache_write_tokens,
        },
        "cost_cents": usage.cents if totals.is_cost_whole else None,
        "known_cost_cents": usage.cents,
    }


def _lane(lane: Lane) -> JsonObject:
    thread = lane.thread
    return {
        "id": thread.id,
        "agent": thread.full_name,
        "label": thread.label,
        "workflow_run_id": thread.run or None,
        "totals": _totals(lane.totals),
        "spans": [_span(span) for span in lane.spans if span.activity is not Activity.OTHER],
    }


def _span(span: Span) -> JsonObject:
    return {
        "type": span.activity,
        "id": span.id,
        "name": span.name or None,
        **_times(span),
        "outcome": span.outcome,
    }


def _error(error: ReportedError) -> JsonObject:
    return {
        "thread_id": error.thread,
        "at": _seconds(error.time),
        "type": error.type,
        "message": mask_text(error.message),
        "retried": error.is_retried,
    }


def _wait(wait: Wait) -> JsonObject:
    return {
        **_times(wait),
        "thread_id": None if isinstance(wait.on, Pause) else wait.on.thread.id,
        "seconds": {str(what): _seconds(seconds) for what, seconds in wait.shares.items() if seconds},
    }


def _run(trace: Trace, run: Period) -> JsonObject:
    phases = [{"id": phase.id, "name": trace.phase_name(run, phase), **_times(phase)} for phase in run.phases]
    return {
        "id": run.id,
        "name": trace.run_name(run),
        **_times(run),
        "result": run.result or None,
        "phases": phases,
    }


def _times(stretch: Span | Wait | Period) -> JsonObject:
    return {"start": _seconds(stretch.start), "end": _seconds(stretch.end)}


def _seconds(seconds: float) -> float:
    return round(seconds, 3)
