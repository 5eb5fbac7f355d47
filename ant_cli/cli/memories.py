"""`ant memories`."""

from dataclasses import replace
from pathlib import Path

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, switch
from ant_cli.ops import memories
from ant_cli.problems import Failure, Severity, failure
from ant_cli.quantities import count
from ant_cli.views import memories as view

commands = Group("memories")

_store = flags.tracked("store", "memory_store")
_folder = argument("folder", help="Its file a/b.md is the memory /a/b.md.")


@commands.command("list", example="ant memories list findings", formats=LISTING)
@_store
@flags.limit
async def list_memories(cli: Invocation, store: str, limit: int | None) -> None:
    """List a store's memories."""
    found = await memories.list_memories(cli.checkout, store, limit)
    cli.screen.listing(found, "memories", lambda: view.show_memories(cli.screen.out, found))


@commands.command(example="ant memories show findings /packages/httpx.md", formats=OBJECT)
@_store
@argument("path", required=False, help="A memory's path or id. By default all.")
async def show(cli: Invocation, store: str, path: str | None) -> None:
    """Print a memory, or all of them."""
    screen, collected = cli.screen, []
    if path is not None:
        memory = await memories.read_memory(cli.checkout, store, path)
        return screen.show(memory, lambda: view.show_content(screen.out, memory, headed=False))
    async for page in memories.read_memories(cli.checkout, store):
        collected += page
        for each in page if screen.wants_text else ():
            view.show_content(screen.out, each, headed=True)
        if screen.out.quiet:
            return None
    return screen.listing(collected, "memories", lambda: None)


@commands.command(example="ant memories push findings seed")
@_store
@_folder
@switch("--prune", help="Delete memories that have no file.")
@switch("--force", help="Overwrite what a session or a person wrote last.")
@flags.yes
@flags.dry_run
def push(cli: Invocation, store: str, folder: str, prune: bool, force: bool, dry_run: bool) -> None:
    """Copy a folder's files into a store."""
    copying = cli.run(memories.prepare_push(cli.checkout, store, _named(folder), prune=prune))
    _review_and_copy(cli, copying, f"Push {cli.checkout.layout.relative(folder)} to {store}", force, dry_run)


@commands.command(example="ant memories pull findings backup")
@_store
@_folder
@switch("--prune", help="Delete files that have no memory.")
@switch("--force", help="Overwrite files that differ.")
@flags.yes
@flags.dry_run
def pull(cli: Invocation, store: str, folder: str, prune: bool, force: bool, dry_run: bool) -> None:
    """Copy a store's memories into a folder."""
    copying = cli.run(memories.prepare_pull(cli.checkout, store, _named(folder), prune=prune))
    _review_and_copy(
        cli, copying, f"Pull {store} into {cli.checkout.layout.relative(folder)}", force, dry_run
    )


def _named(folder: str) -> Path:
    """An unset variable in a script must not come to mean the working directory."""
    if not folder:
        raise failure("the folder's name is empty", "name the folder, or give . for this one")
    return Path.cwd() / folder


def _review_and_copy(
    cli: Invocation, copying: memories.Copying, heading: str, force: bool, dry_run: bool
) -> None:
    out, conflict = cli.screen.out, copying.conflict(force=force)
    view.show_memory_plan(out, copying.plan, heading, force=force)
    if conflict and dry_run:
        cli.screen.problems([replace(conflict, severity=Severity.WARNING)])
    if dry_run or not copying.plan.transfers:
        return
    if conflict:
        raise Failure(replace(conflict, message=f"nothing was written, because of {conflict.message}"))
    cli.confirm(f"Make {count(len(copying.plan.transfers), 'change')}?")
    cli.on(memories.Copied, lambda copied: view.show_transferred(out, copied.done, copied.not_done))
    cli.run(copying.carry_out(cli.checkout))
