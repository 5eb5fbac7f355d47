"""Pushing a draft: a pure change to the loaded project, and then an apply's planner and writer."""

import asyncio
import getpass
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import AsyncFileLock, Timeout

from ant_cli.api.endpoints import endpoint
from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.deploy.validate import Faults
from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind, kind_of_id
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure, Location, Severity, failure, has_errors
from ant_cli.project.discover import Files, is_candidate, untracked_keys
from ant_cli.project.git import git
from ant_cli.project.layout import Layout, absolute
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry, Lockfile, Origin
from ant_cli.project.names import environment_of, find_key
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Unchanged, Update
from ant_cli.reconcile.drafts import (
    as_draft,
    as_session,
    checked_name,
    default_name,
    unapplied,
    with_kept_settings,
)
from ant_cli.reconcile.journal import read_intents
from ant_cli.reconcile.plan.planner import Plan, make_plan
from ant_cli.reconcile.read.drafts import FoundDraft, find_copies, index_layout, read_index
from ant_cli.reconcile.read.origin import origin_problems
from ant_cli.reconcile.read.survey import read_at_origin
from ant_cli.reconcile.records import recorded_pin
from ant_cli.reconcile.recovery import Recovery
from ant_cli.reconcile.write.execute import Ledger, execute_quietly
from ant_cli.reconcile.write.outcomes import Applied
from ant_cli.values import JsonObject
from ant_cli.views import drafts as view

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


@connected
async def push(connection: Connection, agent: str, name: str | None, environment: str | None) -> None:
    context = connection.context
    key = find_file(context, agent, AGENT)
    place = None
    # A preview needs only the agent, so an environment that cannot be told is no obstacle.
    with nullcontext() if environment else suppress(Failure):
        place = find_environment(context, key, environment)
    _, draft = await _push_files(connection, name, key, place)
    copies = {key: draft.pins[key] for key in draft.copied}
    view.show_pushed(connection.screen, draft.name, draft.pins[key], place and draft.id_of(place), copies)


async def push_for_session(
    connection: Connection, key: str, kind: Kind, name: str | None, environment: str | None
) -> tuple[Pin, str, JsonObject]:
    """The agent and the environment to start, and for a deployment its other settings."""
    if kind is AGENT:
        place = find_environment(connection.context, key, environment)
        _, draft = await _push_files(connection, name, key, place)
        return draft.pins[key], draft.id_of(place), {}
    other = environment and find_environment(connection.context, key, environment)
    project, draft = await _push_files(connection, name, key, other)
    body = project.resources[key].body(draft.pins)
    settings, notes = as_session(project.resources[key], body)
    connection.screen.problems(notes)
    agent = Pin(body["agent"]["id"], body["agent"].get("version"))
    return agent, draft.id_of(other) if other else body["environment_id"], settings


async def _push_files(connection: Connection, name: str | None, *keys: str | None) -> tuple[Project, Draft]:
    context = connection.context
    lock, project = load_files(context, *keys)
    draft = await push_draft(connection, lock, project, draft_name(context, name))
    view.show_copied(connection.screen, draft.name, draft.copied, draft.written)
    return project, draft


def draft_name(context: Context, given: str | None) -> str:
    if given is not None:
        return checked_name(given)
    user, root = "", context.layout.root
    # In a container, the user may have no name.
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    return default_name(
        user, root.name, (git(root, "symbolic-ref", "--short", "--quiet", "HEAD") or "").strip()
    )


def find_file(context: Context, text: str, *kinds: Kind) -> str:
    """The key of the file that `text` names, tracked or not."""
    layout, tracked = context.layout, context.tracked.entries
    with suppress(Failure):
        return find_key(text, layout, tracked, *kinds)
    if kind_of_id(text):
        raise failure(f"a draft is made from files, and no tracked file has the id {text}", "give a path")
    path = absolute(Path.cwd(), text)
    named = {layout.key_for(path): Entry(Files(layout).kind_of(path), "")} if is_candidate(path) else {}
    return find_key(text, layout, {**(named or _untracked(layout)), **tracked}, *kinds)


def find_environment(context: Context, agent: str, named: str | None) -> str:
    """A file's key, or an id that no file has."""
    if not named:
        return default_environment(context, agent)
    is_foreign_id = kind_of_id(named) is ENVIRONMENT and named not in context.tracked.keys_by_id
    return named if is_foreign_id else find_file(context, named, ENVIRONMENT)


def default_environment(context: Context, agent: str) -> str:
    """A file that has not been applied counts only where none has."""
    tracked = context.tracked.entries
    has_one = any(entry.kind is ENVIRONMENT for entry in tracked.values())
    return environment_of(agent, tracked if has_one else _untracked(context.layout))


def load_files(context: Context, *keys: str | None) -> tuple[Lockfile, Project]:
    paths = [str(context.layout.path_for(key)) for key in keys if key and not kind_of_id(key)]
    return context.load(paths, with_tracked=False)


def checked_copies(lock: Lockfile, project: Project, name: str) -> Project:
    """What a push would copy. It makes no request, and raises whatever is wrong with the files."""
    draft = as_draft(project, lock.entries, name)
    used = {*draft.resources, *(key for key, file in project.resources.items() if file.kind is DEPLOYMENT)}
    faults = [*Faults(project, enabled=bool(used)).given(used), *unapplied(project, lock.entries)]
    if has_errors(faults):
        raise Failure(*faults)
    return replace(
        draft, problems=[p for p in (*project.problems, *faults) if p.severity is Severity.WARNING]
    )


async def push_draft(
    connection: Connection, lock: Lockfile, project: Project, name: str, *, is_new: bool = False
) -> Draft:
    """A name that `is_new` has no copies yet, so the workspace is not searched for any."""
    context, draft = connection.context, checked_copies(lock, project, name)
    here = Origin(connection.api.credentials.base_url)
    if problems := origin_problems(lock, here, Location(context.layout.lockfile)):
        raise Failure(*problems)
    deployed = {key: recorded_pin(lock.entries[key]) for key in project.resources if key in lock.entries}
    if not draft.resources:
        return Draft(name, deployed)
    connection.screen.problems(draft.problems)
    connection.know_of(draft)
    layout = index_layout(context.layout, name)
    layout.make_state_folder()
    try:
        # Two runs that start together would otherwise both create each copy.
        async with AsyncFileLock(layout.state_file("lock"), timeout=_LONGEST_WAIT_SECONDS):
            with explained(f"read the draft {name}"):
                plan, index = await _plan(connection, lock, draft, name, is_new)
            ledger = Ledger(index, layout, plan)
            outcomes = await execute_quietly(plan, connection.api, ledger)
    except Timeout:
        raise failure(
            f"another ant is still pushing the draft {name}", "let it finish, then run again"
        ) from None
    copies = {key: recorded_pin(index.entries[key]) for key in draft.resources}
    return Draft(
        name, deployed | copies, list(copies), [o.change.key for o in outcomes if isinstance(o, Applied)]
    )


async def _plan(
    connection: Connection, lock: Lockfile, draft: Project, name: str, is_new: bool
) -> tuple[Plan, Lockfile]:
    api, context = connection.api, connection.context
    layout = index_layout(context.layout, name)
    index, tracked_ids = read_index(layout), {*context.tracked.keys_by_id, *context.ids_tracked_elsewhere()}
    originals = {key: lock.entries[key] for key in draft.resources if key in lock.entries}

    async def read() -> tuple[FoundDraft, list[Remote | None]]:
        stored = asyncio.gather(*(endpoint(api, entry.kind).read(entry.id) for entry in originals.values()))
        return await asyncio.gather(find_copies(api, draft, name, index, tracked_ids, is_new=is_new), stored)

    if context.options.local:
        result, origin = await read(), Origin()
    else:
        checked, origin, _ = await read_at_origin(api, lock, context.layout, read)
        # An index of another workspace says nothing of this one.
        is_foreign, index = index.origin not in (Origin(), origin), Lockfile()
        result = await read() if is_foreign or checked is None else checked
    found, stored = result
    deployed = dict(zip(originals, stored, strict=True))
    draft = replace(
        draft, resources={k: with_kept_settings(r, deployed.get(k)) for k, r in draft.resources.items()}
    )
    pending = {
        intent.key: intent for intent in read_intents(layout.state_file("journal"), found.index.entries)
    }
    known = replace(found.known, recovery=Recovery(pending=pending))

    plan = make_plan(draft, known, prune=False, force=True)
    # No update can take such a setting back, so the copy that has one gives way to a new one.
    if stuck := {
        c.key: c.remote
        for c in (*plan.changes, *plan.unchanged)
        if isinstance(c, Update | Unchanged) and c.stays
    }:
        await asyncio.gather(*(endpoint(api, remote.kind).remove(remote.id) for remote in stuck.values()))
        entries = {key: entry for key, entry in known.entries.items() if key not in stuck}
        plan = make_plan(draft, replace(known, entries=entries), prune=False, force=True)
    if plan.blocks:
        raise Failure(*plan.blocks)
    kept = {key: entry for key, entry in found.index.entries.items() if key not in stuck}
    return plan, replace(found.index, origin=origin, entries=kept)


def _untracked(layout: Layout) -> dict[str, Entry]:
    """As entries with no id, so that they are looked up by name like the tracked."""
    files, entries = Files(layout), {}
    for key in untracked_keys(layout, ()):
        with suppress(Failure):
            entries[key] = Entry(files.kind_of(layout.path_for(key)), "")
    return entries
