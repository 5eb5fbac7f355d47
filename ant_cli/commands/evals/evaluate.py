"""`ant eval`: check everything, say what it may cost, ask, run, and report."""

import asyncio
import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.drafts.files import load_files
from ant_cli.commands.evals import stored
from ant_cli.commands.evals.cases import chosen_cases, default_paths
from ant_cli.commands.evals.execution import Execution
from ant_cli.commands.evals.flags import DEFAULT_JUDGE_MODEL, EvalFlags
from ant_cli.commands.evals.regrade import regrade
from ant_cli.commands.evals.subjects import Subjects, find_subjects
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.evals.cases import MAX_RUNS, Case
from ant_cli.evals.folder import DEPLOYED, WORKING_TREE, Manifest, ResultsFolder
from ant_cli.evals.judge import check_model
from ant_cli.evals.regrading import owed_to_judge
from ant_cli.evals.results import Results
from ant_cli.evals.schedule import planned_jobs
from ant_cli.kinds import AGENT
from ant_cli.problems import Location, failure, notice, warning
from ant_cli.project.layout import absolute, is_url
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_cents
from ant_cli.reconcile.records import edited_keys
from ant_cli.views.evals.ceiling import Ceiling, show_ceiling, show_dry_run
from ant_cli.views.plan_reports import change_lines
from ant_cli.views.text import money

# Each is held in memory, and has a line in the results.
_MOST_RUNS_IN_ALL = 100_000


def evaluate(options: Options, flags: EvalFlags) -> ExitCode:
    flags.check()
    context = Context(options)
    if flags.regrade:
        return regrade(context, flags.regrade, flags)
    folder, manifest, cases, subjects = (
        _resumed(context, flags.resume) if flags.resume else _new(context, flags)
    )
    manifest = _with_limits(manifest, flags)
    earlier = None
    if flags.against and flags.against != DEPLOYED:
        earlier = stored.read_earlier(context, flags.against, cases)
        manifest = replace(manifest, changes=stored.changed_files(earlier.files, manifest.files))
    if manifest.draft and not flags.resume:
        manifest = replace(manifest, edited_agents=_edited_agents(context, subjects, earlier))
    recorded = [it.name for it in earlier.cases] if earlier else stored.recorded_baseline(folder, manifest)
    begun = planned_jobs(cases, manifest, folder) if flags.resume else ()
    final = [job for job in begun if (record := job.folder.read()) and record.is_final]
    owed = asyncio.run(owed_to_judge(final, folder, manifest)) if final else 0
    ceiling = Ceiling.of(cases, {*manifest.deployed_cases, *recorded}, manifest, folder, owed)
    if flags.dry_run:
        show_dry_run(context.screen, ceiling)
        return ExitCode.DONE
    if ceiling.first_runs > _MOST_RUNS_IN_ALL:
        said = f"this is {ceiling.first_runs:,} runs, and the limit for one eval is {_MOST_RUNS_IN_ALL:,}"
        raise failure(said, "choose fewer cases, or lower --runs")

    with context.connect() as connection:
        show_ceiling(context.screen.err, ceiling)
        if not (flags.yes or options.local) and ceiling.cents:
            context.screen.confirm(f"Spend up to {money(ceiling.cents)}?")
        if plan := connection.run(subjects.check_server(connection, compare=flags.against == DEPLOYED)):
            manifest = replace(manifest, changes=change_lines(plan, verbose=False))
        if ceiling.judge_cents:
            connection.run(check_model(connection.api, manifest.judge_model))
        if not flags.resume:
            manifest = _with_deployed_versions(connection, manifest, subjects, cases)
        with stored.holding(context, folder), ExitStack() as stack:
            if not flags.resume:
                # Another eval may have filled it while the question waited.
                stored.refuse_unless_empty(folder)
            execution = Execution(
                connection, folder, manifest, subjects, planned_jobs(cases, manifest, folder)
            )
            stack.enter_context(execution.stop.listening())
            folder.begin(manifest)
            # Now, since a command that is killed cannot say what to resume.
            context.screen.err.say(f"Results go to {os.path.relpath(folder.path)}", "dim")
            if flags.against and earlier:
                folder.keep_baseline(stored.folder_at(flags.against), earlier)
            connection.run(execution.run(flags.concurrency, is_resumed=bool(flags.resume)))
            graded, judged = execution.graded, execution.judge_usage
            results = stored.results_of(context, folder, manifest, cases, graded, judged)
            code = stored.conclude(context, folder, cases, results)
    _say_how_to_go_on(context, folder, execution)
    return ExitCode.INTERRUPTED if execution.was_interrupted else code


def _say_how_to_go_on(context: Context, folder: ResultsFolder, execution: Execution) -> None:
    if execution.was_interrupted:
        stored.suggest_resuming(context, folder, "the eval was interrupted")
    elif error := execution.judge_error:
        why = f"the eval stopped, since the judge cannot be asked: {error}"
        stored.suggest_resuming(context, folder, why, *(("--judge-model", "ID") * (error.status == 404)))
    elif execution.was_capped:
        stored.suggest_resuming(context, folder, "--max-cost stopped the eval", "--max-cost", "DOLLARS")
    elif execution.has_loose_ends:
        stored.suggest_resuming(context, folder, "some runs have no verdict")


def _new(context: Context, flags: EvalFlags) -> tuple[ResultsFolder, Manifest, list[Case], Subjects]:
    if (flags.runs or 0) > MAX_RUNS:
        raise failure(f"--runs is over the limit of {MAX_RUNS:,}", "more cases say more than more runs")
    layout = context.layout
    paths = flags.paths or default_paths(layout)
    cases = chosen_cases(context, paths, flags.tags, flags.runs)
    draft = None if flags.deployed else f"eval-{secrets.token_hex(4)}"
    subjects = find_subjects(context, cases, draft)
    manifest = Manifest(
        paths=[layout.key_for(absolute(Path.cwd(), path)) for path in paths],
        runs={case.name: case.runs for case in cases},
        deployed_cases=_deployed_cases(context, subjects, cases) if flags.against == DEPLOYED else (),
        subject=DEPLOYED if flags.deployed else WORKING_TREE,
        against=flags.against,
        judge_model=DEFAULT_JUDGE_MODEL,
        local=context.options.local,
        lockfile=layout.lockfile.name,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        draft=draft or "",
        agents_digest=subjects.digest(with_files=bool(draft)),
        files=subjects.file_digests if draft else {},
    )
    return stored.new_folder(context, flags.out), manifest, cases, subjects


def _resumed(context: Context, path: str) -> tuple[ResultsFolder, Manifest, list[Case], Subjects]:
    folder = stored.folder_at(path)
    manifest = folder.manifest()
    if manifest.lockfile != context.layout.lockfile.name:
        used = "with --local" if manifest.local else f"without --local, for {manifest.lockfile}"
        remedy = "give the --local, --target or --lock-file that it began with"
        raise failure(f"this eval began {used}", remedy, Location(folder.path))
    cases = stored.stored_cases(context, folder, manifest, (), ())
    if left_out := join_names(sorted(manifest.runs.keys() - {case.name for case in cases})):
        context.screen.problems([warning(f"left out, since they are no longer cases: {left_out}")])
    subjects = find_subjects(context, cases, manifest.draft or None)
    began_with = subjects
    # The agents of a deleted case are part of the digest too.
    if manifest.files.keys() - subjects.project.resources.keys():
        keys = [key for key in manifest.files if not is_url(key) and context.layout.path_for(key).exists()]
        began_with = replace(subjects, project=load_files(context, *keys)[1])
    if began_with.digest(with_files=bool(manifest.draft)) != manifest.agents_digest:
        regrade = context.options.command("eval", "--regrade", os.path.relpath(folder.path))
        remedy = f"put the files and the lockfile back; or `{regrade}` reports what it has"
        if manifest.draft:
            remedy += f", and `{context.options.command('drafts', 'discard', manifest.draft)}` tidies up"
        raise failure(
            "the agents have changed since this eval began, so its runs would be of two versions", remedy
        )
    return folder, manifest, cases, subjects


def _deployed_cases(context: Context, subjects: Subjects, cases: Sequence[Case]) -> list[str]:
    new = {case.name: keys for case in cases if (keys := subjects.unapplied(case))}
    missing = join_names(sorted({key for keys in new.values() for key in keys}))
    if new:
        said = f"no baseline for {join_names(new)}; not applied: {missing}"
        context.screen.problems([notice(said)])
    return [case.name for case in cases if case.name not in new]


def _with_deployed_versions(
    connection: Connection, manifest: Manifest, subjects: Subjects, cases: Sequence[Case]
) -> Manifest:
    """They are recorded, so that a resumed eval runs the same ones."""
    names = set(manifest.deployed_cases)
    deployed = [case for case in cases if manifest.subject == DEPLOYED or case.name in names]
    versions = connection.run(subjects.drifted_versions(connection, deployed))
    connection.screen.problems(
        notice(f"{key} was edited on the server, so what is deployed is its version {version}")
        for key, version in versions.items()
    )
    return replace(manifest, deployed_versions=versions)


def _edited_agents(context: Context, subjects: Subjects, earlier: Results | None) -> list[str]:
    """Since the last apply, or since an earlier eval, whether or not a case leads to them."""
    resources = {**context.read([], offline=True)[1].resources, **subjects.project.resources}
    edited = edited_keys(resources, subjects.lock.entries)
    if earlier and earlier.files:
        now = subjects.file_digests
        edited = (edited - now.keys()) | {key for key in now if earlier.files.get(key) != now[key]}
    agents = (resources[key] for key in sorted(edited) if resources[key].kind is AGENT)
    return [agent.key for agent in agents if all(variable.is_set for variable in agent.variables)]


def _with_limits(manifest: Manifest, flags: EvalFlags) -> Manifest:
    """A resumed eval keeps its cap and its judge, unless it is given others."""
    cap = parse_cents(flags.max_cost) if flags.max_cost else manifest.max_cost_cents
    return replace(manifest, max_cost_cents=cap, judge_model=flags.judge_model or manifest.judge_model)
