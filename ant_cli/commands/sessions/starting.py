"""Starting a session, for `run` and for `sessions create`."""

import asyncio
import posixpath
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from ant_cli.api import files, resources
from ant_cli.api.errors import explained
from ant_cli.api.sessions import create_session
from ant_cli.commands.context import Connection
from ant_cli.commands.sessions.lookup import remember_session
from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.problems import Failure, Location, failure, warning
from ant_cli.project.lockfile import Origin, read_lockfile
from ant_cli.project.names import Tracked, find_key, join_names
from ant_cli.project.text_files import unreadable
from ant_cli.quantities import parse_cents
from ant_cli.reconcile.plan.planner import make_plan
from ant_cli.reconcile.read.origin import origin_problems
from ant_cli.reconcile.read.survey import read_known
from ant_cli.reconcile.records import edited_keys, recorded_pin
from ant_cli.values import JsonObject, value_at

_MINIMAL_ENVIRONMENT = "`config: {type: cloud, networking: {type: limited}}`"


@dataclass(frozen=True)
class SessionFlags:
    environment: str | None = None
    vaults: Sequence[str] = ()
    memory: Sequence[str] = ()
    files: Sequence[str] = ()
    budget: str | None = None
    title: str | None = None
    model: str | None = None
    system: str | None = None

    @property
    def any_given(self) -> bool:
        return any(astuple(self))


@dataclass(frozen=True)
class Subject:
    """The agent or deployment to run. One that is named by an untracked id has no key or version."""

    kind: Kind
    id: str
    key: str | None = None
    version: int | str | None = None


def user_message(text: str) -> JsonObject:
    return {"type": "user.message", "content": [{"type": "text", "text": text}]}


def budget_of(dollars: str) -> JsonObject:
    return {"type": "limit", "max_list_cost": {"amount": str(parse_cents(dollars)), "currency": "USD"}}


async def find_subject(connection: Connection, name: str) -> Subject:
    layout = connection.context.layout
    if (kind := kind_of_id(name)) in (AGENT, DEPLOYMENT) and kind:
        return Subject(kind, name)
    lock = read_lockfile(layout.lockfile)
    if problems := origin_problems(
        lock, Origin(connection.api.credentials.base_url), Location(layout.lockfile)
    ):
        raise Failure(*problems)
    key = find_key(name, layout, lock.entries, AGENT, DEPLOYMENT)
    await _warn_of_unapplied_edits(connection, key)
    entry = lock.entries[key]
    return Subject(entry.kind, entry.id, key, recorded_pin(entry).version)


async def start_session(
    connection: Connection, subject: Subject, flags: SessionFlags, message: str | None
) -> str:
    if subject.kind is DEPLOYMENT:
        session_id = await _start_trial(connection, subject, flags, message)
    else:
        body = await _session_body(connection, subject, flags)
        if message is not None:
            body["initial_events"] = [user_message(message)]
        gone = f"`{connection.options.command('apply', '--dry-run')}` shows whether the server still has it"
        with explained("start the session", {404: gone}):
            session_id = (await create_session(connection.api, body))["id"]
    remember_session(connection.context, session_id)
    return session_id


async def _start_trial(
    connection: Connection, subject: Subject, flags: SessionFlags, message: str | None
) -> str:
    if flags.any_given or message is not None:
        remedy = "it runs as its file says; edit the file, or run its agent in its place"
        raise failure("a deployment takes no message and no session flags", remedy)
    with explained("start a trial run"):
        run = await resources.operate_deployment(connection.api, subject.id, "run")
    if not run.get("session_id"):
        why = f"{value_at(run, 'error', 'message')} ({value_at(run, 'error', 'type')})"
        raise failure(
            f"the trial run started no session: {why}", "correct what it names, apply, and run again"
        )
    return str(run["session_id"])


async def _session_body(connection: Connection, subject: Subject, flags: SessionFlags) -> JsonObject:
    tracked = connection.tracked
    optional: JsonObject = {
        "environment_id": _environment(tracked, subject, flags.environment),
        "vault_ids": [tracked.id_of(vault, VAULT) for vault in flags.vaults],
        "budget": flags.budget and budget_of(flags.budget),
        "title": flags.title,
    }
    stores = [
        {"type": "memory_store", "memory_store_id": tracked.id_of(name, MEMORY_STORE)}
        for name in flags.memory
    ]
    # Uploads come last, so that a mistake in another flag leaves no file behind.
    optional["agent"] = await _agent(connection, subject, flags)
    optional["resources"] = [*stores, *await _mounted_files(connection, flags.files)]
    return {name: value for name, value in optional.items() if value}


def _environment(tracked: Tracked, subject: Subject, named: str | None) -> str:
    if named:
        return tracked.id_of(named, ENVIRONMENT)
    keys = [key for key, entry in tracked.entries.items() if entry.kind is ENVIRONMENT]
    beside = [key for key in keys if subject.key and posixpath.dirname(key) == posixpath.dirname(subject.key)]
    if len(choices := beside or keys) == 1:
        return tracked.entries[choices[0]].id
    if choices:
        raise failure(
            f"{len(choices)} environments could be meant",
            f"add --environment with one of {join_names(choices)}",
        )
    remedy = (
        f"write the line {_MINIMAL_ENVIRONMENT} in environment.yaml and apply it, or add --environment ID"
    )
    raise failure("a session needs an environment, and none is tracked", remedy)


async def _agent(connection: Connection, subject: Subject, flags: SessionFlags) -> JsonObject:
    agent: JsonObject = {
        "type": "agent",
        "id": subject.id,
        **({"version": subject.version} if subject.version else {}),
    }
    if flags.system is not None:
        agent |= {"type": "agent_with_overrides", "system": flags.system or None}
    if flags.model:
        # An override replaces `model` whole, which would quietly lift a limit on where inference runs.
        with explained(f"read {subject.id}"):
            geo = value_at(await resources.read(connection.api, AGENT, subject.id), "model", "inference_geo")
        agent |= {
            "type": "agent_with_overrides",
            "model": {"id": flags.model, **({"inference_geo": geo} if geo else {})},
        }
    return agent


async def _mounted_files(connection: Connection, names: Sequence[str]) -> list[JsonObject]:
    paths = [Path(name) for name in names if Path(name).exists() or not name.startswith("file_")]
    if len({path.name for path in paths}) < len(paths):
        raise failure("two --file paths have the same name", "rename one: they are mounted in one folder")
    with ExitStack() as stack, explained("upload a file"):
        try:
            contents = [stack.enter_context(path.open("rb")) for path in paths]
        except OSError as error:
            raise unreadable(Path(error.filename), error) from None
        ids = await asyncio.gather(
            *map(partial(files.upload, connection.api), [path.name for path in paths], contents)
        )
    return [
        *({"type": "file", "file_id": name} for name in names if Path(name) not in paths),
        *(
            {"type": "file", "file_id": file_id, "mount_path": f"/mnt/session/uploads/{path.name}"}
            for path, file_id in zip(paths, ids, strict=True)
        ),
    ]


async def _warn_of_unapplied_edits(connection: Connection, key: str) -> None:
    context = connection.context
    try:
        lock, project = context.load([str(context.layout.path_for(key))], with_tracked=False)
        edited = sorted(edited_keys(project.resources, lock.entries))
        # A hash also changes with the way a file is written, so only a plan can be sure.
        if edited:
            known = await read_known(connection.api, project, lock, force=False)
            edited = [change.key for change in make_plan(project, known, prune=False).changes]
    except Failure:
        edited = [key]
    if edited:
        message = f"this runs what was last applied, without the edits to {join_names(edited)}"
        context.screen.problems([warning(message, f"`{context.options.command('apply')}` applies them")])
