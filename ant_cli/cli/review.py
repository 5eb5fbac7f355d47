"""The terminal's part in an apply: showing the plan, asking, and a row for each write as it lands."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ant_cli.cli.exits import ExitCode, on_interrupt
from ant_cli.cli.invocation import Invocation
from ant_cli.ops.apply import Writing, Written, apply, plan_destroy
from ant_cli.ops.plan import CheckedFiles, Planned
from ant_cli.problems import failure, notice
from ant_cli.quantities import count
from ant_cli.reconcile.changes import Create
from ant_cli.reconcile.execute import Applied, Failed, NotNeeded, Skipped
from ant_cli.reconcile.plan.claims import Duplicates
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.survey import Survey
from ant_cli.views.plans.apply import live_outcomes, show_totals
from ant_cli.views.plans.terminal import show_plan


def review_and_write(
    cli: Invocation, files: CheckedFiles, found: Survey, *, dry_run: bool, expect: str | None, verbose: bool
) -> ExitCode:
    screen, planned = cli.screen, files.plan(found)
    asking = cli.can_ask and not (cli.yes or dry_run)
    screen.problems(planned.plan.warnings)
    if asking and not files.options.adopt and (duplicates := _ask_about_namesakes(cli, planned.plan)):
        planned = files.plan(found, duplicates)
    plan = planned.plan
    detail = verbose or not asking or bool(plan.blocks)
    show_plan(screen.out, plan, detail=detail, verbose=verbose)
    if expect:
        planned.expect(expect)
    if dry_run:
        return ExitCode.DONE
    if plan.blocks:
        raise failure("the plan is blocked, so nothing was applied")
    if plan.changes and not (cli.yes or asking):
        raise failure("nothing was applied, since there is no terminal to ask at", "add --yes to apply it")
    if plan.changes and asking and not _is_approved(cli, plan, detail, verbose):
        screen.out.say("Nothing was applied.")
        return ExitCode.DONE
    return _write(cli, planned)


def review_and_destroy(cli: Invocation, *, dry_run: bool, force: bool) -> ExitCode:
    screen, name = cli.screen, cli.options.target or cli.checkout.layout.lockfile.name
    if not (planned := cli.run(plan_destroy(cli.checkout, force=force))):
        screen.out.say(f"Nothing to destroy: {name} tracks no resources.")
        return ExitCode.DONE
    plan = planned.plan
    screen.problems(plan.warnings)
    show_plan(screen.out, plan, detail=True, verbose=False)
    if dry_run or not plan.changes:
        return ExitCode.DONE
    if plan.blocks:
        raise failure("the plan is blocked, so nothing was destroyed")
    removes = count(len(plan.changes), "resource")
    cli.confirm(f"This removes {removes} for good. To go ahead, type {name}:", word=name)
    return _write(cli, planned)


def _ask_about_namesakes(cli: Invocation, plan: Plan) -> Duplicates | None:
    clashes = [c.blocked for c in plan.changes if isinstance(c, Create) and c.namesakes and c.blocked]
    if not clashes:
        return None
    cli.screen.problems(notice(problem.message, location=problem.location) for problem in clashes)
    answer = cli.ask("[a]dopt what exists, create [d]uplicates, or [N]either?")
    choices = {("a", "adopt"): Duplicates(adopt=True), ("d", "duplicates"): Duplicates(allow=True)}
    return next((choice for words, choice in choices.items() if answer in words), None)


def _is_approved(cli: Invocation, plan: Plan, detail: bool, verbose: bool) -> bool:
    while True:
        cli.screen.out.say()
        answer = cli.ask(f"Apply {count(len(plan.changes), 'change')}? [y]es, [N]o, [d]etails:")
        if answer not in ("d", "details"):
            return answer in ("y", "yes")
        detail = not detail
        cli.screen.out.say()
        show_plan(cli.screen.out, plan, detail=detail, verbose=verbose)


def _write(cli: Invocation, planned: Planned) -> ExitCode:
    out, rows = cli.screen.out, ExitStack()

    def begin(writing: Writing) -> None:
        show: Callable[[Any], None] = rows.enter_context(live_outcomes(out, writing.changes))
        for kind in (Applied, NotNeeded, Failed, Skipped):
            cli.on(kind, show)

    def end(written: Written) -> None:
        rows.close()
        layout = cli.checkout.layout
        show_totals(out, written.outcomes, layout.relative(layout.lockfile) if written.is_saved else "")

    async def until_signalled() -> ExitCode:
        work = asyncio.create_task(apply(cli.checkout, planned))
        with rows, on_interrupt(lambda: work.get_loop().call_soon_threadsafe(work.cancel)):
            try:
                await work
            except asyncio.CancelledError:
                return ExitCode.INTERRUPTED
        return ExitCode.DONE

    cli.on(Writing, begin)
    cli.on(Written, end)
    return cli.run(until_signalled())
