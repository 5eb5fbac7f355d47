"""An eval's results: the folder that they go in, the earlier ones beside them, and adding them up."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from filelock import FileLock, Timeout

from ant_cli.evals.cases import Case, stored_names
from ant_cli.evals.folder import BASELINE, DEPLOYED, RUNS, Manifest, ResultsFolder, writing
from ant_cli.evals.results import (
    Attempts,
    CaseResult,
    JudgeUsage,
    Results,
    RunResult,
    compared,
    tolerating,
)
from ant_cli.evals.running import Job
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Location, Problem, failure, warning
from ant_cli.project.layout import RESULTS_MARKER, STATE_FOLDER
from ant_cli.project.names import join_names

_LOCK = ".lock"


@dataclass(frozen=True)
class Evaluated:
    """An event as well as a result, since an eval that is cancelled has results too."""

    results: Results
    folder: ResultsFolder
    cases: Sequence[Case]
    # What is to be said after the results, such as how to carry on.
    notes: Sequence[Problem]

    def saved(self, checkout: Checkout) -> "Evaluated":
        try:
            self.folder.finish(self.results)
        finally:
            checkout.emit(self)
        return self


class EarlierEval(NamedTuple):
    folder: ResultsFolder
    # With its cases under today's names.
    results: Results

    def changed_files(self, now: Mapping[str, str]) -> list[str]:
        """An eval of what is deployed records no files, and another eval may have had other agents."""
        before = self.results.files
        changed = (key for key in now if before and before.get(key) != now[key])
        return [f"{'~' if key in before else '+'} {key}" for key in changed]


def folder_at(checkout: Checkout, path: str) -> ResultsFolder:
    return ResultsFolder(checkout.layout.named(path))


def new_folder(checkout: Checkout, out: str | None) -> ResultsFolder:
    """Nothing is overwritten, since runs that are stored were paid for."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    default = checkout.layout.root / STATE_FOLDER / "evals" / name
    folder = folder_at(checkout, out) if out else ResultsFolder(default)
    refuse_unless_empty(checkout, folder)
    return folder


def refuse_unless_empty(checkout: Checkout, folder: ResultsFolder) -> None:
    path, where = folder.path, Location(folder.path)
    with writing(path):
        if (path / RESULTS_MARKER).exists():
            resume = checkout.options.command("eval", "--resume", checkout.layout.relative(path))
            remedy = f"give --out another folder, or carry that eval on with `{resume}`"
            raise failure("this holds an earlier eval", remedy, where)
        # Copying that one's runs into it would never end.
        if any((parent / RESULTS_MARKER).exists() for parent in path.parents):
            raise failure("this is inside an earlier eval", "give --out a folder elsewhere", where)
        if path.exists() and (not path.is_dir() or any(it.name != _LOCK for it in path.iterdir())):
            raise failure("this is not an empty folder", "give --out a new one", where)


@contextmanager
def locked(checkout: Checkout, folder: ResultsFolder) -> Iterator[None]:
    """Two commands that resumed one eval would each start its runs."""
    if folder.path.is_relative_to(checkout.layout.root / STATE_FOLDER):
        checkout.layout.make_state_folder()
    with ExitStack() as stack:
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder.path / _LOCK, blocking=False))
            except Timeout:
                raise failure("another ant is at work here", "let it finish", Location(folder.path)) from None
        yield


def read_earlier(checkout: Checkout, path: str, cases: Sequence[Case]) -> EarlierEval:
    folder = folder_at(checkout, path)
    results = folder.results()
    renamed = stored_names(cases, {case.name: case.digest for case in results.cases})
    todays = {stored: name for name, stored in renamed.items()}
    named = [replace(it, name=todays.get(it.name, it.name)) for it in results.cases]
    return EarlierEval(folder, replace(results, cases=named))


def read_baseline(checkout: Checkout, against: str, cases: Sequence[Case]) -> EarlierEval:
    earlier = read_earlier(checkout, against, cases)
    digests = {case.name: case.digest for case in earlier.results.cases}
    if cases and digests.keys().isdisjoint(case.name for case in cases):
        remedy = f"it has {join_names(digests)}; a case is named after its path"
        raise failure(f"{against} has none of these cases, so there is nothing to compare", remedy)
    if edited := [case.name for case in cases if not case.fits(digests.get(case.name, ""))]:
        remedy = f"`{checkout.options.command('eval', '--regrade', against)}` gives it today's checks"
        checkout.warn(warning(f"edited since {against} was graded: {join_names(edited)}", remedy))
    if earlier.results.local != checkout.options.local:
        checkout.warn(warning("only one of the two evals is of the emulator, which runs no model"))
    return earlier


def results_of(
    checkout: Checkout,
    folder: ResultsFolder,
    manifest: Manifest,
    cases: Sequence[Case],
    graded: Mapping[Job, RunResult],
    judge: JudgeUsage | None,
) -> Results:
    own = (run for job, run in graded.items() if job.side == RUNS or manifest.is_paired)
    orphans = folder.records(manifest, but=(job.folder for job in graded)).values()
    earlier = recorded_baseline(folder, manifest)
    return Results(
        tolerating(case_results(checkout, manifest, cases, graded, earlier), manifest.pass_rate),
        sum(run.cost_cents or 0 for run in own) + sum(record.cost_cents or 0 for record in orphans),
        manifest.subject,
        manifest.against,
        manifest.local,
        manifest.started_at,
        judge if judge and (judge.requests or judge.reused) else None,
        manifest.changes,
        manifest.files,
        manifest.edited_agents,
        sorted(earlier.keys() - {case.name for case in cases}),
        manifest.pass_rate,
    )


def case_results(
    checkout: Checkout,
    manifest: Manifest,
    cases: Sequence[Case],
    graded: Mapping[Job, RunResult],
    earlier: Mapping[str, Attempts],
) -> list[CaseResult]:
    """A baseline is its graded runs if it has any, and else what an `earlier` eval recorded."""
    first: dict[tuple[str, str], list[RunResult]] = {}
    extra: dict[tuple[str, str], list[RunResult]] = {}
    for job in sorted(graded, key=lambda job: job.number):
        # An extra run that never began is still wanted, now and when the folder is read again.
        if not job.is_extra or job.folder.read():
            (extra if job.is_extra else first).setdefault((job.case.name, job.side), []).append(graded[job])

    def attempts(case: Case, side: str) -> Attempts:
        runs = first[case.name, side]
        needed = len(runs) if case.strict else case.repeated(len(runs)).needed
        return Attempts(runs, needed, extra.get((case.name, side), ()))

    results = [
        CaseResult(
            case.name,
            attempts(case, RUNS),
            attempts(case, BASELINE) if (case.name, BASELINE) in first else earlier.get(case.name),
            checkout.layout.key_for(case.path),
            case.digest,
            case.strict,
        )
        for case in cases
    ]
    return compared(results, paired=manifest.is_paired)


def recorded_baseline(folder: ResultsFolder, manifest: Manifest) -> dict[str, Attempts]:
    """An earlier eval's verdicts, each run pointing at its copy in this folder if there is one."""

    def located(name: str, number: int, run: RunResult) -> RunResult:
        copy = folder.run(BASELINE, name, number)
        return replace(run, folder=folder.relative(copy) if copy.export.exists() else None)

    return {
        case.name: Attempts(
            [located(case.name, n, run) for n, run in enumerate(case.attempts.runs, 1)], case.attempts.needed
        )
        for case in (folder.baseline.results().cases if manifest.against not in (None, DEPLOYED) else ())
    }
