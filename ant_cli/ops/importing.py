"""Importing: write the files for stored resources and what they refer to, or for Claude Code subagents."""

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from ant_cli.api.client import Api
from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint
from ant_cli.editing.changes import Changes
from ant_cli.editing.imports import plan_import
from ant_cli.editing.subagent_files import read_subagents
from ant_cli.editing.subagents import convert_subagents
from ant_cli.kinds import KINDS, VAULT, Kind, kind_of_id
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import looks_like_path
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.file_changes import check_may_edit, write_changes
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.loader import Project
from ant_cli.reconcile.read.lookups import read_kinds
from ant_cli.reconcile.read.survey import survey
from ant_cli.redaction import mask_value


def names_files(checkout: Checkout, sources: Sequence[str], *, everything: bool) -> bool:
    ids = [text for text in sources if kind_of_id(text)]
    others = (text for text in sources if text not in ids)
    has_paths = any(looks_like_path(text) or os.path.exists(checkout.layout.cwd / text) for text in others)
    if has_paths and (ids or everything):
        raise failure("paths cannot be imported together with ids or --all", "run the command once for each")
    return has_paths


def import_subagents(checkout: Checkout, paths: Sequence[str], *, dry_run: bool) -> Changes:
    check_may_edit(checkout, "import")
    subagents, skipped = read_subagents(checkout.layout.cwd, paths)
    changes = convert_subagents(checkout.layout, subagents)
    changes.notes += skipped
    if not dry_run:
        write_changes(checkout, changes)
    return changes


async def import_resources(
    checkout: Checkout, ids: Sequence[str], *, everything: bool, dry_run: bool
) -> Changes:
    check_may_edit(checkout, "import", from_server=True)
    layout = checkout.layout
    named = _kinds_by_id(ids, everything)
    lock = checkout.lock
    tracked = {entry.id: key for key, entry in lock.entries.items()}
    checkout.warn(
        *(notice(f"{id_} is already tracked, as {tracked[id_]}") for id_ in named if id_ in tracked)
    )
    elsewhere = {id_: name for id_, name in checkout.tracked_elsewhere.items() if id_ not in tracked}
    if foreign := [f"{id_} belongs to {elsewhere[id_]}" for id_ in named if id_ in elsewhere]:
        raise Failure(*(Problem(message, "leave it out; a resource has one lockfile") for message in foreign))

    with explained("read the resources"):
        api = checkout.api
        found = await survey(api, Project(layout, {}, ()), lock, force=False)
        untracked = {id_: kind for id_, kind in named.items() if id_ not in tracked}
        roots = await (read_kinds(api, KINDS.values()) if everything else _read_named(api, untracked))
        roots = [root for root in roots if not (everything and root.draft) and root.id not in elsewhere]
        live = await _with_references(api, roots, tracked, elsewhere)

    _refuse_copied_secrets(checkout, live.values())
    changes = plan_import(layout, lock.entries, live)
    if changes.entries and not dry_run:
        write_changes(checkout, changes, found.origin)
    changes.notes.extend(found.warnings)
    if any(entry and entry.kind is VAULT for entry in changes.entries.values()):
        changes.notes.append(notice("a vault's credentials cannot be read, so they stay on the server alone"))
    return changes


def _refuse_copied_secrets(checkout: Checkout, live: Iterable[Remote]) -> None:
    for copy in (stored for stored in live if stored.draft):
        if checkout.secrets.mask(copy.body) != mask_value(copy.body):
            message = f"{copy.id} is a copy in the draft {copy.draft}, and holds a value from `!env`"
            raise failure(message, "leave it out, and apply the file that it was made from")


def _kinds_by_id(ids: Sequence[str], everything: bool) -> dict[str, Kind]:
    if bool(ids) == everything:
        raise failure("give either ids or --all", "as in `ant import agent_01…`, or `ant import --all`")
    prefixes = ", ".join(f"{kind.id_prefix}_" for kind in KINDS.values())
    remedy = f"an id starts with one of {prefixes}, followed by letters and digits"
    if problems := [Problem(f"{text} is not an id", remedy) for text in ids if not kind_of_id(text)]:
        raise Failure(*problems)
    return {text: kind for text in ids if (kind := kind_of_id(text))}


async def _read_named(api: Api, kinds: Mapping[str, Kind]) -> list[Remote]:
    found, problems = await _read(api, kinds), []
    for id_ in kinds:
        if id_ not in found:
            remedy = "check the id, and that the credentials are for the right workspace"
            problems.append(Problem(f"{id_} does not exist on the server", remedy))
        elif not found[id_].is_live:
            problems.append(Problem(f"{id_} is archived", "leave it out; it can never be updated again"))
    if problems:
        raise Failure(*problems)
    return list(found.values())


async def _with_references(
    api: Api, roots: list[Remote], tracked: Collection[str], elsewhere: Collection[str]
) -> dict[str, Remote]:
    """What is tracked is read for its version, but what it refers to is its own file's business."""
    seen = {stored.id: stored for stored in roots}
    asked = {*seen, *elsewhere}
    while roots:
        wanted = {
            id_: KINDS[site.target]
            for stored in roots
            if stored.id not in tracked
            for site, id_, _ in stored.kind.targets(stored.body)
            if id_ not in asked
        }
        asked |= wanted.keys()
        roots = [stored for stored in (await _read(api, wanted)).values() if stored.is_live]
        seen |= {stored.id: stored for stored in roots}
    whole = await asyncio.gather(
        *(endpoint(api, s.kind).whole(s) for s in seen.values() if s.id not in tracked)
    )
    return seen | {stored.id: stored for stored in whole}


async def _read(api: Api, kinds: Mapping[str, Kind]) -> dict[str, Remote]:
    found = await asyncio.gather(*(endpoint(api, kind).read(id_) for id_, kind in kinds.items()))
    return {stored.id: stored for stored in found if stored}
