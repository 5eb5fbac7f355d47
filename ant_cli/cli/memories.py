"""`ant memories`."""

from pathlib import Path
from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Limit, Yes, with_options
from ant_cli.commands.options import Options
from ant_cli.problems import failure

app = typer.Typer(name="memories", help="Read, seed and back up a memory store.")

Store = Annotated[
    str,
    typer.Argument(
        metavar="STORE", help="Its path, name or id.", autocompletion=tracked_names("memory_store")
    ),
]
Folder = Annotated[str, typer.Argument(metavar="FOLDER", help="Its file a/b.md is the memory /a/b.md.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and write nothing.")]


@app.command("list", epilog="Example: ant memories list findings")
@with_options(LISTING)
def list_memories(options: Options, store: Store, limit: Limit = None) -> int:
    """List a store's memories."""
    from ant_cli.commands.stored import memories

    return memories.list_memories(options, store, limit)


@app.command(epilog="Example: ant memories show findings /packages/httpx.md")
@with_options(OBJECT)
def show(
    options: Options,
    store: Store,
    path: Annotated[
        str | None, typer.Argument(metavar="PATH", help="A memory's path or id. By default all.")
    ] = None,
) -> int:
    """Print a memory, or all of them."""
    from ant_cli.commands.stored import memories

    return memories.show(options, store, path)


@app.command(epilog="Example: ant memories push findings seed")
@with_options()
def push(
    options: Options,
    store: Store,
    folder: Folder,
    prune: Annotated[bool, typer.Option("--prune", help="Delete memories that have no file.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite what a session wrote last.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> int:
    """Copy a folder's files into a store."""
    from ant_cli.commands.stored import memory_copying as copying

    return copying.push(options, store, _named(folder), copying.CopyFlags(prune, force, yes, dry_run))


@app.command(epilog="Example: ant memories pull findings backup")
@with_options()
def pull(
    options: Options,
    store: Store,
    folder: Folder,
    prune: Annotated[bool, typer.Option("--prune", help="Delete files that have no memory.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> int:
    """Copy a store's memories into a folder."""
    from ant_cli.commands.stored import memory_copying as copying

    return copying.pull(options, store, _named(folder), copying.CopyFlags(prune, force, yes, dry_run))


def _named(folder: str) -> Path:
    """An unset variable in a script must not come to mean the working directory."""
    if not folder:
        raise failure("the folder's name is empty", "name the folder, or give . for this one")
    return Path(folder)
