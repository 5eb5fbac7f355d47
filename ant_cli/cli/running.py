"""`ant run`."""

from pathlib import Path
from typing import Annotated

import typer

from ant_cli.cli import session_flags as flag
from ant_cli.cli.options import LISTING, with_options
from ant_cli.commands.options import Options

app = typer.Typer()


@app.command(epilog='Example: ant run agents/lead.md "Fix the failing test" --budget 2')
@with_options(LISTING)
def run(
    options: Options,
    agent: flag.Agent,
    message: Annotated[
        str | None,
        typer.Argument(metavar="MESSAGE", help="Else read from stdin; at a terminal, a conversation."),
    ] = None,
    environment: flag.Environment = None,
    vault: flag.Vaults = None,
    memory: flag.Memory = None,
    file: flag.Files = None,
    budget: flag.Budget = None,
    title: flag.Title = None,
    model: flag.Model = None,
    system: flag.System = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="Approve this tool's calls: bash, github.* or *. Repeatable."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the session to this file as it goes.")
    ] = None,
    timeout: flag.Timeout = None,
    verbose: flag.Verbose = False,
) -> int:
    """Start a session, follow it on stderr, and print its answer."""
    from ant_cli.commands.sessions.run import RunFlags, run
    from ant_cli.commands.sessions.starting import SessionFlags

    session_flags = SessionFlags(
        environment, vault or (), memory or (), file or (), budget, title, model, system
    )
    return run(options, agent, message, session_flags, RunFlags(allow or (), timeout, verbose, save))
