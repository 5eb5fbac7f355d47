"""Regrading: today's checks on stored runs."""

import asyncio
import math
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ant_cli.api.client import Api
from ant_cli.evals.cases import Case
from ant_cli.evals.ceiling import owed_to_judge
from ant_cli.evals.folder import BASELINE, RESULTS, RUNS, Manifest, ResultsFolder, writing
from ant_cli.evals.grading import Grader, needs_new_session
from ant_cli.evals.judge import Judge, check_model
from ant_cli.evals.results import (
    STOPPED,
    Attempts,
    CaseResult,
    Results,
    RunResult,
    Verdict,
    compared,
    tolerating,
)
from ant_cli.evals.running import Job
from ant_cli.evals.schedule import planned_jobs
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.options import EvalOptions
from ant_cli.ops.evals.results import (
    EarlierEval,
    Evaluated,
    folder_at,
    locked,
    new_folder,
    read_baseline,
    recorded_baseline,
    results_of,
)
from ant_cli.ops.evals.selection import secrets_for, stored_cases
from ant_cli.problems import Failure, Location, failure, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_cents

_GONE = "the stored runs are gone or damaged"


@dataclass(frozen=True)
class PreparedRegrade:
    checkout: Checkout
    options: EvalOptions
    folder: ResultsFolder
    manifest: Manifest
    cases: Sequence[Case]
    earlier: EarlierEval | None
    # The most that the judge can cost.
    cents: int

    @cached_property
    def judge_api(self) -> Api | None:
        """Without credentials, the rulings that are stored still count."""
        with suppress(Failure):
            return self.checkout.api if self.cents else None
        return None

    async def run(self) -> Evaluated:
        checkout, options, folder, manifest = self.checkout, self.options, self.folder, self.manifest
        if self.judge_api:
            await check_model(self.judge_api, manifest.judge_model)
        if options.out:
            folder = new_folder(checkout, options.out)
            with writing(folder.path):
                shutil.copytree(self.folder.path, folder.path, symlinks=True, dirs_exist_ok=True)
        with locked(checkout, folder):
            if self.earlier:
                changes = self.earlier.changed_files(manifest.files)
                manifest = replace(manifest, against=options.against, changes=changes)
                folder.keep_baseline(*self.earlier)
            folder.begin(manifest)
            judge = Judge(self.judge_api, manifest.judge_model, folder)
            judge.cap_cents = self.cents
            # No model wrote the emulator's answers, so none is paid to read them.
            grader = Grader(folder, None if manifest.local else judge, secrets_for(checkout, self.cases))
            graded = await _grade(checkout, grader, _jobs(folder, manifest, self.cases))
            results = results_of(checkout, folder, manifest, self.cases, graded, judge.usage)
            return _with_earlier_verdicts(folder, manifest, self.cases, results).saved(checkout)


async def prepare_regrade(checkout: Checkout, source: str, options: EvalOptions) -> PreparedRegrade:
    folder = folder_at(checkout, source)
    manifest = folder.manifest()
    cases = stored_cases(checkout, folder, manifest, options)
    if not cases:
        remedy = (
            f"it has {join_names(manifest.runs) or 'none'}; run this from the project that it was made in"
        )
        raise failure("this eval has none of today's cases", remedy, Location(folder.path))
    if options.against and manifest.against:
        raise failure(f"this eval has a baseline already: {manifest.against}", "drop --against")
    earlier = read_baseline(checkout, options.against, cases) if options.against else None
    manifest = options.amended(manifest)
    jobs = _jobs(folder, manifest, cases)
    if earlier:
        # A new baseline's runs are priced where they lie, before they are copied.
        attempts = {it.name: it.attempts for it in earlier.results.cases}
        jobs += _baseline_jobs(cases, attempts, earlier.folder, RUNS)
    cap = parse_cents(options.max_cost) if options.max_cost else math.inf
    most = 0 if checkout.options.local else int(min(await owed_to_judge(jobs, folder, manifest), cap))
    return PreparedRegrade(checkout, options, folder, manifest, cases, earlier, most)


def _with_earlier_verdicts(
    folder: ResultsFolder, manifest: Manifest, cases: Sequence[Case], results: Results
) -> Evaluated:
    """What `results` leave out or could not reach stays as it was."""
    # An eval that was killed has none.
    before = folder.results() if (folder.path / RESULTS).exists() else Results((), 0)
    baseline = recorded_baseline(folder, manifest)
    # The baseline may be new.
    whole = {it.name: replace(it, baseline=it.baseline or baseline.get(it.name)) for it in before.cases}
    unreached: dict[str, list[str]] = {}
    for case, now in zip(cases, results.cases, strict=True):
        if (old := whole.get(case.name)) and (why := _why_unreached(case, old, now)):
            unreached.setdefault(why, []).append(case.name)
            whole[case.name] = replace(old, stale=not case.fits(old.digest))
        else:
            whole[case.name] = now
    results = replace(
        results,
        cases=tolerating(compared(list(whole.values()), paired=manifest.is_paired), manifest.pass_rate),
        cost_cents=max(before.cost_cents, results.cost_cents),
        missing_cases=sorted(baseline.keys() - whole.keys()),
    )
    notes = [
        warning(f"not graded again, so the earlier verdicts stand for {join_names(names)}: {why}")
        for why, names in unreached.items()
    ]
    return Evaluated(results, folder, cases, notes)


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


def _jobs(folder: ResultsFolder, manifest: Manifest, cases: Sequence[Case]) -> list[Job]:
    baseline = _baseline_jobs(cases, recorded_baseline(folder, manifest), folder, BASELINE)
    return planned_jobs(cases, manifest, folder) + baseline


def _baseline_jobs(
    cases: Sequence[Case], earlier: Mapping[str, Attempts], folder: ResultsFolder, side: str
) -> list[Job]:
    """A baseline from an earlier eval is graded again too, if its runs came with it."""
    return [
        Job(case, BASELINE, number, folder.run(side, case.name, number))
        for case in cases
        if case.name in earlier and any(run.folder for run in earlier[case.name].runs)
        for number in range(1, len(earlier[case.name].runs) + 1)
    ]


async def _grade(checkout: Checkout, grader: Grader, jobs: Sequence[Job]) -> dict[Job, RunResult]:
    advance = checkout.counter("Graded", "run", len(jobs))

    async def grade(job: Job) -> RunResult:
        result = await grader.grade(job, STOPPED)
        advance(1)
        return result

    return dict(zip(jobs, await asyncio.gather(*map(grade, jobs)), strict=True))
