"""`ant status`: the lockfile beside the files, with no request."""

import os

from ant_cli.commands.context import Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.problems import Severity, UnsetVariable, notice
from ant_cli.project.discover import untracked_neighbours
from ant_cli.project.layout import is_url
from ant_cli.project.lockfile import read_lockfile
from ant_cli.project.names import join_names
from ant_cli.reconcile.records import edited_keys
from ant_cli.views.status import FileState, Standing, show_status


def run_status(options: Options) -> ExitCode:
    context = Context(options)
    layout, entries = context.layout, read_lockfile(context.layout.lockfile).entries
    project = context.read([], offline=True)[1]
    errors = [
        p for p in project.problems if p.severity is Severity.ERROR and not isinstance(p, UnsetVariable)
    ]
    broken = {problem.location.file for problem in errors if problem.location}
    edited = edited_keys(project.resources, entries)
    wanted = {key for resource in project.resources.values() for key in resource.dependencies}

    def state_of(key: str) -> FileState:
        resource = project.resources.get(key)
        if key not in entries:
            return FileState.UNTRACKED
        if resource is None and is_url(key):
            return FileState.UNKNOWN if key in wanted else FileState.MISSING
        if resource is None:
            return FileState.BROKEN if os.path.exists(layout.path_for(key)) else FileState.MISSING
        if resource.file in broken and not is_url(key):
            return FileState.BROKEN
        if not entries[key].hash or not all(variable.is_set for variable in resource.variables):
            return FileState.UNKNOWN
        return FileState.EDITED if key in edited else FileState.APPLIED

    keys = {*entries, *project.resources}
    standings = [
        Standing(
            key, entries.get(key), state_of(key), r.dependencies if (r := project.resources.get(key)) else ()
        )
        for key in sorted({*keys, *untracked_neighbours(project.layout, keys)})
    ]
    context.screen.problems(errors)
    if hashless := [key for key in project.resources if key in entries and not entries[key].hash]:
        message = f"the lockfile has no hash to compare with for {join_names(hashless)}"
        context.screen.problems([notice(message, f"`{options.command('plan')}` compares with the server")])
    items = [standing.as_json() for standing in standings]
    screen = context.screen
    screen.listing(items, "tracked resources", lambda: show_status(screen.out, standings))
    return ExitCode.DONE
