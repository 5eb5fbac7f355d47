"""`ant deployments`."""

from typing import Annotated

import typer

from ant_cli.cli import session_filters as only
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Archived, Limit, with_options
from ant_cli.commands.options import Options
from ant_cli.problems import failure

app = typer.Typer(name="deployments", help="List, pause and check on deployments.")

Deployment = Annotated[
    str,
    typer.Argument(
        metavar="DEPLOYMENT", help="Its path, name or id.", autocompletion=tracked_names("deployment")
    ),
]


@app.command("list", epilog="Example: ant deployments list")
@with_options(LISTING)
def list_deployments(options: Options, archived: Archived = False, limit: Limit = None) -> int:
    """List deployments, with their status and next run."""
    from ant_cli.commands.stored import deployments

    return deployments.list_deployments(options, archived, limit)


@app.command(epilog="Example: ant deployments pause weekly")
@with_options(OBJECT)
def pause(options: Options, deployment: Deployment) -> int:
    """Stop a deployment's scheduled runs. Applying does not undo this."""
    from ant_cli.commands.stored import deployments

    return deployments.switch(options, deployment, "pause")


@app.command(epilog="Example: ant deployments unpause weekly")
@with_options(OBJECT)
def unpause(options: Options, deployment: Deployment) -> int:
    """Let a deployment's scheduled runs go on."""
    from ant_cli.commands.stored import deployments

    return deployments.switch(options, deployment, "unpause")


@app.command(epilog="Example: ant deployments runs weekly --state failed")
@with_options(LISTING)
def runs(
    options: Options,
    deployment: Annotated[
        str | None,
        typer.Argument(
            metavar="DEPLOYMENT",
            help="Its path, name or id. By default all.",
            autocompletion=tracked_names("deployment"),
        ),
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only runs that started no session.")] = False,
    state: only.States = None,
    since: only.Since = None,
    limit: Limit = None,
    # Declared so that whoever brings it from `sessions list` is pointed to --state.
    status: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> int:
    """List runs, each with its session and how that ended, or its error."""
    from ant_cli.commands.stored import deployments

    if status is not None:
        raise failure("a run has no status", f"use `--state {status or 'STATE'}` to choose by how it ended")
    return deployments.runs(options, deployment, failed, state or (), since, limit)
