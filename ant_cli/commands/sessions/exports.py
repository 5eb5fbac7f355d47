"""A whole session at once: `ant sessions export` and `trace`, and opening an export."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.lookup import about_session, current_state, names_session, open_session
from ant_cli.commands.sessions.watch import ReaderGone
from ant_cli.follow.follower import read_history
from ant_cli.problems import Location, failure, warning
from ant_cli.trace.export import ExportFile, ExportWriter
from ant_cli.views.text import count
from ant_cli.views.trace.view import TraceView


@connected
async def export(connection: Connection, session_name: str) -> None:
    out, session = connection.screen.out, open_session(connection, session_name)
    state = await current_state(connection, session, history=False)

    def write(text: str) -> None:
        out.write(text)
        if out.quiet:
            raise ReaderGone

    with about_session(connection, f"export {session.id}"), suppress(ReaderGone):
        writer = ExportWriter(write, state, connection.context.secrets)
        await read_history(session, state, writer.add)
        writer.end()


@contextmanager
def opened_export(context: Context, name: str) -> Iterator[ExportFile]:
    """Says afterwards, where it will be seen, if the file was cut off."""
    path = Path(name)
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
        except FileNotFoundError:
            listing = context.options.command("sessions", "list")
            remedy = f"give `last`, an id from `{listing}`, or an exported file"
            raise failure(f"{name} is not a session, and there is no such file", remedy) from None
        except OSError as error:
            raise failure(
                f"cannot be read: {error.strerror}", "name an exported file", Location(path)
            ) from None
        if not file.seekable():
            piped, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(piped, file)
        export = ExportFile(io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace"), path)
        yield export
    if export.is_cut_off:
        said = (
            f"the export is cut off after {count(export.events, 'event')}, so this is not the whole session"
        )
        again = context.options.command("sessions", "export", export.session_id)
        context.screen.problems([warning(said, f"`{again}` makes a whole one", Location(path))])


def trace(options: Options, name: str, verbose: bool) -> ExitCode:
    context = Context(options)
    TraceView.check_output(context.screen, options.command("sessions", "trace", name, "--format", "html"))
    if names_session(name):
        return _trace_session(options, name, verbose)
    with opened_export(context, name) as export:
        view = TraceView(context.screen, export.state)
        export.replay(view.note)
        view.show(whole=verbose, is_cut_off=export.is_cut_off)
    return ExitCode.DONE


@connected
async def _trace_session(connection: Connection, name: str, verbose: bool) -> None:
    session = open_session(connection, name)
    state = await current_state(connection, session, history=False)
    view = TraceView(connection.screen, state)
    with about_session(connection, f"trace {session.id}"):
        await read_history(session, state, view.note)
    view.show(whole=verbose, is_cut_off=False)
