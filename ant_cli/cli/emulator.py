"""`ant emulator`."""

import threading
from pathlib import Path
from typing import Annotated, Literal

import typer

from ant_cli.commands.options import MAX_PACE

app = typer.Typer(name="emulator", help="Run a local stand-in for the API.")


@app.command(epilog="Example: ant emulator serve --port 0 --database agents.sqlite3")
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8787,
    database: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep resources in this SQLite file, not in memory.")
    ] = None,
    pace: Annotated[
        float, typer.Option(min=0, max=MAX_PACE, metavar="X", help="Multiplies a scripted turn's delays.")
    ] = 1,
    frames: Annotated[
        Literal["typed", "message"], typer.Option(help="Name stream frames by event type, or all `message`.")
    ] = "typed",
    rate_limits: Annotated[
        bool, typer.Option("--rate-limits", help="Answer 429 beyond the API's requests a minute.")
    ] = False,
) -> None:
    """Serve the emulator on loopback, for any client, until interrupted."""
    from ant_cli.commands.exits import on_interrupt
    from ant_cli.commands.local import running_emulator
    from ant_cli.views.screen import Screen

    screen, stop = Screen(), threading.Event()
    emulator = running_emulator(
        database, port, pace=pace, named_frames=frames == "typed", rate_limits=rate_limits
    )
    with on_interrupt(stop.set), emulator as (_, base_url):
        screen.err.say(f"The emulator is listening on {base_url}. Ctrl-C stops it. To use it:")
        typer.echo(f"export ANTHROPIC_BASE_URL={base_url} ANTHROPIC_API_KEY=emulator")
        stop.wait()
