"""`ant apply`, `plan`, `destroy`, `validate`, `schema`, `status` and `id`."""

from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, Yes, with_groups, with_options
from ant_cli.commands.options import DEFAULT_CONCURRENCY, Options, PlanFlags

app = typer.Typer()

Paths = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="PATH", help="Files, folders or globs, added to what the lockfile already tracks."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and write nothing.")]


def plan_flags(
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
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Track a live resource that has a new file's name.")
    ] = False,
    allow_duplicates: Annotated[
        bool, typer.Option("--allow-duplicates", help="Create a resource even if a live one has its name.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Only this file, folder or glob, and what it needs. Repeatable."),
    ] = None,
    no_validate: Annotated[
        bool, typer.Option("--no-validate", help="Skip the checks of `ant validate`.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List unchanged resources, and show values whole.")
    ] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="How many requests run at once.")
    ] = DEFAULT_CONCURRENCY,
) -> PlanFlags:
    return PlanFlags(
        force=force,
        prune=prune,
        upgrade=upgrade,
        adopt=adopt,
        allow_duplicates=allow_duplicates,
        only=only or (),
        validate=not no_validate,
        verbose=verbose,
        concurrency=concurrency,
    )


@app.command(epilog="Example: ant apply --local agents/*.md")
@with_options()
@with_groups(flags=plan_flags)
def apply(
    options: Options,
    paths: Paths = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    expect: Annotated[
        str | None,
        typer.Option(metavar="DIGEST", help="Apply only if the plan has this digest, from `ant plan`."),
    ] = None,
    *,
    flags: PlanFlags,
) -> int:
    """Make the server match the files: plan, confirm, write."""
    from ant_cli.commands.deploy.apply import run_apply

    return run_apply(options, paths or [], flags, yes=yes, dry_run=dry_run, expect=expect)


@app.command(epilog="Example: ant plan agents --exit-code --format markdown")
@with_options(("text", "json", "markdown"))
@with_groups(flags=plan_flags)
def plan(
    options: Options,
    paths: Paths = None,
    exit_code: Annotated[
        bool,
        typer.Option("--exit-code", help="Exit with 2 if changes are pending, 3 if the plan is blocked."),
    ] = False,
    *,
    flags: PlanFlags,
) -> int:
    """Show what apply would change, and write nothing."""
    from ant_cli.commands.deploy.planning import run_plan

    return run_plan(options, paths or [], flags, exit_code=exit_code)


@app.command(epilog="Example: ant destroy --target staging")
@with_options()
def destroy(
    options: Options,
    yes: Yes = False,
    dry_run: DryRun = False,
    force: Annotated[
        bool, typer.Option("--force", help="Remove what was changed on the server too.")
    ] = False,
) -> int:
    """Remove everything that a target, or a lockfile, tracks."""
    from ant_cli.commands.deploy.destroy import run_destroy

    return run_destroy(options, yes=yes, dry_run=dry_run, force=force)


@app.command(epilog="Example: ant validate --strict --format github")
@with_options(("text", "json", "github"))
def validate(
    options: Options,
    paths: Paths = None,
    strict: Annotated[bool, typer.Option("--strict", help="Count warnings as errors.")] = False,
) -> int:
    """Check the files, with no network and no key."""
    from ant_cli.commands.deploy.validate import run_validate

    return run_validate(options, paths or [], strict=strict)


@app.command(epilog="Example: ant schema agent > agent.schema.json")
@with_options(("text", "json"))
def schema(
    options: Options,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="agent, deployment, environment, memory_store, skill or vault;"
            " or tools or mcp_servers, for an included file.",
        ),
    ],
) -> int:
    """Print a JSON Schema, for an editor to check files with."""
    from ant_cli.commands.deploy.schema import run_schema

    return run_schema(kind)


@app.command(epilog="Example: ant status")
@with_options(LISTING)
def status(options: Options) -> int:
    """Show the tracked files, and which of them you have edited."""
    from ant_cli.commands.deploy.status import run_status

    return run_status(options)


@app.command("id", epilog="Example: AGENT_ID=$(ant id reviewer)")
@with_options()
def print_id(
    options: Options,
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A tracked file's path or name.", autocompletion=tracked_names()),
    ],
) -> None:
    """Print the id of a tracked resource, for scripts."""
    from ant_cli.commands.ids import tracked_id

    typer.echo(tracked_id(options, name))
