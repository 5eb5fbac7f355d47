"""The steps of `ant import`: read the resources and what they refer to, then write their files."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from ant_cli.api import resources, skills
from ant_cli.api.client import Api, Query
from ant_cli.api.errors import explained
from ant_cli.commands.edit.file_changes import DRY_RUN, editing_context, write_changes
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.editing.imports import Stored, plan_import
from ant_cli.editing.sites import targets
from ant_cli.editing.skill_files import StoredSkill
from ant_cli.kinds import KINDS, SKILL, VAULT, Kind, kind_of_id
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import read_lockfile
from ant_cli.reconcile.read.survey import survey
from ant_cli.reconcile.records import version_of
from ant_cli.values import JsonObject
from ant_cli.views.file_diff import show_imports
from ant_cli.views.text import count, display_path


def run_import(options: Options, ids: Sequence[str], *, everything: bool, dry_run: bool) -> ExitCode:
    context = editing_context(options, "import")
    screen, layout = context.screen, context.layout
    named = _kinds_by_id(ids, everything)
    lock = read_lockfile(layout.lockfile)
    tracked = {entry.id: key for key, entry in lock.entries.items()}
    screen.problems(notice(f"{id_} is already tracked, as {tracked[id_]}") for id_ in named if id_ in tracked)

    with context.connect() as connection, explained("read the resources"):
        api, run = connection.api, connection.run
        found = run(survey(api, Project(layout, {}, ()), lock, force=False))
        untracked = {id_: kind for id_, kind in named.items() if id_ not in tracked}
        roots = run(_list_all(api) if everything else _read_named(api, untracked))
        live = run(_with_references(api, roots, tracked))

    changes = plan_import(layout, lock.entries, live)
    if not changes.entries:
        screen.out.say("Nothing to import.")
        return ExitCode.DONE
    if not dry_run:
        write_changes(context, lock, changes, found.origin)
    show_imports(screen.out, changes, layout)
    done = f"Imported {count(len(changes.entries), 'resource')}. Saved {display_path(layout.lockfile)}."
    screen.out.say(DRY_RUN if dry_run else done)
    screen.problems([*found.warnings, *changes.notes])
    if any(entry and entry.kind is VAULT for entry in changes.entries.values()):
        screen.problems([notice("a vault's credentials cannot be read, so they stay on the server alone")])
    return ExitCode.DONE


async def read_skill(api: Api, stored: JsonObject, version: str) -> StoredSkill | None:
    name, files = await asyncio.gather(
        skills.read_name(api, stored["id"], version), skills.read_files(api, stored["id"], version)
    )
    return None if files is None else StoredSkill(name or "", str(stored.get("display_name") or ""), files)


def _kinds_by_id(ids: Sequence[str], everything: bool) -> dict[str, Kind]:
    if bool(ids) == everything:
        raise failure("give either ids or --all", "as in `ant import agent_01…`, or `ant import --all`")
    prefixes = ", ".join(f"{kind.id_prefix}_" for kind in KINDS.values())
    remedy = f"an id is one of {prefixes} and 24 letters and digits"
    if problems := [Problem(f"{text} is not an id", remedy) for text in ids if not kind_of_id(text)]:
        raise Failure(*problems)
    return {text: kind for text in ids if (kind := kind_of_id(text))}


async def _list_all(api: Api) -> list[Stored]:
    async def of_kind(kind: Kind) -> list[Stored]:
        query: Query = {"source": "custom"} if kind is SKILL else {}
        return [_stored(kind, body) for body in await api.listing(kind.route, kind.beta, query, None)]

    return [stored for found in await asyncio.gather(*map(of_kind, KINDS.values())) for stored in found]


async def _read_named(api: Api, kinds: Mapping[str, Kind]) -> list[Stored]:
    found, problems = await _read(api, kinds), []
    for id_ in kinds:
        if id_ not in found:
            remedy = "check the id, and that the credentials are for the right workspace"
            problems.append(Problem(f"{id_} does not exist on the server", remedy))
        elif found[id_].body.get("archived_at"):
            problems.append(Problem(f"{id_} is archived", "leave it out; it can never be updated again"))
    if problems:
        raise Failure(*problems)
    return list(found.values())


async def _with_references(api: Api, roots: list[Stored], tracked: Collection[str]) -> dict[str, Stored]:
    """What is tracked is read for its version, but what it refers to is its own file's business."""
    seen = {stored.id: stored for stored in roots}
    asked = set(seen)
    while roots:
        wanted = {
            id_: KINDS[site.target]
            for stored in roots
            if stored.id not in tracked
            for site, id_, _ in targets(stored.kind, stored.body)
            if id_ not in asked
        }
        asked |= wanted.keys()
        roots = [
            stored for stored in (await _read(api, wanted)).values() if not stored.body.get("archived_at")
        ]
        seen |= {stored.id: stored for stored in roots}
    new_skills = (s for s in seen.values() if s.kind is SKILL and s.id not in tracked)
    return seen | {s.id: s for s in await asyncio.gather(*(_with_files(api, s) for s in new_skills))}


async def _read(api: Api, kinds: Mapping[str, Kind]) -> dict[str, Stored]:
    bodies = await asyncio.gather(*(resources.read(api, kind, id_) for id_, kind in kinds.items()))
    return {id_: _stored(kinds[id_], body) for id_, body in zip(kinds, bodies, strict=True) if body}


def _stored(kind: Kind, body: JsonObject) -> Stored:
    body = resources.with_id(body)
    return Stored(kind, skills.with_current_names(body) if kind is SKILL else body)


async def _with_files(api: Api, stored: Stored) -> Stored:
    skill = await read_skill(api, stored.body, version_of(SKILL, stored.body))
    if skill is None:
        raise failure(f"could not download the files of {stored.id}", "run again with --debug to see why")
    return Stored(SKILL, stored.body, skill)
