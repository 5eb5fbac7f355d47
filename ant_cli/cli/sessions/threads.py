"""`ant threads`."""

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument
from ant_cli.cli.sessions import log
from ant_cli.ops.sessions import cleanup, inspecting, steering
from ant_cli.views.sessions import listings as view

commands = Group("threads")

_thread = argument("thread", help="An id, an agent's name, or `primary`.")


@commands.command("list", example="ant threads list last", formats=LISTING)
@flags.session
@flags.limit
async def list_threads(cli: Invocation, session: str, limit: int | None) -> None:
    """Show a session's threads as a tree."""
    screen = cli.screen
    threads, state = await inspecting.list_threads(
        cli.checkout, session, limit, with_events=screen.wants_text
    )
    screen.listing(threads, "threads", lambda: view.show_thread_tree(screen.out, state))


@commands.command(example="ant threads show last reviewer", formats=OBJECT)
@flags.session
@_thread
async def show(cli: Invocation, session: str, thread: str) -> None:
    """Show a thread's agent, status and usage."""
    found, resource = await inspecting.read_thread(cli.checkout, session, thread)
    names = cli.checkout.tracked.keys_by_id
    cli.screen.show(
        resource, lambda: view.show_thread(cli.screen.out, found, cli.checkout.secrets.mask(resource), names)
    )


commands.add_command(
    log.events_command(
        _thread,
        help="List the events stored in a thread's log.",
        example="ant threads events last reviewer --format jsonl",
    )
)
commands.add_command(
    log.tail_command(
        _thread,
        help="Show one thread's events, past and live, until it stops.",
        example="ant threads tail last reviewer -v",
    )
)


@commands.command(example="ant threads interrupt last reviewer", formats=OBJECT)
@flags.session
@_thread
async def interrupt(cli: Invocation, session: str, thread: str) -> None:
    """Stop the work of one thread."""
    cli.on(steering.Interrupted, lambda it: cli.screen.report(it.echo, f"Interrupted {it.what}."))
    await steering.interrupt(cli.checkout, session, thread)


@commands.command(example="ant threads archive last reviewer", formats=OBJECT)
@flags.session
@_thread
async def archive(cli: Invocation, session: str, thread: str) -> None:
    """Close an idle thread, so that it no longer counts towards the limit of 25."""
    archived = await cleanup.archive_thread(cli.checkout, session, thread)
    cli.screen.report(archived, f"Archived {archived['id']}.")
