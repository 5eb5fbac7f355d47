"""Writing what import, pull, mv and migrate decided: all of it, or none."""

import os
import stat
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from ant_cli.atomic import write_atomically
from ant_cli.editing.changes import Changes, FileChange, Move, read_source
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Failure, Location, failure
from ant_cli.project.lockfile import Lockfile, Origin, format_lockfile
from ant_cli.project.targets import bypassed_target
from ant_cli.project.text_files import writing
from ant_cli.reconcile.read.survey import origin_to_record

_UNDONE = "nothing was changed; check the path and its permissions"


def check_may_edit(checkout: Checkout, command: str, *, from_server: bool = False) -> None:
    options = checkout.options
    if options.local:
        remedy = (
            "--local is only for trying things; run this without it, adding --dry-run to see what it would do"
        )
        raise failure(f"`ant {command}` edits your files, so it cannot be used with --local", remedy)
    if from_server and options.lock_file and (bypassed := list(bypassed_target(checkout.layout))):
        raise Failure(*bypassed)
    if from_server and checkout.target and checkout.target.changes_files:
        message = (
            f"`ant {command}` would write the settings of {options.target} into files that all targets share"
        )
        raise failure(
            message, "make the edit by hand, or run this without --target", checkout.target.suffix_at
        )


def write_changes(checkout: Checkout, changes: Changes, origin: Origin | None = None) -> None:
    with checkout.exclusive() if changes.entries else nullcontext():
        for change in changes.files:
            _check(change)
        with ExitStack() as undo:
            # Deletions come first, since a skill's file may give way to a folder of the same name.
            for change in sorted(changes.files, key=lambda change: change.after is not None):
                _write(change, undo)
            if changes.move:
                _rename(changes.move, undo)
            # Last, so that the lockfile never vouches for a file that was not written.
            if changes.entries:
                lockfile, lock = checkout.layout.lockfile, _updated(checkout.lock, changes, origin)
                with writing(lockfile, _UNDONE):
                    write_atomically(lockfile, format_lockfile(lock).encode())
            undo.pop_all()


def _updated(lock: Lockfile, changes: Changes, origin: Origin | None) -> Lockfile:
    entries = {key: entry for key, entry in {**lock.entries, **changes.entries}.items() if entry}
    return replace(lock, entries=entries, origin=origin_to_record(lock, origin) if origin else lock.origin)


def _check(change: FileChange) -> None:
    location = Location(change.path)
    if change.before is None:
        return
    if read_source(change.path).content != change.before:
        raise failure("the file changed while this command ran", "run the command again", location)
    if not os.access(change.path, os.W_OK):
        raise failure("the file is read-only", "make it writable, then run the command again", location)


def _write(change: FileChange, undo: ExitStack) -> None:
    path = change.path
    # Checked this late because, where case is ignored, two new files may turn out to be one.
    if change.before is None and os.path.lexists(path):
        raise failure("this already exists", "move it away, then run the command again", Location(path))
    with writing(path, _UNDONE):
        _make_folders(path.parent, undo)
        mode = None if change.before is None else stat.S_IMODE(path.stat().st_mode)
        _put(path, change.after)
    undo.callback(_restore, change, mode)


def _rename(move: Move, undo: ExitStack) -> None:
    with writing(move.new, _UNDONE):
        _make_folders(move.new.parent, undo)
        move.old.rename(move.new)
    undo.callback(move.new.rename, move.old)


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for missing in reversed([path for path in (folder, *folder.parents) if not os.path.isdir(path)]):
        missing.mkdir()
        undo.callback(missing.rmdir)


def _put(path: Path, content: bytes | None, mode: int | None = None) -> None:
    if content is None:
        path.unlink()
    else:
        write_atomically(path, content, mode)


def _restore(change: FileChange, mode: int | None) -> None:
    # The failure that caused the undoing is the one to report.
    with suppress(OSError):
        _put(change.path, change.before, mode)
