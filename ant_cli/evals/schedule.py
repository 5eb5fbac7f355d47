"""Which run starts when, and the cap on what they may spend together."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence

from ant_cli.evals.cases import Case
from ant_cli.evals.folder import BASELINE, RUNS, Manifest, ResultsFolder
from ant_cli.evals.gate import PAIRED_LOOKS, UNPAIRED_LOOKS
from ant_cli.evals.judge import Judge, allowance_cents, judge_checks
from ant_cli.evals.running import Job, Run


def most_extra_runs(manifest: Manifest) -> int:
    """For one case, on each side that can run."""
    return (PAIRED_LOOKS if manifest.is_paired else UNPAIRED_LOOKS)[-1] if manifest.against else 0


def planned_jobs(cases: Sequence[Case], manifest: Manifest, folder: ResultsFolder) -> list[Job]:
    """Every case's first runs, and the extra runs that an earlier command began."""
    first = _interleaved([(case, range(1, case.runs + 1)) for case in cases], manifest, folder)
    most = most_extra_runs(manifest) if (folder.path / RUNS).is_dir() else 0
    extra = extra_jobs([(case, most) for case in cases], manifest, folder)
    return [*first, *(job for job in extra if job.folder.read())]


def extra_jobs(
    wanted: Sequence[tuple[Case, int]], manifest: Manifest, folder: ResultsFolder
) -> Iterator[Job]:
    numbers = [(case, range(case.runs + 1, case.runs + 1 + runs)) for case, runs in wanted]
    return _interleaved(numbers, manifest, folder)


def _interleaved(
    wanted: Sequence[tuple[Case, range]], manifest: Manifest, folder: ResultsFolder
) -> Iterator[Job]:
    """Round by round, so that a cap or a slow spell falls on every case and on both sides alike."""
    with_baseline = set(manifest.deployed_cases)
    for turn in range(max((len(numbers) for _, numbers in wanted), default=0)):
        for index, (case, numbers) in enumerate(wanted):
            sides = [RUNS, BASELINE] if case.name in with_baseline else [RUNS]
            for number in numbers[turn : turn + 1]:
                # They take turns to go first, since the second may find the prompt cached.
                for side in sides[:: 1 if (number + index) % 2 else -1]:
                    yield Job(case, side, number, folder.run(side, case.name, number), number > case.runs)


class _CostCap:
    """The cap, which the sessions and the judge share."""

    def __init__(self, cents: float, judge: Judge | None) -> None:
        # Less what the runs that are over have cost, and the budgets of those at work.
        self._cents, self._judge = cents, judge
        # The most that the judge may yet cost, for runs that have begun.
        self.held = 0

    def commit(self, cents: int) -> None:
        self._cents -= cents
        if self._judge:
            self._judge.cap_cents = self._cents

    def allowance(self, case: Case) -> int:
        return allowance_cents(judge_checks(case), self._judge.usage.model) if self._judge else 0

    def covers(self, case: Case) -> bool:
        judged = self._judge.usage.cost_cents if self._judge else 0
        return judged + self.held + case.budget_cents + self.allowance(case) <= self._cents


async def run_all(
    runs: Mapping[Job, Run],
    carry_out: Callable[[Job], Awaitable[None]],
    finish: Callable[[Job], Coroutine[None, None, None]],
    *,
    at_once: int,
    cap_cents: float,
    judge: Judge | None,
) -> None:
    """Each job goes to `carry_out`, unless it is over or may not start, and then to `finish`."""
    working: set[Job] = set()
    room = asyncio.Event()
    cap = _CostCap(cap_cents, judge)
    cap.commit(sum(run.most_cents for run in runs.values() if run.is_over))

    def fits(job: Job) -> bool:
        return runs[job].may_have_session or (cap.covers(job.case) and not (judge and judge.fatal_error))

    async def work(job: Job) -> None:
        if job in working:
            await carry_out(job)
            cap.commit(runs[job].most_cents - job.case.budget_cents)
            working.remove(job)
            # Until the judge has answered once, another session could be paid for in vain.
            if not (judge and judge_checks(job.case)) or judge.usage.requests:
                room.set()
        await finish(job)
        cap.held -= cap.allowance(job.case)
        room.set()

    async with asyncio.TaskGroup() as tasks:
        # Sessions that an earlier command left behind are spending already, and may be waiting for answers.
        for job in sorted(runs, key=lambda job: not runs[job].may_have_session):
            is_new = not runs[job].may_have_session
            while is_new and (working or cap.held) and (len(working) >= at_once or not fits(job)):
                room.clear()
                await room.wait()
            if not fits(job):
                tasks.create_task(finish(job))
                continue
            cap.held += cap.allowance(job.case)
            if not runs[job].is_over:
                working.add(job)
                cap.commit(job.case.budget_cents)
            tasks.create_task(work(job))
