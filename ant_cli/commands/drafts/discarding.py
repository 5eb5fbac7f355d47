"""`ant drafts list` and `ant drafts discard`. Both go by what the server holds."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress

from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.drafts.files import draft_name, ids_in_lockfiles
from ant_cli.commands.drafts.pushing import locked_index
from ant_cli.kinds import DEPLOYMENT
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure, notice
from ant_cli.project.lockfile import Lockfile, read_lockfile
from ant_cli.quantities import parse_moment
from ant_cli.reconcile.drafts import COPIED_KINDS, StoredDraft, checked_name, plan_discard, stored_drafts
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.lookups import read_kinds
from ant_cli.reconcile.read.survey import read_at_origin
from ant_cli.reconcile.write.execute import Ledger, execute_quietly
from ant_cli.values import parse_time
from ant_cli.views import drafts as view
from ant_cli.views.text import count

_CLOCK_ERROR_SECONDS = 2


@connected
async def list_drafts(connection: Connection) -> None:
    view.show_drafts(connection.screen, (await _read(connection))[0])


@connected
async def discard(connection: Connection, names: Sequence[str], older_than: str | None, yes: bool) -> None:
    screen, context = connection.screen, connection.context
    by_age = older_than is not None
    names = list(map(checked_name, names)) if names or by_age else [draft_name(context, None)]
    drafts, others = await _read(connection)
    # The server tells its time only to the second, but it guards against a local clock that is far ahead.
    now = min(time.time(), connection.api.server_time() + _CLOCK_ERROR_SECONDS)
    cutoff = math.inf if older_than is None else parse_moment(older_than, now)
    chosen = [
        d for d in drafts if (d.name in names or not names) and (parse_time(d.updated_at) or now) < cutoff
    ]
    # No error, since a pull request with no edits to the team has no draft to discard.
    screen.problems(
        notice(f"there is no draft called {n}") for n in names if all(n != d.name for d in drafts)
    )
    if not chosen:
        return screen.out.say("Nothing to discard.")
    plans = {draft.name: plan_discard(context.layout, draft.copies, others) for draft in chosen}
    view.show_copies(screen, chosen)
    if blocks := [problem for plan in plans.values() for problem in plan.blocks]:
        raise Failure(*blocks)
    what = f"{count(len(chosen), 'draft')} of {count(sum(len(draft.copies) for draft in chosen), 'resource')}"
    if not yes:
        screen.confirm(f"Discard {what}, for good?")
    await asyncio.gather(*(_remove(connection, name, plan) for name, plan in plans.items()))
    return screen.out.say(f"Discarded {what}.")


async def discard_draft(connection: Connection, name: str) -> None:
    drafts, others = await _read(connection)
    copies = [copy for draft in drafts if draft.name == name for copy in draft.copies]
    plan = plan_discard(connection.context.layout, copies, others)
    if plan.blocks:
        raise Failure(*plan.blocks)
    await _remove(connection, name, plan)


async def _read(connection: Connection) -> tuple[list[StoredDraft], list[Remote]]:
    """The drafts, and everything else that may refer to a copy."""
    context, api = connection.context, connection.api
    lock, tracked = read_lockfile(context.layout.lockfile), ids_in_lockfiles(context)
    with explained("list the drafts"):
        found, _, _ = await read_at_origin(
            api, lock, context.layout, lambda: read_kinds(api, (*COPIED_KINDS, DEPLOYMENT))
        )
    copies = {r.id: r for r in found or () if r.draft and r.kind in COPIED_KINDS and r.id not in tracked}
    return stored_drafts(copies.values()), [remote for remote in found or () if remote.id not in copies]


async def _remove(connection: Connection, name: str, plan: Plan) -> None:
    async with locked_index(connection.context.layout, name) as layout:
        ledger = Ledger(Lockfile(entries=dict(plan.known.entries)), layout, plan)
        await execute_quietly(plan, connection.api, ledger)
        for path in (layout.lockfile, layout.state_file("lock")):
            with suppress(OSError):
                path.unlink()
