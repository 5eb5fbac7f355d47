"""Pushing a draft: a pure change to the loaded project, and then an apply's planner and writer."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from filelock import AsyncFileLock, Timeout

from ant_cli.api.endpoints import endpoint
from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection
from ant_cli.commands.drafts.files import checked_copies, ids_in_lockfiles
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile, Origin
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.reconcile.drafts import COPIED_KINDS, drifted_keys, plan_copies, plan_discard, with_kept_settings
from ant_cli.reconcile.read.drafts import find_copies, index_layout, read_index
from ant_cli.reconcile.read.lookups import read_pinners, read_tracked
from ant_cli.reconcile.read.survey import read_at_origin
from ant_cli.reconcile.records import recorded_pin
from ant_cli.reconcile.write.execute import Ledger, execute_quietly
from ant_cli.reconcile.write.outcomes import Applied

_LONGEST_WAIT_SECONDS = 120


@dataclass(frozen=True)
class Draft:
    name: str
    # By key: the copy, or else what is deployed.
    pins: Mapping[str, Pin]
    copied: Sequence[str] = ()
    # The copies that were not as their files say already.
    written: Sequence[str] = ()

    def id_of(self, key_or_id: str) -> str:
        return self.pins[key_or_id].id if key_or_id in self.pins else key_or_id


async def push_draft(
    connection: Connection, lock: Lockfile, project: Project, name: str, *, is_new: bool = False
) -> Draft:
    """A name that `is_new` has no copies yet, so the workspace is not searched for any."""
    context, api = connection.context, connection.api
    # What is wrong with the files comes before any request.
    draft = checked_copies(lock, project, name)
    connection.know_of(project)
    tracked = {key: lock.entries[key] for key in project.resources if key in lock.entries}
    deployed = {key: recorded_pin(entry) for key, entry in tracked.items()}
    copiable = {key: entry for key, entry in tracked.items() if entry.kind in COPIED_KINDS}
    with explained("read what is deployed"):
        read, origin, _ = await read_at_origin(
            api, lock, context.layout, lambda: read_tracked(api, copiable, ())
        )
    originals = read or {}
    if drifted := drifted_keys(copiable, originals):
        draft = checked_copies(lock, project, name, drifted)
        said = f"changed on the server, so the draft has a copy of its file: {join_names(sorted(drifted))}"
        connection.screen.problems([notice(said)])
    if not draft.resources:
        return Draft(name, deployed)
    connection.screen.problems(draft.problems)

    async with locked_index(context.layout, name) as layout:
        # The emulator's port is new every time, so its index records no origin.
        origin, index = Origin() if context.options.local else origin, read_index(layout)
        # An index of another workspace says nothing of this one.
        index = replace(index if index.origin in (Origin(), origin) else Lockfile(), origin=origin)
        with explained(f"read the draft {name}"):
            found = await find_copies(api, draft, name, index, ids_in_lockfiles(context), is_new=is_new)
        plan, outgrown = plan_copies(with_kept_settings(draft, originals), found.known)
        if plan.blocks:
            raise Failure(*plan.blocks)
        if outgrown:
            await _retire(connection, outgrown.values())
        entries = {key: entry for key, entry in found.index.entries.items() if key not in outgrown}
        ledger = Ledger(replace(found.index, entries=entries), layout, plan)
        outcomes = await execute_quietly(plan, connection.api, ledger)

    copies = {key: recorded_pin(ledger.lock.entries[key]) for key in draft.resources}
    written = {outcome.change.key for outcome in outcomes if isinstance(outcome, Applied)}
    return Draft(name, deployed | copies, list(copies), [key for key in copies if key in written])


@asynccontextmanager
async def locked_index(project: Layout, name: str) -> AsyncIterator[Layout]:
    """Two runs that start together would otherwise both create a copy, or one use what the other removes."""
    layout = index_layout(project, name)
    layout.make_state_folder()
    try:
        async with AsyncFileLock(layout.state_file("lock"), timeout=_LONGEST_WAIT_SECONDS):
            yield layout
    except Timeout:
        remedy = "let it finish, then run again"
        raise failure(f"another ant is still writing the draft {name}", remedy) from None


async def _retire(connection: Connection, copies: Collection[Remote]) -> None:
    """With a discard's guards, since archiving an agent also archives the deployments that run it."""
    api, tracked_ids = connection.api, ids_in_lockfiles(connection.context)
    with explained("replace a copy that no update can make equal to its file"):
        pinners = await read_pinners(api, {copy.kind for copy in copies})
        users = [remote for remote in pinners if not remote.draft or remote.id in tracked_ids]
        if blocks := plan_discard(connection.context.layout, copies, users).blocks:
            said = "a copy has to be replaced, since no update can take back a setting that it has"
            raise Failure(Problem(said, "use another --draft-name"), *blocks)
        await asyncio.gather(*(endpoint(api, copy.kind).remove(copy.id) for copy in copies))
