"""`ant apply`."""

from typing import Annotated

import typer

from ant_cli.cli.options import Yes, with_options
from ant_cli.commands.options import DEFAULT_CONCURRENCY, Options


@with_options()
def apply(
    options: Options,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH", help="Files, folders or globs, added to what the lockfile already tracks."
        ),
    ] = None,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and write nothing.")] = False,
    force: Annotated[
        bool,
        typer.Option("--force", help="Overwrite changes made on the server; recreate what is gone from it."),
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Archive resources whose files are gone (skills are deleted).")
    ] = False,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Move GitHub skills to their newest commit.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List unchanged resources, and show values whole.")
    ] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="How many requests run at once.")
    ] = DEFAULT_CONCURRENCY,
) -> int:
    """Create and update resources to match their files: plan, confirm, write."""
    from ant_cli.commands.apply import ApplyFlags, run_apply

    flags = ApplyFlags(yes, dry_run, force, prune, upgrade, verbose, concurrency)
    return run_apply(options, paths or [], flags)
