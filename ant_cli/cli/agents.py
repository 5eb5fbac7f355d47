"""`ant agents`."""

from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Archived, Limit, with_options
from ant_cli.commands.options import Options

app = typer.Typer(name="agents", help="Look at stored agents and their history.")

Agent = Annotated[
    str, typer.Argument(metavar="AGENT", help="Its path, name or id.", autocompletion=tracked_names("agent"))
]


@app.command("list", epilog="Example: ant agents list --format jsonl")
@with_options(LISTING)
def list_agents(options: Options, archived: Archived = False, limit: Limit = None) -> int:
    """List the workspace's agents, with the file of each that is tracked."""
    from ant_cli.commands.stored import agents

    return agents.list_agents(options, archived, limit)


@app.command(epilog="Example: ant agents show reviewer --version 2")
@with_options(OBJECT)
def show(
    options: Options,
    agent: Agent,
    version: Annotated[int | None, typer.Option(min=1, metavar="N", help="By default the latest.")] = None,
) -> int:
    """Show an agent as the server has it."""
    from ant_cli.commands.stored import agents

    return agents.show(options, agent, version)


@app.command(epilog="Example: ant agents versions reviewer")
@with_options(LISTING)
def versions(options: Options, agent: Agent, limit: Limit = None) -> int:
    """List an agent's versions, with what each changed."""
    from ant_cli.commands.stored import agents

    return agents.versions(options, agent, limit)


@app.command(epilog="Example: ant agents diff reviewer 2 5")
@with_options(OBJECT)
def diff(
    options: Options,
    agent: Agent,
    old: Annotated[
        int | None, typer.Argument(min=1, metavar="OLD", help="By default the one before NEW.")
    ] = None,
    new: Annotated[int | None, typer.Argument(min=1, metavar="NEW", help="By default the latest.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show values whole.")] = False,
) -> int:
    """Show what changed between two versions of an agent."""
    from ant_cli.commands.stored import agents

    return agents.diff(options, agent, old, new, verbose)
