"""The commands that write resource files."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, argument, switch
from ant_cli.editing.changes import Changes
from ant_cli.editing.pulls import Conflict
from ant_cli.ops import edit, importing
from ant_cli.ops import pull as pulling
from ant_cli.quantities import count
from ant_cli.views.file_diff import (
    show_changes,
    show_conflict,
    show_imports,
    show_new_files,
    show_new_project,
)

commands = Group()


@commands.command(example="ant init support-triage")
@argument(
    "sample",
    default="starter",
    help="The sample to copy, by default starter. An unknown name lists them all.",
)
def init(cli: Invocation, sample: str) -> None:
    show_new_project(cli.screen, *edit.init(cli.checkout, sample))


@commands.command("import", example="ant import --all --dry-run")
@argument("sources", nargs=-1, help="Resources by id; or Claude Code subagents, as files or folders.")
@switch("--all", "everything", help="Every resource that is not tracked.")
@flags.dry_run
async def import_(cli: Invocation, sources: Sequence[str], everything: bool, dry_run: bool) -> None:
    if importing.names_files(cli.checkout, sources, everything=everything):
        return _convert(cli, sources, dry_run)
    changes = await importing.import_resources(cli.checkout, sources, everything=everything, dry_run=dry_run)
    if not changes.entries:
        return cli.screen.out.say("Nothing to import.")
    show_imports(cli.screen.out, changes, cli.checkout.layout)
    return _conclude(
        cli, changes, dry_run, f"Imported {count(len(changes.entries), 'resource')}. {_saved(cli)}"
    )


@commands.command(example="ant pull agents/reviewer.md")
@flags.paths("Tracked files, folders, globs or names. By default all.")
@switch("--force", help="Take the server's values even where the file changed too.")
@flags.dry_run
async def pull(cli: Invocation, paths: Sequence[str], force: bool, dry_run: bool) -> None:
    cli.on(Conflict, lambda conflict: show_conflict(cli.screen.out, conflict))
    if not (pulled := await pulling.pull(cli.checkout, paths, force=force, dry_run=dry_run)):
        return cli.screen.out.say("Nothing to pull.")
    show_changes(cli.screen.out, pulled.changes, pulled.secrets)
    return _conclude(
        cli, pulled.changes, dry_run, f"Pulled {count(pulled.resources, 'resource')}. {_saved(cli)}"
    )


@commands.command(example="ant mv agents/reviewer.md agents/critic.md")
@argument("old", help="A file, a skill's folder, or a tracked name or id.")
@argument("new", help="Its new path, or a folder to move it into.")
@flags.dry_run
def mv(cli: Invocation, old: str, new: str, dry_run: bool) -> None:
    changes = edit.move(cli.checkout, old, new, dry_run=dry_run)
    show_changes(cli.screen.out, changes)
    kept = next((f" It is still {entry.id}." for entry in changes.entries.values() if entry), "")
    _conclude(cli, changes, dry_run, f"Moved.{kept}")


@commands.command(example="ant migrate agents/lead.md --dry-run")
@flags.paths("Files, folders or globs. Else the whole project.")
@flags.dry_run
def migrate(cli: Invocation, paths: Sequence[str], dry_run: bool) -> None:
    changes, out = edit.migrate(cli.checkout, paths, dry_run=dry_run), cli.screen.out
    if not changes.files:
        return out.say("Nothing to migrate: no agent has `callable_agents` or a `coordinator` block.")
    show_changes(out, changes)
    done = (
        f"Migrated {count(len(changes.files), 'agent')}. `{cli.options.command('apply')}` sends the change."
    )
    return _conclude(cli, changes, dry_run, done)


def _convert(cli: Invocation, paths: Sequence[str], dry_run: bool) -> None:
    changes = importing.import_subagents(cli.checkout, paths, dry_run=dry_run)
    if not changes.files:
        return cli.screen.out.say("Nothing to import: these are converted already.")
    show_new_files(cli.screen.out, [change.path for change in changes.files])
    done = f"Converted {count(len(changes.files), 'subagent')}. `ant access` shows what they may do."
    return _conclude(cli, changes, dry_run, done)


def _saved(cli: Invocation) -> str:
    return f"Saved {cli.checkout.layout.relative(cli.checkout.layout.lockfile)}."


def _conclude(cli: Invocation, changes: Changes, dry_run: bool, done: str) -> None:
    cli.screen.out.say("Nothing was written, since this is a dry run." if dry_run else done)
    cli.screen.problems(changes.notes)
