"""`ant validate`, and what each finding weighs: a fault in what is not being written is only a warning."""

from collections.abc import Container, Sequence
from dataclasses import replace

from ant_cli.commands.context import Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.problems import Failure, Problem, Severity, UnsetVariable, failure, has_errors
from ant_cli.project.discover import untracked_keys
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile
from ant_cli.reconcile.records import edited_keys
from ant_cli.validation import validate


def run_validate(options: Options, paths: Sequence[str], *, strict: bool) -> ExitCode:
    from ant_cli.commands.evals.cases import split_off_cases, validate_cases
    from ant_cli.views.problem_reports import show_report

    context = Context(options)
    named, case_files = split_off_cases(context, paths)
    if not paths:
        named = [str(context.layout.path_for(key)) for key in untracked_keys(context.layout, ())]
    resources, problems = _checked(context, named)
    cases, of_cases = validate_cases(context, case_files)
    problems += of_cases
    if not resources and not cases and not problems:
        raise failure("there are no resource files here", "name them, as in `ant validate agents/*.md`")
    if not (options.target or options.lock_file):
        problems += _problems_of_targets(context, named, set(problems))
    problems = [_weighed(problem, strict) for problem in problems]
    show_report(context.screen, problems, resources, cases)
    return ExitCode.ERROR if has_errors(problems) else ExitCode.DONE


def _checked(context: Context, paths: Sequence[str]) -> tuple[int, list[Problem]]:
    lock, project = context.read(paths, offline=True)
    return len(project.resources), [
        *project.problems,
        *Faults(project, every_notice=True).given_edits_since(lock),
    ]


def _problems_of_targets(context: Context, paths: Sequence[str], known: set[Problem]) -> list[Problem]:
    from ant_cli.project.targets import read_targets

    said = {(problem.message, problem.location) for problem in known}
    try:
        contexts = {
            name: Context(replace(context.options, target=name)) for name in read_targets(context.layout.root)
        }
        return [
            replace(problem, message=f"in the target {name}, {problem.message}")
            for name, of_target in contexts.items()
            for problem in _checked(of_target, paths)[1]
            if (problem.message, problem.location) not in said
        ]
    except Failure as error:
        return list(error.problems)


def _weighed(problem: Problem, strict: bool) -> Problem:
    if isinstance(problem, UnsetVariable) or problem.severity is Severity.WARNING:
        return replace(problem, severity=Severity.ERROR if strict else Severity.WARNING)
    return problem


class Faults:
    def __init__(self, project: Project, *, enabled: bool = True, every_notice: bool = False) -> None:
        """A plan gives a notice only about what it writes, so as not to repeat it on every run."""
        self._every_notice = every_notice
        self._resources = project.resources
        self._by_key = validate(project.resources) if enabled else {}

    def given(self, written: Container[str]) -> list[Problem]:
        weighed = (
            replace(problem, severity=Severity.WARNING)
            if problem.severity is Severity.ERROR and key not in written
            else problem
            for key, problems in self._by_key.items()
            for problem in problems
            if problem.severity is not Severity.NOTICE or key in written or self._every_notice
        )
        # A fault in a shared include is found once for each agent that includes it.
        return list(dict.fromkeys(weighed))

    def given_edits_since(self, lock: Lockfile) -> list[Problem]:
        """Without the server, the lockfile's hashes are the best guide to what would be written."""
        written = edited_keys(self._resources, lock.entries) if self._by_key else set()
        # What pins a new version is written too. Dependencies come first, so one pass finds it all.
        for key, resource in self._resources.items():
            if any(
                reference.form.versioned and reference.key in written for reference in resource.references
            ):
                written.add(key)
        return self.given(written)
