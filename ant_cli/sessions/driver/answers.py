"""Answers to the tool calls that wait on the client, and sending them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Self

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.problems import Failure, Problem, failure, warning
from ant_cli.sessions.driver.claims import UNKNOWN, Claims, Outcome
from ant_cli.sessions.driver.tools import ToolCommand, ToolFunction
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.calls import Call, Need
from ant_cli.sessions.follow.follower import Follower
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.waiting import patiently
from ant_cli.values import JsonObject

# Gives a `confirmation` or a `result`, whichever the call needs, or None to leave it waiting.
Answerer = Callable[[Call, SessionState], Awaitable[JsonObject | None]]
_RETRIES = 3


def confirmation(call: Call, *, allow: bool, reason: str | None = None) -> JsonObject:
    denial = {"result": "deny", **({"deny_message": reason} if reason else {})}
    return {
        "type": "user.tool_confirmation",
        "tool_use_id": call.id,
        **({"result": "allow"} if allow else denial),
    }


def result(call: Call, text: str, *, is_error: bool = False) -> JsonObject:
    kind, key = (
        ("custom_tool_result", "custom_tool_use_id") if call.is_custom else ("tool_result", "tool_use_id")
    )
    content = [{"type": "text", "text": text}] if text.strip() else []
    return {"type": f"user.{kind}", key: call.id, "content": content, "is_error": is_error}


async def refuse(call: Call, state: SessionState) -> JsonObject:
    """For when nobody is there to ask, and the turn must go on."""
    if call.need is Need.APPROVAL:
        return confirmation(call, allow=False, reason="This call is not allowed here.")
    return result(call, f"{call.name} is not available here.", is_error=True)


@dataclass
class Rules:
    """An `Answerer` that needs no person. Giving a tool a command does not approve its calls."""

    # Patterns. An MCP tool's label is `server.tool`, so `bash` allows no server's tool of that name.
    allow: list[str] = field(default_factory=list)
    # By a custom tool's name: its command or its function.
    tools: Mapping[str, ToolCommand | ToolFunction] = field(default_factory=dict)
    otherwise: Answerer | None = None
    warn: Callable[[Problem], object] = lambda _: None
    # Masks what a tool printed, for a warning.
    scrub: Callable[[str], str] = str
    # Without it, nothing stops another process from running a tool for the same call.
    claims: Claims | None = None

    def allows(self, call: Call) -> bool:
        return call.need is Need.APPROVAL and any(fnmatchcase(call.label, it) for it in self.allow)

    def has_tool_for(self, call: Call) -> bool:
        return call.is_custom and call.need is Need.RESULT and call.name in self.tools

    async def __call__(self, call: Call, state: SessionState) -> JsonObject | None:
        if self.allows(call):
            return confirmation(call, allow=True)
        if not self.has_tool_for(call):
            return await self.otherwise(call, state) if self.otherwise else None
        run = partial(self._run, call, state)
        outcome = await (self.claims.once(call, state, run) if self.claims else run())
        if outcome is UNKNOWN:
            said = f"{call.name} was started for {call.id} and left no result, so its outcome is unknown"
            self.warn(warning(said, "the agent is told so; check whether it took effect"))
        return result(call, outcome.text, is_error=outcome.is_error) if outcome else None

    async def _run(self, call: Call, state: SessionState) -> Outcome:
        finished = await self.tools[call.name].run(call, str(state.session.get("id")))
        if not finished.fault:
            return Outcome(finished.stdout)
        last_line = "".join(f": {line[-200:]}" for line in self.scrub(finished.stderr).splitlines()[-1:])
        self.warn(warning(f"the command for {call.name} {finished.fault}{last_line}"))
        return Outcome(f"The command {finished.fault}.\n{finished.stderr}".strip(), is_error=True)


async def send_answer(session: SessionApi, state: SessionState, call: Call, answer: JsonObject) -> None:
    """The server routes an answer by the call's id. But it may not know a child's call yet, and the preview
    API wants the thread named, so a refused answer is sent again with the thread's id.
    """
    echo = {} if call.thread == state.threads.primary.id else {"session_thread_id": call.thread}
    # The last try is plain again, for a server that was only slow and refuses the echo.
    for attempt, extra in enumerate([{}, *[echo] * _RETRIES, {}]):
        await asyncio.sleep(follower.PATIENCE.first_retry * attempt)
        try:
            await patiently(session.api, follower.PATIENCE, partial(session.send, answer | extra))
            break
        # A token that cannot be renewed is a Failure.
        except (ApiError, Failure) as error:
            if isinstance(error, Failure) or error.status != 400 or attempt > _RETRIES:
                message = (
                    f"the answer was not accepted, so {call.label} ({call.id}) is still pending: {error}"
                )
                raise failure(message, "try again, or interrupt the session to cancel the call") from None
    if answer["type"] == "user.tool_confirmation":
        state.calls.confirm(call.id, allow=answer["result"] == "allow")
    else:
        state.calls.close(call.id)


class Answering:
    """Gives each call that waits to an `Answerer` once, in a task of its own, and sends what it returns."""

    def __init__(
        self,
        session: SessionApi,
        following: Follower,
        answer: Answerer | None,
        warn: Callable[[Problem], object],
    ) -> None:
        self._session, self._follower, self._answer, self._warn = session, following, answer, warn
        self._raised: set[tuple[str, Need | None]] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        # Those that have no answer yet, and the need that each is for.
        self._deciding: dict[asyncio.Task[None], tuple[Call, Need | None]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def finish(self, seconds: float) -> None:
        """Lets the answers that are under way be worked out and sent."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    def try_again(self) -> None:
        """The calls that still wait are given to the answerer once more."""
        self._raised.clear()

    def keep_up(self) -> None:
        """To be called whenever the state may have changed."""
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            if not task.cancelled():
                task.result()
        # Someone else has answered, or the thread was interrupted.
        for task in [task for task, (call, need) in self._deciding.items() if call.need is not need]:
            del self._deciding[task]
            task.cancel()
        if self._answer is None or not self._follower.is_live or self._follower.closed_as:
            return
        for call in self._follower.state.calls.waiting:
            if not (call.is_for_worker or call.is_being_answered or (call.id, call.need) in self._raised):
                self._begin(call, self._answer)

    def _begin(self, call: Call, answer: Answerer) -> None:
        async def respond() -> None:
            reply = await answer(call, self._follower.state)
            self._deciding.pop(task, None)
            try:
                if reply:
                    await send_answer(self._session, self._follower.state, call, reply)
                    self._follower.expect_more()
            except Failure as error:
                self._warn(*error.problems)

        def release(_: object) -> None:
            self._deciding.pop(task, None)
            call.is_being_answered = False
            if call.closed and call.is_custom and isinstance(answer, Rules) and answer.claims:
                answer.claims.settle(call, self._follower.state)
            self._follower.wake()

        task = asyncio.create_task(respond())
        task.add_done_callback(release)
        call.is_being_answered = True
        self._raised.add((call.id, call.need))
        self._tasks.add(task)
        self._deciding[task] = call, call.need
