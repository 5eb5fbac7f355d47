"""`ant sessions`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ant_cli.cli import session_filters as only
from ant_cli.cli import session_flags as flag
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Limit, Yes, with_groups, with_options
from ant_cli.commands.options import Options, refuse_blanks
from ant_cli.problems import failure

if TYPE_CHECKING:
    from ant_cli.commands.sessions.finding import Filters
    from ant_cli.commands.sessions.flags import MessageFlags, RunFlags
    from ant_cli.commands.sessions.starting import SessionFlags

app = typer.Typer(name="sessions", help="Start, follow and steer sessions.")

All = Annotated[bool, typer.Option("--all", help="Answer every call that waits for approval.")]


@app.command("list", epilog="Example: ant sessions list --state failed --since 1d")
@with_options(LISTING)
@with_groups(filters=only.filters)
def list_sessions(
    options: Options,
    filters: "Filters",
    archived: Annotated[bool, typer.Option("--archived", help="Include archived sessions.")] = False,
    limit: Limit = None,
) -> int:
    """List sessions, newest first, with how each one stopped."""
    from ant_cli.commands.sessions import inspecting

    return inspecting.list_sessions(options, replace(filters, archived=archived), limit)


@app.command(epilog='Example: ant sessions create lead "Fix the failing test" --budget 2')
@with_options(OBJECT)
@with_groups(message=flag.of_message("The first message; - reads stdin."), session=flag.of_session)
def create(options: Options, agent: flag.Agent, message: "MessageFlags", session: "SessionFlags") -> int:
    """Start a session without following it, and print its id."""
    from ant_cli.commands.sessions import run

    return run.create(options, agent, message, session)


@app.command(epilog="Example: ant sessions resume last --tool lookup_order=./lookup-order")
@with_options(LISTING)
@with_groups(
    message=flag.of_message("The next message. With none, at a terminal, a conversation."), flags=flag.of_run
)
def resume(options: Options, session: flag.Session, message: "MessageFlags", flags: "RunFlags") -> int:
    """Carry on with a session as `run` would: answer what waits, send a message, and print the answer."""
    from ant_cli.commands.sessions import run

    return run.resume(options, session, message, flags)


@app.command(epilog="Example: ant sessions show last")
@with_options(OBJECT)
def show(options: Options, session: flag.Session) -> int:
    """Show a session's state, cost, and any calls that wait."""
    from ant_cli.commands.sessions import inspecting

    return inspecting.show(options, session)


@app.command(epilog='Example: ant sessions send last "Now add a test"')
@with_options(OBJECT)
def send(
    options: Options,
    session: flag.Session,
    message: Annotated[
        str | None, typer.Argument(metavar="MESSAGE", help="By default, read from stdin.")
    ] = None,
) -> int:
    """Send a message to a session."""
    from ant_cli.commands.sessions import steering
    from ant_cli.commands.typed_input import given_or_piped

    return steering.send(options, session, given_or_piped(message, "message"))


@app.command(epilog="Example: ant sessions events last --type 'agent.*' --format jsonl")
@with_options(LISTING)
def events(
    options: Options,
    session: flag.SessionOrExport,
    types: flag.Types = None,
    since: flag.Since = None,
    limit: Limit = None,
    verbose: flag.Verbose = False,
) -> int:
    """List the events stored for a session's primary thread. `tail` shows every thread's."""
    from ant_cli.commands.sessions import tail

    return tail.events(options, tail.Selection(session, "primary", (), types or (), since, verbose), limit)


@app.command(epilog="Example: ant sessions tail last --agent reviewer")
@with_options(("text", "jsonl"))
def tail(
    options: Options,
    session: flag.SessionOrExport,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Only this agent. Repeatable.", autocompletion=tracked_names("agent")
        ),
    ] = None,
    types: flag.Types = None,
    since: flag.Since = None,
    primary: Annotated[bool, typer.Option("--primary", help="Read only the primary thread.")] = False,
    follow: flag.Follow = False,
    timeout: flag.Timeout = None,
    verbose: flag.Verbose = False,
) -> int:
    """Show every thread's events, past and live, until the work is over."""
    from ant_cli.commands.sessions import tail

    selection = tail.Selection(
        session, "primary" if primary else None, agent or (), types or (), since, verbose
    )
    return tail.tail(options, selection, forever=follow, timeout=timeout)


@app.command(epilog="Example: ant sessions trace last --format html > trace.html")
@with_options(("text", "json", "html"))
def trace(
    options: Options,
    session: flag.SessionOrExport,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show every thread, agent and wait, however many.")
    ] = False,
) -> int:
    """Show where a session's time and money went."""
    from ant_cli.commands.sessions import exports

    return exports.trace(options, session, verbose)


@app.command(epilog="Example: ant sessions export last > session.jsonl")
@with_options(("text", "jsonl"))
def export(options: Options, session: flag.Session) -> int:
    """Print a session, its threads and every event so far, for `trace`, `tail` and `events` to open."""
    from ant_cli.commands.sessions import exports

    return exports.export(options, session)


@app.command(epilog="Example: ant sessions interrupt last")
@with_options(OBJECT)
def interrupt(options: Options, session: flag.Session) -> int:
    """Stop the work of every thread."""
    from ant_cli.commands.sessions import steering

    return steering.interrupt(options, session, None)


@app.command(epilog="Example: ant sessions approve last")
@with_options()
def approve(options: Options, session: flag.Session, call: flag.Call = None, every: All = False) -> int:
    """Allow a tool call that waits, in any thread."""
    from ant_cli.commands.sessions import answers

    return answers.confirm_calls(options, session, call, allow=True, every=every, reason=None)


@app.command(epilog='Example: ant sessions deny last --message "Use the staging database"')
@with_options()
def deny(
    options: Options,
    session: flag.Session,
    call: flag.Call = None,
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="Tell the agent why.")] = None,
    every: All = False,
) -> int:
    """Refuse a tool call that waits, in any thread."""
    from ant_cli.commands.sessions import answers

    return answers.confirm_calls(options, session, call, allow=False, every=every, reason=message)


@app.command(epilog="Example: ./lookup-order 1234 | ant sessions result last")
@with_options()
def result(
    options: Options,
    session: flag.Session,
    call: flag.Call = None,
    text: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The result; else read from stdin.")
    ] = None,
    error: Annotated[bool, typer.Option("--error", help="Mark the result as a failure.")] = False,
) -> int:
    """Give a custom tool's result, in any thread."""
    from ant_cli.commands.sessions import answers
    from ant_cli.commands.typed_input import given_or_piped

    return answers.give_result(
        options, session, call, given_or_piped(None, "result") if text is None else text, error
    )


@app.command(epilog="Example: ant sessions budget last 7.50")
@with_options(OBJECT)
def budget(
    options: Options,
    session: flag.Session,
    dollars: Annotated[str | None, typer.Argument(metavar="DOLLARS", help="The new budget.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the budget, for good.")] = False,
) -> int:
    """Raise or remove a session's budget, which lets paused work carry on."""
    from ant_cli.commands.sessions import steering

    if bool(dollars) == remove:
        raise failure("give either the new cap or --remove", "as in `ant sessions budget last 7.50`")
    return steering.set_budget(options, session, dollars)


@app.command(epilog="Example: ant sessions files last --download outputs")
@with_options(LISTING)
def files(
    options: Options,
    session: flag.Session,
    download: Annotated[str | None, typer.Option(metavar="FOLDER", help="Save the outputs here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")] = False,
    limit: Limit = None,
) -> int:
    """List or download the files that a session wrote."""
    from ant_cli.commands.sessions import inspecting

    refuse_blanks(download=download)
    return inspecting.session_files(options, session, Path(download) if download else None, force, limit)


@app.command(epilog="Example: ant sessions archive --older-than 30d --state finished")
@with_options(OBJECT)
@with_groups(filters=only.filters)
def archive(
    options: Options,
    sessions: Annotated[
        list[str] | None,
        typer.Argument(metavar="SESSION", help="Ids, or `last`. Or use the filters instead."),
    ] = None,
    *,
    filters: "Filters",
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List them, and archive nothing.")] = False,
) -> int:
    """Close sessions for good, keeping their history. Unless one is named alone, it lists them and asks."""
    from ant_cli.commands.sessions import cleanup

    return cleanup.archive_sessions(options, sessions or (), filters, yes=yes, dry_run=dry_run)


@app.command(epilog="Example: ant sessions delete last --yes")
@with_options(OBJECT)
def delete(options: Options, session: flag.Session, yes: Yes = False) -> int:
    """Delete a session, its events and its output files."""
    from ant_cli.commands.sessions import cleanup

    return cleanup.delete(options, session, yes)
