"""`ant deployments`."""

from collections.abc import Sequence

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, switch
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.stored import deployments
from ant_cli.problems import failure

commands = Group("deployments")

_deployment = flags.tracked("deployment", "deployment")


@commands.command("list", example="ant deployments list", formats=LISTING)
@flags.archived
@flags.limit
def list_deployments(cli: Invocation, archived: bool, limit: int | None) -> ExitCode:
    """List deployments, with their status and next run."""
    return deployments.list_deployments(cli.options, archived, limit)


@commands.command(example="ant deployments pause weekly", formats=OBJECT)
@_deployment
def pause(cli: Invocation, deployment: str) -> ExitCode:
    """Stop a deployment's scheduled runs. Applying does not undo this."""
    return deployments.switch(cli.options, deployment, "pause")


@commands.command(example="ant deployments unpause weekly", formats=OBJECT)
@_deployment
def unpause(cli: Invocation, deployment: str) -> ExitCode:
    """Let a deployment's scheduled runs go on."""
    return deployments.switch(cli.options, deployment, "unpause")


@commands.command(example="ant deployments runs weekly --state failed", formats=LISTING)
@flags.tracked("deployment", "deployment", "Its path, name or id. By default all.", required=False)
@switch("--failed", help="Only runs that started no session.")
@flags.states
@flags.started_since
@flags.limit
# Declared so that whoever brings it from `sessions list` is pointed to --state.
@click.option("--status", hidden=True)
def runs(
    cli: Invocation,
    deployment: str | None,
    failed: bool,
    states: Sequence[str],
    since: str | None,
    limit: int | None,
    status: str | None,
) -> ExitCode:
    """List runs, each with its session and how that ended, or its error."""
    if status is not None:
        raise failure("a run has no status", f"use `--state {status or 'STATE'}` to choose by how it ended")
    return deployments.runs(cli.options, deployment, failed, states, since, limit)
