"""The second half of `ant apply`, once the server has been read: plan, confirm, write."""

from dataclasses import replace

from ant_cli.commands.context import Connection
from ant_cli.commands.deploy.planning import CheckedFiles
from ant_cli.commands.exits import ExitCode, on_interrupt
from ant_cli.problems import Failure, Severity, failure, notice
from ant_cli.project.lockfile import Lockfile
from ant_cli.reconcile.changes import Create
from ant_cli.reconcile.plan.adoption import Duplicates
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.origin import origin_to_record
from ant_cli.reconcile.read.survey import Survey
from ant_cli.reconcile.records import refreshed_entry
from ant_cli.reconcile.write.execute import Execution, Ledger, problems_of
from ant_cli.views.apply import live_outcomes, show_totals
from ant_cli.views.plan import show_plan
from ant_cli.views.screen import Screen
from ant_cli.views.text import count, display_path


def review_and_write(
    connection: Connection,
    files: CheckedFiles,
    found: Survey,
    *,
    yes: bool,
    dry_run: bool,
    expect: str | None,
) -> ExitCode:
    context, screen, flags = connection.context, connection.screen, files.flags
    asking = screen.can_ask and not (yes or dry_run)
    plan = files.plan(found)
    screen.problems(plan.warnings)
    if asking and not flags.adopt and (duplicates := _ask_about_namesakes(screen, plan)):
        plan = files.plan(found, duplicates)
    detail = flags.verbose or not asking or bool(plan.blocks)
    show_plan(screen.out, plan, detail=detail, verbose=flags.verbose)
    if expect and expect.strip() != (digest := files.digest(found, plan)):
        message = f"this plan's digest is {digest}, not {expect}, so nothing was applied"
        raise failure(
            message, "the files, the lockfile or the server changed since that plan; review this one"
        )
    if dry_run:
        return ExitCode.DONE
    if not plan.changes:
        _tidy_up(connection, files, plan)
        return ExitCode.DONE
    if plan.blocks:
        raise failure("the plan is blocked, so nothing was applied")
    if not (yes or asking):
        raise failure("nothing was applied, since there is no terminal to ask at", "add --yes to apply it")
    if asking and not _confirm(screen, plan, detail, flags.verbose):
        screen.out.say("Nothing was applied.")
        return ExitCode.DONE
    with context.exclusive(files.lock):
        files.lock.origin = origin_to_record(files.lock, found.origin)
        return carry_out(connection, plan, files.lock)


def _tidy_up(connection: Connection, files: CheckedFiles, plan: Plan) -> None:
    """With nothing to send, there may still be an edit to record or a note in the journal to end."""
    context, outdated = connection.context, plan.outdated_entries
    if not outdated and not context.layout.state_file("journal").exists():
        return
    try:
        with context.exclusive(files.lock):
            ledger = Ledger(files.lock, context.layout, plan)
            for kept in outdated:
                files.lock.entries[kept.key] = refreshed_entry(plan.known.entries[kept.key], kept, plan.pins)
            if outdated:
                ledger.save()
            else:
                ledger.journal.compact()
    except Failure as error:
        problems = error.problems
    else:
        problems = tuple(filter(None, [ledger.problem]))
    context.screen.problems(replace(problem, severity=Severity.WARNING) for problem in problems)


def _ask_about_namesakes(screen: Screen, plan: Plan) -> Duplicates | None:
    clashes = [c.blocked for c in plan.changes if isinstance(c, Create) and c.namesakes and c.blocked]
    if not clashes:
        return None
    screen.problems(notice(problem.message, location=problem.location) for problem in clashes)
    answer = screen.ask("[a]dopt what exists, create [d]uplicates, or [N]either?")
    choices = {("a", "adopt"): Duplicates(adopt=True), ("d", "duplicates"): Duplicates(allow=True)}
    return next((choice for words, choice in choices.items() if answer in words), None)


def _confirm(screen: Screen, plan: Plan, detail: bool, verbose: bool) -> bool:
    while True:
        screen.out.say()
        answer = screen.ask(f"Apply {count(len(plan.changes), 'change')}? [y]es, [N]o, [d]etails:")
        if answer not in ("d", "details"):
            return answer in ("y", "yes")
        detail = not detail
        screen.out.say()
        show_plan(screen.out, plan, detail=detail, verbose=verbose)


def carry_out(connection: Connection, plan: Plan, lock: Lockfile) -> ExitCode:
    screen, ledger = connection.screen, Ledger(lock, connection.context.layout, plan)
    with live_outcomes(screen.out, plan.changes) as report:
        execution = Execution(plan, connection.api, ledger, report)

        def interrupt() -> None:
            first = not execution.interrupted
            execution.interrupt()
            if first:
                screen.problems(
                    [notice("stopping once the writes in flight land; interrupt again to stop now")]
                )

        loop = connection.runner.get_loop()
        with on_interrupt(lambda: loop.call_soon_threadsafe(interrupt)):
            outcomes = connection.run(execution.run())

    show_totals(
        screen.out, outcomes, "" if ledger.problem else display_path(connection.context.layout.lockfile)
    )
    problems = problems_of(outcomes, ledger)
    screen.problems(problems)
    if execution.interrupted:
        return ExitCode.INTERRUPTED
    return ExitCode.ERROR if problems else ExitCode.DONE
