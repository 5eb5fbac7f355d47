"""An eval's progress on stderr: redrawn at a terminal, and a line for each case in a log."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager

from rich.cells import cell_len
from rich.live import Live
from rich.text import Text

from ant_cli.evals.folder import BASELINE, RUNS
from ant_cli.evals.results import RunResult, Verdict
from ant_cli.evals.running import Job, Run
from ant_cli.ops.evals.execution import RoundStarted, RunGraded, RunStarted
from ant_cli.quantities import count, money
from ant_cli.views.evals.words import EXCUSED, MARKS
from ant_cli.views.screen import Stream
from ant_cli.views.text import cut_to, duration, printable

_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LINES = 30
_MOST_ROWS = 20
_MOST_MARKS = 10
_WIDEST_NAME = 40
_WORKING, _WAITING = ("●", "cyan"), ("·", "dim")


class LiveProgress:
    def __init__(self, err: Stream, names: Sequence[str], is_stopping: Callable[[], bool]) -> None:
        self._err, self._is_stopping = err, is_stopping
        self._runs: Mapping[Job, Run] = {}
        self._jobs: dict[str, dict[Job, None]] = {name: {} for name in names}
        self._width = min(max((cell_len(printable(name)) for name in names), default=0), _WIDEST_NAME)
        self._working: set[Job] = set()
        self._graded: dict[Job, RunResult] = {}
        self._began = time.monotonic()

    def expect(self, started: RoundStarted) -> None:
        self._runs = started.runs
        for job in started.jobs:
            self._jobs[job.case.name][job] = None
            self._graded.pop(job, None)

    def started(self, started: RunStarted) -> None:
        self._working.add(started.job)

    def finished(self, graded: RunGraded) -> None:
        job = graded.job
        self._working.discard(job)
        self._graded[job] = graded.result
        if not self._err.is_interactive and all(it in self._graded for it in self._jobs[job.case.name]):
            self._err.lines([self._row(job.case.name)])

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        drawing = asyncio.create_task(self._redraw() if self._err.is_interactive else self._log())
        try:
            yield
        finally:
            drawing.cancel()
            await asyncio.wait([drawing])

    async def _redraw(self) -> None:
        # stderr's own writes are redirected, so that a notice goes above what is redrawn.
        with Live(console=self._err, auto_refresh=False, transient=True, redirect_stdout=False) as live:
            # A second Ctrl-C exits at once, with no chance to bring the cursor back.
            self._err.show_cursor()
            while True:
                text = Text("\n", no_wrap=True, overflow="crop").join([Text(), *self._rows(), self._totals()])
                text.plain = self._err.fitted(text.plain)
                live.update(text, refresh=True)
                await asyncio.sleep(_SECONDS_BETWEEN_REDRAWS)

    async def _log(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LINES)
            self._err.lines([self._totals()])

    def _rows(self) -> Iterator[Text]:
        """If not all fit, those that have gone wrong and those at work."""
        room = max(min(self._err.height - 5, _MOST_ROWS), 1)
        failing = (job.case.name for job, run in self._graded.items() if run.verdict is not Verdict.PASS)
        wanted = dict.fromkeys(
            [*list(dict.fromkeys(failing))[: room // 2], *(j.case.name for j in self._working)]
        )
        shown = set(list(wanted | self._jobs)[:room])
        yield from (self._row(name) for name in self._jobs if name in shown)
        if len(self._jobs) > room:
            yield Text(f"  and {count(len(self._jobs) - room, 'more case')}", "dim")
        yield Text()

    def _row(self, name: str) -> Text:
        row = Text(f"  {cut_to(printable(name), self._width)}", no_wrap=True)
        for side, label in ((RUNS, "  "), (BASELINE, "   deployed ")):
            if marks := [self._mark(job) for job in self._jobs[name] if job.side == side]:
                if len(marks) > _MOST_MARKS:
                    marks = [(f"{glyph}{times}", style) for (glyph, style), times in Counter(marks).items()]
                row.append(label, "dim").append(Text(" ").join(Text(*mark) for mark in marks))
        return row

    def _mark(self, job: Job) -> tuple[str, str]:
        if run := self._graded.get(job):
            return EXCUSED if run.is_skipped else MARKS[run.verdict]
        return _WORKING if job in self._working else _WAITING

    def _totals(self) -> Text:
        if self._is_stopping():
            return Text(f"Interrupting {count(len(self._working), 'session')}…", "yellow")
        counts = Counter(run.verdict for run in self._graded.values())
        parts = (
            (f"{len(self._graded):,} of {count(len(self._runs), 'run')}", "bold"),
            (f"{len(self._working)} at work", "cyan"),
            (counts[Verdict.FAIL] and f"{counts[Verdict.FAIL]} failed", "red"),
            (counts[Verdict.NONE] and f"{counts[Verdict.NONE]} with no verdict", "yellow"),
            (money(sum(run.cents or 0 for run in self._runs.values())), ""),
            (duration(time.monotonic() - self._began), "dim"),
        )
        return Text(" · ").join(Text(str(said), style) for said, style in parts if said)
