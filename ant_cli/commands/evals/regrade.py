"""`ant eval --regrade`: today's checks on stored runs."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.evals import stored
from ant_cli.commands.evals.cases import secrets_of, teams_of
from ant_cli.commands.evals.flags import EvalFlags
from ant_cli.commands.exits import ExitCode
from ant_cli.evals.cases import Case
from ant_cli.evals.checks import JudgeCheck
from ant_cli.evals.folder import BASELINE, Manifest, ResultsFolder, writing
from ant_cli.evals.grading import Grader
from ant_cli.evals.judge import Judge
from ant_cli.evals.results import STOPPED, RunResult
from ant_cli.evals.running import Job
from ant_cli.evals.schedule import planned_jobs
from ant_cli.problems import Failure, failure
from ant_cli.views.progress import Progress
from ant_cli.views.text import count


def regrade(context: Context, source: str, flags: EvalFlags) -> ExitCode:
    folder = stored.folder_at(source)
    manifest = folder.manifest()
    cases = stored.stored_cases(context, folder, manifest, flags.paths, flags.tags)
    if flags.against and manifest.against:
        raise failure(f"this eval has a baseline already: {manifest.against}", "drop --against")
    earlier = stored.read_earlier(context, flags.against, cases) if flags.against else None
    if flags.dry_run:
        context.screen.err.say(f"This would grade {count(len(cases), 'case')} again, and start no session.")
        return ExitCode.DONE
    if flags.out:
        original, folder = folder, stored.new_folder(context, flags.out)
        with writing(folder.path):
            shutil.copytree(original.path, folder.path, symlinks=True, dirs_exist_ok=True)
    with stored.holding(context, folder), ExitStack() as stack:
        manifest = replace(manifest, judge_model=flags.judge_model or manifest.judge_model)
        if flags.against and earlier:
            changes = stored.changed_files(earlier.files, manifest.files)
            manifest = replace(manifest, against=flags.against, changes=changes)
            folder.keep_baseline(stored.folder_at(flags.against), earlier)
        folder.begin(manifest)
        # No model wrote the emulator's answers, so none is paid to read them.
        is_judged = not (context.options.local or manifest.local)
        connection = _for_judge(context, cases, stack) if is_judged else None
        # Without credentials, the rulings that are stored still count.
        judge = Judge(connection.api if connection else None, manifest.judge_model) if is_judged else None
        # What is stored holds none, but a check's command or the server may repeat one.
        secrets = secrets_of(cases, teams_of(context, cases))
        secrets.update(connection.api.credentials.secrets if connection else ())
        grading = _grade(context, Grader(folder, judge, secrets), _jobs(folder, manifest, cases))
        graded = connection.run(grading) if connection else asyncio.run(grading)
        return stored.conclude(context, folder, manifest, cases, graded, judge.usage if judge else None)


def _for_judge(context: Context, cases: Sequence[Case], stack: ExitStack) -> Connection | None:
    if any(isinstance(it, JudgeCheck) for case in cases for it in case.checks):
        with suppress(Failure):
            return stack.enter_context(context.connect())
    return None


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
