"""`ant emulator`."""

import threading
from pathlib import Path

import click

from ant_cli.api.credentials import EMULATOR_KEY
from ant_cli.cli.exits import on_interrupt
from ant_cli.cli.parsing import Group, choice, option, switch
from ant_cli.ops.local import MAX_PACE, running_emulator
from ant_cli.views.screen import Screen

commands = Group("emulator")


# A plain command, since the flags about a project and a server mean nothing here.
@commands.command(cls=click.Command, epilog="Example: ant emulator serve --port 0 --database agents.sqlite3")
@option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8787,
    show_default=True,
    help="0 takes any free port.",
)
@option("--database", metavar="FILE", help="Keep resources in this SQLite file, not in memory.")
@option(
    "--pace",
    metavar="X",
    type=click.FloatRange(0, MAX_PACE),
    default=1,
    show_default=True,
    help="Multiplies a scripted turn's delays.",
)
@choice(
    "--frames",
    among=("typed", "message"),
    default="typed",
    help="Name stream frames by event type, or all `message`.",
)
@switch("--rate-limits", help="Answer 429 beyond the API's requests a minute.")
def serve(port: int, database: str | None, pace: float, frames: str, rate_limits: bool) -> None:
    """Serve the emulator on loopback, for any client, until interrupted."""
    screen, stop = Screen(), threading.Event()
    emulator = running_emulator(
        Path(database) if database else None,
        port,
        pace=pace,
        named_frames=frames == "typed",
        rate_limits=rate_limits,
    )
    with on_interrupt(stop.set), emulator as (_, base_url):
        screen.err.say(f"The emulator is listening on {base_url}. Ctrl-C stops it. To use it:")
        click.echo(f"export ANTHROPIC_BASE_URL={base_url} ANTHROPIC_API_KEY={EMULATOR_KEY}")
        stop.wait()
