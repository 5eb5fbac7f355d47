"""`ant agents`."""

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, number, switch
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.stored import agents

commands = Group("agents")

_agent = flags.tracked("agent", "agent")


@commands.command("list", example="ant agents list --format jsonl", formats=LISTING)
@flags.archived
@flags.limit
def list_agents(cli: Invocation, archived: bool, limit: int | None) -> ExitCode:
    """List the workspace's agents, with the file of each that is tracked."""
    return agents.list_agents(cli.options, archived, limit)


@commands.command(example="ant agents show reviewer --version 2", formats=OBJECT)
@_agent
@number("--version", help="By default the latest.")
def show(cli: Invocation, agent: str, version: int | None) -> ExitCode:
    """Show an agent as the server has it."""
    return agents.show(cli.options, agent, version)


@commands.command(example="ant agents versions reviewer", formats=LISTING)
@_agent
@flags.limit
def versions(cli: Invocation, agent: str, limit: int | None) -> ExitCode:
    """List an agent's versions, with what each changed."""
    return agents.versions(cli.options, agent, limit)


@commands.command(example="ant agents diff reviewer 2 5", formats=OBJECT)
@_agent
@argument("old", type=click.IntRange(1), required=False, help="By default the one before NEW.")
@argument("new", type=click.IntRange(1), required=False, help="By default the latest.")
@switch("--verbose", "-v", help="Show values whole.")
def diff(cli: Invocation, agent: str, old: int | None, new: int | None, verbose: bool) -> ExitCode:
    """Show what changed between two versions of an agent."""
    return agents.diff(cli.options, agent, old, new, verbose)
