"""`ant validate`, and what each finding weighs: a fault in what is not being written is only a warning."""

from collections.abc import Container, Sequence
from dataclasses import replace

from ant_cli.commands.context import Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.problems import Problem, Severity, UnsetVariable, failure, has_errors
from ant_cli.project.discover import untracked_keys
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile
from ant_cli.reconcile.records import edited_keys
from ant_cli.validation import validate
from ant_cli.views.problem_reports import show_report


def run_validate(options: Options, paths: Sequence[str], *, strict: bool) -> ExitCode:
    context = Context(options)
    named = paths or [str(context.layout.path_for(key)) for key in untracked_keys(context.layout, ())]
    lock, project = context.read(named, offline=True)
    problems = [
        _weighed(problem, strict) for problem in (*project.problems, *Faults(project).given_edits_since(lock))
    ]
    if not project.resources and not problems:
        raise failure("there are no resource files here", "name them, as in `ant validate agents/*.md`")
    show_report(context.screen, problems, len(project.resources))
    return ExitCode.ERROR if has_errors(problems) else ExitCode.DONE


def _weighed(problem: Problem, strict: bool) -> Problem:
    if isinstance(problem, UnsetVariable) or problem.severity is Severity.WARNING:
        return replace(problem, severity=Severity.ERROR if strict else Severity.WARNING)
    return problem


class Faults:
    def __init__(self, project: Project, *, enabled: bool = True) -> None:
        self._resources = project.resources
        self._by_key = validate(project.resources) if enabled else {}

    def given(self, written: Container[str]) -> list[Problem]:
        weighed = (
            problem if key in written else replace(problem, severity=Severity.WARNING)
            for key, problems in self._by_key.items()
            for problem in problems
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
