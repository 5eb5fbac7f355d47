"""`ant run`."""

from typing import TYPE_CHECKING

import typer

from ant_cli.cli import session_flags as flag
from ant_cli.cli.options import LISTING, with_groups, with_options
from ant_cli.commands.options import Options

if TYPE_CHECKING:
    from ant_cli.commands.sessions.flags import MessageFlags, RunFlags
    from ant_cli.commands.sessions.starting import SessionFlags

app = typer.Typer()


@app.command(epilog='Example: ant run agents/lead.md "Fix the failing test" --budget 2')
@with_options(LISTING)
@with_groups(
    message=flag.of_message("With none, read stdin; or at a terminal, start a conversation."),
    session=flag.of_session,
    flags=flag.of_run,
)
def run(
    options: Options, agent: flag.Agent, message: "MessageFlags", session: "SessionFlags", flags: "RunFlags"
) -> int:
    """Start a session, follow it on stderr, and print its answer."""
    from ant_cli.commands.sessions.run import run

    return run(options, agent, message, session, flags)
