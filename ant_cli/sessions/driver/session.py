"""Driving one session. Nothing here prints or handles a signal, so many can run at once."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.problems import Failure, Problem, Severity, failure, notice, warning
from ant_cli.sessions.driver.answers import Answerer, Answering
from ant_cli.sessions.driver.request import Message, SessionRequest
from ant_cli.sessions.driver.saving import Saver
from ant_cli.sessions.driver.start import Sending, Start, session_start, trial_start
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.follower import Follower, Scope, read_state
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.waiting import backoff, clock, patiently
from ant_cli.values import JsonObject, value_at

# Given each batch of events, once they are in the state. An empty batch is a tick of the clock.
Observer = Callable[[list[Event]], object]

_NO_WORKER = warning(
    "a built-in tool is waiting for the self-hosted environment, and no worker is polling it",
    "start the environment's worker",
)
_STILL_QUEUED = warning("a message is still queued: the session has not marked it as read")


@dataclass(frozen=True)
class Turn:
    ending: Ending
    state: SessionState
    # From sending the message, or from resuming.
    seconds: float

    @property
    def answer(self) -> str | None:
        return self.state.answer if self.ending is Ending.FINISHED else None


def _ignore(_: object) -> None:
    pass


class Driver:
    """`start` or `resume` a session, then take turns.

    Leaving the block completes the export. Leaving it by a cancel or a bug first stops a turn that this
    driver began; by an error from the API, which is no fault of the session's, it does not.
    """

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
        # The session as its create gave it, which spares a read.
        self.created: JsonObject | None = None
        self._api, self._saver, self._warn = api, saver, warn
        self._scope = replace(scope or Scope(), final_usage=saver is not None)
        self._patience, self._began_at = self._scope.patience, clock()
        self._start: Start | None = None
        # A message whose reply has not come yet.
        self._sending: Sending | None = None
        self._follower: Follower | None = None
        self._record: Observer = _ignore
        self._has_warned_of_worker = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        is_reachable = not isinstance(error, ApiError | Failure)
        if error and is_reachable:
            await self._stop_and_warn()
        follower, saver = self._follower, self._saver
        await self._stop_following()
        if saver is None or not self.session_id:
            return
        if not is_reachable:
            saver.give_up("the session could not be followed to its end")
        elif follower and follower.ending and follower.state.session.get("status") not in WORKING:
            saver.end()
        else:
            await saver.catch_up(self._session)

    @property
    def is_live(self) -> bool:
        return bool(self._follower and self._follower.is_live)

    @property
    def closed_as(self) -> Ending | None:
        return self._follower.closed_as if self._follower else None

    @property
    def _session(self) -> SessionApi:
        return SessionApi(self._api, self.session_id)

    async def start(self, request: SessionRequest) -> None:
        self.is_in_own_turn = bool(request.message)
        self.created = await self._create(await session_start(self._api, request, self._patience))

    async def start_trial(self, deployment_id: str) -> None:
        self.is_in_own_turn = True
        run = await self._create(await trial_start(self._api, deployment_id, self._patience))
        if not self.session_id:
            why = f"{value_at(run, 'error', 'message')} ({value_at(run, 'error', 'type')})"
            raise failure(
                f"the trial run started no session: {why}", "correct what it names, apply, and run again"
            )

    def resume(self, session_id: str, *, own_turn: bool = False) -> None:
        """`own_turn` is for a session that the caller started, with a message, by other means."""
        self.session_id, self.is_in_own_turn = session_id, own_turn

    async def read_state(self) -> SessionState:
        """The state that turns add their events to."""
        if self.state is None and self.created:
            self.state = SessionState(
                self.created, await patiently(self._api, self._patience, self._session.threads)
            )
        elif self.state is None:
            self.state = await patiently(self._api, self._patience, partial(read_state, self._session))
        return self.state

    async def send(self, message: Message) -> None:
        """Begins a turn, once the one before it has been followed to its end."""
        follower = await self._following()
        self.is_in_own_turn, self._began_at = True, clock()
        self._sending = Sending(self._api, self._patience, partial(self._session.send, message.event))
        try:
            await self._sending.reply()
        except ApiError as error:
            # Sent twice it would be worked on twice. If it never arrived, the turn fails for want of it.
            if not error.in_doubt:
                self.is_in_own_turn, self._sending = False, None
                raise
            self._warn(
                warning(f"the message may not have arrived, so the session is watched for it: {error}")
            )
        self._sending = None
        follower.expect_turn()

    async def turn(
        self, answer: Answerer | None = None, see: Observer = _ignore, *, timeout: float | None = None
    ) -> Turn:
        """Follows the work to its end, which is FINISHED only if the agent has done it."""
        was_asked = self.is_in_own_turn
        try:
            async with asyncio.timeout(timeout) as limit:
                ending = await self.follow(answer, see)
        except TimeoutError:
            if not limit.expired():
                raise
            await self._stop_and_warn()
            return self.cut_short(Ending.TIMED_OUT)
        state = await self.read_state()
        if ending is Ending.FINISHED and (was_asked or state.turns):
            ending = self._judged(state)
        return Turn(ending, state, clock() - self._began_at)

    async def follow(self, answer: Answerer | None, see: Observer, *, forever: bool = False) -> Ending:
        """How the events end. `answer` is given each call once for each thing that it needs, side by side."""
        follower = await self._following()
        left_queued = len(follower.never_taken_up)
        async with Answering(self._session, follower, answer, self._warn) as answering:
            async for events in follower.batches(forever=forever):
                self._record(events)
                see(events)
                answering.keep_up()
                if follower.lacks_worker and not self._has_warned_of_worker:
                    self._has_warned_of_worker = True
                    self._warn(_NO_WORKER)
        if len(follower.never_taken_up) > left_queued:
            self._warn(_STILL_QUEUED)
        self.is_in_own_turn = False
        assert follower.ending is not None
        return follower.ending

    async def stop(self) -> Problem:
        """Interrupts a turn that this driver began, within seconds. A warning means that it may still run."""
        await self._stop_following()
        start, sending, self._start, self._sending = self._start, self._sending, None, None
        if start:
            if (found := await start.salvage()) is None:
                return start.doubt
            self.session_id = found
        if not self.session_id:
            return notice("no session was started")
        if not self.is_in_own_turn:
            return notice(f"{self.session_id} was left as it is")
        self.is_in_own_turn = False
        # An interrupt that overtook the message would stop nothing.
        is_unanswered = sending is not None and await sending.withdraw(self._patience.stop) is None
        if sending and not sending.may_have_landed:
            return notice(f"the message was not sent, and {self.session_id} was left as it is")
        interrupt = partial(self._session.send, {"type": "user.interrupt"})
        try:
            async with asyncio.timeout(self._patience.stop):
                await patiently(self._api, self._patience, interrupt)
        except (ApiError, TimeoutError) as error:
            why = str(error) or "the server did not take it in time"
            if self._saver:
                self._saver.give_up("the server could not be reached")
            self._saver = None
            return warning(f"{self.session_id} may still be running, since the interrupt failed: {why}")
        if is_unanswered:
            return warning(
                f"{self.session_id} was interrupted, but the message may yet arrive and be worked on"
            )
        return notice(f"{self.session_id} was interrupted and is {await self._settled_status()}")

    def cut_short(self, ending: Ending) -> Turn:
        """The turn as far as it was followed."""
        state = self.state or SessionState({"id": self.session_id}, [])
        return Turn(ending, state, clock() - self._began_at)

    async def _create(self, start: Start) -> JsonObject:
        self._start = start
        made = await start.create()
        self.session_id, self._start = start.session_id(made), None
        return made

    async def _following(self) -> Follower:
        state = await self.read_state()
        if self._follower is None:
            self._follower = Follower(self._session, state, self._scope)
            self._record = self._saver.begin(state) if self._saver else _ignore
            if self.is_in_own_turn:
                self._follower.expect_turn(is_first=True)
        return self._follower

    async def _stop_following(self) -> None:
        follower, self._follower = self._follower, None
        if follower:
            await follower.close()

    async def _stop_and_warn(self) -> None:
        if (left := await self.stop()).severity is Severity.WARNING:
            self._warn(left)

    async def _settled_status(self) -> str:
        status = "stopping"
        with suppress(TimeoutError, ApiError):
            async with asyncio.timeout(self._patience.stop):
                for delay in backoff(self._patience):
                    session = await self._session.read()
                    if self.state:
                        self.state.session = session
                    if (status := str(session.get("status"))) not in WORKING:
                        break
                    await asyncio.sleep(delay)
        return "stopping" if status in WORKING else status

    def _judged(self, state: SessionState) -> Ending:
        """An agent may do its work with tools and say nothing. It may not do nothing, or go unheard."""
        if state.owes_answer and not state.verdict:
            state.stop_detail = (
                "there is no answer: the agent's last message never reached the session's history"
            )
        elif state.answer or state.verdict:
            return Ending.FINISHED
        elif state.turn.calls:
            self._warn(warning("there is no answer: the agent used its tools, and ended without a message"))
            return Ending.FINISHED
        else:
            state.stop_detail = "there is no answer: the turn ended with nothing said or done"
        return Ending.FAILED
