"""What sessions cost, as a table with bars or as JSON."""

from ant_cli.problems import notice
from ant_cli.quantities import count, money
from ant_cli.sessions.trace.spending import Row, Spending
from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen
from ant_cli.views.tables import Cell, show_table

_BAR_CELLS = 24


def show_usage(screen: Screen, spending: Spending) -> None:
    rows, total = spending.rows(), spending.total
    data = {
        "format_version": 1,
        "rows": [{"name": row.name, **_figures(row)} for row in rows],
        **_figures(total),
        **({} if rows else {"cost_cents": 0, "tokens": 0}),
    }
    screen.show(data, lambda: _show_rows(screen, spending.by, rows, total))
    if total.sessions_without_cost:
        sessions = count(total.sessions_without_cost, "session")
        screen.problems([notice(f"the server gives no cost for {sessions}, so the true sums may be higher")])
    if total.sessions_running:
        sessions = count(total.sessions_running, "running session")
        screen.problems([notice(f"the sums are incomplete: they may lack the current turn of {sessions}")])


def _figures(row: Row) -> JsonObject:
    return {
        "sessions": row.sessions,
        "cost_cents": row.cents,
        "tokens": row.tokens,
        "sessions_without_cost": row.sessions_without_cost,
        "sessions_running": row.sessions_running,
    }


def _show_rows(screen: Screen, heading: str, rows: list[Row], total: Row) -> None:
    if not rows:
        return screen.err.say("There are no sessions.")
    dearest = max(row.cents or 0 for row in rows)
    figures = [("sessions", "tokens", "cost"), *map(_worded, [*rows, total])]
    widths = [max(map(len, column)) for column in zip(*figures, strict=True)]
    headings, *aligned = ([*map(str.rjust, line, widths)] for line in figures)
    lines: list[list[Cell]] = [
        [row.name, *cells, (_bar(row.cents or 0, dearest), "cyan")]
        for row, cells in zip(rows, aligned, strict=False)
    ]
    lines.append([(text, "bold") for text in (total.name, *aligned[-1], "")])
    return show_table(screen.out, (heading, *headings, ""), lines)


def _worded(row: Row) -> tuple[str, str, str]:
    at_least = "≥ " if row.sessions_without_cost or row.sessions_running else ""
    cost = "unknown" if row.cents is None else at_least + money(row.cents)
    return f"{row.sessions:,}", "unknown" if row.tokens is None else f"{row.tokens:,}", cost


def _bar(cents: int, dearest: int) -> str:
    return "▇" * max(round(cents / dearest * _BAR_CELLS), 1) if cents else ""
