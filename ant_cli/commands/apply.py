"""The steps of `ant apply`, in order: load, read, plan, confirm, write."""

from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.commands.exits import ExitCode
from ant_cli.commands.interrupts import on_interrupt
from ant_cli.commands.options import Options
from ant_cli.commands.target import Connection, Target
from ant_cli.problems import failure, notice
from ant_cli.project.loader import Project, untracked_keys
from ant_cli.project.lockfile import Lockfile, Origin
from ant_cli.reconcile.execute import Execution
from ant_cli.reconcile.ledger import Ledger
from ant_cli.reconcile.origin import origin_to_record
from ant_cli.reconcile.outcomes import Failed
from ant_cli.reconcile.plan import Plan, make_plan
from ant_cli.reconcile.survey import read_known, survey
from ant_cli.views.apply import live_outcomes, show_totals
from ant_cli.views.plan import show_plan
from ant_cli.views.screen import Screen
from ant_cli.views.text import count, display_path


@dataclass(frozen=True)
class ApplyFlags:
    yes: bool
    dry_run: bool
    force: bool
    prune: bool
    upgrade: bool
    verbose: bool
    concurrency: int


def run_apply(options: Options, paths: Sequence[str], flags: ApplyFlags) -> ExitCode:
    target = Target(options)
    screen = target.screen
    asking = screen.can_ask and not (flags.yes or flags.dry_run)

    lock, project = target.load(paths, upgrade=flags.upgrade)
    if asking and not paths and (offered := _offer_untracked(screen, project)):
        lock, project = target.load(offered, upgrade=flags.upgrade)
    screen.problems(project.warnings)
    if not project.resources and not lock.entries:
        raise failure("there is nothing to apply", "name the files, as in `ant apply agents/*.md`")

    with target.connect(project, flags.concurrency) as connection:
        plan = _plan(target, connection, project, lock, flags)
        screen.problems(plan.warnings)
        detail = flags.verbose or not asking or bool(plan.blocks)
        show_plan(screen.out, plan, detail=detail, verbose=flags.verbose)
        if flags.dry_run or not plan.changes:
            return ExitCode.DONE
        if plan.blocks:
            raise failure("the plan is blocked, so nothing was applied")
        if not (flags.yes or asking):
            raise failure(
                "nothing was applied, since there is no terminal to ask at", "add --yes to apply this plan"
            )
        if asking and not _confirm(screen, plan, detail, flags.verbose):
            screen.out.say("Nothing was applied.")
            return ExitCode.DONE
        return _execute(target, connection, plan, lock)


def _offer_untracked(screen: Screen, project: Project) -> list[str]:
    keys = untracked_keys(project.layout, project.resources)
    if not keys:
        return []
    screen.out.say(f"Found {count(len(keys), 'resource')} that the lockfile does not track:")
    for key in keys:
        screen.out.say(f"  {key}")
    accepted = screen.ask("Add to the plan? [Y/n]") in (None, "", "y", "yes")
    return [str(project.layout.path_for(key)) for key in keys] if accepted else []


def _plan(
    target: Target, connection: Connection, project: Project, lock: Lockfile, flags: ApplyFlags
) -> Plan:
    if target.options.local:
        # The emulator's port is new every time, so its lockfile records no origin.
        known = connection.runner.run(read_known(connection.api, project, lock, force=flags.force))
        return make_plan(project, known, prune=flags.prune)
    found = connection.runner.run(
        survey(connection.api, project, lock, force=flags.force, dry_run=flags.dry_run)
    )
    target.screen.problems(found.warnings)
    if not lock.entries:
        target.screen.problems([notice(_first_use(connection.api.credentials.source, found.origin))])
    lock.origin = origin_to_record(lock, found.origin)
    return make_plan(project, found.known, prune=flags.prune)


def _first_use(source: str, origin: Origin) -> str:
    ids = {"organization": origin.organization_id, "workspace": origin.workspace_id}
    where = "".join(f", {name} {value}" for name, value in ids.items() if value)
    return f"nothing is tracked yet; using {source} with {origin.base_url}{where}"


def _confirm(screen: Screen, plan: Plan, detail: bool, verbose: bool) -> bool:
    while True:
        screen.out.say()
        answer = screen.ask(f"Apply {count(len(plan.changes), 'change')}? [y]es, [N]o, [d]etails:")
        if answer not in ("d", "details"):
            return answer in ("y", "yes")
        detail = not detail
        screen.out.say()
        show_plan(screen.out, plan, detail=detail, verbose=verbose)


def _execute(target: Target, connection: Connection, plan: Plan, lock: Lockfile) -> ExitCode:
    screen, ledger = target.screen, Ledger(lock, target.layout.lockfile)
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
            outcomes = connection.runner.run(execution.run())

    show_totals(screen.out, outcomes, "" if ledger.problem else display_path(target.layout.lockfile))
    problems = [outcome.problem for outcome in outcomes if isinstance(outcome, Failed)]
    problems.extend(filter(None, [ledger.problem]))
    screen.problems(problems)
    if execution.interrupted:
        return ExitCode.INTERRUPTED
    return ExitCode.ERROR if problems else ExitCode.DONE
