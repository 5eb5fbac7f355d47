"""The steps of `ant mv`. It needs no server."""

import os
from pathlib import Path

from ant_cli.commands.edit.file_changes import DRY_RUN, editing_context, write_changes
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.editing.changes import Move
from ant_cli.editing.moves import plan_move
from ant_cli.problems import Location, failure
from ant_cli.project.discover import skill_folder
from ant_cli.project.layout import Layout, absolute, is_url
from ant_cli.project.lockfile import Lockfile, read_lockfile
from ant_cli.project.names import find_key
from ant_cli.project.places import SKILL_FILE
from ant_cli.project.targets import read_targets
from ant_cli.views.file_diff import show_changes


def run_move(options: Options, old: str, new: str, *, dry_run: bool) -> ExitCode:
    context = editing_context(options, "mv")
    lock = read_lockfile(context.layout.lockfile)
    source = _source(old, context.layout, lock)
    targets = list(read_targets(context.layout.root).values())
    changes = plan_move(
        context.layout, lock.entries, Move(source, _destination(new, source, context.layout)), targets
    )
    if not dry_run:
        write_changes(context, lock, changes)
    show_changes(context.screen.out, changes)
    kept = next((f" It is still {entry.id}." for entry in changes.entries.values() if entry), "")
    context.screen.out.say(DRY_RUN if dry_run else f"Moved.{kept}")
    context.screen.problems(changes.notes)
    return ExitCode.DONE


def _source(text: str, layout: Layout, lock: Lockfile) -> Path:
    path = layout.reached(absolute(Path.cwd(), text))
    if not os.path.lexists(path):
        key = find_key(text, layout, lock.entries)
        if is_url(key):
            raise failure(f"{key} has no file to move", "edit the URL in the agents that list it")
        path = layout.path_for(key)
    if not os.path.lexists(path):
        remedy = "if you moved it yourself, move it back and let `ant mv` do it"
        raise failure("this is tracked, but the file is gone", remedy, Location(path))
    return skill_folder(path) or path


def _destination(text: str, source: Path, layout: Layout) -> Path:
    """As with mv, a folder means a place inside it. Another skill's folder is a clash, not a place."""
    path = layout.reached(absolute(Path.cwd(), text))
    if path.name == SKILL_FILE and skill_folder(source):
        return path.parent
    is_place = os.path.isdir(path) or (text.endswith(("/", os.sep)) and not skill_folder(source))
    return path / source.name if is_place and not skill_folder(path) else path
