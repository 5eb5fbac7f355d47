"""Checking the files, the cases and every target, and what the files grant, with no request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.cases import split_off_cases, validate_cases
from ant_cli.problems import Failure, Problem, Severity, UnsetVariable, failure
from ant_cli.project.discover import untracked_keys
from ant_cli.reconcile.diff.access import ProjectAccess, project_access
from ant_cli.reconcile.records import likely_written
from ant_cli.validation import Faults


@dataclass(frozen=True)
class Validated:
    problems: Sequence[Problem]
    resources: int
    cases: int


def validate(checkout: Checkout, paths: Sequence[str], *, strict: bool) -> Validated:
    options = checkout.options
    named, case_files = split_off_cases(checkout, paths)
    named = named if paths else _every_file(checkout)
    resources, problems = _checked(checkout, named)
    cases, of_cases = validate_cases(checkout, case_files)
    problems += of_cases
    if not resources and not cases and not problems:
        raise failure("there are no resource files here", "name them, as in `ant validate agents/*.md`")
    if not (options.target or options.lock_file):
        problems += _problems_of_targets(checkout, named, set(problems))
    return Validated([_weighed(problem, strict) for problem in problems], resources, cases)


def review_access(checkout: Checkout, paths: Sequence[str]) -> ProjectAccess:
    """A file with an error stops it, since what that file grants would be missing from the answer."""
    project = checkout.read(paths or _every_file(checkout), with_tracked=not paths, offline=True)
    written = likely_written(project.resources, checkout.readable_entries)
    found = [*project.problems, *Faults(project.resources).if_written(written)]
    checkout.raise_or_warn([_weighed(problem, strict=False) for problem in found])
    return project_access(project.resources.values())


def _every_file(checkout: Checkout) -> list[str]:
    return [str(checkout.layout.path_for(key)) for key in untracked_keys(checkout.layout, ())]


def _checked(checkout: Checkout, paths: Sequence[str]) -> tuple[int, list[Problem]]:
    project = checkout.read(paths, offline=True)
    written = likely_written(project.resources, checkout.readable_entries)
    faults = Faults(project.resources, every_notice=True).if_written(written)
    return len(project.resources), [*project.problems, *faults]


def _problems_of_targets(checkout: Checkout, paths: Sequence[str], known: set[Problem]) -> list[Problem]:
    from ant_cli.project.targets import read_targets

    said = {(problem.message, problem.location) for problem in known}
    try:
        targets = {
            name: Checkout(checkout.layout.cwd, checkout.environ, replace(checkout.options, target=name))
            for name in read_targets(checkout.layout.root)
        }
        return [
            replace(problem, message=f"in the target {name}, {problem.message}")
            for name, of_target in targets.items()
            for problem in _checked(of_target, paths)[1]
            if (problem.message, problem.location) not in said
        ]
    except Failure as error:
        return list(error.problems)


def _weighed(problem: Problem, strict: bool) -> Problem:
    if isinstance(problem, UnsetVariable) or problem.severity is Severity.WARNING:
        return replace(problem, severity=Severity.ERROR if strict else Severity.WARNING)
    return problem
