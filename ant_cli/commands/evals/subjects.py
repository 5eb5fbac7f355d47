"""The agents that the cases are run against: the working tree, or what is deployed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ant_cli.api.endpoints import endpoint
from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection, Context
from ant_cli.commands.deploy.planning import CheckedFiles
from ant_cli.commands.deploy.validate import Faults
from ant_cli.commands.drafts.files import checked_copies, default_environment, load_files
from ant_cli.commands.options import PlanFlags
from ant_cli.driver.request import Memory, Message, Repository, SessionRequest, Uploads
from ant_cli.evals.cases import Case
from ant_cli.evals.running import Subject
from ant_cli.kinds import AGENT, kind_of_id
from ant_cli.kinds.remote import EVAL_MARK
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.hashing import body_hash
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile, read_lockfile
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin, leaves
from ant_cli.reconcile.diff.history import stored_settings
from ant_cli.reconcile.drafts import drifted_keys
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.lookups import read_tracked
from ant_cli.reconcile.read.survey import Survey, read_at_origin, read_known
from ant_cli.reconcile.records import recorded_pin
from ant_cli.reconcile.remote_state import RemoteState

_LONGEST_TITLE = 200
# These are partly guessed, and masking an ordinary word in an answer could fail a check.
_SHORTEST_FORMER_SECRET = 12


@dataclass(frozen=True)
class Subjects:
    context: Context
    lock: Lockfile
    # The files that the cases' agents are made from. Under --deployed they need not be sound.
    project: Project
    # By the key of a case's agent, for cases that name none.
    default_environments: Mapping[str, str]
    uploads: Uploads = field(default_factory=Uploads)

    def deployed(self, versions: Mapping[str, int]) -> dict[str, Pin]:
        """What the lockfile has, but for these `versions`."""
        pins = {key: recorded_pin(entry) for key, entry in self.lock.entries.items()}
        return pins | {key: Pin(pins[key].id, version) for key, version in versions.items() if key in pins}

    async def drifted_versions(self, connection: Connection, cases: Iterable[Case]) -> dict[str, int]:
        """Of the cases' agents that were edited on the server. Each pins the rest of its team."""
        entries = {case.agent.key: self.lock.entries[case.agent.key] for case in cases}
        with explained("read the deployed agents"):
            stored = await read_tracked(connection.api, entries, ())
        if gone := [key for key in entries if key not in stored or not stored[key].is_live]:
            said = f"archived or gone on the server, so there is nothing deployed to run: {join_names(gone)}"
            raise failure(
                said, f"`{connection.options.command('apply', '--dry-run')}` says how to restore it"
            )
        return {key: int(stored[key].version) for key in sorted(drifted_keys(entries, stored))}

    @property
    def file_digests(self) -> dict[str, str]:
        unpinned = {key: Pin(key) for key in self.project.resources}
        return {key: resource.hash(unpinned) for key, resource in self.project.resources.items()}

    def digest(self, *, with_files: bool) -> str:
        applied = {key: vars(pin) for key, pin in self.deployed({}).items() if key in self.project.resources}
        return body_hash([applied, self.file_digests if with_files else None])

    async def deployed_secrets(self, connection: Connection) -> set[str]:
        """What variables held at the last apply, which only its place in a deployed agent gives away."""
        entries = (self.lock.entries.get(key) for key in self.project.resources)
        with explained("read the deployed agents"):
            found = await endpoint(connection.api, AGENT).read_many(
                [e.id for e in entries if e and e.kind is AGENT]
            )
        hidden: set[object] = set()
        for agent in found.values():
            settings = stored_settings(agent.body)
            hidden |= set(leaves(settings)) - set(
                leaves(stored_settings(self.context.secrets.mask(agent.body)))
            )
        return {text for text in hidden if isinstance(text, str) and len(text) >= _SHORTEST_FORMER_SECRET}

    def unapplied(self, case: Case) -> list[str]:
        keys = case.agent.key, self._environment(case)
        return [key for key in keys if key not in self.lock.entries and not kind_of_id(key)]

    def of(self, case: Case, pins: Mapping[str, Pin], label: str) -> Subject:
        def id_of(key: str) -> str:
            return key if kind_of_id(key) else (pins.get(key) or self.lock.entries[key]).id

        request = SessionRequest(
            agent_id=pins[case.agent.key].id,
            agent_version=pins[case.agent.key].version,
            environment_id=id_of(self._environment(case)),
            message=Message(case.message, case.rubric),
            vault_ids=[id_of(vault.key) for vault in case.vaults],
            memory=[Memory(id_of(store.key), read_only=not store.writable) for store in case.memory],
            files=case.files,
            uploads=self.uploads,
            repositories=[Repository(repo.url, repo.ref, repo.token) for repo in case.repos],
            budget_cents=case.budget_cents,
            title=f"Eval of {label}: {case.name}"[:_LONGEST_TITLE],
            metadata={EVAL_MARK: "true"},
        )
        agents = (key for key, resource in self.project.resources.items() if resource.kind is AGENT)
        return Subject(request, {key: pins[key].id for key in (case.agent.key, *agents) if key in pins})

    async def check_server(self, connection: Connection, *, compare: bool) -> Plan | None:
        """Wrong credentials are found here, once. To `compare`, it gives what an apply would change."""

        async def read() -> RemoteState | None:
            return await read_known(connection.api, self.project, self.lock, force=False) if compare else None

        known, origin, _ = await read_at_origin(connection.api, self.lock, self.context.layout, read)
        files = CheckedFiles(
            self.context, PlanFlags(), self.lock, self.project, Faults(self.project, enabled=False)
        )
        return files.plan(Survey(known, origin, ())) if known else None

    def _environment(self, case: Case) -> str:
        return case.environment.key if case.environment else self.default_environments[case.agent.key]


def find_subjects(context: Context, cases: Sequence[Case], draft: str | None) -> Subjects:
    """Raises all that would stop a session from starting, without a request. No `draft` means --deployed."""
    lock = read_lockfile(context.layout.lockfile)
    problems = [problem for case in cases for problem in _unavailable(context, case, lock)]
    defaults = {}
    for key, case in {case.agent.key: case for case in cases if not case.environment}.items():
        try:
            defaults[key] = default_environment(context, key)
        except Failure as error:
            remedy = "give the case an `environment:`, the path of an environment's file"
            problems.append(Problem(error.problems[0].message, remedy, Location(case.path)))
    if problems:
        raise Failure(*problems)
    named = (case.environment.key for case in cases if case.environment)
    keys = sorted({*(case.agent.key for case in cases), *named, *defaults.values()})
    if draft is None:
        paths = [str(context.layout.path_for(key)) for key in keys if not kind_of_id(key)]
        project = context.read(paths, with_tracked=False, offline=True)[1]
        subjects = Subjects(context, lock, project, defaults)
        remedy = "apply it, or drop --deployed to evaluate the files as they are"
        if missing := sorted({key for case in cases for key in subjects.unapplied(case)}):
            raise Failure(*(Problem(f"{key} has not been applied", remedy) for key in missing))
        return subjects
    lock, project = load_files(context, *keys)
    checked_copies(lock, project, draft)
    return Subjects(context, lock, project, defaults)


def _unavailable(context: Context, case: Case, lock: Lockfile) -> Iterator[Problem]:
    for named in (*case.vaults, *case.memory):
        if named.key not in lock.entries and not kind_of_id(named.key):
            said = f"{named.key} has not been applied, and an eval never copies a vault or a memory store"
            command = context.options.command(
                "apply", "--only", os.path.relpath(context.layout.path_for(named.key))
            )
            yield Problem(said, f"`{command}` applies that file alone", named.location)
    for repo in case.repos:
        if repo.token_variable and not repo.token:
            yield Problem("the variable that `token_env` names is not set", "export it", repo.location)
