"""An eval's results folder: choosing and holding it, picking up its cases again, and ending in it."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from filelock import FileLock, Timeout

from ant_cli.evals.cases import Case, stored_names
from ant_cli.evals.folder import BASELINE, DEPLOYED, RUNS, Manifest, ResultsFolder, writing
from ant_cli.evals.grading import case_results
from ant_cli.evals.results import Attempts, JudgeUsage, Results, RunResult, Verdict, compared, tolerating
from ant_cli.evals.running import Job
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.cases import chosen_cases
from ant_cli.ops.evals.options import EvalOptions
from ant_cli.problems import Location, Problem, failure, warning
from ant_cli.project.layout import RESULTS_MARKER, STATE_FOLDER, absolute
from ant_cli.project.names import join_names
from ant_cli.validation.findings import did_you_mean

_LOCK = ".lock"


@dataclass(frozen=True)
class Evaluated:
    """An event as well as a result, since an eval that is cancelled has results too."""

    results: Results
    folder: ResultsFolder
    cases: Sequence[Case]
    # What is to be said after the results, such as how to carry on.
    notes: Sequence[Problem]

    def concluded(self, checkout: Checkout) -> "Evaluated":
        try:
            self.folder.finish(self.results)
        finally:
            checkout.emit(self)
        return self


def folder_at(checkout: Checkout, path: str) -> ResultsFolder:
    return ResultsFolder(checkout.layout.named(path))


def new_folder(checkout: Checkout, out: str | None) -> ResultsFolder:
    """Nothing is overwritten, since runs that are stored were paid for."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    folder = (
        folder_at(checkout, out)
        if out
        else ResultsFolder(checkout.layout.root / STATE_FOLDER / "evals" / name)
    )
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
def holding(checkout: Checkout, folder: ResultsFolder) -> Iterator[None]:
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


def stored_cases(
    checkout: Checkout, folder: ResultsFolder, manifest: Manifest, options: EvalOptions
) -> list[Case]:
    """Today's version of the cases that the eval began with."""
    paths = options.paths or [str(absolute(checkout.layout.root, key)) for key in manifest.paths]
    todays = narrowed(checkout, chosen_cases(checkout, paths, options.tags, None), options)
    records = {name: folder.run(RUNS, name, 1).read() for name in manifest.runs}
    digests = {name: record.input_digest if record else "" for name, record in records.items()}
    renamed = stored_names(todays, digests)
    todays = [replace(case, name=renamed.get(case.name, case.name)) for case in todays]
    cases = [case.repeated(manifest.runs[case.name]) for case in todays if case.name in manifest.runs]
    if not cases:
        remedy = f"it has {join_names(manifest.runs)}; run this from the project that it was made in"
        raise failure("this eval has none of today's cases", remedy, Location(folder.path))
    edited = [case.name for case in cases if not case.fits(digests[case.name])]
    if edited:
        said = (
            f"the stored runs were given another message, file, canned result or rubric: {join_names(edited)}"
        )
        checkout.warn(warning(said, "a new eval runs them as they are now"))
    return cases


def narrowed(checkout: Checkout, cases: list[Case], options: EvalOptions) -> list[Case]:
    """By --case and --failed. To choose nothing is an error, since an eval of nothing would pass."""
    for pattern in options.cases:
        if not any(_is_called(case, pattern) for case in cases):
            names = [case.name for case in cases]
            remedy = did_you_mean(pattern, names) or f"the cases are {join_names(names)}"
            raise failure(f"no case is called {pattern}", remedy)
    cases = [it for it in cases if not options.cases or any(_is_called(it, name) for name in options.cases)]
    if not options.failed:
        return cases
    earlier = _results_by_todays_names(checkout, options.failed, cases)
    judged = compared(earlier.cases, paired=earlier.against == DEPLOYED)
    failed = {it.name for it in judged if (it.verdict, it.outcome) != (Verdict.PASS, Verdict.PASS)}
    if not failed:
        raise failure(f"every case passed in {options.failed}, so there is nothing to run", "drop --failed")
    if not (chosen := [case for case in cases if case.name in failed]):
        remedy = f"those that did are {join_names(sorted(failed))}; name their files"
        raise failure(f"none of these cases failed in {options.failed}", remedy)
    return chosen


def _is_called(case: Case, pattern: str) -> bool:
    """By its whole name, its file's or its row's. A bracket in the pattern stands for itself."""
    file, _, row = case.name.removesuffix("]").partition("[")
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for name in (case.name, file, row) if name)


def _results_by_todays_names(checkout: Checkout, path: str, cases: Sequence[Case]) -> Results:
    earlier = folder_at(checkout, path).results()
    renamed = stored_names(cases, {case.name: case.digest for case in earlier.cases})
    todays = {stored: name for name, stored in renamed.items()}
    return replace(earlier, cases=[replace(it, name=todays.get(it.name, it.name)) for it in earlier.cases])


def read_earlier(checkout: Checkout, against: str, cases: Sequence[Case]) -> Results:
    earlier = _results_by_todays_names(checkout, against, cases)
    digests = {case.name: case.digest for case in earlier.cases}
    if digests.keys().isdisjoint(case.name for case in cases):
        remedy = f"it has {join_names(digests)}; a case is named after its path"
        raise failure(f"{against} has none of these cases, so there is nothing to compare", remedy)
    if edited := [case.name for case in cases if not case.fits(digests.get(case.name, ""))]:
        remedy = f"`{checkout.options.command('eval', '--regrade', against)}` gives it today's checks"
        checkout.warn(warning(f"edited since {against} was graded: {join_names(edited)}", remedy))
    if earlier.local != checkout.options.local:
        checkout.warn(warning("only one of the two evals is of the emulator, which runs no model"))
    return earlier


def changed_files(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """An eval of what is deployed records no files, and another eval may have had other agents."""
    return [f"{'~' if key in before else '+'} {key}" for key in now if before and before.get(key) != now[key]]


def results_of(
    checkout: Checkout,
    folder: ResultsFolder,
    manifest: Manifest,
    cases: Sequence[Case],
    graded: Mapping[Job, RunResult],
    judge: JudgeUsage | None,
) -> Results:
    own = (run for job, run in graded.items() if job.side == RUNS or manifest.is_paired)
    strays = folder.records(manifest, but=(job.folder for job in graded)).values()
    earlier = recorded_baseline(folder, manifest)
    return Results(
        tolerating(case_results(cases, graded, earlier, manifest, checkout.layout), manifest.pass_rate),
        sum(run.cost_cents or 0 for run in own) + sum(record.cost_cents or 0 for record in strays),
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
