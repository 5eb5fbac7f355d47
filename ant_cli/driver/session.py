"""Driving one session. Nothing here prints or handles a signal, so many can run at once."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.driver.answers import Answerer, send_answer
from ant_cli.driver.request import Message, SessionRequest
from ant_cli.driver.saving import Saver, saving
from ant_cli.driver.start import create
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.ending import Ending
from ant_cli.follow.events import Event
from ant_cli.follow.follower import Follower, Scope, read_state
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import WORKING
from ant_cli.problems import Failure, Problem

# Given each batch of events, once they are in the state. An empty batch is a tick of the clock.
Observer = Callable[[list[Event]], object]


@dataclass(frozen=True)
class Turn:
    ending: Ending
    state: SessionState

    @property
    def answer(self) -> str | None:
        return self.state.answer if self.ending is Ending.FINISHED else None


def _ignore(_: object) -> None:
    pass


async def run_session(
    api: Api,
    request: SessionRequest,
    answer: Answerer | None = None,
    see: Observer = _ignore,
    *,
    save: Path | None = None,
    warn: Callable[[Problem], object] = _ignore,
) -> Turn:
    """A new session's first turn."""
    with saving(save, warn) as saver:
        async with Driver(api, saver=saver, warn=warn) as driver:
            await driver.start(request)
            return await driver.turn(answer, see)


class Driver:
    """`start` or `resume` a session, then take turns. Leaving the block completes the export."""

    def __init__(
        self,
        api: Api,
        scope: Scope | None = None,
        *,
        saver: Saver | None = None,
        warn: Callable[[Problem], object] = _ignore,
    ) -> None:
        self.session_id = ""
        self.state: SessionState | None = None
        # Whether a turn that this driver began may still be at work.
        self.is_in_own_turn = False
        self._api, self._scope, self._saver, self._warn = api, scope or Scope(), saver, warn
        self._follower: Follower | None = None
        self._record: Observer = _ignore
        self._raised: set[tuple[str, Need | None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._follower:
            await self._follower.close()
        if self._saver and self.session_id and not error_type:
            is_whole = self._follower and self._follower.ending
            await self._saver.finish(self._session, catch_up=not is_whole)

    @property
    def is_live(self) -> bool:
        return bool(self._follower and self._follower.is_live)

    @property
    def _session(self) -> SessionApi:
        return SessionApi(self._api, self.session_id)

    async def start(self, request: SessionRequest) -> None:
        self.resume((await create(self._api, request))["id"], own_turn=request.message is not None)

    def resume(self, session_id: str, *, own_turn: bool = False) -> None:
        """`own_turn` is for a session that the caller has just started with a message."""
        self.session_id, self.is_in_own_turn = session_id, own_turn

    async def read_state(self) -> SessionState:
        """The state that turns add their events to."""
        self.state = self.state or await read_state(self._session)
        return self.state

    async def send(self, message: Message) -> None:
        """Begins a turn, once the one before it has been followed to its end."""
        self.is_in_own_turn = True
        if self._follower:
            self._follower.expect_turn()
        await self._session.send(message.event)

    async def turn(
        self, answer: Answerer | None = None, see: Observer = _ignore, *, forever: bool = False
    ) -> Turn:
        """Follows the work to its end. `answer` is given each call once for each thing that it needs."""
        state = await self.read_state()
        if self._follower is None:
            self._follower = Follower(self._session, state, self._scope)
            if self.is_in_own_turn:
                self._follower.expect_turn(is_first=True)
            self._record = self._saver.begin(state) if self._saver else _ignore
        async for events in self._follower.batches(forever=forever):
            self._record(events)
            see(events)
            for call in self._newly_waiting(state) if self.is_live else ():
                if answer and (reply := await answer(call, state)):
                    try:
                        await send_answer(self._session, state, call, reply)
                    except Failure as error:
                        self._warn(*error.problems)
        assert self._follower.ending is not None
        self.is_in_own_turn = False
        return Turn(self._follower.ending, state)

    async def interrupt(self) -> str:
        """Stops the session's work, and returns the status that this leaves it in."""
        await self._session.send({"type": "user.interrupt"})
        status, patience = "stopping", self._scope.patience
        with suppress(TimeoutError, ApiError):
            async with asyncio.timeout(patience.lag):
                while (status := str((await self._session.read()).get("status"))) in WORKING:
                    await asyncio.sleep(patience.first_retry)
        return status

    def _newly_waiting(self, state: SessionState) -> Iterator[Call]:
        while call := next(
            (c for c in state.calls.waiting if (c.id, c.need) not in self._raised and not c.is_for_worker),
            None,
        ):
            self._raised.add((call.id, call.need))
            yield call
