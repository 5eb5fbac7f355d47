"""The most that an eval can spend."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ant_cli.evals.cases import Case
from ant_cli.evals.checks import AnyCheck, CommandCheck, JudgeCheck, flattened
from ant_cli.evals.folder import Manifest, ResultsFolder
from ant_cli.evals.grading import Grader
from ant_cli.evals.judge import Judge, allowance_cents, judge_checks
from ant_cli.evals.results import STOPPED
from ant_cli.evals.running import Job
from ant_cli.evals.schedule import most_extra_runs, planned_jobs
from ant_cli.redaction import Secrets


class Share(NamedTuple):
    """The sessions that one case may still start, on both sides."""

    case: Case
    first_runs: int
    extra_runs: int
    # For each run.
    judge_cents: int

    @property
    def runs(self) -> int:
        return self.first_runs + self.extra_runs

    @property
    def cents_a_run(self) -> int:
        return self.case.budget_cents + self.judge_cents

    @property
    def cents(self) -> int:
        return self.runs * self.cents_a_run


@dataclass(frozen=True)
class Ceiling:
    manifest: Manifest
    shares: Sequence[Share]
    already_done: int
    spent_cents: int
    # For judging the runs that are done.
    owed_cents: int

    @classmethod
    def of(
        cls,
        cases: Sequence[Case],
        compared: Collection[str],
        manifest: Manifest,
        folder: ResultsFolder,
        owed_cents: int,
    ) -> "Ceiling":
        """`compared` names the cases that the baseline has. No run is listed unless some are stored."""
        records = folder.records(manifest)
        final = {run for run, record in records.items() if record.is_final}
        jobs = planned_jobs(cases, manifest, folder) if final else ()
        done = Counter((job.case.name, job.is_extra) for job in jobs if job.folder in final)

        def share(case: Case) -> Share:
            sides = 2 if manifest.is_paired and case.name in compared else 1
            extra = most_extra_runs(manifest) if case.name in compared and not case.strict else 0
            first_left = sides * case.runs - done[case.name, False]
            judged = 0 if manifest.local else allowance_cents(judge_checks(case), manifest.judge_model)
            return Share(case, first_left, max(sides * extra - done[case.name, True], 0), judged)

        spent = sum(record.cost_cents or 0 for record in records.values()) + math.floor(folder.judge_cents())
        return cls(manifest, [it for it in map(share, cases) if it.runs], done.total(), spent, owed_cents)

    @property
    def first_runs(self) -> int:
        return sum(share.first_runs for share in self.shares)

    @property
    def budgets_cents(self) -> int:
        return sum(share.cents for share in self.shares) + self.owed_cents

    @property
    def judge_cents(self) -> int:
        return sum(share.runs * share.judge_cents for share in self.shares) + self.owed_cents

    @property
    def cents(self) -> int:
        cap = self.manifest.max_cost_cents
        return self.budgets_cents if cap is None else min(self.budgets_cents, max(cap - self.spent_cents, 0))


async def owed_to_judge(jobs: Iterable[Job], folder: ResultsFolder, manifest: Manifest) -> int:
    """In cents, the most that the rulings that are not stored can cost. No request is made."""
    judge = Judge(None, manifest.judge_model, folder)
    for job in jobs:
        if not manifest.local and judge_checks(job.case):
            # No command is run before the user agrees. Code can still settle an `any`, and spare its judge.
            options = (
                [it for it in flattened([check]) if not isinstance(it, CommandCheck)]
                for check in job.case.checks
            )
            checks = [AnyCheck(its) for its in options if any(isinstance(it, JudgeCheck) for it in its)]
            # The run may lie in another eval's folder.
            grader = Grader(ResultsFolder(job.folder.path.parent), judge, Secrets())
            await grader.grade(replace(job, case=replace(job.case, checks=checks)), STOPPED)
    return math.ceil(judge.unasked_cents)
