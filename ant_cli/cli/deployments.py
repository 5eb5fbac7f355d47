"""`ant deployments`."""

from collections.abc import Sequence
from functools import partial

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, switch
from ant_cli.ops import deployments
from ant_cli.problems import failure
from ant_cli.views.deployments import RUN_HEADINGS, run_row, show_deployments
from ant_cli.views.tables import show_as_they_come

commands = Group("deployments")

_deployment = flags.tracked("deployment", "deployment")


@commands.command("list", example="ant deployments list", formats=LISTING)
@flags.archived
@flags.limit
async def list_deployments(cli: Invocation, archived: bool, limit: int | None) -> None:
    """List deployments, with their status and next run."""
    found, screen = await deployments.list_deployments(cli.checkout, archived, limit), cli.screen
    screen.listing(
        found,
        "deployments",
        lambda: show_deployments(
            screen.out, cli.checkout.secrets.mask(found), cli.checkout.tracked.keys_by_id
        ),
    )


@commands.command(example="ant deployments pause weekly", formats=OBJECT)
@_deployment
async def pause(cli: Invocation, deployment: str) -> None:
    """Stop a deployment's scheduled runs. Applying does not undo this."""
    await _switch(cli, deployment, "pause")


@commands.command(example="ant deployments unpause weekly", formats=OBJECT)
@_deployment
async def unpause(cli: Invocation, deployment: str) -> None:
    """Let a deployment's scheduled runs go on."""
    await _switch(cli, deployment, "unpause")


@commands.command(example="ant deployments runs weekly --state failed", formats=LISTING)
@flags.tracked("deployment", "deployment", "Its path, name or id. By default all.", required=False)
@switch("--failed", help="Only runs that started no session.")
@flags.states
@flags.started_since
@flags.limit
# Declared so that whoever brings it from `sessions list` is pointed to --state.
@click.option("--status", hidden=True)
async def runs(
    cli: Invocation,
    deployment: str | None,
    failed: bool,
    states: Sequence[str],
    since: str | None,
    limit: int | None,
    status: str | None,
) -> None:
    """List runs, each with its session and how that ended, or its error."""
    if status is not None:
        raise failure("a run has no status", f"use `--state {status or 'STATE'}` to choose by how it ended")
    found = deployments.list_runs(cli.checkout, deployment, failed, states, since, limit)
    noun = "such runs" if states or since else "runs"
    as_row = partial(run_row, cli.checkout.secrets, names=cli.checkout.tracked.keys_by_id)
    await show_as_they_come(cli.screen, found, noun, RUN_HEADINGS, as_row, lambda run: run)


async def _switch(cli: Invocation, name: str, verb: str) -> None:
    stored = await deployments.switch(cli.checkout, name, verb)
    cli.screen.report(stored, f"{name} is {stored.get('status')}.")
