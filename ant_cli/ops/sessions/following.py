"""Following a session as it runs, or reading what it did, from the server or from an export."""

import asyncio
import io
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.lookup import (
    about_session,
    find_thread,
    how_to_answer,
    names_session,
    open_session,
    read_session,
)
from ant_cli.problems import Location, failure, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import count, parse_moment
from ant_cli.sessions.driver.answers import Answerer
from ant_cli.sessions.driver.session import Driver, Turn
from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.ending import Ending, recorded_ending
from ant_cli.sessions.follow.events import Event, decode, without_secrets
from ant_cli.sessions.follow.filters import Filter, is_called
from ant_cli.sessions.follow.follower import Scope, read_history
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.export import ExportFile, ExportWriter
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class SessionEvents:
    """Events that are already in `state`, with secrets masked. An empty batch is a tick of the clock."""

    state: SessionState
    events: list[Event]
    # History has been given, and these are happening now.
    is_live: bool = False


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which of a session's events are wanted."""

    # None is every thread.
    thread: str | None = None
    agents: Sequence[str] = ()
    types: Sequence[str] = ()
    since: str | None = None

    def as_filter(self, checkout: Checkout) -> Filter:
        agents = [alias for name in self.agents for alias in checkout.tracked.agent_aliases(name)]
        types = [pattern.strip() for patterns in self.types for pattern in patterns.split(",")]
        return Filter(agents, types, None if self.since is None else parse_moment(self.since, time.time()))

    def focus(self, checkout: Checkout, state: SessionState) -> None:
        if self.thread is None:
            return
        if (thread := find_thread(checkout, state, self.thread)) is not state.threads.primary:
            state.focus = thread.id


class Following:
    """Reports what a driver follows."""

    def __init__(self, checkout: Checkout, driver: Driver, wanted: Filter | None = None) -> None:
        self.checkout, self.driver, self._wanted = checkout, driver, wanted

    async def read_state(self) -> SessionState:
        with about_session(self.checkout, f"read {self.driver.session_id}"):
            return await self.driver.read_state()

    async def turn(self, answer: Answerer, timeout: float | None = None) -> Turn:
        await self.read_state()
        with about_session(self.checkout, f"follow {self.driver.session_id}"):
            return await self.driver.turn(answer, self._see, timeout=timeout)

    async def look_on(self, *, forever: bool) -> Ending:
        """A call that waits is explained, not answered."""
        with about_session(self.checkout, f"follow {self.driver.session_id}"):
            return await self.driver.follow(self.explain, self._see, forever=forever)

    async def explain(self, call: Call, state: SessionState) -> None:
        self.checkout.warn(how_to_answer(self.checkout.options, state, call))

    def _see(self, events: list[Event]) -> None:
        assert self.driver.state
        _report(self.checkout, self.driver.state, events, self._wanted, is_live=self.driver.is_live)


def _report(
    checkout: Checkout,
    state: SessionState,
    events: list[Event],
    wanted: Filter | None,
    *,
    is_live: bool = False,
) -> None:
    admitted = [event for event in events if wanted.admits(event, state.threads)] if wanted else events
    checkout.emit(SessionEvents(state, without_secrets(admitted, checkout.secrets), is_live))


async def tail(
    checkout: Checkout, name: str, selection: Selection, scope: Scope, *, forever: bool
) -> tuple[SessionState, Ending | None]:
    """There is no ending if an export stops while the work goes on."""
    wanted, ending = selection.as_filter(checkout), None
    if names_session(checkout, name):
        async with Driver(checkout.api, scope, warn=checkout.warn) as driver:
            driver.resume((await open_session(checkout, name)).id)
            following = Following(checkout, driver, wanted)
            selection.focus(checkout, state := await following.read_state())
            ending = await following.look_on(forever=forever)
        if ending is Ending.FINISHED and state.owes_answer:
            checkout.warn(warning("there is no answer: the agent's last message is not in the history"))
    else:
        with opened_export(checkout, name) as export:
            if forever:
                remedy = f"drop --follow, or give its id, {export.session_id}"
                raise failure("an export cannot be followed", remedy)
            selection.focus(checkout, state := export.state)
            for batch in export.batches(state.root if selection.thread else None):
                for event in batch:
                    state.absorb(event)
                _report(checkout, state, batch, wanted)
                await asyncio.sleep(0)
        ending = recorded_ending(state)
    if wanted.agents and not any(is_called(it, agent) for it in state.threads for agent in wanted.agents):
        names = join_names(list(dict.fromkeys(thread.agent for thread in state.threads)))
        checkout.warn(warning("--agent matches no thread", f"this session's agents are {names}"))
    return state, ending


async def list_events(checkout: Checkout, name: str, selection: Selection, limit: int | None) -> None:
    """Reports one log's stored events, a page at a time."""
    wanted, now = selection.as_filter(checkout), time.time()
    with ExitStack() as stack:
        if names_session(checkout, name):
            session, state = await read_session(checkout, name)
            stack.enter_context(about_session(checkout, f"read the events of {session.id}"))
            selection.focus(checkout, state)
            pages = session.history(state.focus)
        else:
            export = stack.enter_context(opened_export(checkout, name))
            selection.focus(checkout, state := export.state)
            pages = _pages_of(export)
        async for page in pages:
            read = [decode(state.root, raw, now) for raw in page]
            for event in read:
                state.absorb(event)
            chosen = [event for event in read if wanted.admits(event, state.threads)][:limit]
            _report(checkout, state, chosen, None)
            if limit is not None and not (limit := limit - len(chosen)):
                return


async def _pages_of(export: ExportFile) -> AsyncIterator[list[JsonObject]]:
    for batch in export.batches(export.state.root):
        yield [event.raw for event in batch]


async def replay(checkout: Checkout, name: str, take: Callable[[SessionState, list[Event]], object]) -> bool:
    """Gives `take` no events, and then every thread's so far. Returns whether an export was cut off."""

    def masked(events: list[Event]) -> None:
        take(state, without_secrets(events, checkout.secrets))

    is_cut_off = False
    if names_session(checkout, name):
        session, state = await read_session(checkout, name)
        take(state, [])
        with about_session(checkout, f"read the events of {session.id}"):
            await read_history(session, state, masked)
    else:
        with opened_export(checkout, name) as export:
            take(state := export.state, [])
            export.replay(masked)
        is_cut_off = export.is_cut_off
    state.hide(checkout.secrets)
    return is_cut_off


async def export_session(checkout: Checkout, name: str, write: Callable[[str], None]) -> None:
    session, state = await read_session(checkout, name)
    with about_session(checkout, f"export {session.id}"):
        writer = ExportWriter(write, state, checkout.secrets)
        await read_history(session, state, writer.add)
        writer.end()


@contextmanager
def opened_export(checkout: Checkout, name: str) -> Iterator[ExportFile]:
    """Warns afterwards, where it will be seen, if the file was cut off."""
    path = checkout.layout.named(name)
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
        except FileNotFoundError:
            listing = checkout.options.command("sessions", "list")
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
        again = checkout.options.command("sessions", "export", export.session_id)
        checkout.warn(warning(said, f"`{again}` makes a whole one", Location(path)))
