"""A plan at the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import assert_never

from rich.cells import cell_len
from rich.text import Text

from ant_cli.project.names import join_names
from ant_cli.reconcile.changes import Change, Claim, Create, Remove, Update
from ant_cli.reconcile.diff.compare import Edit
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.values import is_empty
from ant_cli.views.plans.details import Details
from ant_cli.views.screen import Stream, problem_lines
from ant_cli.views.text import printable

MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "archive": ("-", "red"),
    "delete": ("-", "red"),
    "adopt": ("=", "cyan"),
    "move": (">", "cyan"),
}

_WIDEST_KEY = 48
_MOST_REPINS_NAMED = 3
_INDENT = " " * 6


def show_plan(out: Stream, plan: Plan, *, detail: bool, verbose: bool) -> None:
    details = Details(plan.pins, plan.known.keys_by_id, verbose)
    unchanged = plan.untouched if verbose else ()
    width = key_width(
        [*(change.key for change in plan.changes), *(row.key for row in unchanged), *plan.still_live]
    )
    lines = [Text("Preview", "bold")]
    for change in plan.changes:
        lines.append(change_row(change, width))
        below = [*(details.of(change) if detail else ()), *call_outs(change)]
        lines.extend(Text(_INDENT) + line for line in below)
    lines.extend(row("=", "dim", kept.key, width, "unchanged", kept.remote.id) for kept in unchanged)
    lines.extend(still_live_rows(plan, width))
    blocks = (line for problem in plan.blocks for line in problem_lines(problem, "blocked"))
    out.lines([*lines, Text(), summary(plan), *blocks] if len(lines) > 1 else [summary(plan)])


def change_row(change: Change, width: int) -> Text:
    glyph, style = ("✗", "red") if change.blocked else MARKS[change.action]
    return row(glyph, style, change.key, width, change.action, _reason(change))


def still_live_rows(plan: Plan, width: int) -> Iterator[Text]:
    for key, remote in plan.still_live.items():
        fires = remote.body.get("schedule") and remote.body.get("status") == "active"
        note = f"{remote.id}; {'it runs on its schedule' if fires else 'it stays'} until --prune removes it"
        yield row("!", "yellow", key, width, "live", note)


def key_width(keys: Iterable[str]) -> int:
    return min(max((cell_len(printable(key)) for key in keys), default=0), _WIDEST_KEY)


def row(glyph: str, style: str, key: str, width: int, verb: str, note: str) -> Text:
    key = printable(key)
    padding = " " * max(width - cell_len(key), 0)
    line = Text.assemble("  ", (glyph, style), " ", (key, "bold"), padding, "  ", (f"{verb:<9}", style))
    line.append(f" {printable(note)}", "dim")
    line.rstrip()
    return line


def _reason(change: Change) -> str:
    match change:
        case Create():
            reason = f"again: {change.because}" if change.because else f"new {change.kind.label}"
            return "; ".join([reason, *_shared_text(change)])
        case Update():
            return "; ".join(_update_reasons(change))
        case Claim():
            return f"{change.entry.id}; {change.because}"
        case Remove(is_gone=True):
            return f"{change.entry.id}; already gone from the server, so only its entry is removed"
        case Remove():
            gone = "no agent lists it" if change.entry.revision else "its file is gone"
            return f"{change.entry.id}; {change.because or gone}"
        case _:
            assert_never(change)


def _update_reasons(change: Update) -> Iterator[str]:
    if change.edits:
        yield f"[{' '.join(field_hints(change.edits))}]"
    elif change.makes_version and not change.drifted:
        yield "[~files]"
    yield from _shared_text(change)
    if change.resource.revision:
        yield f"commit {change.resource.revision[:12]}"
    if repins := change.repins:
        others = len(repins) - _MOST_REPINS_NAMED
        yield f"re-pins {', '.join(repins[:_MOST_REPINS_NAMED])}" + (
            f" and {others} more" if others > 0 else ""
        )
    if change.rolls_back:
        yield f"rolls back what commit {change.rolls_back} recorded"
    if change.drifted:
        yield "changed on the server" if change.blocked else "overwrites a change made on the server"


def _shared_text(change: Create | Update) -> Iterator[str]:
    if keys := change.shared_text:
        yield f"text from {join_names(keys)}"


def field_hints(edits: Iterable[Edit]) -> Iterator[str]:
    by_field = defaultdict(list)
    for edit in edits:
        by_field[edit.steps[0]].append(edit)
    for field, its_edits in by_field.items():
        added = all(is_empty(edit.before) and not edit.unset for edit in its_edits)
        removed = all(is_empty(edit.after) and not edit.unset for edit in its_edits)
        yield f"{'+' if added else '-' if removed else '~'}{field}"


def call_outs(change: Change) -> Iterator[Text]:
    if isinstance(change, Update):
        yield from map(widening_line, change.widenings)
    if isinstance(change, Remove) and change.destroys:
        yield Text.assemble(("! cannot be undone: ", "bold red"), (printable(change.destroys), "red"))


def widening_line(widening: str) -> Text:
    return Text.assemble(("! widens access: ", "bold magenta"), (printable(widening), "magenta"))


def summary(plan: Plan) -> Text:
    if not (plan.changes or plan.still_live):
        kept = len(plan.untouched)
        return Text.assemble(("No changes.", "bold green"), f" {kept:,} unchanged." if kept else "")
    counts = Counter("blocked" if change.blocked else f"to {change.action}" for change in plan.changes)
    counts["unchanged"] = len(plan.untouched)
    counts["still live with no file"] = len(plan.still_live)
    totals = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return Text.assemble(("Plan: ", "bold"), f"{totals}.")
