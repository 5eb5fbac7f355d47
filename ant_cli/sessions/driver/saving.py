"""Writing a session's export to a file while it runs."""

import asyncio
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.problems import Location, Problem, failure, warning
from ant_cli.redaction import Secrets
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.follower import read_history, read_state
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.export import FORMAT, ExportWriter

# After a signal, whoever sent it will not wait for long.
_SECONDS_TO_CATCH_UP = 5


class Saver:
    """A fault in the file does not stop the run."""

    def __init__(
        self, file: io.FileIO, path: Path, warn: Callable[[Problem], object], secrets: Secrets
    ) -> None:
        self.file, self._path, self._warn, self.secrets = file, path, warn, secrets
        self._writer: ExportWriter | None = None
        # Is given each batch of events before it is masked.
        self.on_events: Callable[[list[Event]], object] | None = None

    def begin(self, state: SessionState) -> Callable[[list[Event]], None]:
        """Returns what to give each batch of events to."""
        return partial(self._add, self._started(state))

    def end(self) -> None:
        """For when the session has been followed to its end, which is also when its costs are final."""
        if self._writer:
            self._writer.end()

    async def catch_up(self, session: SessionApi) -> None:
        """Adds what has come since following stopped, and then ends."""
        try:
            async with asyncio.timeout(_SECONDS_TO_CATCH_UP):
                state = await read_state(session)
                writer = self._writer or self._started(state)
                writer.start_over(state)
                await read_history(session, state, partial(self._add, writer))
        except TimeoutError:
            return self.give_up("the server took too long")
        except ApiError as error:
            # A deleted session has nothing more to add.
            if error.status != 404 or self._writer is None:
                return self.give_up(str(error))
        return self.end()

    def _add(self, writer: ExportWriter, events: list[Event]) -> None:
        if self.on_events:
            self.on_events(events)
        writer.add(events)

    def _started(self, state: SessionState) -> ExportWriter:
        if self._path.is_file():
            self.file.truncate(0)
        self._writer = ExportWriter(self._write, state, self.secrets)
        return self._writer

    def _write(self, text: str) -> None:
        rest = memoryview(text.encode())
        try:
            while rest and not self.file.closed:
                rest = rest[self.file.write(rest) :]
        except OSError as error:
            self.give_up(str(error.strerror))

    def give_up(self, reason: str) -> None:
        self.file.close()
        remedy = "it opens as far as it goes, and `ant sessions export` makes a whole one"
        self._warn(warning(f"the export is cut off: {reason}", remedy, Location(self._path)))


@contextmanager
def saving(path: Path, warn: Callable[[Problem], object], secrets: Secrets) -> Iterator[Saver]:
    """Opens the file before a session is paid for, and empties it only once there is one."""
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
        yield Saver(file, path, warn, secrets)
    finally:
        file.close()
        with suppress(OSError):
            if is_new and not path.stat().st_size:
                path.unlink()


def _is_blank_or_export(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200)
    return not start.strip() or FORMAT.encode() in start
