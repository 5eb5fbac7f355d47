"""The steps of `ant migrate`. It needs no server."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ant_cli.commands.context import Context
from ant_cli.commands.edit.file_changes import DRY_RUN, editing_context, write_changes
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.editing.changes import Changes, read_source
from ant_cli.editing.edited_files import files_under, project_files
from ant_cli.editing.migration import migrated
from ant_cli.kinds import AGENT
from ant_cli.problems import Failure, Location, Problem, failure, notice
from ant_cli.project.discover import Files, expand, is_candidate, is_glob, skipped_as_own
from ant_cli.project.lockfile import read_lockfile
from ant_cli.views.file_diff import show_changes
from ant_cli.views.text import count

_NOW_POSSIBLE = (
    notice(
        "workflows are off, as before; with them an agent runs many others in phases",
        "to switch them on, write `workflows: {type: enabled}`",
    ),
    notice(
        "inline agents are off, as before; with them an agent defines helpers of its own, with its tools",
        "to switch them on, write `inline_agents: {type: enabled}` under enabled `subagents`",
    ),
)


def run_migrate(options: Options, paths: Sequence[str], *, dry_run: bool) -> ExitCode:
    context = editing_context(options, "migrate")
    screen, lock = context.screen, read_lockfile(context.layout.lockfile)
    changes, files = Changes(), Files(context.layout)
    problems: list[Problem] = []
    for path in (
        dict.fromkeys(_named(paths, context)) if paths else project_files(context.layout, lock.entries)
    ):
        try:
            if files.kind_of(path) is AGENT:
                changes.files.extend(migrated(read_source(path)))
        except Failure as error:
            problems.extend(error.problems)
    if problems:
        raise Failure(*problems)
    if not changes.files:
        screen.out.say("Nothing to migrate: no agent has `callable_agents` or a `coordinator` block.")
        return ExitCode.DONE

    if not dry_run:
        write_changes(context, lock, changes)
    show_changes(screen.out, changes)
    done = f"Migrated {count(len(changes.files), 'agent')}. `{options.command('apply')}` sends the change."
    screen.out.say(DRY_RUN if dry_run else done)
    screen.problems(_NOW_POSSIBLE)
    return ExitCode.DONE


def _named(arguments: Sequence[str], context: Context) -> Iterator[Path]:
    for argument in arguments:
        for path in expand(Path.cwd(), argument, None):
            if os.path.isdir(path):
                yield from files_under(path, context.layout)
            elif skipped := skipped_as_own(path, context.layout):
                context.screen.problems([skipped])
            elif is_candidate(path):
                yield path
            elif not is_glob(Path.cwd(), argument):
                raise failure(
                    "this is not a resource file", "name an agent's file, or a folder", Location(path)
                )
