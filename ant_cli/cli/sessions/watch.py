"""`ant sessions watch`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Command, bundle, option
from ant_cli.cli.sessions.inputs import RunFlags, answer_flags
from ant_cli.cli.sessions.log import scope_for
from ant_cli.ops.sessions import watching
from ant_cli.ops.sessions.following import SessionEvents
from ant_cli.ops.sessions.watching import PickedUp, PutDown, Tally, WatchOptions
from ant_cli.problems import Problem, warning
from ant_cli.views.output import spooled_output
from ant_cli.views.sessions.watch_log import WatchLog

# Each session holds a connection, and each running command several pipes. macOS allows no more than this.
_OPEN_FILES = 10_240
# Python's default. Other commands put off collecting garbage, since they soon exit.
_GC_THRESHOLD = 700


@click.command(
    cls=Command,
    example="ant sessions watch --deployment nightly --tool lookup_order=./lookup",
    formats=("text", "jsonl"),
)
@bundle(
    "wanted",
    WatchOptions,
    flags.tracked_option("--agent", "agents", kind="agent", multiple=True, help="This agent's sessions."),
    flags.tracked_option(
        "--deployment", "deployments", kind="deployment", multiple=True, help="This deployment's sessions."
    ),
    option(
        "--since",
        metavar="TIME",
        default=WatchOptions.since,
        help="How old a session may be and still be picked up; 24h by default.",
    ),
    flags.event_types,
)
@bundle(
    "options",
    RunFlags,
    *answer_flags,
    option("--timeout", metavar="TIME", help="Stop after this long, such as 90s or 10m."),
    flags.every_event,
)
def watch(cli: Invocation, wanted: WatchOptions, options: RunFlags) -> ExitCode:
    """Follow every session of the project's agents as it works, and answer the calls that you name."""
    screen, rules = cli.screen, options.rules(cli.checkout)
    stop = Stop(options.seconds, grace=watching.seconds_to_finish(rules))
    log = WatchLog(screen, whole=options.verbose, routine=options.verbose or bool(wanted.types))

    def show(batch: SessionEvents) -> None:
        log.events(batch)
        if screen.out.quiet:
            stop.finish()

    def say(problem: Problem) -> None:
        screen.problems([problem])
        log.draw_footer()

    cli.on(SessionEvents, show)
    cli.on(Problem, say)
    cli.on(PickedUp, log.picked_up)
    cli.on(PutDown, log.put_down)
    cli.on(Tally, log.tally)

    async def until_stopped() -> None:
        async with stop.work():
            await watching.watch(cli.checkout, wanted, rules, scope_for(cli))

    with _fit_for_weeks(), stop.listening(), cli, spooled_output(gives_up=lambda: stop.has_dropped_output):
        try:
            cli.run(until_stopped())
        finally:
            log.erase_footer()
            stop.finish()
    if stop.has_dropped_output:
        screen.problems([warning("the end of the log was dropped, since nothing was reading it")])
    return ExitCode.INTERRUPTED if stop.code is ExitCode.INTERRUPTED else ExitCode.DONE


@contextmanager
def _fit_for_weeks() -> Iterator[None]:
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES, hard)
            )
    usual = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    # Garbage may pile up in proportion to what else is tracked, and most of that is modules.
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*usual)
