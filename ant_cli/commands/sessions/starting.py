"""From names and flags to a session, for `run` and for `sessions create`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from ant_cli.api.endpoints import endpoint
from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection
from ant_cli.commands.options import refuse_blanks
from ant_cli.commands.sessions.flags import doubts_about_system, repositories
from ant_cli.commands.sessions.lookup import remember_session
from ant_cli.driver.request import Memory, Message, SessionRequest
from ant_cli.driver.session import Driver
from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.problems import Failure, Location, UnsetVariable, failure, has_errors, warning
from ant_cli.project.discover import Files
from ant_cli.project.lockfile import Origin, read_lockfile
from ant_cli.project.names import Tracked, environment_of, find_key, join_names
from ant_cli.quantities import parse_cents
from ant_cli.reconcile.plan.planner import make_plan
from ant_cli.reconcile.read.origin import origin_problems
from ant_cli.reconcile.read.survey import read_known
from ant_cli.reconcile.records import edited_keys, recorded_pin
from ant_cli.values import JsonObject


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
    repos: Sequence[str] = ()
    repo_token_env: str | None = None
    draft: bool = False
    draft_name: str | None = None

    @property
    def is_draft(self) -> bool:
        return self.draft or self.draft_name is not None

    @property
    def any_given(self) -> bool:
        return any(value not in (None, (), [], False) for value in astuple(self))

    def check(self) -> None:
        refuse_blanks(environment=self.environment, budget=self.budget, model=self.model)
        refuse_blanks(vault=self.vaults, memory=self.memory, file=self.files)


@dataclass(frozen=True)
class Subject:
    """The agent or deployment to run. One that is named by an untracked id has no key or version."""

    kind: Kind
    id: str
    key: str | None = None
    version: int | str | None = None
    # For a draft: its environment, and the settings of the deployment that it stands in for.
    environment_id: str | None = None
    deployment: JsonObject = field(default_factory=dict)
    # It was named by the id of a copy in a draft, as a preview is.
    is_copy: bool = False


async def find_subject(connection: Connection, name: str, flags: SessionFlags) -> Subject:
    """It writes nothing, so one that is to run as a draft has no id until `with_draft`."""
    layout, name = connection.context.layout, connection.tracked.meant_by(name)
    if flags.is_draft:
        from ant_cli.commands.drafts.files import find_file

        key = find_file(connection.context, name, AGENT, DEPLOYMENT)
        return Subject(Files(layout).kind_of(layout.path_for(key)), "", key)
    if (kind := kind_of_id(name)) in (AGENT, DEPLOYMENT) and kind:
        # Only the access to memory depends on it, so without any the request is saved.
        with explained("read the agent"):
            stored = await endpoint(connection.api, kind).read(name) if flags.memory else None
        return Subject(kind, name, is_copy=bool(stored and stored.draft))
    lock = read_lockfile(layout.lockfile)
    if problems := origin_problems(
        lock, Origin(connection.api.credentials.base_url), Location(layout.lockfile)
    ):
        raise Failure(*problems)
    key = find_key(name, layout, lock.entries, AGENT, DEPLOYMENT)
    await _warn_of_unapplied_edits(connection, key)
    entry = lock.entries[key]
    return Subject(entry.kind, entry.id, key, recorded_pin(entry).version)


async def with_draft(connection: Connection, subject: Subject, flags: SessionFlags) -> Subject:
    """Pushes the draft, if one is wanted. A deployment gives way to its agent, with its settings."""
    if not (flags.is_draft and subject.key):
        return subject
    from ant_cli.commands.drafts.trying import push_for_session

    # A mistake in another flag comes before any write.
    request = session_request(connection.tracked, replace(subject, environment_id="unknown"), flags, None)
    granted = {*request.vault_ids, *(memory.store_id for memory in request.memory if not memory.read_only)}
    agent, environment_id, deployment = await push_for_session(
        connection, subject.key, subject.kind, flags.draft_name, flags.environment, granted
    )
    return Subject(AGENT, agent.id, subject.key, agent.version, environment_id, deployment)


def session_request(
    tracked: Tracked, subject: Subject, flags: SessionFlags, message: Message | None
) -> SessionRequest:
    flags.check()
    return SessionRequest(
        agent_id=subject.id,
        agent_version=subject.version,
        environment_id=subject.environment_id or _environment(tracked, subject, flags.environment),
        defaults=subject.deployment,
        message=message,
        vault_ids=[tracked.id_of(vault, VAULT) for vault in flags.vaults],
        memory=[_memory(tracked, spec, flags.is_draft or subject.is_copy) for spec in flags.memory],
        repositories=repositories(flags.repos, flags.repo_token_env),
        files=[
            name if name.startswith("file_") and not Path(name).exists() else Path(name)
            for name in flags.files
        ],
        budget_cents=parse_cents(flags.budget) if flags.budget else None,
        title=flags.title,
        model=flags.model,
        system=flags.system,
    )


async def start_session(
    connection: Connection,
    subject: Subject,
    flags: SessionFlags,
    message: Message | None,
    driver: Driver,
) -> None:
    if subject.kind is DEPLOYMENT:
        if flags.any_given or message is not None:
            remedy = "it runs as its file says; edit the file, or run its agent in its place"
            raise failure("a deployment takes no message and no session flags", remedy)
        with explained("start a trial run"):
            await driver.start_trial(subject.id)
    else:
        request = session_request(connection.tracked, subject, flags, message)
        connection.screen.problems(doubts_about_system(flags.system))
        gone = f"`{connection.options.command('apply', '--dry-run')}` shows whether the server still has it"
        with explained("start the session", {404: gone}):
            await driver.start(request)
    remember_session(connection.context, driver.session_id)


def _memory(tracked: Tracked, spec: str, read_only: bool) -> Memory:
    name, _, access = spec.rpartition(":")
    if access in ("ro", "rw") and name:
        return Memory(tracked.id_of(name, MEMORY_STORE), access == "ro")
    return Memory(tracked.id_of(spec, MEMORY_STORE), read_only)


def _environment(tracked: Tracked, subject: Subject, named: str | None) -> str:
    if named:
        return tracked.id_of(named, ENVIRONMENT)
    return tracked.entries[environment_of(subject.key, tracked.entries)].id


async def _warn_of_unapplied_edits(connection: Connection, key: str) -> None:
    context = connection.context
    lock, project = context.read([str(context.layout.path_for(key))], with_tracked=False, offline=True)
    if has_errors(problem for problem in project.problems if not isinstance(problem, UnsetVariable)):
        edited = [key]
    else:
        # Running needs no variable, and without its value there is no telling whether a file has changed.
        unknown = {key for key, it in project.resources.items() if not all(v.is_set for v in it.variables)}
        edited = sorted(edited_keys(project.resources, lock.entries) - unknown)
        # A hash also changes with the way a file is written, so only a plan can be sure. That takes every
        # resource, and a skill on GitHub is not worth a download here.
        is_whole = all(project.resources.keys() >= set(it.dependencies) for it in project.resources.values())
        with suppress(Failure):
            if edited and is_whole and not unknown:
                known = await read_known(connection.api, project, lock, force=False)
                edited = [change.key for change in make_plan(project, known, prune=False).changes]
    if edited:
        message = f"this runs what was last applied, without the edits to {join_names(edited)}"
        remedy = (
            f"add --draft to try them without publishing; `{context.options.command('apply')}` applies them"
        )
        context.screen.problems([warning(message, remedy)])
