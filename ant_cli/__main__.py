"""Setting up the process, and the two answers that scripts want too often to wait for the parser."""

import gc
import io
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from ant_cli import __version__


def run() -> NoReturn:
    # Start-up and a long tail both make many objects and few cycles.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name that a terminal's encoding lacks is no reason to stop. Files and pipes get UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        # If the answer cannot be written, the full command meets the same error and reports it.
        with suppress(OSError):
            if sys.stdout and (answer := _quick_answer(sys.argv[1:])):
                sys.stdout.write(f"{answer}\n")
                sys.stdout.flush()
                sys.exit()
        sys.exit(_run_command())
    except KeyboardInterrupt:
        sys.exit(130)


def _quick_answer(arguments: list[str]) -> str | None:
    """Loading the parser takes longer than these take in all. It handles any other spelling."""
    if arguments == ["--version"]:
        return f"ant {__version__}"
    if len(arguments) == 2 and arguments[0] == "id" and not arguments[1].startswith("-"):
        from pathlib import Path

        from ant_cli.problems import Failure
        from ant_cli.project.layout import find_layout
        from ant_cli.project.lockfile import read_lockfile
        from ant_cli.project.names import tracked_id

        with suppress(Failure):
            layout = find_layout(Path.cwd())
            return tracked_id(arguments[1], layout, read_lockfile(layout.lockfile).entries)
    return None


def _run_command() -> int:
    # anyio says this of any connection that is cancelled while it opens, as when a tail ends.
    warnings.filterwarnings("ignore", "coroutine 'connect_tcp", RuntimeWarning)

    from ant_cli.cli.main import main

    code = main(sys.argv[1:])
    # Spares the interpreter a last collection of everything that was imported.
    gc.freeze()
    return code


if __name__ == "__main__":
    run()
