"""Carrying out a plan, and planning the removal of all that a lockfile tracks."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ant_cli.ops.checkout import Checkout
from ant_cli.ops.plan import Planned
from ant_cli.problems import Failure, Location, Severity, failure, notice
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import refuse_disputes
from ant_cli.reconcile.changes import Change
from ant_cli.reconcile.execute import Execution, Ledger, Outcome, problems_of
from ant_cli.reconcile.journal import read_intents
from ant_cli.reconcile.plan.planner import Plan, plan_removal
from ant_cli.reconcile.read.survey import origin_to_record, survey
from ant_cli.reconcile.records import refreshed_entry

_STOPPING = notice("stopping once the writes in flight land; interrupt again to stop now")


@dataclass(frozen=True)
class Writing:
    """The writes begin. An `Outcome` follows for each, and then `Written`."""

    changes: Sequence[Change]


@dataclass(frozen=True)
class Written:
    outcomes: Sequence[Outcome]
    is_saved: bool


async def apply(checkout: Checkout, planned: Planned) -> Sequence[Outcome]:
    """A cancel lets the writes in flight land, so that their ids are saved. A second one abandons them."""
    plan = planned.plan
    if not plan.changes:
        _tidy_up(checkout, plan)
        return ()
    if plan.blocks:
        raise Failure(*plan.blocks)
    with checkout.exclusive():
        checkout.lock.origin = origin_to_record(checkout.lock, planned.origin)
        ledger = _open_ledger(checkout, plan)
        checkout.emit(Writing(plan.changes))
        execution = Execution(plan, checkout.api, ledger, checkout.emit)
        running = asyncio.create_task(execution.run())
        while not running.done():
            try:
                await asyncio.wait([running])
            except asyncio.CancelledError:
                checkout.warn(*([] if execution.interrupted else [_STOPPING]))
                execution.interrupt()
    outcomes = running.result()
    checkout.emit(Written(outcomes, is_saved=not ledger.problem))
    problems = problems_of(outcomes, ledger)
    if execution.interrupted:
        checkout.warn(*problems)
        raise asyncio.CancelledError
    if problems:
        raise Failure(*problems)
    return outcomes


def _open_ledger(checkout: Checkout, plan: Plan) -> Ledger:
    """A merge is saved first, with what the server showed about the entries that it left open."""
    lock, settled = checkout.lock, plan.known.entries
    ledger = Ledger(lock, checkout.layout, plan)
    if lock.is_merged:
        lock.entries.update({key: settled.get(key, it) for key, it in lock.entries.items() if it.rival})
        ledger.save()
        if ledger.problem:
            raise Failure(ledger.problem)
        location = Location(checkout.layout.lockfile)
        checkout.warn(notice("saved the merge of both sides", "`git add` it to end the conflict", location))
    return ledger


def _tidy_up(checkout: Checkout, plan: Plan) -> None:
    """With nothing to send, there may still be a merge or an edit to record, or a journal's note to end."""
    outdated, lock = plan.outdated_entries, checkout.lock
    if not (outdated or lock.is_merged or checkout.layout.state_file("journal").exists()):
        return
    try:
        with checkout.exclusive():
            ledger = _open_ledger(checkout, plan)
            for kept in outdated:
                lock.entries[kept.key] = refreshed_entry(plan.known.entries[kept.key], kept, plan.pins)
            if outdated:
                ledger.save()
            else:
                ledger.journal.compact()
    except Failure as error:
        if lock.is_merged:
            raise
        problems = error.problems
    else:
        problems = tuple(filter(None, [ledger.problem]))
    checkout.warn(*(replace(problem, severity=Severity.WARNING) for problem in problems))


async def plan_destroy(checkout: Checkout, *, force: bool) -> Planned | None:
    """A prune of a project that has no files. None if nothing is tracked."""
    options, layout, lock = checkout.options, checkout.layout, checkout.lock
    if options.lock_file and not layout.lockfile.exists():
        raise failure("there is no such lockfile", "check the path", Location(layout.lockfile))
    refuse_disputes(lock.entries, layout.lockfile)
    intents = read_intents(layout.state_file("journal"), lock.entries)
    if not (lock.entries or intents):
        return None
    nothing = Project(layout, {}, ())
    found = await survey(
        checkout.api, nothing, lock, intents, force=force, prune=True, check_origin=not options.local
    )
    # An update whose reply was lost is no sign that the entry has the wrong id.
    claims = [claim for claim in found.known.recovery.claims if claim.entry.id in found.known.keys_by_id]
    known = replace(found.known.with_claims(claims), tracked_elsewhere=checkout.tracked_elsewhere)
    plan = plan_removal(layout, known, f"part of {options.target or layout.lockfile.name}", force=force)
    return Planned(
        replace(plan, warnings=[*found.warnings, *plan.warnings]), lock.origin, layout.lockfile.name
    )
