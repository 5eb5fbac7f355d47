"""From names and options to a session."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace

from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint
from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.lookup import remember_session
from ant_cli.problems import Failure, Location, Problem, UnsetVariable, failure, has_errors, warning
from ant_cli.project.discover import Files
from ant_cli.project.layout import Layout
from ant_cli.project.lockfile import Origin
from ant_cli.project.names import Tracked, environment_of, find_key, join_names
from ant_cli.quantities import parse_cents
from ant_cli.reconcile.plan.planner import make_plan
from ant_cli.reconcile.read.survey import origin_problems, read_known
from ant_cli.reconcile.records import edited_keys, recorded_pin
from ant_cli.sessions.driver.request import Memory, Message, Repository, SessionRequest
from ant_cli.sessions.driver.session import Driver
from ant_cli.values import JsonObject

_REPOSITORY = re.compile(r"https://[^/@\s]+/[^\s?]+/[^\s?]+")
_TEXT_FILE = re.compile(r"\S+\.(md|txt|ya?ml)")


@dataclass(frozen=True, kw_only=True)
class SessionOptions:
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


async def find_subject(checkout: Checkout, name: str, options: SessionOptions) -> Subject:
    """It writes nothing, so one that is to run as a draft has no id until `with_draft`."""
    layout, name = checkout.layout, checkout.tracked.meant_by(name)
    if options.is_draft:
        from ant_cli.ops.draft_files import find_file

        key = find_file(checkout, name, AGENT, DEPLOYMENT)
        return Subject(Files(layout).kind_of(layout.path_for(key)), "", key)
    if (kind := kind_of_id(name)) in (AGENT, DEPLOYMENT) and kind:
        # Only the access to memory depends on it, so without any the request is saved.
        with explained("read the agent"):
            stored = await endpoint(checkout.api, kind).read(name) if options.memory else None
        return Subject(kind, name, is_copy=bool(stored and stored.draft))
    lock = checkout.lock
    if problems := origin_problems(
        lock, Origin(checkout.api.credentials.base_url), Location(layout.lockfile)
    ):
        raise Failure(*problems)
    key = find_key(name, layout, lock.entries, AGENT, DEPLOYMENT)
    await _warn_of_unapplied_edits(checkout, key)
    entry = lock.entries[key]
    return Subject(entry.kind, checkout.id_to_change(name, entry.kind), key, recorded_pin(entry).version)


async def with_draft(checkout: Checkout, subject: Subject, options: SessionOptions) -> Subject:
    """Pushes the draft, if one is wanted. A deployment gives way to its agent, with its settings."""
    if not (options.is_draft and subject.key):
        return subject
    from ant_cli.ops.drafts import push_for_session

    # A mistake in another flag comes before any write.
    request = _session_request(checkout, replace(subject, environment_id="unknown"), options, None)
    granted = {*request.vault_ids, *(memory.store_id for memory in request.memory if not memory.read_only)}
    agent, environment_id, deployment = await push_for_session(
        checkout, subject.key, subject.kind, options.draft_name, options.environment, granted
    )
    return Subject(AGENT, agent.id, subject.key, agent.version, environment_id, deployment)


def _session_request(
    checkout: Checkout, subject: Subject, options: SessionOptions, message: Message | None
) -> SessionRequest:
    tracked, named = checkout.tracked, checkout.layout.named
    return SessionRequest(
        agent_id=subject.id,
        agent_version=subject.version,
        environment_id=subject.environment_id or _environment(tracked, subject, options.environment),
        defaults=subject.deployment,
        message=message,
        vault_ids=[tracked.id_of(vault, VAULT) for vault in options.vaults],
        memory=[_memory(checkout, spec, options.is_draft or subject.is_copy) for spec in options.memory],
        repositories=_repositories(checkout.environ, options.repos, options.repo_token_env),
        files=[
            name if name.startswith("file_") and not named(name).exists() else named(name)
            for name in options.files
        ],
        budget_cents=parse_cents(options.budget) if options.budget else None,
        title=options.title,
        model=options.model,
        system=options.system,
    )


async def start_session(
    checkout: Checkout,
    subject: Subject,
    options: SessionOptions,
    message: Message | None,
    driver: Driver,
) -> None:
    if subject.kind is DEPLOYMENT:
        if options.any_given or message is not None:
            remedy = "it runs as its file says; edit the file, or run its agent in its place"
            raise failure("a deployment takes no message and no session flags", remedy)
        with explained("start a trial run"):
            await driver.start_trial(subject.id)
    else:
        request = _session_request(checkout, subject, options, message)
        checkout.warn(*_doubts_about_system(checkout.layout, options.system))
        gone = f"`{checkout.options.command('apply', '--dry-run')}` shows whether the server still has it"
        with explained("start the session", {404: gone}):
            await driver.start(request)
    remember_session(checkout, driver.session_id)


def _memory(checkout: Checkout, spec: str, read_only: bool) -> Memory:
    name, _, access = spec.rpartition(":")
    if access in ("ro", "rw") and name:
        spec, read_only = name, access == "ro"
    id_of = checkout.tracked.id_of if read_only else checkout.id_to_change
    return Memory(id_of(spec, MEMORY_STORE), read_only)


def _environment(tracked: Tracked, subject: Subject, named: str | None) -> str:
    if named:
        return tracked.id_of(named, ENVIRONMENT)
    return tracked.entries[environment_of(subject.key, tracked.entries)].id


async def _warn_of_unapplied_edits(checkout: Checkout, key: str) -> None:
    lock = checkout.lock
    project = checkout.read([str(checkout.layout.path_for(key))], with_tracked=False, offline=True)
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
                known = await read_known(checkout.api, project, lock, force=False)
                edited = [change.key for change in make_plan(project, known, prune=False).changes]
    if edited:
        message = f"this runs what was last applied, without the edits to {join_names(edited)}"
        remedy = (
            f"add --draft to try them without publishing; `{checkout.options.command('apply')}` applies them"
        )
        checkout.warn(warning(message, remedy))


def _doubts_about_system(layout: Layout, system: str | None) -> Iterator[Problem]:
    if system == "":
        yield warning("--system is empty, so the agent runs with no system prompt")
    elif system and (_TEXT_FILE.fullmatch(system) or os.path.isfile(layout.cwd / system)):
        remedy = 'for the file\'s text, write --system "$(cat FILE)"'
        yield warning(f"--system looks like a path, and is sent as just these words: {system}", remedy)


def _repositories(
    environ: Mapping[str, str], specs: Sequence[str], token_variable: str | None
) -> list[Repository]:
    token = environ.get(token_variable or "", "").strip()
    if token_variable and not specs:
        raise failure("--repo-token-env is for a repository, and there is none", "add --repo URL")
    if token_variable and not token:
        # It is not repeated, in case it is the token itself.
        remedy = "give the name of a variable that holds the token, without `$`, and export that variable"
        raise failure("the variable that --repo-token-env names is not set", remedy)
    found = []
    for spec in specs:
        url, mark, ref = spec.partition("#")
        if not _REPOSITORY.fullmatch(url) or (mark and not ref.strip()):
            remedy = "write https://github.com/OWNER/NAME, or that and #REF; a token goes in --repo-token-env"
            raise failure("--repo is not a repository's URL", remedy)
        found.append(Repository(url, ref, token))
    return found
