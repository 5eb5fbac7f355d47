"""The `ant` command, and the one place where failures become messages and exit codes."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from ant_cli import __version__
from ant_cli.cli import apply, editing, emulator, running, sessions, stored, threads, tracked
from ant_cli.cli.options import with_options
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.problems import Failure, Problem

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    add_completion=False,
    rich_markup_mode=None,
)
app.add_typer(apply.app)
app.command(epilog='Example: ant run agents/lead.md "Fix the failing test" --budget 2')(running.run)
app.add_typer(tracked.app)
app.add_typer(editing.app)
app.add_typer(sessions.app, name="sessions")
app.add_typer(threads.app, name="threads")
app.add_typer(stored.agents, name="agents")
app.add_typer(stored.deployments, name="deployments")
app.add_typer(stored.vaults, name="vaults")
app.add_typer(emulator.app, name="emulator")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ant {__version__}")
        raise typer.Exit


@app.callback()
@with_options(before_command=True)
def root(
    options: Options,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep Claude Managed Agents in step with the files in your repository."""


def main(arguments: Sequence[str]) -> int:
    try:
        return int(app(args=list(arguments) or ["--help"], standalone_mode=False) or ExitCode.DONE)
    except Failure as error:
        problems = error.problems
    except typer.TyperException as error:
        # Typer would exit with 2, but every error is 1, as in the official tool.
        context = getattr(error, "ctx", None)
        problems = (
            Problem(error.format_message(), f"see `{context.command_path if context else 'ant'} --help`"),
        )

    from ant_cli.views.screen import Screen

    Screen().problems(problems)
    return ExitCode.ERROR


def run() -> NoReturn:
    # A name that the terminal's encoding lacks is no reason to stop.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # anyio says this of any connection that is cancelled while it opens, as when a tail ends.
    warnings.filterwarnings("ignore", "coroutine 'connect_tcp", RuntimeWarning)
    sys.exit(main(sys.argv[1:]))
