"""The agents that the cases are run against: the working tree, or what is deployed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint
from ant_cli.evals.cases import Case
from ant_cli.evals.folder import Manifest
from ant_cli.evals.running import Subject
from ant_cli.kinds import AGENT, MEMORY_STORE, kind_of_id
from ant_cli.kinds.remote import EVAL_MARK
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.draft_files import checked_copies, default_environment, load_files
from ant_cli.ops.plan import CheckedFiles, PlanOptions
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.hashing import body_hash
from ant_cli.project.loader import Project
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin, leaves
from ant_cli.reconcile.content.fields import stored_settings
from ant_cli.reconcile.drafts import drifted_keys
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.read.lookups import read_tracked
from ant_cli.reconcile.read.survey import Survey, read_at_origin, read_known
from ant_cli.reconcile.records import recorded_pin
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.sessions.driver.request import Memory, Repository, SessionRequest, Uploads
from ant_cli.validation import Faults

_LONGEST_TITLE = 200
# These are partly guessed, and masking an ordinary word in an answer could fail a check.
_SHORTEST_FORMER_SECRET = 12


@dataclass(frozen=True)
class Subjects:
    checkout: Checkout
    # The files that the cases' agents are made from. Under --deployed they need not be sound.
    project: Project
    # By the key of a case's agent, for cases that name none.
    default_environments: Mapping[str, str]
    uploads: Uploads = field(default_factory=Uploads)

    def deployed(self, versions: Mapping[str, int]) -> dict[str, Pin]:
        """What the lockfile has, but for these `versions`."""
        pins = {key: recorded_pin(entry) for key, entry in self.checkout.lock.entries.items()}
        return pins | {key: Pin(pins[key].id, version) for key, version in versions.items() if key in pins}

    async def drifted_versions(self, cases: Iterable[Case]) -> dict[str, int]:
        """Of the cases' agents that were edited on the server. Each pins the rest of its team."""
        entries = {case.agent.key: self.checkout.lock.entries[case.agent.key] for case in cases}
        with explained("read the deployed agents"):
            stored = await read_tracked(self.checkout.api, entries, ())
        if gone := [key for key in entries if key not in stored or not stored[key].is_live]:
            said = f"archived or gone on the server, so there is nothing deployed to run: {join_names(gone)}"
            raise failure(
                said, f"`{self.checkout.options.command('apply', '--dry-run')}` says how to restore it"
            )
        return {key: int(stored[key].version) for key in sorted(drifted_keys(entries, stored))}

    @property
    def file_digests(self) -> dict[str, str]:
        unpinned = {key: Pin(key) for key in self.project.resources}
        return {key: resource.hash(unpinned) for key, resource in self.project.resources.items()}

    def digest(self, manifest: Manifest) -> str:
        """What only a deleted case needed counts as it was when the eval began."""
        keys = {*manifest.resources, *manifest.files, *self.project.resources}
        applied = {key: vars(pin) for key, pin in self.deployed({}).items() if key in keys}
        return body_hash([applied, {**manifest.files, **self.file_digests} if manifest.draft else None])

    async def deployed_secrets(self) -> set[str]:
        """What variables held at the last apply, which only its place in a deployed agent gives away."""
        entries = (self.checkout.lock.entries.get(key) for key in self.project.resources)
        with explained("read the deployed agents"):
            found = await endpoint(self.checkout.api, AGENT).read_many(
                [e.id for e in entries if e and e.kind is AGENT]
            )
        hidden: set[object] = set()
        for agent in found.values():
            settings = stored_settings(agent.body)
            hidden |= set(leaves(settings)) - set(
                leaves(stored_settings(self.checkout.secrets.mask(agent.body)))
            )
        return {text for text in hidden if isinstance(text, str) and len(text) >= _SHORTEST_FORMER_SECRET}

    def unapplied(self, case: Case) -> list[str]:
        keys = case.agent.key, self._environment(case)
        return [key for key in keys if key not in self.checkout.lock.entries and not kind_of_id(key)]

    def of(self, case: Case, pins: Mapping[str, Pin], label: str) -> Subject:
        def id_of(key: str) -> str:
            return key if kind_of_id(key) else (pins.get(key) or self.checkout.lock.entries[key]).id

        request = SessionRequest(
            agent_id=pins[case.agent.key].id,
            agent_version=pins[case.agent.key].version,
            environment_id=id_of(self._environment(case)),
            message=case.messages[0],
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

    async def check_server(self, *, compare: bool) -> Plan | None:
        """Wrong credentials are found here, once. To `compare`, it gives what an apply would change."""
        api, lock = self.checkout.api, self.checkout.lock

        async def read() -> RemoteState | None:
            return await read_known(api, self.project, lock, force=False) if compare else None

        known, origin, _ = await read_at_origin(api, lock, self.checkout.layout, read)
        files = CheckedFiles(
            self.checkout, PlanOptions(), self.project, Faults(self.project.resources, enabled=False)
        )
        return files.plan(Survey(known, origin, ())).plan if known else None

    def _environment(self, case: Case) -> str:
        return case.environment.key if case.environment else self.default_environments[case.agent.key]


def find_subjects(checkout: Checkout, cases: Sequence[Case], draft: str | None) -> Subjects:
    """Raises all that would stop a session from starting, without a request. No `draft` means --deployed."""
    problems = [problem for case in cases for problem in _unavailable(checkout, case)]
    defaults = {}
    for key, case in {case.agent.key: case for case in cases if not case.environment}.items():
        try:
            defaults[key] = default_environment(checkout, key)
        except Failure as error:
            remedy = "give the case an `environment:`, the path of an environment's file"
            problems.append(Problem(error.problems[0].message, remedy, Location(case.path)))
    if problems:
        raise Failure(*problems)
    named = (case.environment.key for case in cases if case.environment)
    keys = sorted({*(case.agent.key for case in cases), *named, *defaults.values()})
    if draft is None:
        paths = [str(checkout.layout.path_for(key)) for key in keys if not kind_of_id(key)]
        project = checkout.read(paths, with_tracked=False, offline=True)
        subjects = Subjects(checkout, project, defaults)
        remedy = "apply it, or drop --deployed to evaluate the files as they are"
        if missing := sorted({key for case in cases for key in subjects.unapplied(case)}):
            raise Failure(*(Problem(f"{key} has not been applied", remedy) for key in missing))
        return subjects
    project = load_files(checkout, *keys)
    checked_copies(checkout.lock, project, draft)
    return Subjects(checkout, project, defaults)


def _unavailable(checkout: Checkout, case: Case) -> Iterator[Problem]:
    lock = checkout.lock
    for named in (*case.vaults, *case.memory):
        if named.key not in lock.entries and not kind_of_id(named.key):
            said = f"{named.key} has not been applied, and an eval never copies a vault or a memory store"
            command = checkout.options.command(
                "apply", "--only", checkout.layout.relative(checkout.layout.path_for(named.key))
            )
            yield Problem(said, f"`{command}` applies that file alone", named.location)
        elif named.writable and named.key in lock.entries:
            checkout.id_to_change(checkout.layout.relative(checkout.layout.path_for(named.key)), MEMORY_STORE)
    for repo in case.repos:
        if repo.token_variable and not repo.token:
            yield Problem("the variable that `token_env` names is not set", "export it", repo.location)
