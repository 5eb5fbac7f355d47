"""`ant sessions export`, `ant run --save`, and opening what they write."""

import asyncio
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.sessions.lookup import about_session, current_state, open_session
from ant_cli.commands.sessions.watch import ReaderGone
from ant_cli.follow.events import Event
from ant_cli.follow.follower import read_history, read_state
from ant_cli.follow.state import SessionState
from ant_cli.problems import Location, failure, warning
from ant_cli.trace.export import FORMAT, ExportWriter
from ant_cli.trace.export_file import ExportFile
from ant_cli.views.screen import Screen
from ant_cli.views.text import count

# After a signal, whoever sent it will not wait for long.
_SECONDS_TO_FINISH = 10


@connected
async def export(connection: Connection, session_name: str) -> None:
    out, session = connection.screen.out, open_session(connection, session_name)
    state = await current_state(connection, session, history=False)

    def write(text: str) -> None:
        out.write(text)
        if out.quiet:
            raise ReaderGone

    with about_session(connection, f"export {session.id}"), suppress(ReaderGone):
        writer = ExportWriter(write, state)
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


class Saver:
    """Writes a session's export while it is followed. A fault in the file does not stop the run."""

    def __init__(self, file: io.FileIO, path: Path, screen: Screen) -> None:
        self._file, self._path, self._screen = file, path, screen
        self._writer: ExportWriter | None = None

    def begin(self, state: SessionState) -> Callable[[list[Event]], None]:
        """Returns what to give each batch of events to."""
        return self._started(state).add

    async def finish(self, session: SessionApi, *, catch_up: bool) -> None:
        """Costs are final only now. `catch_up` adds the events that came after following stopped."""
        try:
            async with asyncio.timeout(_SECONDS_TO_FINISH):
                state = await read_state(session)
                writer = self._writer or self._started(state)
                writer.start_over(state)
                if catch_up:
                    await read_history(session, state, writer.add)
        except TimeoutError:
            return self._give_up("the server took too long")
        except ApiError as error:
            # A deleted session has nothing more to add.
            if error.status != 404 or self._writer is None:
                return self._give_up(str(error))
            writer = self._writer
        return writer.end()

    def _started(self, state: SessionState) -> ExportWriter:
        if self._path.is_file():
            self._file.truncate(0)
        self._writer = ExportWriter(self._write, state)
        return self._writer

    def _write(self, text: str) -> None:
        rest = memoryview(text.encode())
        try:
            while rest and not self._file.closed:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._give_up(str(error.strerror))

    def _give_up(self, reason: str) -> None:
        self._file.close()
        remedy = "it opens as far as it goes, and `ant sessions export` makes a whole one"
        self._screen.problems([warning(f"the export is cut off: {reason}", remedy, Location(self._path))])


@contextmanager
def saving(path: Path | None, screen: Screen) -> Iterator[Saver | None]:
    """Opens the file before a session is paid for, and empties it only once there is one."""
    if path is None:
        yield None
        return
    try:
        is_new = not path.exists()
        if path.is_file() and not _is_blank_or_export(path):
            raise failure("it exists, and is not an export", "give --save another name", Location(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        file = io.FileIO(path, "a")
    except OSError as error:
        raise failure(
            f"cannot be written: {error.strerror}", "give --save another name", Location(path)
        ) from None
    try:
        yield Saver(file, path, screen)
    finally:
        file.close()
        with suppress(OSError):
            if is_new and not path.stat().st_size:
                path.unlink()


def _is_blank_or_export(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200)
    return not start.strip() or FORMAT.encode() in start
