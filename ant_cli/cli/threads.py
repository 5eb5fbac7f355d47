"""`ant threads`."""

import typer

from ant_cli.cli import session_flags as flag
from ant_cli.cli.options import LISTING, OBJECT, Limit, with_options
from ant_cli.commands.options import Options

app = typer.Typer(name="threads", help="Look at and steer the threads of a session.")


@app.command("list", epilog="Example: ant threads list last")
@with_options(LISTING)
def list_threads(options: Options, session: flag.Session, limit: Limit = None) -> int:
    """Show a session's threads as a tree."""
    from ant_cli.commands.sessions import inspecting

    return inspecting.list_threads(options, session, limit)


@app.command(epilog="Example: ant threads show last reviewer")
@with_options(OBJECT)
def show(options: Options, session: flag.Session, thread: flag.Thread) -> int:
    """Show a thread's agent, status and usage."""
    from ant_cli.commands.sessions import inspecting

    return inspecting.show_one_thread(options, session, thread)


@app.command(epilog="Example: ant threads events last reviewer --format jsonl")
@with_options(LISTING)
def events(
    options: Options,
    session: flag.SessionOrExport,
    thread: flag.Thread,
    types: flag.Types = None,
    since: flag.Since = None,
    limit: Limit = None,
    verbose: flag.Verbose = False,
) -> int:
    """List the events stored in a thread's log."""
    from ant_cli.commands.sessions import tail

    return tail.events(options, tail.Selection(session, thread, (), types or (), since, verbose), limit)


@app.command(epilog="Example: ant threads tail last reviewer -v")
@with_options(("text", "jsonl"))
def tail(
    options: Options,
    session: flag.SessionOrExport,
    thread: flag.Thread,
    types: flag.Types = None,
    since: flag.Since = None,
    follow: flag.Follow = False,
    timeout: flag.Timeout = None,
    verbose: flag.Verbose = False,
) -> int:
    """Show one thread's events, past and live, until it stops."""
    from ant_cli.commands.sessions import tail

    selection = tail.Selection(session, thread, (), types or (), since, verbose)
    return tail.tail(options, selection, forever=follow, timeout=timeout)


@app.command(epilog="Example: ant threads interrupt last reviewer")
@with_options(OBJECT)
def interrupt(options: Options, session: flag.Session, thread: flag.Thread) -> int:
    """Stop the work of one thread."""
    from ant_cli.commands.sessions import steering

    return steering.interrupt(options, session, thread)


@app.command(epilog="Example: ant threads archive last reviewer")
@with_options(OBJECT)
def archive(options: Options, session: flag.Session, thread: flag.Thread) -> int:
    """Close an idle thread, so that it no longer counts towards the limit of 25."""
    from ant_cli.commands.sessions import cleanup

    return cleanup.archive(options, session, thread)
