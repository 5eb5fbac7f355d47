"""`ant id`. Scripts call it in loops, so it loads no more than the lockfile's reader."""

from pathlib import Path

from ant_cli.commands.options import Options
from ant_cli.problems import Location, failure
from ant_cli.project.layout import find_layout
from ant_cli.project.lockfile import read_lockfile
from ant_cli.project.names import find_key


def tracked_id(options: Options, name: str) -> str:
    layout = find_layout(Path.cwd(), lock_file=options.lock_file, local=options.local, target=options.target)
    if options.target:
        from ant_cli.project.targets import find_target

        find_target(layout.root, options.target)
    entries = read_lockfile(layout.lockfile).entries
    key = find_key(name, layout, entries)
    if not entries[key].id.isprintable():
        raise failure(f"the id of {key} is not an id", "restore the lockfile", Location(layout.lockfile))
    return entries[key].id
