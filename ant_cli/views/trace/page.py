"""A trace as one HTML page. Everything from outside is in its data, which the script shows only as text."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from ant_cli.trace.axis import Axis
from ant_cli.trace.lanes import Lane
from ant_cli.trace.spans import Activity, Period, Span
from ant_cli.trace.timeline import Trace
from ant_cli.trace.waits import Pause
from ant_cli.values import Json, JsonObject
from ant_cli.views.text import printable
from ant_cli.views.trace import words
from ant_cli.views.trace.transcripts import Transcripts, excerpt, input_fields

_MOST_AGENTS = 50
_MOST_WAITS = 24


def render_page(trace: Trace, transcripts: Transcripts) -> str:
    """ASCII alone, so that it survives any redirection."""
    template, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("ascii") for suffix in ("html", "css", "js")
    )
    data = json.dumps(_page_data(trace, transcripts), separators=(",", ":"))
    return Template(template).substitute(
        title=html.escape(printable(words.title(trace))).encode("ascii", "xmlcharrefreplace").decode(),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        # With no `<`, nothing in the data can end its element.
        data=data.replace("<", "\\u003c"),
    )


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _page_data(trace: Trace, transcripts: Transcripts) -> JsonObject:
    axis, results = Axis(trace), transcripts.results()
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
        "waits": [(_time(wait.start), _time(wait.end), *_waited_on(wait.on)) for wait in trace.waits],
    }


def _summary(trace: Trace) -> JsonObject:
    totals, (standing, colour) = trace.totals, words.standing(trace)
    return {
        "title": printable(words.title(trace)),
        "sessionId": printable(str(trace.state.session.get("id"))),
        "standing": {"text": standing, "tone": colour, "detail": excerpt(trace.state.stop_detail)},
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
        "agents": [_cells(row) for row in words.agent_rows(trace, _MOST_AGENTS)],
        "notes": " ".join(words.notes(trace)),
        "slowestCalls": [
            {"thread": span.thread, "id": span.id, "cells": _cells(words.call_row(trace, span))}
            for span in trace.slowest_calls
        ],
        "shares": [
            (cause, f"{words.CAUSES[cause]} {words.percent(part, trace.seconds)}", part)
            for cause, part in words.shares(trace.waits)
        ],
        "waitRows": [
            {"thread": _waited_on(first.on)[0], "start": _time(first.start), "cells": _cells(row)}
            for first, row in words.wait_rows(trace, _MOST_WAITS)
        ],
    }


def _waited_on(on: Lane | Pause) -> tuple[str | None, str]:
    return (None, words.CAUSES[on]) if isinstance(on, Pause) else (on.thread.id, printable(on.thread.label))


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
        "totals": _cells(words.totals_row(thread.label, lane.totals)),
        "spans": [_span(trace, span, results) for span in lane.spans],
        "errors": [_time(time) for time in lane.error_times],
        "entries": [
            (_time(max(at - trace.started_at, 0)), *said) for at, *said in transcripts.entries[thread.id]
        ],
    }


def _span(trace: Trace, span: Span, results: dict[str, str]) -> list[Json]:
    """A list and not an object, since there can be tens of thousands."""
    common = [_time(span.start), _time(span.end), span.activity, span.outcome, printable(span.name)]
    if span.activity in (Activity.TOOL, Activity.APPROVAL):
        return [
            *common,
            {"id": span.id, "input": input_fields(trace.inputs.get(span.id)), "result": results.get(span.id)},
        ]
    return [*common, {"tokens": span.usage[:4]}] if span.usage else common


def _cells(row: words.Row) -> list[str]:
    return [printable(cell) for cell in row]


def _time(seconds: float) -> float:
    return round(seconds, 3)
