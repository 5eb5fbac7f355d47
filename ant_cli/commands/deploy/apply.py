"""The steps of `ant apply`, in order: load, read, plan, confirm, write."""

from collections.abc import Sequence
from dataclasses import replace

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.deploy.planning import CheckedFiles, PlanFlags, check_files
from ant_cli.commands.exits import ExitCode, on_interrupt
from ant_cli.commands.options import Options
from ant_cli.problems import Failure, Severity, failure, notice
from ant_cli.project.discover import untracked_keys
from ant_cli.project.lockfile import Lockfile
from ant_cli.reconcile.changes import Create
from ant_cli.reconcile.plan.adoption import Duplicates
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.origin import origin_to_record
from ant_cli.reconcile.records import refreshed_entry
from ant_cli.reconcile.variable_history import VariableHistory
from ant_cli.reconcile.write.execute import Execution, Ledger, problems_of
from ant_cli.views.apply import live_outcomes, show_totals
from ant_cli.views.plan import show_plan
from ant_cli.views.screen import Screen
from ant_cli.views.text import count, display_path


def run_apply(
    options: Options, paths: Sequence[str], flags: PlanFlags, *, yes: bool, dry_run: bool, expect: str | None
) -> ExitCode:
    if expect is not None and not expect.strip():
        raise failure("--expect is blank", "if its value comes from a variable, check that it is set")
    context = Context(options)
    screen = context.screen
    asking = screen.can_ask and not (yes or dry_run)

    files = check_files(context, paths, flags)
    if asking and not (paths or flags.only) and (offered := _offer_untracked(context, files)):
        files = check_files(context, offered, flags)
    files.require_resources()

    with context.connect(files.project, flags.concurrency) as connection:
        found = files.read_server(connection, lenient=dry_run)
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
            raise failure(
                "nothing was applied, since there is no terminal to ask at", "add --yes to apply it"
            )
        if asking and not _confirm(screen, plan, detail, flags.verbose):
            screen.out.say("Nothing was applied.")
            return ExitCode.DONE
        with context.exclusive(files.lock):
            files.lock.origin = origin_to_record(files.lock, found.origin)
            code = carry_out(connection, plan, files.lock)
            VariableHistory(context.layout, files.project, files.lock.entries).record()
            return code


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


def _offer_untracked(context: Context, files: CheckedFiles) -> list[str]:
    keys, screen = untracked_keys(files.project.layout, files.project.resources), context.screen
    if not keys:
        return []
    screen.out.say(f"Found {count(len(keys), 'resource')} that the lockfile does not track:")
    for key in keys:
        screen.out.say(f"  {key}")
    accepted = screen.ask("Add to the plan? [Y/n]") in (None, "", "y", "yes")
    return [str(context.layout.path_for(key)) for key in keys] if accepted else []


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
