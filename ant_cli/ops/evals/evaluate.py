"""An eval: checking everything and pricing it, and then running it."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ant_cli.evals.cases import Case
from ant_cli.evals.ceiling import Ceiling, owed_to_judge
from ant_cli.evals.folder import DEPLOYED, WORKING_TREE, Manifest, ResultsFolder
from ant_cli.evals.judge import check_model
from ant_cli.evals.schedule import planned_jobs
from ant_cli.kinds import AGENT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.execution import Execution
from ant_cli.ops.evals.options import DEFAULT_JUDGE_MODEL, EvalOptions
from ant_cli.ops.evals.results import (
    EarlierEval,
    Evaluated,
    folder_at,
    locked,
    new_folder,
    read_baseline,
    recorded_baseline,
    refuse_unless_empty,
    results_of,
)
from ant_cli.ops.evals.selection import chosen_cases, secrets_for, stored_cases
from ant_cli.ops.evals.subjects import Subjects, find_subjects
from ant_cli.problems import Location, Problem, failure, notice, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import money, parse_cents
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.records import edited_keys

# Each is held in memory, and has a line in the results.
_MOST_RUNS_IN_ALL = 100_000


@dataclass(frozen=True)
class EvalStarted:
    folder: ResultsFolder
    # What may be left behind, for when there is no time to stop in good order.
    last_words: Callable[[], str]


def _name_changes(plan: Plan) -> list[str]:
    return [f"{change.action} {change.key}" for change in plan.changes]


@dataclass(frozen=True)
class PreparedEval:
    checkout: Checkout
    options: EvalOptions
    folder: ResultsFolder
    cases: Sequence[Case]
    subjects: Subjects
    earlier: EarlierEval | None
    ceiling: Ceiling

    def check_size(self) -> None:
        if (runs := self.ceiling.first_runs) > _MOST_RUNS_IN_ALL:
            said = f"this is {runs:,} runs, and the limit for one eval is {_MOST_RUNS_IN_ALL:,}"
            raise failure(said, "choose fewer cases, or lower --runs")

    async def run(self, describe: Callable[[Plan], list[str]] = _name_changes) -> Evaluated:
        """`describe` words what an apply would change, for the reports."""
        checkout, options, folder, cases = self.checkout, self.options, self.folder, self.cases
        manifest = await self._checked_with_server(describe)
        hidden = secrets_for(checkout, cases)
        if DEPLOYED in (manifest.subject, manifest.against):
            hidden = hidden.including(*await self.subjects.deployed_secrets())
        with locked(checkout, folder):
            if not options.resume:
                # Another eval may have filled it while the question waited.
                refuse_unless_empty(checkout, folder)
            execution = Execution(checkout, folder, manifest, self.subjects, cases, hidden)
            folder.begin(manifest)
            checkout.emit(EvalStarted(folder, execution.last_words))
            if self.earlier:
                folder.keep_baseline(*self.earlier)

            def conclude(notes: Sequence[Problem]) -> Evaluated:
                graded, judged = execution.graded, execution.judge_usage
                results = results_of(checkout, folder, manifest, cases, graded, judged)
                if options.resume and not cases:
                    # Results with no case would pass, and would replace those that it has.
                    said = (
                        f"no case of this eval is left to run; its sessions cost {money(results.cost_cents)}"
                    )
                    raise failure(said, "put its cases back, or start a new eval", Location(folder.path))
                return Evaluated(results, folder, cases, notes).saved(checkout)

            try:
                await execution.run(options.concurrency, is_resumed=bool(options.resume))
            except asyncio.CancelledError:
                conclude(self._resuming("the eval was interrupted"))
                raise
            return conclude(self._how_to_go_on(execution))

    async def _checked_with_server(self, describe: Callable[[Plan], list[str]]) -> Manifest:
        self.check_size()
        manifest, subjects = self.ceiling.manifest, self.subjects
        if plan := await subjects.check_server(compare=self.options.against == DEPLOYED):
            manifest = replace(manifest, changes=describe(plan))
        if self.ceiling.judge_cents:
            await check_model(self.checkout.api, manifest.judge_model)
        if self.options.resume:
            return manifest
        # They are recorded, so that a resumed eval runs the same ones.
        names = set(manifest.deployed_cases)
        deployed = [case for case in self.cases if manifest.subject == DEPLOYED or case.name in names]
        versions = await subjects.drifted_versions(deployed)
        for key, version in versions.items():
            said = f"{key} was edited on the server, so what is deployed is its version {version}"
            self.checkout.warn(notice(said))
        return replace(manifest, deployed_versions=versions)

    def _how_to_go_on(self, execution: Execution) -> list[Problem]:
        if error := execution.judge_error:
            why = f"the eval stopped, since the judge cannot be asked: {error}"
            return self._resuming(why, *(("--judge-model", "ID") * (error.status == 404)))
        if execution.was_capped:
            return self._resuming("--max-cost stopped the eval", "--max-cost", "DOLLARS")
        return self._resuming("some runs have no verdict") if execution.may_gain_from_resume else []

    def _resuming(self, why: str, *flags: str) -> list[Problem]:
        folder = self.checkout.layout.relative(self.folder.path)
        command = self.checkout.options.command("eval", "--resume", folder, *flags)
        return [notice(why, f"`{command}` carries on, and keeps every verdict")]


async def prepare_eval(checkout: Checkout, options: EvalOptions) -> PreparedEval:
    """It makes no request."""
    folder, manifest, cases, subjects = (
        _resumed(checkout, options.resume) if options.resume else _new(checkout, options)
    )
    cap = parse_cents(options.max_cost) if options.max_cost else manifest.max_cost_cents
    manifest = replace(options.amended(manifest), max_cost_cents=cap)
    earlier = None
    if options.against and options.against != DEPLOYED:
        earlier = read_baseline(checkout, options.against, cases)
        manifest = replace(manifest, changes=earlier.changed_files(manifest.files))
    if manifest.draft and not options.resume:
        manifest = replace(manifest, edited_agents=_edited_agents(checkout, subjects, earlier))
    recorded = [it.name for it in earlier.results.cases] if earlier else recorded_baseline(folder, manifest)
    begun = planned_jobs(cases, manifest, folder) if options.resume else ()
    final = [job for job in begun if (record := job.folder.read()) and record.is_final]
    owed = await owed_to_judge(final, folder, manifest) if final else 0
    ceiling = Ceiling.of(cases, {*manifest.deployed_cases, *recorded}, manifest, folder, owed)
    return PreparedEval(checkout, options, folder, cases, subjects, earlier, ceiling)


def _new(checkout: Checkout, options: EvalOptions) -> tuple[ResultsFolder, Manifest, list[Case], Subjects]:
    layout = checkout.layout
    paths = options.paths or [str(layout.root)]
    cases = chosen_cases(checkout, paths, options)
    draft = None if options.deployed else f"eval-{secrets.token_hex(4)}"
    subjects = find_subjects(checkout, cases, draft)
    manifest = Manifest(
        paths=[layout.key_for(layout.named(path)) for path in paths],
        runs={case.name: case.runs for case in cases},
        deployed_cases=_deployed_cases(checkout, subjects, cases) if options.against == DEPLOYED else (),
        subject=DEPLOYED if options.deployed else WORKING_TREE,
        against=options.against,
        judge_model=DEFAULT_JUDGE_MODEL,
        local=checkout.options.local,
        lockfile=layout.lockfile.name,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        draft=draft or "",
        resources=list(subjects.project.resources),
        files=subjects.file_digests if draft else {},
    )
    manifest = replace(manifest, agents_digest=subjects.digest(manifest))
    return new_folder(checkout, options.out), manifest, cases, subjects


def _resumed(checkout: Checkout, path: str) -> tuple[ResultsFolder, Manifest, list[Case], Subjects]:
    folder = folder_at(checkout, path)
    manifest = folder.manifest()
    if manifest.lockfile != checkout.layout.lockfile.name:
        used = "with --local" if manifest.local else f"without --local, for {manifest.lockfile}"
        remedy = "give the --local, --target or --lock-file that it began with"
        raise failure(f"this eval began {used}", remedy, Location(folder.path))
    cases = stored_cases(checkout, folder, manifest, EvalOptions())
    if left_out := join_names(sorted(manifest.runs.keys() - {case.name for case in cases})):
        checkout.warn(warning(f"left out, since they are no longer cases: {left_out}"))
    subjects = find_subjects(checkout, cases, manifest.draft or None)
    if subjects.digest(manifest) != manifest.agents_digest:
        regrade = checkout.options.command("eval", "--regrade", checkout.layout.relative(folder.path))
        remedy = f"put the files and the lockfile back; or `{regrade}` reports what it has"
        if manifest.draft:
            remedy += f", and `{checkout.options.command('drafts', 'discard', manifest.draft)}` tidies up"
        raise failure(
            "the agents have changed since this eval began, so its runs would be of two versions", remedy
        )
    return folder, manifest, cases, subjects


def _deployed_cases(checkout: Checkout, subjects: Subjects, cases: Sequence[Case]) -> list[str]:
    new = {case.name: keys for case in cases if (keys := subjects.unapplied(case))}
    missing = join_names(sorted({key for keys in new.values() for key in keys}))
    if new:
        said = f"no baseline for {join_names(new)}; not applied: {missing}"
        checkout.warn(notice(said))
    return [case.name for case in cases if case.name not in new]


def _edited_agents(checkout: Checkout, subjects: Subjects, earlier: EarlierEval | None) -> list[str]:
    """Since the last apply, or since an earlier eval, whether or not a case leads to them."""
    resources = {**checkout.read([], offline=True).resources, **subjects.project.resources}
    edited = edited_keys(resources, checkout.lock.entries)
    if earlier and (before := earlier.results.files):
        now = subjects.file_digests
        edited = (edited - now.keys()) | {key for key in now if before.get(key) != now[key]}
    agents = (resources[key] for key in sorted(edited) if resources[key].kind is AGENT)
    return [agent.key for agent in agents if all(variable.is_set for variable in agent.variables)]
