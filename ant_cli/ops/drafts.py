"""Pushing, listing and discarding drafts. A push is an apply of marked copies; the server is the record."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Collection, Container, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from filelock import AsyncFileLock, Timeout

from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint
from ant_cli.kinds import AGENT, DEPLOYMENT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.draft_files import (
    checked_copies,
    draft_name,
    find_environment,
    find_file,
    ids_in_lockfiles,
    load_files,
)
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile, Origin
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.quantities import parse_moment
from ant_cli.reconcile.drafts import (
    COPIED_KINDS,
    StoredDraft,
    as_session,
    checked_name,
    drifted_keys,
    plan_copies,
    plan_discard,
    stored_drafts,
    with_kept_settings,
)
from ant_cli.reconcile.execute import Applied, Ledger, execute_quietly
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.drafts import find_copies, index_layout, read_index
from ant_cli.reconcile.read.lookups import read_kinds, read_referrers, read_tracked
from ant_cli.reconcile.read.survey import read_at_origin
from ant_cli.reconcile.records import recorded_pin
from ant_cli.values import JsonObject, parse_time

_LONGEST_WAIT_SECONDS = 120
_CLOCK_ERROR_SECONDS = 2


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


@dataclass(frozen=True)
class Discard:
    draft: StoredDraft
    plan: Plan


async def push_draft(checkout: Checkout, project: Project, name: str, *, is_new: bool = False) -> Draft:
    """A name that `is_new` has no copies yet, so the workspace is not searched for any."""
    lock = checkout.lock
    # What is wrong with the files comes before any request.
    draft = checked_copies(lock, project, name)
    api = checkout.connect(project)
    tracked = {key: lock.entries[key] for key in project.resources if key in lock.entries}
    deployed = {key: recorded_pin(entry) for key, entry in tracked.items()}
    copiable = {key: entry for key, entry in tracked.items() if entry.kind in COPIED_KINDS}
    at_origin = partial(read_at_origin, api, lock, checkout.layout)
    find = partial(find_copies, api, name=name, tracked_ids=ids_in_lockfiles(checkout), is_new=is_new)
    if not draft.resources:
        with explained("read what is deployed"):
            unedited, _, _ = await at_origin(lambda: read_tracked(api, copiable, ()))
        if not drifted_keys(copiable, unedited or {}):
            return Draft(name, deployed)

    async with locked_index(checkout.layout, name) as layout:
        index = read_index(layout)
        with explained(f"read the draft {name}"):
            # Both in one round trip. The copies are looked for again only if it shows a reason to.
            read, origin, _ = await at_origin(
                lambda: asyncio.gather(read_tracked(api, copiable, ()), find(draft, index=index))
            )
            assert read, "only a lenient read goes without"
            originals, found = read
            # The emulator's port is new every time, so its index records no origin.
            origin = Origin() if checkout.options.local else origin
            if drifted := drifted_keys(copiable, originals):
                draft = checked_copies(lock, project, name, drifted)
                said = "changed on the server, so the draft has a copy of its file"
                checkout.warn(notice(f"{said}: {join_names(sorted(drifted))}"))
            # An index of another workspace says nothing of this one.
            is_foreign = index.origin not in (Origin(), origin)
            if drifted or is_foreign:
                found = await find(draft, index=Lockfile() if is_foreign else index)
        checkout.warn(*draft.problems)
        plan, outgrown = plan_copies(with_kept_settings(draft, originals), found.known)
        if plan.blocks:
            raise Failure(*plan.blocks)
        if outgrown:
            await _retire(checkout, outgrown.values())
        entries = {key: entry for key, entry in found.index.entries.items() if key not in outgrown}
        ledger = Ledger(replace(found.index, entries=entries, origin=origin), layout, plan)
        outcomes = await execute_quietly(plan, checkout.api, ledger)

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


async def _retire(checkout: Checkout, copies: Collection[Remote]) -> None:
    """With a discard's guards, since archiving an agent also archives the deployments that run it."""
    api, tracked_ids = checkout.api, ids_in_lockfiles(checkout)
    with explained("replace a copy that no update can make equal to its file"):
        referrers = await read_referrers(api, {copy.kind for copy in copies})
        users = [remote for remote in referrers if not remote.draft or remote.id in tracked_ids]
        if blocks := plan_discard(checkout.layout, copies, users).blocks:
            said = "a copy has to be replaced, since no update can take back a setting that it has"
            raise Failure(Problem(said, "use another --draft-name"), *blocks)
        await asyncio.gather(*(endpoint(api, copy.kind).remove(copy.id) for copy in copies))


async def push(
    checkout: Checkout, agent: str, name: str | None, environment: str | None
) -> tuple[Draft, Pin, str | None]:
    """Also the agent to run, and the id of its environment."""
    key = find_file(checkout, agent, AGENT)
    in_environment = None
    # A preview needs only the agent, so an environment that cannot be told is no obstacle.
    with nullcontext() if environment else suppress(Failure):
        in_environment = find_environment(checkout, key, environment)
    _, draft = await _push_files(checkout, name, key, in_environment)
    return draft, draft.pins[key], in_environment and draft.id_of(in_environment)


async def push_for_session(
    checkout: Checkout,
    key: str,
    kind: Kind,
    name: str | None,
    environment: str | None,
    granted: Container[str],
) -> tuple[Pin, str, JsonObject]:
    """The agent and the environment to start, and for a deployment its other settings."""
    if kind is AGENT:
        in_environment = find_environment(checkout, key, environment)
        _, draft = await _push_files(checkout, name, key, in_environment)
        return draft.pins[key], draft.id_of(in_environment), {}
    other = environment and find_environment(checkout, key, environment)
    project, draft = await _push_files(checkout, name, key, other)
    body = project.resources[key].body(draft.pins)
    settings, notes = as_session(project.resources[key], body, granted, checkout.tracked.keys_by_id)
    checkout.warn(*notes)
    agent = Pin(body["agent"]["id"], body["agent"].get("version"))
    return agent, draft.id_of(other) if other else body["environment_id"], settings


async def _push_files(checkout: Checkout, name: str | None, *keys: str | None) -> tuple[Project, Draft]:
    project = load_files(checkout, *keys)
    draft = await push_draft(checkout, project, draft_name(checkout, name))
    checkout.emit(draft)
    return project, draft


async def list_drafts(checkout: Checkout) -> list[StoredDraft]:
    return (await _read(checkout))[0]


async def plan_discards(checkout: Checkout, names: Sequence[str], older_than: str | None) -> list[Discard]:
    by_age = older_than is not None
    names = list(map(checked_name, names)) if names or by_age else [draft_name(checkout, None)]
    drafts, others = await _read(checkout)
    # The server tells its time only to the second, but it guards against a local clock that is far ahead.
    now = min(time.time(), checkout.api.server_time() + _CLOCK_ERROR_SECONDS)
    cutoff = math.inf if older_than is None else parse_moment(older_than, now)
    chosen = [
        d for d in drafts if (d.name in names or not names) and (parse_time(d.updated_at) or now) < cutoff
    ]
    # No error, since a pull request with no edits to the team has no draft to discard.
    checkout.warn(
        *(notice(f"there is no draft called {n}") for n in names if all(n != d.name for d in drafts))
    )
    return [Discard(draft, plan_discard(checkout.layout, draft.copies, others)) for draft in chosen]


async def discard(checkout: Checkout, discards: Sequence[Discard]) -> None:
    await asyncio.gather(*(_remove(checkout, it.draft.name, it.plan) for it in discards))


async def discard_draft(checkout: Checkout, name: str) -> None:
    drafts, others = await _read(checkout)
    copies = [copy for draft in drafts if draft.name == name for copy in draft.copies]
    plan = plan_discard(checkout.layout, copies, others)
    if plan.blocks:
        raise Failure(*plan.blocks)
    await _remove(checkout, name, plan)


async def _read(checkout: Checkout) -> tuple[list[StoredDraft], list[Remote]]:
    """The drafts, and everything else that may refer to a copy."""
    api, lock, tracked = checkout.api, checkout.lock, ids_in_lockfiles(checkout)
    with explained("list the drafts"):
        found, _, _ = await read_at_origin(
            api, lock, checkout.layout, lambda: read_kinds(api, (*COPIED_KINDS, DEPLOYMENT))
        )
    copies = {r.id: r for r in found or () if r.draft and r.kind in COPIED_KINDS and r.id not in tracked}
    return stored_drafts(copies.values()), [remote for remote in found or () if remote.id not in copies]


async def _remove(checkout: Checkout, name: str, plan: Plan) -> None:
    async with locked_index(checkout.layout, name) as layout:
        ledger = Ledger(Lockfile(entries=dict(plan.known.entries)), layout, plan)
        await execute_quietly(plan, checkout.api, ledger)
        for path in (layout.lockfile, layout.state_file("lock")):
            with suppress(OSError):
                path.unlink()
