"""What the page's script draws a trace from."""

from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.trace.export import ExportFile
from ant_cli.sessions.trace.lanes import Lane, Pause, Totals
from ant_cli.sessions.trace.spans import Activity, Period, Recorder, Span
from ant_cli.sessions.trace.timeline import Axis, Trace, build_trace
from ant_cli.values import Json, JsonObject
from ant_cli.views.text import printable
from ant_cli.views.trace import words
from ant_cli.views.trace.transcripts import Transcripts, excerpt, input_fields

_MOST_AGENTS = 50
_MOST_WAITS = 24


def export_page_data(export: ExportFile) -> JsonObject:
    """The export must be newly opened: this reads its events into its state.

    `places` is for linking to an event, and the page itself does not need it.
    """
    recorder, transcripts = Recorder(export.state), Transcripts(export.state)

    def note(events: list[Event]) -> None:
        recorder.note(events)
        transcripts.note(events)

    export.replay(note)
    data = page_data(build_trace(recorder, is_cut_off=export.is_cut_off), transcripts)
    return {**data, "places": transcripts.places()}


def page_data(trace: Trace, transcripts: Transcripts) -> JsonObject:
    axis, results = Axis(trace), transcripts.results()
    numbers = {lane.thread.id: number for number, lane in enumerate(trace.lanes)}
    return {
        **_summary(trace),
        "axis": {"times": axis.times, "positions": axis.positions},
        "groups": [
            {
                "run": _run(trace, group.run) if group.run else None,
                "lanes": [_lane(trace, lane, transcripts, results) for lane in group.lanes],
            }
            for group in trace.groups
        ],
        "waits": [
            (_time(wait.start), _time(wait.end), *_waited_on(wait.on, numbers)) for wait in trace.waits
        ],
        "waitRows": [
            (_time(first.start), _waited_on(first.on, numbers)[0], *_cells(row))
            for first, row in words.wait_rows(trace, _MOST_WAITS)
        ],
    }


def _summary(trace: Trace) -> JsonObject:
    totals, (status, colour) = trace.totals, words.status(trace)
    return {
        "title": printable(words.title(trace)),
        "sessionId": printable(str(trace.state.session.get("id"))),
        "status": {"text": status, "tone": colour, "reason": excerpt(words.reason(trace))},
        "answer": {"heading": words.answer_heading(trace), "text": excerpt(trace.state.answer)},
        "isCutOff": trace.is_cut_off,
        "startedAt": trace.started_at,
        "facts": {
            "Time": words.brief_time(trace.seconds),
            "Cost": words.cost(totals, "unknown"),
            "Threads": f"{totals.threads:,}",
            "Model requests": f"{totals.model_requests:,}",
            "Tool calls": f"{totals.tool_calls:,}",
            "Errors": f"{totals.errors:,}",
        },
        "agentHeadings": words.AGENT_HEADINGS,
        "agents": [
            {"name": agent and printable(agent), "cells": _cells(cells), **_measures(totals)}
            for agent, totals, cells in words.agent_rows(trace, _MOST_AGENTS)
        ],
        "notes": " ".join(words.notes(trace)),
        "shares": [
            (cause, f"{words.CAUSES[cause]} {words.percent(part, trace.seconds)}", part)
            for cause, part in words.shares(trace.waits)
        ],
    }


def _waited_on(on: Lane | Pause, lane_numbers: dict[str, int]) -> tuple[int | None, str]:
    if isinstance(on, Pause):
        return None, words.CAUSES[on]
    return lane_numbers[on.thread.id], printable(on.thread.label)


def _run(trace: Trace, run: Period) -> JsonObject:
    return {
        "name": printable(trace.run_name(run)),
        "result": printable(run.result) or "open",
        "start": _time(run.start),
        "end": _time(run.end),
        "phases": [
            (_time(it.start), _time(it.end), printable(trace.phase_name(run, it))) for it in run.phases
        ],
    }


def _lane(trace: Trace, lane: Lane, transcripts: Transcripts, results: dict[str, str]) -> JsonObject:
    thread = lane.thread
    return {
        "id": thread.id,
        "agent": printable(thread.name),
        "status": _cells(words.lane_status(trace, lane)),
        "cells": _cells(words.totals_row(thread.label, lane.totals)),
        **_measures(lane.totals),
        "spans": [_span(trace, span, results) for span in lane.spans],
        "entries": [
            (_time(max(it.time - trace.started_at, 0)), it.order, it.who, it.lead, it.text)
            for it in transcripts.entries[thread.id]
        ],
        "reported": [(error.order, error.is_retried) for error in lane.errors],
    }


def _measures(totals: Totals) -> JsonObject:
    """What rows can be ordered by."""
    cents, seconds = totals.usage.cents, _time(totals.total_seconds)
    return {"by": {"time": seconds, "cost": cents, "calls": totals.tool_calls, "errors": totals.errors}}


def _span(trace: Trace, span: Span, results: dict[str, str]) -> list[Json]:
    """A list and not an object, since there can be tens of thousands."""
    common = [_time(span.start), _time(span.end), span.activity]
    if span.activity is Activity.OTHER:
        return common
    common += words.outcome(trace, span), printable(span.name), span.order
    if span.activity is Activity.MODEL:
        return [*common, span.usage and span.usage[:4]]
    return [*common, None, span.id, input_fields(trace.inputs.get(span.id)), results.get(span.id)]


def _cells(row: words.Row) -> list[str]:
    return [printable(cell) for cell in row]


def _time(seconds: float) -> float:
    return round(seconds, 3)
