"""`ant usage`."""

from typing import Annotated, Literal

import typer

from ant_cli.cli.options import OBJECT, with_options
from ant_cli.cli.session_filters import Since
from ant_cli.commands.options import Options

app = typer.Typer()


@app.command(epilog="Example: ant usage --since 7d --by day")
@with_options(OBJECT)
def usage(
    options: Options,
    since: Since = None,
    by: Annotated[
        Literal["agent", "version", "deployment", "model", "day"],
        typer.Option(help="What each row stands for."),
    ] = "agent",
) -> int:
    """Show the sessions, tokens and cost of each agent, or each day."""
    from ant_cli.commands.sessions import usage

    return usage.usage(options, by, since)
