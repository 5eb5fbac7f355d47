"""A store's memories, and the plan of a push or a pull."""

from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from ant_cli.project.memory_folder import MemoryPlan, Transfer
from ant_cli.values import JsonObject, number
from ant_cli.views.plans.terminal import MARKS, key_width, row
from ant_cli.views.screen import Stream
from ant_cli.views.tables import show_table
from ant_cli.views.text import harmless, local_time, printable


def show_memories(out: Stream, memories: list[JsonObject]) -> None:
    rows = (
        (
            str(memory.get("path")),
            f"{number(memory.get('content_size_bytes')) or 0:,}",
            local_time(memory.get("updated_at")),
            str(memory.get("id")),
        )
        for memory in memories
    )
    show_table(out, ("path", "bytes", "updated", "id"), rows)


def show_content(out: Stream, memory: JsonObject, *, headed: bool) -> None:
    """One memory in a pipe is exactly its content."""
    content = str(memory.get("content") or "")
    if headed:
        out.lines([Text(f"==> {printable(str(memory.get('path')))} <==", "bold")])
    if headed or out.is_terminal:
        content = harmless(content).removesuffix("\n") + "\n" * (1 + headed)
    out.write(content)


def show_memory_plan(out: Stream, plan: MemoryPlan, heading: str, *, force: bool) -> None:
    if not plan.transfers:
        return out.lines([Text.assemble(("No changes.", "bold green"), f" {plan.unchanged:,} unchanged.")])
    width = key_width(transfer.path for transfer in plan.transfers)
    lines, counts = [Text(printable(heading), "bold")], Counter[str]()
    for transfer in plan.transfers:
        is_blocked = bool(transfer.conflict) and not force
        glyph, style = ("✗", "red") if is_blocked else MARKS[transfer.action]
        lines.append(row(glyph, style, transfer.path, width, transfer.action, transfer.conflict))
        counts["in conflict" if is_blocked else f"to {transfer.action}"] += 1
    counts["unchanged"] = plan.unchanged
    return out.lines([*lines, Text(), Text.assemble(("Plan: ", "bold"), _totals(counts))])


def show_transferred(out: Stream, done: Iterable[Transfer], failed: int) -> None:
    counts = Counter(f"{transfer.action}d" for transfer in done)
    counts["not done"] = failed
    heading = ("Incomplete: ", "bold red") if failed else ("Done: ", "bold green")
    out.lines([Text.assemble(heading, _totals(counts))])


def _totals(counts: Counter[str]) -> str:
    return ", ".join(f"{total:,} {what}" for what, total in counts.items() if total) + "."
