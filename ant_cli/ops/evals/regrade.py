"""Regrading: today's checks on stored runs."""

import asyncio
import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ant_cli.api.client import Api
from ant_cli.evals.cases import Case
from ant_cli.evals.folder import BASELINE, RESULTS, RUNS, Manifest, ResultsFolder, writing
from ant_cli.evals.grading import Grader
from ant_cli.evals.judge import Judge, check_model
from ant_cli.evals.regrading import merged, owed_to_judge
from ant_cli.evals.results import STOPPED, Results, RunResult
from ant_cli.evals.running import Job
from ant_cli.evals.schedule import planned_jobs
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals import folders
from ant_cli.ops.evals.cases import secrets_for
from ant_cli.ops.evals.folders import Evaluated
from ant_cli.ops.evals.options import EvalOptions
from ant_cli.problems import Failure, failure, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_cents


@dataclass(frozen=True)
class PreparedRegrade:
    checkout: Checkout
    options: EvalOptions
    folder: ResultsFolder
    manifest: Manifest
    cases: Sequence[Case]
    earlier: Results | None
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
            folder = folders.new_folder(checkout, options.out)
            with writing(folder.path):
                shutil.copytree(self.folder.path, folder.path, symlinks=True, dirs_exist_ok=True)
        with folders.holding(checkout, folder):
            if options.against and self.earlier:
                changes = folders.changed_files(self.earlier.files, manifest.files)
                manifest = replace(manifest, against=options.against, changes=changes)
                folder.keep_baseline(folders.folder_at(checkout, options.against), self.earlier)
            folder.begin(manifest)
            judge = Judge(self.judge_api, manifest.judge_model, folder)
            judge.cap_cents = self.cents
            # No model wrote the emulator's answers, so none is paid to read them.
            grader = Grader(folder, None if manifest.local else judge, secrets_for(checkout, self.cases))
            graded = await _grade(checkout, grader, _jobs(folder, manifest, self.cases))
            results = folders.results_of(checkout, folder, manifest, self.cases, graded, judge.usage)
            return _with_earlier_verdicts(folder, manifest, self.cases, results).concluded(checkout)


async def prepare_regrade(checkout: Checkout, source: str, options: EvalOptions) -> PreparedRegrade:
    folder = folders.folder_at(checkout, source)
    manifest = folder.manifest()
    cases = folders.stored_cases(checkout, folder, manifest, options.paths, options.tags)
    if options.against and manifest.against:
        raise failure(f"this eval has a baseline already: {manifest.against}", "drop --against")
    earlier = folders.read_earlier(checkout, options.against, cases) if options.against else None
    manifest = replace(manifest, judge_model=options.judge_model or manifest.judge_model)
    jobs = _jobs(folder, manifest, cases)
    if options.against and earlier:
        jobs += _earlier_jobs(folders.folder_at(checkout, options.against), cases, earlier)
    cap = parse_cents(options.max_cost) if options.max_cost else math.inf
    most = 0 if checkout.options.local else int(min(await owed_to_judge(jobs, folder, manifest), cap))
    return PreparedRegrade(checkout, options, folder, manifest, cases, earlier, most)


def _with_earlier_verdicts(
    folder: ResultsFolder, manifest: Manifest, cases: Sequence[Case], results: Results
) -> Evaluated:
    # An eval that was killed has none.
    before = folder.results() if (folder.path / RESULTS).exists() else Results((), 0)
    baseline = folders.recorded_baseline(folder, manifest)
    results, unreached = merged(before, results, cases, baseline, paired=manifest.is_paired)
    notes = []
    for why in dict.fromkeys(unreached.values()):
        names = join_names(name for name in unreached if unreached[name] == why)
        notes.append(warning(f"not graded again, so the earlier verdicts stand for {names}: {why}"))
    # A pass of other checks is no pass of today's.
    digests = {case.name: case.digest for case in results.cases}
    is_stale = any(digests[case.name] != case.digest for case in cases)
    return Evaluated(results, folder, cases, notes, is_stale)


def _earlier_jobs(folder: ResultsFolder, cases: Sequence[Case], earlier: Results) -> list[Job]:
    """A new baseline's runs, where they lie before they are copied."""
    runs = {case.name: len(case.attempts.runs) for case in earlier.cases}
    return [
        Job(case, BASELINE, number, folder.run(RUNS, case.name, number))
        for case in cases
        for number in range(1, runs.get(case.name, 0) + 1)
    ]


def _jobs(folder: ResultsFolder, manifest: Manifest, cases: Sequence[Case]) -> list[Job]:
    """A baseline from an earlier eval is graded again too, if its runs came with it."""
    earlier = folders.recorded_baseline(folder, manifest)
    return [
        *planned_jobs(cases, manifest, folder),
        *(
            Job(case, BASELINE, number, folder.run(BASELINE, case.name, number))
            for case in cases
            if case.name in earlier and any(run.folder for run in earlier[case.name].runs)
            for number in range(1, len(earlier[case.name].runs) + 1)
        ),
    ]


async def _grade(checkout: Checkout, grader: Grader, jobs: Sequence[Job]) -> dict[Job, RunResult]:
    advance = checkout.counter("Graded", "run", len(jobs))

    async def grade(job: Job) -> RunResult:
        result = await grader.grade(job, STOPPED)
        advance(1)
        return result

    return dict(zip(jobs, await asyncio.gather(*map(grade, jobs)), strict=True))
