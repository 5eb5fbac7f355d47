"""What sessions cost, as a table with bars, as JSON or as CSV."""

import csv
import io
import re

from ant_cli.problems import notice
from ant_cli.quantities import count, money
from ant_cli.sessions.trace.spending import Row, Spending
from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen
from ant_cli.views.tables import Cell, show_table
from ant_cli.views.text import printable

_BAR_CELLS = 24
# Some spreadsheets trim a cell first, and some take the full-width signs too.
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def show_usage(screen: Screen, spending: Spending, *, with_states: bool) -> None:
    rows, total = spending.rows(), spending.total

    def figures(row: Row) -> JsonObject:
        return _figures(row) | ({"states": dict(row.states.most_common())} if with_states else {})

    data = {
        "format_version": 1,
        "rows": [{"name": row.name, **figures(row)} for row in rows],
        **figures(total),
        **({} if rows else {"cost_cents": 0, "tokens": 0}),
    }
    if screen.format == "csv":
        screen.out.write(_as_csv(spending))
    else:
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
        "mean_cost_cents": row.mean_cents,
        "tokens": row.tokens,
        "sessions_without_cost": row.sessions_without_cost,
        "sessions_running": row.sessions_running,
    }


def _as_csv(spending: Spending) -> str:
    """With no row for the total, which a sum of a column would count again."""
    text, states = io.StringIO(), sorted(spending.total.states)
    # Quotes keep a name in one cell where the separator is taken to be a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_never_a_formula, ["name", *_figures(spending.total), *states]))
    for row in spending.rows():
        writer.writerow(
            [_never_a_formula(row.name), *_figures(row).values(), *(row.states[it] for it in states)]
        )
    return text.getvalue()


def _never_a_formula(text: str) -> str:
    return "'" * bool(_FORMULA.match(text)) + printable(text)


def _show_rows(screen: Screen, heading: str, rows: list[Row], total: Row) -> None:
    if not rows:
        return screen.err.say("There are no sessions.")
    dearest = max(row.cents or 0 for row in rows)
    states = [state for state, _ in total.states.most_common()]
    figures = [
        ["sessions", *states, "tokens", "cost", "mean"],
        *(_worded(row, states) for row in [*rows, total]),
    ]
    widths = [max(map(len, column)) for column in zip(*figures, strict=True)]
    headings, *aligned = ([*map(str.rjust, line, widths)] for line in figures)
    lines: list[list[Cell]] = [
        [row.name, *cells, ("" if states else _bar(row.cents or 0, dearest), "cyan")]
        for row, cells in zip(rows, aligned, strict=False)
    ]
    lines.append([(text, "bold") for text in (total.name, *aligned[-1], "")])
    return show_table(screen.out, (heading, *headings, ""), lines)


def _worded(row: Row, states: list[str]) -> list[str]:
    at_least = "≥ " if row.sessions_without_cost or row.sessions_running else ""
    cost = "unknown" if row.cents is None else at_least + money(row.cents)
    # A tenth of a cent, since a session often costs only a few.
    mean = "unknown" if row.mean_cents is None else f"${row.mean_cents / 100:,.3f}"
    counts = [f"{number:,}" for number in (row.sessions, *(row.states[state] for state in states))]
    return [*counts, "unknown" if row.tokens is None else f"{row.tokens:,}", cost, mean]


def _bar(cents: int, dearest: int) -> str:
    return "▇" * max(round(cents / dearest * _BAR_CELLS), 1) if cents else ""
