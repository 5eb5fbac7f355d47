"""`ant agents`."""

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, number, switch
from ant_cli.ops import agents
from ant_cli.views import agents as view
from ant_cli.views.plans.reports import edits_as_json

commands = Group("agents")

_agent = flags.tracked("agent", "agent")


@commands.command("list", example="ant agents list --format jsonl", formats=LISTING)
@flags.archived
@flags.limit
async def list_agents(cli: Invocation, archived: bool, limit: int | None) -> None:
    """List the workspace's agents, with the file of each that is tracked."""
    found, screen = await agents.list_agents(cli.checkout, archived, limit), cli.screen
    screen.listing(
        found,
        "agents",
        lambda: view.show_agents(
            screen.out, cli.checkout.secrets.mask(found), cli.checkout.tracked.keys_by_id
        ),
    )


@commands.command(example="ant agents show reviewer --version 2", formats=OBJECT)
@_agent
@number("--version", help="By default the latest.")
async def show(cli: Invocation, agent: str, version: int | None) -> None:
    """Show an agent as the server has it."""
    found, screen = await agents.read_agent(cli.checkout, agent, version), cli.screen
    names = cli.checkout.tracked.keys_by_id
    screen.show(found, lambda: view.show_agent(screen.out, cli.checkout.secrets.mask(found), names))


@commands.command(example="ant agents versions reviewer", formats=LISTING)
@_agent
@flags.limit
async def versions(cli: Invocation, agent: str, limit: int | None) -> None:
    """List an agent's versions, with what each changed."""
    # One more than is shown, to say what the last one changed.
    found, screen = await agents.list_versions(cli.checkout, agent, limit and limit + 1), cli.screen
    applied = {entry.id: entry.version for entry in cli.checkout.lock.entries.values()}
    screen.listing(found[:limit], "versions", lambda: view.show_versions(screen.out, found, limit, applied))


@commands.command(example="ant agents diff reviewer 2 5", formats=OBJECT)
@_agent
@argument("old", type=click.IntRange(1), required=False, help="By default the one before NEW.")
@argument("new", type=click.IntRange(1), required=False, help="By default the latest.")
@switch("--verbose", "-v", help="Show values whole.")
async def diff(cli: Invocation, agent: str, old: int | None, new: int | None, verbose: bool) -> None:
    """Show what changed between two versions of an agent."""
    revision, screen = await agents.compare_versions(cli.checkout, agent, old, new), cli.screen
    names, (old, new) = cli.checkout.tracked.keys_by_id, revision.versions
    edits = edits_as_json(revision.edits, names)
    screen.show(
        {"format_version": 1, "id": revision.agent_id, "from": old, "to": new, "edits": edits},
        lambda: view.show_revision(screen.out, revision, names, verbose=verbose),
    )
