"""`ant eval --regrade`: today's checks on stored runs."""

import asyncio
import math
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.evals import stored
from ant_cli.commands.evals.cases import secrets_for
from ant_cli.commands.evals.flags import EvalFlags
from ant_cli.commands.exits import ExitCode
from ant_cli.evals.cases import Case
from ant_cli.evals.folder import BASELINE, RESULTS, RUNS, Manifest, ResultsFolder, writing
from ant_cli.evals.grading import Grader
from ant_cli.evals.judge import Judge, check_model
from ant_cli.evals.regrading import merged, owed_to_judge
from ant_cli.evals.results import STOPPED, Results, RunResult
from ant_cli.evals.running import Job
from ant_cli.evals.schedule import planned_jobs
from ant_cli.problems import Failure, failure, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_cents
from ant_cli.views.progress import Progress
from ant_cli.views.text import count, money


def regrade(context: Context, source: str, flags: EvalFlags) -> ExitCode:
    folder = stored.folder_at(source)
    manifest = folder.manifest()
    cases = stored.stored_cases(context, folder, manifest, flags.paths, flags.tags)
    if flags.against and manifest.against:
        raise failure(f"this eval has a baseline already: {manifest.against}", "drop --against")
    earlier = stored.read_earlier(context, flags.against, cases) if flags.against else None
    manifest = replace(manifest, judge_model=flags.judge_model or manifest.judge_model)
    jobs = _jobs(folder, manifest, cases)
    if flags.against and earlier:
        jobs += _earlier_jobs(stored.folder_at(flags.against), cases, earlier)
    cap = parse_cents(flags.max_cost) if flags.max_cost else math.inf
    most = 0 if context.options.local else int(min(asyncio.run(owed_to_judge(jobs, folder, manifest)), cap))
    price = f" The judge, {manifest.judge_model}, costs at most {money(most)}." if most else ""
    if flags.dry_run:
        said = f"This would grade {count(len(cases), 'case')} again, and start no session.{price}"
        data = {"format_version": 1, "dry_run": True, "max_cost_cents": most}
        context.screen.show(data, lambda: context.screen.out.say(said))
        return ExitCode.DONE

    with ExitStack() as stack:
        connection = None
        # Without credentials, the rulings that are stored still count.
        with suppress(Failure):
            connection = stack.enter_context(context.connect()) if most else None
        if connection:
            context.screen.err.say(price.strip(), "bold")
            if not flags.yes:
                context.screen.confirm(f"Spend up to {money(most)}?")
            connection.run(check_model(connection.api, manifest.judge_model))
        if flags.out:
            original, folder = folder, stored.new_folder(context, flags.out)
            with writing(folder.path):
                shutil.copytree(original.path, folder.path, symlinks=True, dirs_exist_ok=True)
        stack.enter_context(stored.holding(context, folder))
        if flags.against and earlier:
            changes = stored.changed_files(earlier.files, manifest.files)
            manifest = replace(manifest, against=flags.against, changes=changes)
            folder.keep_baseline(stored.folder_at(flags.against), earlier)
        folder.begin(manifest)
        results = _graded(context, connection, folder, manifest, cases, most)
        return _conclude(context, folder, manifest, cases, results)


def _graded(
    context: Context,
    connection: Connection | None,
    folder: ResultsFolder,
    manifest: Manifest,
    cases: Sequence[Case],
    cap_cents: int,
) -> Results:
    judge = Judge(connection.api if connection else None, manifest.judge_model, folder)
    judge.cap_cents = cap_cents
    # What is stored holds none, but a check's command or the server may repeat one.
    secrets = secrets_for(context, cases).including(
        *(connection.api.credentials.secrets if connection else ())
    )
    # No model wrote the emulator's answers, so none is paid to read them.
    grader = Grader(folder, None if manifest.local else judge, secrets)
    grading = _grade(context, grader, _jobs(folder, manifest, cases))
    graded = connection.run(grading) if connection else asyncio.run(grading)
    return stored.results_of(context, folder, manifest, cases, graded, judge.usage)


def _conclude(
    context: Context, folder: ResultsFolder, manifest: Manifest, cases: Sequence[Case], results: Results
) -> ExitCode:
    # An eval that was killed has none.
    before = folder.results() if (folder.path / RESULTS).exists() else Results((), 0)
    baseline = stored.recorded_baseline(folder, manifest)
    results, unreached = merged(before, results, cases, baseline, paired=manifest.is_paired)
    code = stored.conclude(context, folder, cases, results)
    for why in dict.fromkeys(unreached.values()):
        names = join_names(name for name in unreached if unreached[name] == why)
        context.screen.problems(
            [warning(f"not graded again, so the earlier verdicts stand for {names}: {why}")]
        )
    # A pass of other checks is no pass of today's.
    digests = {case.name: case.digest for case in results.cases}
    is_stale = any(digests[case.name] != case.digest for case in cases)
    return ExitCode.TURN_FAILED if is_stale and code is ExitCode.DONE else code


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
    earlier = stored.recorded_baseline(folder, manifest)
    return [
        *planned_jobs(cases, manifest, folder),
        *(
            Job(case, BASELINE, number, folder.run(BASELINE, case.name, number))
            for case in cases
            if case.name in earlier and any(run.folder for run in earlier[case.name].runs)
            for number in range(1, len(earlier[case.name].runs) + 1)
        ),
    ]


async def _grade(context: Context, grader: Grader, jobs: Sequence[Job]) -> dict[Job, RunResult]:
    with Progress(context.screen.err, "Graded", "run", len(jobs)) as progress:

        async def grade(job: Job) -> RunResult:
            result = await grader.grade(job, STOPPED)
            progress.advance()
            return result

        return dict(zip(jobs, await asyncio.gather(*map(grade, jobs)), strict=True))
