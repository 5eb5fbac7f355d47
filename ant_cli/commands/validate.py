"""`ant validate`: every problem in the files, with no network and no key."""

from collections.abc import Sequence
from dataclasses import replace

from ant_cli.commands.exits import ExitCode
from ant_cli.commands.faults import Faults
from ant_cli.commands.options import Options
from ant_cli.commands.target import Target
from ant_cli.problems import Problem, Severity, UnsetVariable, failure, has_errors
from ant_cli.project.untracked import untracked_keys
from ant_cli.views.problem_reports import show_report


def run_validate(options: Options, paths: Sequence[str], *, strict: bool) -> ExitCode:
    target = Target(options)
    named = paths or [str(target.layout.path_for(key)) for key in untracked_keys(target.layout, ())]
    lock, project = target.read(named, offline=True)
    problems = [
        _weighed(problem, strict) for problem in (*project.problems, *Faults(project).given_edits_since(lock))
    ]
    if not project.resources and not problems:
        raise failure("there are no resource files here", "name them, as in `ant validate agents/*.md`")
    show_report(target.screen, options.format, problems, len(project.resources))
    return ExitCode.ERROR if has_errors(problems) else ExitCode.DONE


def _weighed(problem: Problem, strict: bool) -> Problem:
    if isinstance(problem, UnsetVariable) or problem.severity is Severity.WARNING:
        return replace(problem, severity=Severity.ERROR if strict else Severity.WARNING)
    return problem
