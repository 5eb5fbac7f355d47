"""`ant sessions`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ant_cli.api.errors import ApiError
from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, bundle, option, switch
from ant_cli.cli.sessions import log
from ant_cli.cli.sessions.inputs import (
    MessageFlags,
    RunFlags,
    agent_or_deployment,
    message_flags,
    run_flags,
    session_flags,
)
from ant_cli.cli.sessions.run import converse
from ant_cli.cli.sessions.watch import watch
from ant_cli.cli.stdin import given_or_piped
from ant_cli.ops.sessions import cleanup, following, inspecting, steering
from ant_cli.ops.sessions.finding import Filters, Found, find_sessions
from ant_cli.ops.sessions.lookup import how_to_answer, open_session, read_session
from ant_cli.ops.sessions.starting import SessionOptions
from ant_cli.problems import Failure, failure
from ant_cli.quantities import count, money, parse_cents
from ant_cli.sessions.driver.request import Message
from ant_cli.values import as_object, value_at
from ant_cli.views.sessions import listings as view
from ant_cli.views.sessions.listings import HEADINGS, session_as_json, session_row
from ant_cli.views.tables import show_as_they_come, show_table
from ant_cli.views.trace.view import TraceView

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
async def list_sessions(cli: Invocation, filters: Filters, archived: bool, limit: int | None) -> None:
    """List sessions, newest first, with how each one stopped."""
    screen, filters = cli.screen, replace(filters, archived=archived)
    found = find_sessions(cli.checkout, filters, limit, with_calls=not screen.wants_text)
    noun = "sessions" if filters == Filters() else "such sessions"
    as_row = partial(session_row, cli.checkout.secrets)
    await show_as_they_come(screen, found, noun, HEADINGS, as_row, lambda it: session_as_json(it.state))


@commands.command(example='ant sessions create lead "Fix the failing test" --budget 2', formats=OBJECT)
@agent_or_deployment
@message_flags("The first message; - reads stdin.")
@session_flags
def create(cli: Invocation, agent: str, message: MessageFlags, settings: SessionOptions) -> ExitCode:
    """Start a session without following it, and print its id."""
    return converse(cli, RunFlags(), lambda conversation: conversation.create(agent, message, settings))


@commands.command(example="ant sessions resume last --tool lookup_order=./lookup-order", formats=LISTING)
@flags.session
@message_flags("The next message. With none, at a terminal, a conversation.")
@run_flags
def resume(cli: Invocation, session: str, message: MessageFlags, options: RunFlags) -> ExitCode:
    """Carry on with a session as `run` would: answer what waits, send a message, and print the answer."""
    return converse(cli, options, lambda conversation: conversation.resume(session, message))


@commands.command(example="ant sessions show last", formats=OBJECT)
@flags.session
async def show(cli: Invocation, session: str) -> None:
    """Show a session's state, cost, and any calls that wait."""
    checkout, screen, overridden = cli.checkout, cli.screen, []
    _, state = await read_session(checkout, session, history=True)
    state.hide(checkout.secrets)
    # The session is worth showing even if its agent cannot be read.
    with suppress(ApiError):
        if screen.wants_text:
            overridden = await inspecting.overrides(checkout.api, as_object(state.session.get("agent")))
    state.session, names = checkout.secrets.mask(state.session), checkout.tracked.keys_by_id
    screen.show(session_as_json(state), lambda: view.show_session(screen.out, state, names, overridden))
    screen.problems(how_to_answer(cli.options, state, call) for call in state.calls.waiting)


@commands.command(example='ant sessions send last "Now add a test"', formats=OBJECT)
@flags.session
@argument("message", required=False, help="By default, read from stdin.")
def send(cli: Invocation, session: str, message: str | None) -> ExitCode:
    """Send a message to a session."""
    text, stop = given_or_piped(message, "message"), Stop()
    opened = cli.run(open_session(cli.checkout, session))
    events, tail = (cli.options.command("sessions", verb, opened.id) for verb in ("events", "tail"))
    stop.last_words = lambda: f"the message may have arrived; see `{events}` before sending it again"

    async def until_signalled() -> ExitCode:
        async with stop.work():
            echo = await steering.send(cli.checkout, opened, Message(text))
            cli.screen.report(echo, f"Sent. `{tail}` follows the reply.")
            return ExitCode.DONE
        return ExitCode.INTERRUPTED

    with stop.listening(), cli:
        return cli.run(until_signalled())


commands.add_command(
    log.events_command(
        help="List the events stored for a session's primary thread. `tail` shows every thread's.",
        example="ant sessions events last --type 'agent.*' --format jsonl",
    )
)
commands.add_command(
    log.tail_command(
        flags.tracked_option("--agent", "agents", kind="agent", multiple=True, help="Only this agent."),
        switch(
            "--primary", "thread", flag_value="primary", default=None, help="Read only the primary thread."
        ),
        help="Show every thread's events, past and live, until the work is over.",
        example="ant sessions tail last --agent reviewer",
    )
)
commands.add_command(watch)


@commands.command(
    example="ant sessions trace last --format html > trace.html", formats=("text", "json", "html")
)
@flags.session_or_export
@switch("--verbose", "-v", help="Show every thread, agent and wait, however many.")
async def trace(cli: Invocation, session: str, verbose: bool) -> None:
    """Show where a session's time and money went."""
    if cli.format == "html" and cli.screen.out.file.isatty():
        command = cli.options.command("sessions", "trace", session, "--format", "html")
        raise failure("the page is for a browser, not a terminal", f"`{command} > trace.html` saves it")
    traced = TraceView(cli.screen)
    traced.show(is_cut_off=await following.replay(cli.checkout, session, traced.note), whole=verbose)


@commands.command(example="ant sessions export last > session.jsonl", formats=("text", "jsonl"))
@flags.session
async def export(cli: Invocation, session: str) -> None:
    """Print a session, its threads and every event so far, for `trace`, `tail` and `events` to open."""

    def write(text: str) -> None:
        cli.screen.out.write(text)
        if cli.screen.out.quiet:
            raise log.ReaderGone

    with suppress(log.ReaderGone):
        await following.export_session(cli.checkout, session, write)


@commands.command(
    "to-case", example='ant sessions to-case last --out evals/refund.md --expect "It asks first."'
)
@flags.session_or_export
@option("--out", metavar="FILE", help="Write this new file. By default, print one that is meant for evals/.")
@option("--expect", metavar="TEXT", help="What should have happened, for the judge to check.")
async def to_case(cli: Invocation, session: str, out: str | None, expect: str | None) -> None:
    """Write an eval case that replays a session's messages, tool results and approvals."""
    # No other command here needs the evals.
    from ant_cli.ops.evals.capture import capture

    text = await capture(cli.checkout, session, cli.checkout.layout.named(out) if out else None, expect)
    if out:
        cli.screen.err.say(f"Wrote {out}. `{cli.options.command('eval', out)}` runs it.")
    else:
        cli.screen.out.write(text)


@commands.command(example="ant sessions interrupt last", formats=OBJECT)
@flags.session
async def interrupt(cli: Invocation, session: str) -> None:
    """Stop the work of every thread."""
    cli.on(steering.Interrupted, lambda it: cli.screen.report(it.echo, f"Interrupted {it.what}."))
    await steering.interrupt(cli.checkout, session, None)


@commands.command(example="ant sessions approve last")
@flags.session
@_call
@_every_call
async def approve(cli: Invocation, session: str, call: str | None, every: bool) -> None:
    """Allow a tool call that waits, in any thread."""
    _say_answers(cli)
    await steering.confirm_calls(cli.checkout, session, call, allow=True, every=every)


@commands.command(example='ant sessions deny last --message "Use the staging database"')
@flags.session
@_call
@option("--message", metavar="TEXT", may_be_blank=True, help="Tell the agent why.")
@_every_call
async def deny(cli: Invocation, session: str, call: str | None, message: str | None, every: bool) -> None:
    """Refuse a tool call that waits, in any thread."""
    _say_answers(cli)
    await steering.confirm_calls(cli.checkout, session, call, allow=False, every=every, reason=message)


@commands.command(example="./lookup-order 1234 | ant sessions result last")
@flags.session
@_call
@option("--text", metavar="TEXT", may_be_blank=True, help="The result; else read from stdin.")
@switch("--error", help="Mark the result as a failure.")
def result(cli: Invocation, session: str, call: str | None, text: str | None, error: bool) -> None:
    """Give a custom tool's result, in any thread."""
    text = given_or_piped(None, "result") if text is None else text
    _say_answers(cli)
    cli.run(steering.give_result(cli.checkout, session, call, text, error))


@commands.command(example="ant sessions budget last 7.50", formats=OBJECT)
@flags.session
@argument("dollars", required=False, help="The new budget.")
@switch("--remove", help="Remove the budget, for good.")
async def budget(cli: Invocation, session: str, dollars: str | None, remove: bool) -> None:
    """Raise or remove a session's budget, which lets paused work carry on."""
    if bool(dollars) == remove:
        raise failure("give either the new cap or --remove", "as in `ant sessions budget last 7.50`")
    cents = parse_cents(dollars) if dollars else None
    updated = await steering.set_budget(cli.checkout, session, cents)
    cap = f"now {money(cents)}" if cents else "removed for good"
    cli.screen.report(updated, f"The budget of {updated['id']} is {cap}.")


@commands.command(example="ant sessions files last --download outputs", formats=LISTING)
@flags.session
@option("--download", metavar="FOLDER", help="Save the outputs here.")
@switch("--force", help="Overwrite files that exist.")
@flags.limit
async def files(cli: Invocation, session: str, download: str | None, force: bool, limit: int | None) -> None:
    """List or download the files that a session wrote."""
    screen, layout = cli.screen, cli.checkout.layout
    folder = layout.named(download) if download else None
    found, paths = await inspecting.session_files(cli.checkout, session, limit, folder, force=force)
    if paths and screen.wants_text:
        screen.out.write("".join(f"{layout.relative(path)}\n" for path in paths))
    else:
        screen.listing(found, "files", lambda: view.show_files(screen.out, found))


@commands.command(example="ant sessions archive --older-than 30d --state finished", formats=OBJECT)
@argument("sessions", nargs=-1, help="Ids, or `last`. Or use the filters instead.")
@_filters
@flags.yes
@flags.dry_run
def archive(cli: Invocation, sessions: Sequence[str], filters: Filters, dry_run: bool) -> None:
    """Close sessions for good, keeping their history. Unless one is named alone, it lists them and asks."""
    checkout, screen = cli.checkout, cli.screen
    if bool(sessions) == (filters != Filters()):
        raise failure(
            "say which sessions to archive", "give either their ids, or filters such as --older-than 30d"
        )
    if len(sessions) == 1 and not dry_run:
        one = cli.run(cleanup.archive(checkout, sessions[0]))
        return screen.report(one, f"Archived {one['id']}.")

    def chosen() -> list[Found]:
        return cli.run(
            cleanup.named_sessions(checkout, sessions)
            if sessions
            else cleanup.matching_sessions(checkout, filters)
        )

    found = chosen()
    listed, rows = [each.state.session for each in found], [session_row(checkout.secrets, it) for it in found]
    if dry_run or not found:
        return screen.listing(listed, "sessions to archive", lambda: show_table(screen.out, HEADINGS, rows))
    show_table(screen.out if screen.wants_text else screen.err, HEADINGS, rows)
    if not cli.yes:
        cli.confirm(f"Archive {count(len(found), 'session')}, for good?")
        # One may have been used while the question was open.
        found = chosen()
    ids = {each.state.session["id"] for each in found}
    archived, problems = cli.run(
        cleanup.archive_all(checkout, [it["id"] for it in listed if it["id"] in ids])
    )
    screen.show(archived, lambda: screen.err.say(f"Archived {count(len(archived), 'session')}."))
    if problems:
        raise Failure(*problems)
    return None


@commands.command(example="ant sessions delete last --yes", formats=OBJECT)
@flags.session
@flags.yes
def delete(cli: Invocation, session: str) -> None:
    """Delete a session, its events and its output files."""
    found, state = cli.run(read_session(cli.checkout, session))
    agent = value_at(state.session, "agent", "name")
    cli.confirm(f"Delete {found.id} of {agent}, with its events and output files, for good?")
    cli.screen.report(cli.run(cleanup.delete(cli.checkout, found)), f"Deleted {found.id}.")


def _say_answers(cli: Invocation) -> None:
    say = cli.screen.err.say
    cli.on(steering.Answered, lambda it: say(f"{it.verb} {it.call.label} for {it.agent} ({it.call.id})."))
