"""The commands that write resource files."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, argument, switch
from ant_cli.commands.edit.importing import run_import
from ant_cli.commands.edit.init import run_init
from ant_cli.commands.edit.migrate import run_migrate
from ant_cli.commands.edit.move import run_move
from ant_cli.commands.edit.pull import run_pull
from ant_cli.commands.exits import ExitCode

commands = Group()


@commands.command(example="ant init support-triage")
@argument(
    "sample",
    default="starter",
    help="The sample to copy, by default starter. An unknown name lists them all.",
)
def init(cli: Invocation, sample: str) -> ExitCode:
    return run_init(sample)


@commands.command("import", example="ant import --all --dry-run")
@argument("ids", nargs=-1, help="Resources of any kind, by id.")
@switch("--all", "everything", help="Every resource that is not tracked.")
@flags.dry_run
def import_(cli: Invocation, ids: Sequence[str], everything: bool, dry_run: bool) -> ExitCode:
    return run_import(cli.options, ids, everything=everything, dry_run=dry_run)


@commands.command(example="ant pull agents/reviewer.md")
@flags.paths("Tracked files, folders, globs or names. By default all.")
@switch("--force", help="Take the server's values even where the file changed too.")
@flags.dry_run
def pull(cli: Invocation, paths: Sequence[str], force: bool, dry_run: bool) -> ExitCode:
    return run_pull(cli.options, paths, force=force, dry_run=dry_run)


@commands.command(example="ant mv agents/reviewer.md agents/critic.md")
@argument("old", help="A file, a skill's folder, or a tracked name or id.")
@argument("new", help="Its new path, or a folder to move it into.")
@flags.dry_run
def mv(cli: Invocation, old: str, new: str, dry_run: bool) -> ExitCode:
    return run_move(cli.options, old, new, dry_run=dry_run)


@commands.command(example="ant migrate agents/lead.md --dry-run")
@flags.paths("Files, folders or globs. Else the whole project.")
@flags.dry_run
def migrate(cli: Invocation, paths: Sequence[str], dry_run: bool) -> ExitCode:
    return run_migrate(cli.options, paths, dry_run=dry_run)
