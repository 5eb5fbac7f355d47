"""A trace's figures in words, which the terminal and the page share."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ant_cli.quantities import count, money
from ant_cli.redaction import mask_text
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.trace.lanes import Lane, Pause, Totals, Wait
from ant_cli.sessions.trace.spans import Activity, Outcome, Span
from ant_cli.sessions.trace.timeline import Trace
from ant_cli.views.sessions.event_words import call_input
from ant_cli.views.sessions.listings import ENDINGS, thread_state_cell
from ant_cli.views.text import duration

UNKNOWN = "?"
AGENT_HEADINGS = ("agent", "time", "calls", "errors", "input", "output", "cache read", "cache write", "cost")
CAUSES: dict[Activity | Pause, str] = {
    Activity.MODEL: "model",
    Activity.TOOL: "tools",
    Activity.APPROVAL: "approval",
    Activity.OTHER: "other",
    Pause.MESSAGE: "the next message",
    Pause.BUDGET: "a higher budget",
    Pause.WORKFLOW: "the workflow",
    Pause.RETRY: "a retry",
    Pause.SERVER: "the server",
}
_INPUT_CHARACTERS = 2000
_NOTABLE_SHARE = 0.05

Row = tuple[str, ...]


def title(trace: Trace) -> str:
    return str(trace.state.session.get("title") or trace.state.threads.primary.name)


def status(trace: Trace) -> tuple[str, str]:
    if trace.is_cut_off and trace.ending in (None, Ending.FINISHED):
        return "cut off", "yellow"
    if trace.never_ran:
        return "not started", "dim"
    return ENDINGS[trace.ending] if trace.ending else ("still running", "cyan")


def lane_status(trace: Trace, lane: Lane) -> tuple[str, str]:
    return status(trace) if lane is trace.lanes[0] else thread_state_cell(lane.thread)


def reason(trace: Trace) -> str:
    """Why the work stopped short, if the server said."""
    return "" if trace.ending in (None, Ending.FINISHED) else trace.state.stop_detail


def answer_heading(trace: Trace) -> str:
    return "Answer" if trace.ending is Ending.FINISHED and not trace.is_cut_off else "Last message"


def outcome(trace: Trace, span: Span) -> str:
    is_approval = span.activity is Activity.APPROVAL
    if span.outcome is Outcome.WAITING:
        return "waiting for approval" if is_approval else "waiting for a result"
    if (
        span.outcome is Outcome.UNFINISHED
        and span.end == trace.seconds
        and not (trace.ending or trace.is_cut_off)
    ):
        return "running"
    return "allowed" if is_approval and span.outcome is Outcome.DONE else span.outcome


def brief_time(seconds: float) -> str:
    return f"{max(seconds * 1000, 1):.0f}ms" if 0 < seconds < 0.0995 else duration(seconds)


def tick_label(seconds: float) -> str:
    """As round as the time is: 0s, 1.5s, 2m, 1h30m."""
    minutes, rest = divmod(round(seconds, 1), 60)
    parts = zip((*divmod(minutes, 60), round(rest, 1)), "hms", strict=True)
    return "".join(f"{amount:g}{unit}" for amount, unit in parts if amount) or "0s"


def compact(number: int | None) -> str:
    if number is None:
        return UNKNOWN
    for size, unit in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= max(size * 0.9995, 10_000):
            return f"{number / size:.{1 if number < size * 99.95 else 0}f}{unit}"
    return f"{number:,}"


def cost(totals: Totals, unknown: str = UNKNOWN) -> str:
    if totals.is_cost_whole:
        return money(totals.usage.cents) or unknown
    return f"≥{money(totals.usage.cents)}" if totals.usage.cents else unknown


def totals_row(name: str, totals: Totals) -> Row:
    usage = totals.usage
    tokens = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    counts = map(compact, (totals.tool_calls, totals.errors, *tokens))
    return name, brief_time(totals.total_seconds), *counts, cost(totals)


class AgentRow(NamedTuple):
    # None for a row that sums several agents.
    agent: str | None
    totals: Totals
    cells: Row


def agent_rows(trace: Trace, most: int | None) -> Iterator[AgentRow]:
    """The costliest first, and last of all the session."""
    ranked = sorted(
        trace.agents.items(), key=lambda pair: (-(pair[1].usage.cents or 0), -pair[1].total_seconds)
    )
    shown = ranked if most is None or len(ranked) <= most + 1 else ranked[:most]
    for name, it in shown:
        yield AgentRow(name, it, totals_row(name + f" ×{it.threads:,}" * (it.threads > 1), it))
    if rest := [totals for _, totals in ranked[len(shown) :]]:
        others = Totals.of(rest)
        yield AgentRow(None, others, totals_row(f"{len(rest):,} others", others))
    yield AgentRow(None, trace.totals, totals_row("session", trace.totals))


def notes(trace: Trace) -> Iterator[str]:
    agents = Totals.of(list(trace.agents.values()))
    if agents.threads > 1:
        yield "Time adds up threads that worked at once."
    if trace.is_cut_off:
        yield "An export gets its final costs at its end, which this one lacks."
    elif not agents.is_cost_whole or not trace.totals.is_cost_whole:
        yield "Where the server gave no cost, it is unknown and not zero."
    elif agents.usage.cents != trace.totals.usage.cents:
        yield "The session's cost includes running time, and is rounded apart."


def call_row(trace: Trace, span: Span) -> Row:
    aside = "" if span.outcome is Outcome.DONE else f" ({outcome(trace, span)})"
    given = mask_text(call_input(trace.inputs.get(span.id)))[:_INPUT_CHARACTERS]
    label = trace.state.threads[span.thread].label
    return brief_time(span.seconds), label, span.name + aside, " ".join(given.split())


def shares(waits: Iterable[Wait]) -> list[tuple[Activity | Pause, float]]:
    """The largest first."""
    seconds: dict[Activity | Pause, float] = defaultdict(float)
    for wait in waits:
        for cause, part in wait.shares.items():
            seconds[cause] += part
    return sorted(((cause, part) for cause, part in seconds.items() if part), key=lambda pair: -pair[1])


def percent(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if part >= whole * 0.005 else "<1%"


def wait_rows(trace: Trace, most: int | None) -> Iterator[tuple[Wait, Row]]:
    """From start to end. Beyond `most` waits, each run of shorter ones is one row, given with its first."""
    waits = trace.waits
    long = (
        heapq.nlargest(most // 2, waits, key=lambda it: it.seconds) if most and len(waits) > most else waits
    )
    kept = set(map(id, long))
    for _, run in groupby(waits, key=lambda wait: id(wait) if id(wait) in kept else None):
        first, *more = group = list(run)
        seconds = group[-1].end - first.start
        notable = ((cause, part) for cause, part in shares(group) if part >= seconds * _NOTABLE_SHARE)
        parts = ", ".join(f"{CAUSES[cause]} {brief_time(part)}" for cause, part in notable)
        if more:
            what = f"({count(len(group), 'shorter wait')})"
        elif isinstance(first.on, Pause):
            what, parts = CAUSES[first.on], ""
        else:
            what = first.on.thread.label
        yield first, (duration(first.start), brief_time(seconds), what, parts)
