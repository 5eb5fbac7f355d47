"""`ant run`: start a session, follow it, answer its calls, and print its answer."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.commands.context import Connection, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions.lookup import about_session
from ant_cli.commands.sessions.starting import SessionFlags, find_subject, start_session
from ant_cli.commands.sessions.watch import ReaderGone, Stop, Watch, conclude, scope_for, watching
from ant_cli.commands.typed_input import ask, discard_typeahead, given_or_piped, stdin_is_terminal
from ant_cli.driver import answers
from ant_cli.driver.request import Message
from ant_cli.driver.saving import saving
from ant_cli.driver.session import Driver
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.ending import Ending
from ant_cli.follow.state import SessionState
from ant_cli.kinds import DEPLOYMENT
from ant_cli.problems import Failure, Problem, notice, warning
from ant_cli.quantities import parse_seconds
from ant_cli.values import JsonObject
from ant_cli.views.event_log import Display
from ant_cli.views.event_words import call_input
from ant_cli.views.sessions import show_result
from ant_cli.views.text import printable, shorten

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

    stop, screen = Stop(seconds), connection.screen
    display = Display(screen, flags.verbose, is_the_result=False)

    def warn(problem: Problem) -> None:
        screen.problems([problem])

    with saving(flags.save, warn) as saver, stop.listening():
        async with Driver(connection.api, scope_for(display), saver=saver, warn=warn) as driver:
            await start_session(connection, subject, session_flags, message, driver)
            screen.err.say(f"Started {driver.session_id}.", "dim")
            return await _Run(connection, driver, flags, at_terminal).see_through(stop, display, converse)


class _Run:
    def __init__(self, connection: Connection, driver: Driver, flags: RunFlags, at_terminal: bool) -> None:
        self._connection, self._driver, self._at_terminal = connection, driver, at_terminal
        self._screen = connection.screen
        self._allowed = [pattern.strip() for patterns in flags.allow for pattern in patterns.split(",")]

    async def see_through(self, stop: Stop, display: Display, converse: bool) -> ExitCode:
        session_id = self._driver.session_id
        try:
            async with stop.work():
                watch = await watching(self._connection, self._driver, display)
                ending = await (self._converse(watch) if converse else self._turn(watch))
                return conclude(self._connection.context, watch.state, ending)
        except ReaderGone:
            stop.code = ExitCode.INTERRUPTED
        except Failure as error:
            again = self._connection.options.command("sessions", "tail", session_id)
            raise Failure(
                *error.problems, notice(f"{session_id} carries on", f"`{again}` follows it")
            ) from None
        await self._interrupt("timed_out" if stop.code is ExitCode.TIMED_OUT else "interrupted")
        return stop.code or ExitCode.INTERRUPTED

    async def _interrupt(self, why: str) -> None:
        """Stops the session's work, and says what state that leaves it in."""
        driver, session_id, status = self._driver, self._driver.session_id, "is idle"
        self._screen.err.say()
        with about_session(self._connection, f"interrupt {session_id}"):
            if driver.is_in_own_turn:
                status = f"was interrupted and is {await driver.interrupt()}"
        again = self._connection.options.command("sessions", "send", session_id, "MESSAGE")
        because = "the time limit passed, so " if why == "timed_out" else ""
        problems = [notice(f"{because}{session_id} {status}", f"`{again}` carries on with it")]
        if driver.state and driver.state.has_open_run:
            problems.append(
                warning("an interrupt does not end a workflow run", "ask the agent to stop the run")
            )
        self._screen.problems(problems)
        show_result(self._screen, session_id, why, None)

    async def _converse(self, watch: Watch) -> Ending:
        ending = Ending.FINISHED
        self._screen.err.say("Type a message and press Enter. Ctrl-D ends the conversation.", "dim")
        while ending not in _NO_NEXT_TURN and (message := await ask(self._screen.err, ">")) is not None:
            if message:
                with about_session(self._connection, "send the message"):
                    await self._driver.send(Message(message))
                ending = await self._turn(watch)
        return ending

    async def _turn(self, watch: Watch) -> Ending:
        turn = await watch.turn(lambda call, state: self._respond(watch, call, state))
        show_result(self._screen, self._driver.session_id, turn.ending, turn.answer)
        return turn.ending

    async def _respond(self, watch: Watch, call: Call, state: SessionState) -> JsonObject | None:
        # An MCP tool's label is `server.tool`, so allowing `bash` allows no server's tool of that name.
        if call.need is Need.APPROVAL and any(fnmatchcase(call.label, pattern) for pattern in self._allowed):
            return answers.confirmation(call, allow=True)
        watch.footer.erase()
        if self._at_terminal and (answer := await self._ask_about(call, state.threads[call.thread].label)):
            return answer
        await watch.explain(call, state)
        return None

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
