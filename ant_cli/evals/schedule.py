"""Which run starts when, and the cap on what they may spend together."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping, Sequence

from ant_cli.evals.cases import Case
from ant_cli.evals.folder import BASELINE, RUNS, ResultsFolder
from ant_cli.evals.running import Job, Run


def interleaved(
    cases: Sequence[Case], with_baseline: Collection[str], folder: ResultsFolder
) -> Iterator[Job]:
    """Round by round, so that a cap or a slow spell falls on every case and on both sides alike."""
    for number in range(1, max(case.runs for case in cases) + 1):
        for index, case in enumerate(cases):
            sides = [RUNS, BASELINE] if case.name in with_baseline else [RUNS]
            # They take turns to go first, since the second may find the prompt cached.
            for side in sides[:: 1 if (number + index) % 2 else -1] if number <= case.runs else ():
                yield Job(case, side, number, folder.run(side, case.name, number))


async def run_all(
    runs: Mapping[Job, Run],
    carry_out: Callable[[Job], Awaitable[None]],
    finish: Callable[[Job], Coroutine[None, None, None]],
    *,
    at_once: int,
    cap_cents: int | None,
) -> None:
    """Each job goes to `carry_out`, unless it is over or the cap does not cover it, and then to `finish`."""
    working: set[Job] = set()
    room = asyncio.Event()
    # What the runs that are over have cost, and the budgets of those at work.
    committed = sum(run.most_cents for run in runs.values() if run.is_over)

    def fits(job: Job) -> bool:
        is_paid_for = runs[job].may_have_session
        return cap_cents is None or is_paid_for or committed + job.case.budget_cents <= cap_cents

    async def work(job: Job) -> None:
        nonlocal committed
        await carry_out(job)
        committed += runs[job].most_cents - job.case.budget_cents
        working.remove(job)
        room.set()
        await finish(job)

    async with asyncio.TaskGroup() as tasks:
        # Sessions that an earlier command left behind are spending already, and may be waiting for answers.
        for job in sorted(runs, key=lambda job: not runs[job].may_have_session):
            is_new = not runs[job].may_have_session
            while is_new and working and (len(working) >= at_once or not fits(job)):
                room.clear()
                await room.wait()
            if runs[job].is_over or not fits(job):
                tasks.create_task(finish(job))
            else:
                working.add(job)
                committed += job.case.budget_cents
                tasks.create_task(work(job))
