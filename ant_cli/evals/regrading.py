"""Grading stored runs again: what that can cost, and which earlier verdicts it may replace."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ant_cli.evals.cases import Case
from ant_cli.evals.folder import Manifest, ResultsFolder
from ant_cli.evals.grading import Grader, needs_new_session
from ant_cli.evals.judge import Judge, judge_checks
from ant_cli.evals.results import STOPPED, Attempts, CaseResult, Results, Verdict, compared
from ant_cli.evals.running import Job
from ant_cli.redaction import Secrets

_GONE = "the stored runs are gone or damaged"


async def owed_to_judge(jobs: Iterable[Job], folder: ResultsFolder, manifest: Manifest) -> int:
    """In cents, the most that the rulings that are not stored can cost. No request is made."""
    judge = Judge(None, manifest.judge_model, folder)
    for job in jobs:
        if not manifest.local and (checks := judge_checks(job.case)):
            # The run may lie in another eval's folder.
            grader = Grader(ResultsFolder(job.folder.path.parent), judge, Secrets())
            await grader.grade(replace(job, case=replace(job.case, checks=checks)), STOPPED)
    return math.ceil(judge.unasked_cents)


def merged(
    before: Results, now: Results, cases: Sequence[Case], baseline: Mapping[str, Attempts], *, paired: bool
) -> tuple[Results, dict[str, str]]:
    """`now`, with what it left out or could not reach as it was `before`. Also why each was not reached."""
    old, new = ({case.name: case for case in results.cases} for results in (before, now))
    reasons = ((it.name, _why_unreached(it, old[it.name], new[it.name])) for it in cases if it.name in old)
    unreached = {name: why for name, why in reasons if why}
    # The baseline may be new.
    kept = {name: replace(case, baseline=case.baseline or baseline.get(name)) for name, case in old.items()}
    whole = kept | {name: case for name, case in new.items() if name not in unreached}
    results = replace(
        now,
        cases=compared(list(whole.values()), paired=paired),
        cost_cents=max(before.cost_cents, now.cost_cents),
        missing_cases=sorted(baseline.keys() - whole.keys()),
    )
    return results, unreached


def _why_unreached(case: Case, before: CaseResult, now: CaseResult) -> str:
    """A case is replaced whole or not at all, so that its runs are never of different checks."""
    runs = {run.folder: run for run in now.all_runs}
    for old in before.all_runs:
        if old.verdict is Verdict.NONE or not old.folder:
            continue
        if (run := runs.get(old.folder)) is None or run.seconds is None:
            return _GONE
        if run.verdict is Verdict.NONE and not needs_new_session(case, run):
            return run.faults[0].why.rpartition(" (")[0]
    return ""
