"""`ant status` and `ant id`."""

from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, with_options
from ant_cli.commands.options import Options

app = typer.Typer()


@app.command(epilog="Example: ant status")
@with_options(LISTING)
def status(options: Options) -> int:
    """Show what is tracked, who pins whom, and what was edited."""
    from ant_cli.commands.status import run_status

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
