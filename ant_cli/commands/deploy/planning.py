"""From files to a plan: the steps that `plan` and `apply` share."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.deploy.validate import Faults
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options, PlanFlags
from ant_cli.problems import Failure, Location, Problem, has_errors, notice
from ant_cli.project.discover import Files, untracked_keys, untracked_neighbours
from ant_cli.project.layout import absolute
from ant_cli.project.loader import Project, narrowed
from ant_cli.project.lockfile import Lockfile, Origin
from ant_cli.project.names import join_names
from ant_cli.project.resources import Resource
from ant_cli.reconcile.changes import Create, Update
from ant_cli.reconcile.journal import read_intents
from ant_cli.reconcile.plan.adoption import Duplicates
from ant_cli.reconcile.plan.planner import Plan, make_plan
from ant_cli.reconcile.read.survey import Survey, survey

_MOST_NAMED = 2


@dataclass(frozen=True)
class CheckedFiles:
    """A project that is fit to plan. Its faults come before any request."""

    context: Context
    flags: PlanFlags
    lock: Lockfile
    project: Project
    faults: Faults
    named: Sequence[str] = ()

    def require_resources(self) -> None:
        if not self.project.resources and not self.lock.entries:
            keys = untracked_keys(self.project.layout, ())
            remedy = self._how_to_track(keys) if keys else "`ant init` starts a project here"
            raise Failure(*self.project.problems, Problem("there is nothing to apply", remedy))

    def read_server(self, connection: Connection, *, lenient: bool, importing: Sequence[str]) -> Survey:
        context, flags = self.context, self.flags
        reading = survey(
            connection.api,
            self.project,
            self.lock,
            read_intents(context.layout.state_file("journal"), self.lock.entries),
            force=flags.force,
            prune=flags.prune,
            with_orphans=True,
            lenient=lenient,
            # The emulator's port is new every time, so its lockfile records no origin.
            check_origin=not context.options.local,
        )
        found = connection.run(reading, importing)
        if not self.lock.entries and not context.options.local:
            context.screen.problems([_first_use(connection.api.credentials.source, found.origin)])
        return found

    def plan(self, found: Survey, duplicates: Duplicates | None = None) -> Plan:
        project, flags = self.project, self.flags
        plan = make_plan(
            project,
            found.known,
            prune=flags.prune,
            force=flags.force,
            duplicates=duplicates or Duplicates(flags.adopt, flags.allow_duplicates),
            strays=self._strays() if flags.prune and project.orphans(found.known.entries) else (),
        )
        faults = self.faults.given({c.key for c in plan.changes if isinstance(c, Create | Update)})
        if has_errors(faults):
            raise Failure(*project.problems, *faults)
        warnings = [*project.problems, *faults, *found.warnings, *self._unshipped(), *plan.warnings]
        return replace(plan, warnings=warnings)

    def digest(self, found: Survey, plan: Plan) -> str:
        origin = found.origin
        return plan.digest(self.context.layout.lockfile.name, origin.organization_id, origin.workspace_id)

    def _known_keys(self) -> set[str]:
        return {*self.lock.entries, *self.project.resources, *self.project.left_out}

    def _strays(self) -> list[Resource]:
        layout = self.project.layout
        paths = [str(layout.path_for(key)) for key in untracked_keys(layout, self._known_keys())]
        found = self.context.read(paths, with_tracked=False, offline=True)[1]
        return [resource for key, resource in found.resources.items() if key not in self.project.resources]

    def _unshipped(self) -> list[Problem]:
        searched = [absolute(Path.cwd(), path) for path in self.named if os.path.isdir(path)]
        keys = untracked_neighbours(self.project.layout, self._known_keys(), searched)
        if not keys:
            return []
        where = Location(self.context.layout.path_for(keys[0])) if len(keys) == 1 else None
        return [
            notice(f"not tracked, and so not applied: {join_names(keys)}", self._how_to_track(keys), where)
        ]

    def _how_to_track(self, keys: Sequence[str]) -> str:
        layout, command = self.project.layout, self.context.options.command
        paths = list(map(layout.path_for, keys))
        loose = [path for path in paths if path.is_file() and not Files(layout).is_resource(path)]
        # The root stands for many files, but not for those that a search of it would pass over.
        words = paths if len(paths) <= max(len(loose), _MOST_NAMED) else [layout.root, *loose]
        said = f"name them once to track them: `{command('apply', *map(os.path.relpath, words))}`"
        why = "; outside agents/, a search of a folder passes over Markdown that only looks like an agent"
        return said + (why if loose else "")


def check_files(context: Context, paths: Sequence[str], flags: PlanFlags) -> CheckedFiles:
    named = [*paths, *(path for path in flags.only if os.path.exists(path) or glob.glob(path))]
    lock, project = context.read(named, upgrade=flags.upgrade)
    if context.options.lock_file:
        from ant_cli.project.targets import bypassed_target

        project = replace(project, problems=[*project.problems, *bypassed_target(context.layout)])
    if flags.only and not has_errors(project.problems):
        project = narrowed(project, Path.cwd(), flags.only, lock.entries)
    faults = Faults(project, enabled=flags.validate)
    # What is untracked will be written for certain. Of the rest, only the plan can tell.
    if has_errors([*project.problems, *faults.given(project.resources.keys() - lock.entries)]):
        raise Failure(*project.problems, *faults.given_edits_since(lock))
    return CheckedFiles(context, flags, lock, project, faults, paths)


def run_plan(options: Options, paths: Sequence[str], flags: PlanFlags, *, exit_code: bool) -> ExitCode:
    context = Context(options)
    files = check_files(context, paths, flags)
    files.require_resources()
    with context.connect(files.project, flags.concurrency) as connection:
        found = files.read_server(connection, lenient=False, importing=["ant_cli.views.plan_reports"])
    from ant_cli.views.plan_reports import report_plan

    plan = files.plan(found)
    report_plan(context.screen, plan, files.digest(found, plan), verbose=flags.verbose)
    if not exit_code or not (plan.changes or plan.still_live):
        return ExitCode.DONE
    return ExitCode.PLAN_BLOCKED if plan.blocks else ExitCode.CHANGES_PENDING


def _first_use(source: str, origin: Origin) -> Problem:
    ids = {"organization": origin.organization_id, "workspace": origin.workspace_id}
    where = "".join(f", {name} {value}" for name, value in ids.items() if value)
    return notice(f"nothing is tracked yet; using {source} with {origin.base_url}{where}")
