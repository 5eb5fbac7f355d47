"""An apply at the terminal: a row as each write lands, over a progress bar."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, assert_never

from rich.text import Text

from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.changes import Change
from ant_cli.reconcile.execute import Applied, Failed, NotNeeded, Outcome, Skipped
from ant_cli.views.plans.terminal import MARKS, key_width, row
from ant_cli.views.screen import Stream
from ant_cli.views.text import printable, version_label


@contextmanager
def live_outcomes(out: Stream, changes: Sequence[Change]) -> Iterator[Callable[[Outcome], None]]:
    width = key_width(change.key for change in changes)
    out.lines([Text(), Text("Apply", "bold")])
    with _progress(out, len(changes)) as advance:

        def report(outcome: Outcome) -> None:
            glyph, style, verb, note = _wording(outcome)
            out.lines([row(glyph, style, outcome.change.key, width, verb, note)])
            advance()

        yield report


def show_totals(out: Stream, outcomes: Sequence[Outcome], lockfile: str) -> None:
    verbs = Counter(_wording(outcome).verb for outcome in outcomes)
    counts = ", ".join(f"{number:,} {verb}" for verb, number in verbs.items())
    whole = all(isinstance(outcome, Applied | NotNeeded) for outcome in outcomes)
    heading = ("Applied: ", "bold green") if whole else ("Incomplete: ", "bold red")
    new_ids = f" Ids are in {printable(lockfile)}." if lockfile and verbs["created"] else ""
    out.lines([Text(), Text.assemble(heading, f"{counts}.", (new_ids, "dim"))])


@contextmanager
def _progress(out: Stream, total: int) -> Iterator[Callable[[], None]]:
    if not out.is_interactive:
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (" ", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=out, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=total)
        yield lambda: progress.advance(task)


class _Wording(NamedTuple):
    glyph: str
    style: str
    verb: str
    note: str


def _wording(outcome: Outcome) -> _Wording:
    match outcome:
        case Applied():
            return _Wording(
                *MARKS[outcome.change.action],
                f"{outcome.change.action.removesuffix('e')}ed",
                _pin(outcome.entry),
            )
        case NotNeeded():
            return _Wording("=", "dim", "unchanged", _pin(outcome.entry))
        case Failed():
            return _Wording("✗", "red", "failed", "")
        case Skipped():
            return _Wording("·", "yellow", "skipped", outcome.because)
        case _:
            assert_never(outcome)


def _pin(entry: Entry) -> str:
    return f"{entry.id} {version_label(entry.version)}"
