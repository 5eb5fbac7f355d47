"""`ant run`: start a session, follow it, answer its calls, and print its answer."""

import asyncio
import glob
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions import answers
from ant_cli.commands.sessions.exports import Saver, saving
from ant_cli.commands.sessions.lookup import about_session, current_state
from ant_cli.commands.sessions.starting import SessionFlags, find_subject, start_session, user_message
from ant_cli.commands.sessions.watch import Display, ReaderGone, Stop, Watch, conclude, watching
from ant_cli.commands.typed_input import ask, discard_typeahead, given_or_piped, stdin_is_terminal
from ant_cli.follow import follower
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.ending import Ending
from ant_cli.follow.filters import Filter
from ant_cli.follow.follower import Scope
from ant_cli.follow.threads import WORKING
from ant_cli.kinds import DEPLOYMENT
from ant_cli.problems import Failure, notice, warning
from ant_cli.quantities import parse_seconds
from ant_cli.values import JsonObject
from ant_cli.views.event_words import call_input
from ant_cli.views.text import harmless, printable, shorten

# After these, a conversation has nothing more to say to the session.
_NO_NEXT_TURN = (Ending.WAITING, Ending.OVER_BUDGET, Ending.TERMINATED, Ending.DELETED)


@dataclass(frozen=True)
class RunFlags:
    allow: Sequence[str]
    timeout: str | None
    verbose: bool
    save: Path | None


@connected
async def run(
    connection: Connection, name: str, message: str | None, session_flags: SessionFlags, flags: RunFlags
) -> ExitCode:
    seconds = parse_seconds(flags.timeout) if flags.timeout else None
    subject = await find_subject(connection, name)
    at_terminal = stdin_is_terminal() and connection.screen.err.is_terminal
    converse = message is None and at_terminal and subject.kind is not DEPLOYMENT
    if not converse and subject.kind is not DEPLOYMENT:
        message = given_or_piped(message, "message")

    stop = Stop(seconds)
    with saving(flags.save, connection.screen) as saver, stop.listening():
        session = SessionApi(connection.api, await start_session(connection, subject, session_flags, message))
        connection.screen.err.say(f"Started {session.id}.", "dim")
        return await _Run(connection, session, flags, at_terminal, saver).see_through(stop, converse)


class _Run:
    def __init__(
        self,
        connection: Connection,
        session: SessionApi,
        flags: RunFlags,
        at_terminal: bool,
        saver: Saver | None,
    ) -> None:
        self._connection, self._session, self._flags = connection, session, flags
        self._at_terminal, self._saver = at_terminal, saver
        self._screen, self._format = connection.screen, connection.options.format
        self._allowed = [pattern.strip() for patterns in flags.allow for pattern in patterns.split(",")]
        self._watch: Watch | None = None
        self._in_turn = True

    async def see_through(self, stop: Stop, converse: bool) -> ExitCode:
        session = self._session
        try:
            async with stop.work():
                code = await self._follow(converse)
        except ReaderGone:
            stop.code = ExitCode.INTERRUPTED
        except Failure as error:
            again = self._connection.options.command("sessions", "tail", session.id)
            raise Failure(
                *error.problems, notice(f"{session.id} carries on", f"`{again}` follows it")
            ) from None
        if stop.code:
            code = stop.code
            await self._interrupt("timed_out" if code is ExitCode.TIMED_OUT else "interrupted")
        if self._saver:
            await self._saver.finish(session, catch_up=bool(stop.code))
        return code

    async def _follow(self, converse: bool) -> ExitCode:
        as_json = self._format == "jsonl"
        display = Display(
            self._screen.out if as_json else self._screen.err, as_json, self._flags.verbose, Filter()
        )
        state = await current_state(self._connection, self._session, history=False)
        async with watching(self._connection, self._session, state, Scope(), display) as watch:
            self._watch = watch
            if self._saver:
                watch.record = self._saver.begin(state)
            ending = await (self._converse(watch) if converse else self._turn(watch, 1))
        return conclude(self._connection.context, state, ending)

    async def _interrupt(self, why: str) -> None:
        """Stops the session's work, and says what state that leaves it in."""
        session, status = self._session, "idle"
        self._screen.err.say()
        with about_session(self._connection, f"interrupt {session.id}"):
            if self._in_turn:
                await session.send({"type": "user.interrupt"})
                status = await self._settled_status()
        again = self._connection.options.command("sessions", "send", session.id, "MESSAGE")
        said = "the time limit passed, so " if why == "timed_out" else ""
        said += (
            f"{session.id} was interrupted and is {status}" if self._in_turn else f"{session.id} is {status}"
        )
        problems = [notice(said, f"`{again}` carries on with it")]
        if self._watch and self._watch.state.has_open_run:
            problems.append(
                warning("an interrupt does not end a workflow run", "ask the agent to stop the run")
            )
        self._screen.problems(problems)
        self._print_result(why)

    async def _settled_status(self) -> str:
        status = "stopping"
        with suppress(TimeoutError, ApiError):
            async with asyncio.timeout(follower.PATIENCE.lag):
                while (status := str((await self._session.read()).get("status"))) in WORKING:
                    await asyncio.sleep(follower.PATIENCE.first_retry)
        return status

    async def _converse(self, watch: Watch) -> Ending:
        ending = Ending.FINISHED
        self._screen.err.say("Type a message and press Enter. Ctrl-D ends the conversation.", "dim")
        while ending not in _NO_NEXT_TURN:
            self._in_turn = False
            message = await ask(self._screen.err, ">")
            if message is None:
                break
            if message:
                self._in_turn, turns = True, watch.state.turns + 1
                await self._session.send(user_message(message))
                ending = await self._turn(watch, turns)
        return ending

    async def _turn(self, watch: Watch, turns: int) -> Ending:
        ending = await watch.until_over(lambda call: self._respond(watch, call), turns=turns)
        self._print_result(ending)
        return ending

    def _print_result(self, outcome: str) -> None:
        answer = self._watch.state.answer if self._watch and outcome == Ending.FINISHED else None
        if self._format == "json":
            self._screen.out.json(
                {"format_version": 1, "session_id": self._session.id, "outcome": outcome, "answer": answer}
            )
        # At a terminal that shows both streams, the log has just shown it.
        elif (
            answer
            and self._format == "text"
            and not (self._screen.out.is_terminal and self._screen.err.is_terminal)
        ):
            self._screen.out.write(harmless(answer).rstrip("\n") + "\n")

    async def _respond(self, watch: Watch, call: Call) -> None:
        answer = None
        # An MCP tool's label is `server.tool`, so allowing `bash` allows no server's tool of that name.
        if call.need is Need.APPROVAL and any(fnmatchcase(call.label, pattern) for pattern in self._allowed):
            answer = answers.confirmation(call, allow=True)
        elif self._at_terminal:
            watch.footer.erase()
            answer = await self._ask_about(call, watch.state.threads[call.thread].label)
        if answer is None:
            return await watch.explain(call)
        try:
            await answers.send_answer(self._session, watch.state, call, answer)
        except Failure as error:
            watch.footer.erase()
            self._screen.problems(error.problems)
            await watch.explain(call)

    async def _ask_about(self, call: Call, agent: str) -> JsonObject | None:
        discard_typeahead()
        self._screen.err.say(
            f"{agent} calls {call.label}: {shorten(printable(call_input(call.input)), 200)}", "yellow"
        )
        if call.need is Need.RESULT:
            text = await ask(self._screen.err, "Its result, or Enter to leave it waiting:")
            return answers.result(call, text) if text else None
        while (typed := await ask(self._screen.err, "Allow it? [y]es, [a]lways, [n]o [reason]:")) is not None:
            word, _, reason = typed.partition(" ")
            if word.lower() in ("a", "always"):
                self._allowed.append(glob.escape(call.label))
            if word.lower() in ("y", "yes", "a", "always", "n", "no"):
                return answers.confirmation(call, allow=word[0].lower() != "n", reason=reason.strip())
        return None
