"""The commands that write resource files."""

from typing import Annotated

import typer

from ant_cli.cli.options import with_options
from ant_cli.commands.options import Options

app = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change and write nothing.")]


@app.command(epilog="Example: ant init support-triage")
@with_options()
def init(
    options: Options,
    sample: Annotated[
        str, typer.Argument(metavar="SAMPLE", help="The sample to copy. An unknown name lists them all.")
    ] = "starter",
) -> int:
    """Start a project here from a sample, overwriting nothing."""
    from ant_cli.commands.edit.init import run_init

    return run_init(sample)


@app.command("import", epilog="Example: ant import --all --dry-run")
@with_options()
def import_(
    options: Options,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="Resources of any kind, by id.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every resource that is not tracked.")] = False,
    dry_run: DryRun = False,
) -> int:
    """Write files for resources that are on the server already."""
    from ant_cli.commands.edit.importing import run_import

    return run_import(options, ids or [], everything=everything, dry_run=dry_run)


@app.command(epilog="Example: ant pull agents/reviewer.md")
@with_options()
def pull(
    options: Options,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Tracked files, folders, globs or names. By default all."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Take the server's values even where the file changed too.")
    ] = False,
    dry_run: DryRun = False,
) -> int:
    """Bring edits made on the server into the files."""
    from ant_cli.commands.edit.pull import run_pull

    return run_pull(options, paths or [], force=force, dry_run=dry_run)


@app.command(epilog="Example: ant mv agents/reviewer.md agents/critic.md")
@with_options()
def mv(
    options: Options,
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A file, a skill's folder, or a tracked name or id.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new path, or a folder to move it into.")],
    dry_run: DryRun = False,
) -> int:
    """Move a file or a skill, keeping its id and references."""
    from ant_cli.commands.edit.move import run_move

    return run_move(options, old, new, dry_run=dry_run)


@app.command(epilog="Example: ant migrate agents/lead.md --dry-run")
@with_options()
def migrate(
    options: Options,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Files, folders or globs. Else the whole project."),
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Rewrite older multiagent blocks as multiagent_20261001."""
    from ant_cli.commands.edit.migrate import run_migrate

    return run_migrate(options, paths or [], dry_run=dry_run)
