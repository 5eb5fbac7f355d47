"""`ant drafts`."""

from typing import Annotated

import typer

from ant_cli.cli import session_flags as flag
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Yes, with_options
from ant_cli.commands.options import Options

app = typer.Typer(name="drafts", help="Store your edits as copies, to try or preview them.")


@app.command(epilog="Example: ant drafts push lead --draft-name pr-42")
@with_options(OBJECT)
def push(
    options: Options,
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="Its path or name.", autocompletion=tracked_names("agent"))
    ],
    draft_name: flag.DraftName = None,
    environment: flag.Environment = None,
) -> int:
    """Store an agent's team as a draft, with your edits, and print the agent's id."""
    from ant_cli.commands.drafts import trying

    return trying.push(options, agent, draft_name, environment)


@app.command("list", epilog="Example: ant drafts list")
@with_options(LISTING)
def list_drafts(options: Options) -> int:
    """List the workspace's drafts, with their copies."""
    from ant_cli.commands.drafts import discarding

    return discarding.list_drafts(options)


@app.command(epilog="Example: ant drafts discard --older-than 7d")
@with_options()
def discard(
    options: Options,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="By default this checkout's.")
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Every draft that has not changed for this long, such as 7d."),
    ] = None,
    yes: Yes = False,
) -> int:
    """Remove a draft's copies, and nothing else."""
    from ant_cli.commands.drafts import discarding

    return discarding.discard(options, names or [], older_than, yes)
