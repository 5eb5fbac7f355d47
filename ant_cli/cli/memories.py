"""`ant memories`."""

from pathlib import Path

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Flag, Group, argument, bundle, switch
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.stored import memories
from ant_cli.commands.stored import memory_copying as copying
from ant_cli.problems import failure

commands = Group("memories")

_store = flags.tracked("store", "memory_store")
_folder = argument("folder", help="Its file a/b.md is the memory /a/b.md.")


def _copy_flags(prune: str, force: str) -> Flag:
    return bundle(
        "options",
        copying.CopyFlags,
        switch("--prune", help=prune),
        switch("--force", help=force),
        flags.yes,
        flags.dry_run,
    )


@commands.command("list", example="ant memories list findings", formats=LISTING)
@_store
@flags.limit
def list_memories(cli: Invocation, store: str, limit: int | None) -> ExitCode:
    """List a store's memories."""
    return memories.list_memories(cli.options, store, limit)


@commands.command(example="ant memories show findings /packages/httpx.md", formats=OBJECT)
@_store
@argument("path", required=False, help="A memory's path or id. By default all.")
def show(cli: Invocation, store: str, path: str | None) -> ExitCode:
    """Print a memory, or all of them."""
    return memories.show(cli.options, store, path)


@commands.command(example="ant memories push findings seed")
@_store
@_folder
@_copy_flags("Delete memories that have no file.", "Overwrite what a session wrote last.")
def push(cli: Invocation, store: str, folder: str, options: copying.CopyFlags) -> ExitCode:
    """Copy a folder's files into a store."""
    return copying.push(cli.options, store, _named(folder), options)


@commands.command(example="ant memories pull findings backup")
@_store
@_folder
@_copy_flags("Delete files that have no memory.", "Overwrite files that differ.")
def pull(cli: Invocation, store: str, folder: str, options: copying.CopyFlags) -> ExitCode:
    """Copy a store's memories into a folder."""
    return copying.pull(cli.options, store, _named(folder), options)


def _named(folder: str) -> Path:
    """An unset variable in a script must not come to mean the working directory."""
    if not folder:
        raise failure("the folder's name is empty", "name the folder, or give . for this one")
    return Path(folder)
