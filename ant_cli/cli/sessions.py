"""`ant sessions`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, bundle, option, switch
from ant_cli.cli.run import agent_or_deployment, message_flags, run_flags, session_flags
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions import answers, cleanup, exports, inspecting, run, steering
from ant_cli.commands.sessions import tail as tailing
from ant_cli.commands.sessions.finding import Filters
from ant_cli.commands.sessions.flags import MessageFlags, RunFlags
from ant_cli.commands.sessions.starting import SessionFlags
from ant_cli.commands.typed_input import given_or_piped
from ant_cli.problems import failure

commands = Group("sessions")

_call = argument("call", required=False, help="The call's id; needed only if several wait.")
_every_call = switch("--all", "every", help="Answer every call that waits for approval.")
_filters = bundle(
    "filters",
    Filters,
    flags.tracked_option("--agent", kind="agent", help="Only this agent's."),
    flags.tracked_option("--deployment", kind="deployment", help="Only this deployment's."),
    flags.states,
    option(
        "--status",
        "statuses",
        metavar="STATUS",
        multiple=True,
        help="The API's status: running, idle, rescheduling or terminated.",
    ),
    flags.started_since,
    option("--older-than", metavar="TIME", help="Only those last used before then, such as 30d."),
    option("--grep", metavar="TEXT", help="Only those with this text in any thread, in any case."),
)


@commands.command("list", example="ant sessions list --state failed --since 1d", formats=LISTING)
@_filters
@flags.archived
@flags.limit
def list_sessions(cli: Invocation, filters: Filters, archived: bool, limit: int | None) -> ExitCode:
    """List sessions, newest first, with how each one stopped."""
    return inspecting.list_sessions(cli.options, replace(filters, archived=archived), limit)


@commands.command(example='ant sessions create lead "Fix the failing test" --budget 2', formats=OBJECT)
@agent_or_deployment
@message_flags("The first message; - reads stdin.")
@session_flags
def create(cli: Invocation, agent: str, message: MessageFlags, settings: SessionFlags) -> ExitCode:
    """Start a session without following it, and print its id."""
    return run.create(cli.options, agent, message, settings)


@commands.command(example="ant sessions resume last --tool lookup_order=./lookup-order", formats=LISTING)
@flags.session
@message_flags("The next message. With none, at a terminal, a conversation.")
@run_flags
def resume(cli: Invocation, session: str, message: MessageFlags, options: RunFlags) -> ExitCode:
    """Carry on with a session as `run` would: answer what waits, send a message, and print the answer."""
    return run.resume(cli.options, session, message, options)


@commands.command(example="ant sessions show last", formats=OBJECT)
@flags.session
def show(cli: Invocation, session: str) -> ExitCode:
    """Show a session's state, cost, and any calls that wait."""
    return inspecting.show(cli.options, session)


@commands.command(example='ant sessions send last "Now add a test"', formats=OBJECT)
@flags.session
@argument("message", required=False, help="By default, read from stdin.")
def send(cli: Invocation, session: str, message: str | None) -> ExitCode:
    """Send a message to a session."""
    return steering.send(cli.options, session, given_or_piped(message, "message"))


@commands.command(example="ant sessions events last --type 'agent.*' --format jsonl", formats=LISTING)
@flags.session_or_export
@flags.event_types
@flags.events_since
@flags.limit
@flags.every_event
def events(
    cli: Invocation, session: str, types: Sequence[str], since: str | None, limit: int | None, verbose: bool
) -> ExitCode:
    """List the events stored for a session's primary thread. `tail` shows every thread's."""
    return tailing.events(
        cli.options, tailing.Selection(session, "primary", (), types, since, verbose), limit
    )


@commands.command(example="ant sessions tail last --agent reviewer", formats=("text", "jsonl"))
@flags.session_or_export
@flags.tracked_option("--agent", "agents", kind="agent", multiple=True, help="Only this agent.")
@flags.event_types
@flags.events_since
@switch("--primary", help="Read only the primary thread.")
@flags.follow
@flags.timeout
@flags.every_event
def tail(
    cli: Invocation,
    session: str,
    agents: Sequence[str],
    types: Sequence[str],
    since: str | None,
    primary: bool,
    follow: bool,
    timeout: str | None,
    verbose: bool,
) -> ExitCode:
    """Show every thread's events, past and live, until the work is over."""
    selection = tailing.Selection(session, "primary" if primary else None, agents, types, since, verbose)
    return tailing.tail(cli.options, selection, forever=follow, timeout=timeout)


@commands.command(
    example="ant sessions trace last --format html > trace.html", formats=("text", "json", "html")
)
@flags.session_or_export
@switch("--verbose", "-v", help="Show every thread, agent and wait, however many.")
def trace(cli: Invocation, session: str, verbose: bool) -> ExitCode:
    """Show where a session's time and money went."""
    return exports.trace(cli.options, session, verbose)


@commands.command(example="ant sessions export last > session.jsonl", formats=("text", "jsonl"))
@flags.session
def export(cli: Invocation, session: str) -> ExitCode:
    """Print a session, its threads and every event so far, for `trace`, `tail` and `events` to open."""
    return exports.export(cli.options, session)


@commands.command(example="ant sessions interrupt last", formats=OBJECT)
@flags.session
def interrupt(cli: Invocation, session: str) -> ExitCode:
    """Stop the work of every thread."""
    return steering.interrupt(cli.options, session, None)


@commands.command(example="ant sessions approve last")
@flags.session
@_call
@_every_call
def approve(cli: Invocation, session: str, call: str | None, every: bool) -> ExitCode:
    """Allow a tool call that waits, in any thread."""
    return answers.confirm_calls(cli.options, session, call, allow=True, every=every, reason=None)


@commands.command(example='ant sessions deny last --message "Use the staging database"')
@flags.session
@_call
@option("--message", metavar="TEXT", may_be_blank=True, help="Tell the agent why.")
@_every_call
def deny(cli: Invocation, session: str, call: str | None, message: str | None, every: bool) -> ExitCode:
    """Refuse a tool call that waits, in any thread."""
    return answers.confirm_calls(cli.options, session, call, allow=False, every=every, reason=message)


@commands.command(example="./lookup-order 1234 | ant sessions result last")
@flags.session
@_call
@option("--text", metavar="TEXT", may_be_blank=True, help="The result; else read from stdin.")
@switch("--error", help="Mark the result as a failure.")
def result(cli: Invocation, session: str, call: str | None, text: str | None, error: bool) -> ExitCode:
    """Give a custom tool's result, in any thread."""
    return answers.give_result(
        cli.options, session, call, given_or_piped(None, "result") if text is None else text, error
    )


@commands.command(example="ant sessions budget last 7.50", formats=OBJECT)
@flags.session
@argument("dollars", required=False, help="The new budget.")
@switch("--remove", help="Remove the budget, for good.")
def budget(cli: Invocation, session: str, dollars: str | None, remove: bool) -> ExitCode:
    """Raise or remove a session's budget, which lets paused work carry on."""
    if bool(dollars) == remove:
        raise failure("give either the new cap or --remove", "as in `ant sessions budget last 7.50`")
    return steering.set_budget(cli.options, session, dollars)


@commands.command(example="ant sessions files last --download outputs", formats=LISTING)
@flags.session
@option("--download", metavar="FOLDER", help="Save the outputs here.")
@switch("--force", help="Overwrite files that exist.")
@flags.limit
def files(cli: Invocation, session: str, download: str | None, force: bool, limit: int | None) -> ExitCode:
    """List or download the files that a session wrote."""
    return inspecting.session_files(cli.options, session, Path(download) if download else None, force, limit)


@commands.command(example="ant sessions archive --older-than 30d --state finished", formats=OBJECT)
@argument("sessions", nargs=-1, help="Ids, or `last`. Or use the filters instead.")
@_filters
@flags.yes
@flags.dry_run
def archive(cli: Invocation, sessions: Sequence[str], filters: Filters, yes: bool, dry_run: bool) -> ExitCode:
    """Close sessions for good, keeping their history. Unless one is named alone, it lists them and asks."""
    return cleanup.archive_sessions(cli.options, sessions, filters, yes=yes, dry_run=dry_run)


@commands.command(example="ant sessions delete last --yes", formats=OBJECT)
@flags.session
@flags.yes
def delete(cli: Invocation, session: str, yes: bool) -> ExitCode:
    """Delete a session, its events and its output files."""
    return cleanup.delete(cli.options, session, yes)
