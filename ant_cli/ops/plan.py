"""From files to a plan."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ant_cli.ops.checkout import Checkout
from ant_cli.ops.options import DEFAULT_CONCURRENCY
from ant_cli.problems import Failure, Location, Problem, failure, has_errors, notice
from ant_cli.project.discover import Files, untracked_keys, untracked_neighbours
from ant_cli.project.loader import Project, narrowed
from ant_cli.project.lockfile import Dispute, Origin
from ant_cli.project.names import join_names
from ant_cli.project.resources import Resource
from ant_cli.reconcile.changes import Create, Update
from ant_cli.reconcile.journal import read_intents
from ant_cli.reconcile.plan.claims import Duplicates
from ant_cli.reconcile.plan.planner import Plan, make_plan
from ant_cli.reconcile.read.survey import Survey, survey
from ant_cli.reconcile.records import likely_written
from ant_cli.validation import Faults

_MOST_NAMED = 2


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    force: bool = False
    prune: bool = False
    upgrade: bool = False
    adopt: bool = False
    allow_duplicates: bool = False
    only: Sequence[str] = ()
    validate: bool = True
    concurrency: int = DEFAULT_CONCURRENCY


@dataclass(frozen=True)
class Planned:
    """A plan, and the workspace and lockfile that it is for."""

    plan: Plan
    origin: Origin
    lockfile: str

    @property
    def digest(self) -> str:
        return self.plan.digest(self.lockfile, self.origin.organization_id, self.origin.workspace_id)

    def expect(self, digest: str) -> None:
        if digest.strip() != self.digest:
            message = f"this plan's digest is {self.digest}, not {digest}, so nothing was applied"
            remedy = "the files, the lockfile or the server changed since that plan; review this one"
            raise failure(message, remedy)


@dataclass(frozen=True)
class CheckedFiles:
    """A project that is fit to plan. Its faults come before any request."""

    checkout: Checkout
    options: PlanOptions
    project: Project
    faults: Faults
    named: Sequence[str] = ()

    def _require_resources(self) -> None:
        if not self.project.resources and not self.checkout.lock.entries:
            keys = untracked_keys(self.project.layout, ())
            remedy = self._how_to_track(keys) if keys else "`ant init` starts a project here"
            raise Failure(*self.project.problems, Problem("there is nothing to apply", remedy))

    async def read_server(self, *, lenient: bool = False) -> Survey:
        """`lenient` plans a new project with no server."""
        checkout, options = self.checkout, self.options
        self._require_resources()
        found = await survey(
            checkout.connect(self.project, options.concurrency),
            self.project,
            self.checkout.lock,
            read_intents(checkout.layout.state_file("journal"), self.checkout.lock.entries),
            force=options.force,
            prune=options.prune,
            with_orphans=True,
            lenient=lenient,
            # The emulator's port is new every time, so its lockfile records no origin.
            check_origin=not checkout.options.local,
        )
        if not self.checkout.lock.entries and not checkout.options.local:
            checkout.warn(_first_use(checkout.api.credentials.source, found.origin))
        return found

    def plan(self, found: Survey, duplicates: Duplicates | None = None) -> Planned:
        project, options = self.project, self.options
        plan = make_plan(
            project,
            found.known,
            prune=options.prune,
            force=options.force,
            duplicates=duplicates or Duplicates(options.adopt, options.allow_duplicates),
            strays=self._strays() if options.prune and project.orphans(found.known.entries) else (),
        )
        faults = self.faults.if_written({c.key for c in plan.changes if isinstance(c, Create | Update)})
        if has_errors(faults):
            raise Failure(*project.problems, *faults)
        warnings = [*project.problems, *faults, *found.warnings, *self._unshipped(), *plan.warnings]
        return Planned(replace(plan, warnings=warnings), found.origin, self.checkout.layout.lockfile.name)

    def _known_keys(self) -> set[str]:
        return {*self.checkout.lock.entries, *self.project.resources, *self.project.left_out}

    def _strays(self) -> list[Resource]:
        layout = self.project.layout
        paths = [str(layout.path_for(key)) for key in untracked_keys(layout, self._known_keys())]
        found = self.checkout.read(paths, with_tracked=False, offline=True)
        return [resource for key, resource in found.resources.items() if key not in self.project.resources]

    def _unshipped(self) -> list[Problem]:
        searched = list(filter(os.path.isdir, map(self.project.layout.named, self.named)))
        keys = untracked_neighbours(self.project.layout, self._known_keys(), searched)
        if not keys:
            return []
        where = Location(self.checkout.layout.path_for(keys[0])) if len(keys) == 1 else None
        return [
            notice(f"not tracked, and so not applied: {join_names(keys)}", self._how_to_track(keys), where)
        ]

    def _how_to_track(self, keys: Sequence[str]) -> str:
        layout, command = self.project.layout, self.checkout.options.command
        paths = list(map(layout.path_for, keys))
        loose = [path for path in paths if path.is_file() and not Files(layout).is_resource(path)]
        # The root stands for many files, but not for those that a search of it would pass over.
        words = paths if len(paths) <= max(len(loose), _MOST_NAMED) else [layout.root, *loose]
        said = f"a file is tracked once you have named it: `{command('apply', *map(layout.relative, words))}`"
        why = "; outside agents/, a search of a folder passes over Markdown that only looks like an agent"
        return said + (why if loose else "")


def check_files(checkout: Checkout, paths: Sequence[str], options: PlanOptions) -> CheckedFiles:
    cwd, lockfile = checkout.layout.cwd, checkout.layout.lockfile
    only = [path for path in options.only if checkout.layout.named(path) != lockfile]
    named = [*paths, *(path for path in only if os.path.exists(cwd / path) or glob.glob(path, root_dir=cwd))]
    project = checkout.read(named, upgrade=options.upgrade)
    # The plan shows a dispute as what blocks it, and whoever names the lockfile knows of its conflict.
    is_named = len(only) < len(options.only)
    known = [it for it in checkout.merge_notices() if is_named and it.location == Location(lockfile)]
    problems = [it for it in project.problems if not isinstance(it, Dispute) and it not in known]
    project = replace(project, problems=problems)
    if checkout.options.lock_file:
        from ant_cli.project.targets import bypassed_target

        project = replace(project, problems=[*project.problems, *bypassed_target(checkout.layout)])
    if options.only and not has_errors(project.problems):
        project = narrowed(project, cwd, options.only, checkout.lock.entries)
    faults = Faults(project.resources, enabled=options.validate)
    # What is untracked will be written for certain. Of the rest, only the plan can tell.
    entries = checkout.readable_entries
    if has_errors([*project.problems, *faults.if_written(project.resources.keys() - entries)]):
        raise Failure(*project.problems, *faults.if_written(likely_written(project.resources, entries)))
    return CheckedFiles(checkout, options, project, faults, paths)


def _first_use(source: str, origin: Origin) -> Problem:
    ids = {"organization": origin.organization_id, "workspace": origin.workspace_id}
    where = "".join(f", {name} {value}" for name, value in ids.items() if value)
    return notice(f"nothing is tracked yet; using {source} with {origin.base_url}{where}")
