"""`ant destroy`: a prune of a project that has no files."""

from dataclasses import replace

from ant_cli.commands.context import Context
from ant_cli.commands.deploy.writing import carry_out
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.problems import Location, failure
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import read_lockfile
from ant_cli.reconcile.journal import read_intents
from ant_cli.reconcile.plan.planner import plan_removal
from ant_cli.reconcile.read.survey import survey, tracked_elsewhere
from ant_cli.views.plan import show_plan
from ant_cli.views.text import count


def run_destroy(options: Options, *, yes: bool, dry_run: bool, force: bool) -> ExitCode:
    if not (options.target or options.lock_file):
        remedy = "add --target NAME or --lock-file FILE; the default target is never assumed"
        raise failure("say what is to be destroyed", remedy)
    context = Context(options)
    screen, layout, lock = context.screen, context.layout, read_lockfile(context.layout.lockfile)
    name = options.target or layout.lockfile.name
    if options.lock_file and not layout.lockfile.exists():
        raise failure("there is no such lockfile", "check the path", Location(layout.lockfile))
    intents = read_intents(layout.state_file("journal"), lock.entries)
    if not (lock.entries or intents):
        screen.out.say(f"Nothing to destroy: {name} tracks no resources.")
        return ExitCode.DONE

    with context.connect() as connection:
        nothing = Project(layout, {}, ())
        reading = survey(
            connection.api, nothing, lock, intents, force=force, prune=True, check_origin=not options.local
        )
        found = connection.run(reading)
        # An update whose reply was lost is no sign that the entry has the wrong id.
        claims = [claim for claim in found.known.recovery.claims if claim.entry.id in found.known.keys_by_id]
        known = replace(found.known.with_claims(claims), tracked_elsewhere=tracked_elsewhere(layout))
        plan = plan_removal(layout, known, f"part of {name}", force=force)
        screen.problems([*found.warnings, *plan.warnings])
        show_plan(screen.out, plan, detail=True, verbose=False)
        if dry_run or not plan.changes:
            return ExitCode.DONE
        if plan.blocks:
            raise failure("the plan is blocked, so nothing was destroyed")
        if not yes:
            question = (
                f"This removes {count(len(plan.changes), 'resource')} for good. To go ahead, type {name}:"
            )
            screen.confirm(question, word=name)
        with context.exclusive(lock):
            return carry_out(connection, plan, lock)
