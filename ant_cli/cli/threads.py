"""`ant threads`."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions import cleanup, inspecting, steering
from ant_cli.commands.sessions import tail as tailing

commands = Group("threads")

_thread = argument("thread", help="An id, an agent's name, or `primary`.")


@commands.command("list", example="ant threads list last", formats=LISTING)
@flags.session
@flags.limit
def list_threads(cli: Invocation, session: str, limit: int | None) -> ExitCode:
    """Show a session's threads as a tree."""
    return inspecting.list_threads(cli.options, session, limit)


@commands.command(example="ant threads show last reviewer", formats=OBJECT)
@flags.session
@_thread
def show(cli: Invocation, session: str, thread: str) -> ExitCode:
    """Show a thread's agent, status and usage."""
    return inspecting.show_one_thread(cli.options, session, thread)


@commands.command(example="ant threads events last reviewer --format jsonl", formats=LISTING)
@flags.session_or_export
@_thread
@flags.event_types
@flags.events_since
@flags.limit
@flags.every_event
def events(
    cli: Invocation,
    session: str,
    thread: str,
    types: Sequence[str],
    since: str | None,
    limit: int | None,
    verbose: bool,
) -> ExitCode:
    """List the events stored in a thread's log."""
    return tailing.events(cli.options, tailing.Selection(session, thread, (), types, since, verbose), limit)


@commands.command(example="ant threads tail last reviewer -v", formats=("text", "jsonl"))
@flags.session_or_export
@_thread
@flags.event_types
@flags.events_since
@flags.follow
@flags.timeout
@flags.every_event
def tail(
    cli: Invocation,
    session: str,
    thread: str,
    types: Sequence[str],
    since: str | None,
    follow: bool,
    timeout: str | None,
    verbose: bool,
) -> ExitCode:
    """Show one thread's events, past and live, until it stops."""
    selection = tailing.Selection(session, thread, (), types, since, verbose)
    return tailing.tail(cli.options, selection, forever=follow, timeout=timeout)


@commands.command(example="ant threads interrupt last reviewer", formats=OBJECT)
@flags.session
@_thread
def interrupt(cli: Invocation, session: str, thread: str) -> ExitCode:
    """Stop the work of one thread."""
    return steering.interrupt(cli.options, session, thread)


@commands.command(example="ant threads archive last reviewer", formats=OBJECT)
@flags.session
@_thread
def archive(cli: Invocation, session: str, thread: str) -> ExitCode:
    """Close an idle thread, so that it no longer counts towards the limit of 25."""
    return cleanup.archive(cli.options, session, thread)
