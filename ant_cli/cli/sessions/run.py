"""`ant run` at the terminal: asking the person, taking turns, and stopping at a signal or a time limit."""

import asyncio
import errno
import glob
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, Group
from ant_cli.cli.sessions.inputs import (
    MessageFlags,
    RunFlags,
    agent_or_deployment,
    message_flags,
    notice_unread_stdin,
    run_flags,
    session_flags,
)
from ant_cli.cli.sessions.log import LiveLog, ReaderGone, conclude
from ant_cli.cli.stdin import stdin_is_terminal
from ant_cli.kinds import DEPLOYMENT
from ant_cli.ops.sessions.lookup import remember_session
from ant_cli.ops.sessions.running import Run, TurnResult, running
from ant_cli.ops.sessions.starting import SessionOptions, Subject, find_subject
from ant_cli.problems import Problem, Severity, failure, warning
from ant_cli.sessions.driver.answers import confirmation, result
from ant_cli.sessions.driver.request import Message
from ant_cli.sessions.follow.calls import Call, Need
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.values import JsonObject
from ant_cli.views.sessions.event_words import call_input
from ant_cli.views.sessions.listings import show_result
from ant_cli.views.text import printable, shorten

if TYPE_CHECKING:
    from ant_cli.views.sessions.prompts import Prompts

# After these, the session takes no message.
_NO_NEXT_TURN = (Ending.WAITING, Ending.OVER_BUDGET, Ending.TERMINATED, Ending.DELETED)


commands = Group()


@commands.command(example='ant run agents/lead.md "Fix the failing test" --budget 2', formats=LISTING)
@agent_or_deployment
@message_flags("With none, read stdin; or at a terminal, start a conversation.")
@session_flags
@run_flags
def run(
    cli: Invocation, agent: str, message: MessageFlags, settings: SessionOptions, options: RunFlags
) -> ExitCode:
    return converse(cli, options, lambda conversation: conversation.start(agent, message, settings))


def converse(
    cli: Invocation, flags: RunFlags, steps: Callable[["Conversation"], Awaitable[ExitCode]]
) -> ExitCode:
    stop, rules = Stop(flags.seconds), flags.rules(cli.checkout)
    save = cli.checkout.layout.named(flags.save) if flags.save else None

    async def see_through() -> ExitCode:
        with LiveLog(cli, whole=flags.verbose, is_the_result=False) as log:
            async with running(cli.checkout, rules, log.scope, save) as run:
                return await Conversation(cli, run, log, stop).see_through(steps)

    with stop.listening(), cli:
        return cli.run(see_through())


class Conversation:
    def __init__(self, cli: Invocation, run: Run, log: LiveLog, stop: Stop) -> None:
        self._cli, self._screen, self._run, self._log, self._stop = cli, cli.screen, run, log, stop
        self._person = Person(run, log, stop) if stdin_is_terminal() and cli.screen.err.is_terminal else None
        if self._person:
            run.rules.otherwise = self._person.answer
        self._gives_result = True
        self._unsent: Message | None = None
        stop.last_words, stop.files = self._last_words, [run.saver.file] if run.saver else []

    async def see_through(self, steps: Callable[["Conversation"], Awaitable[ExitCode]]) -> ExitCode:
        try:
            async with self._stop.work():
                code = await steps(self)
                # An answer that nobody would read has not been given.
                return (self._stop.code if self._stop.has_dropped_output else None) or code
        except ReaderGone:
            # A closed pipe or terminal is a way of leaving, but a full disk is an error.
            lost = getattr(self._log.out.file, "error", None)
            if lost and lost.errno not in (errno.EPIPE, errno.EIO):
                self._stop.code = ExitCode.ERROR
            self._stop.interrupt()
        return await self._stop_early()

    async def start(self, name: str, wanted: MessageFlags, options: SessionOptions) -> ExitCode:
        subject = await self._find(name, options)
        is_deployment = subject.kind is DEPLOYMENT
        goes_on = bool(self._person) and not wanted.any_given and not is_deployment
        message = self._read(wanted) if wanted.any_given or not (goes_on or is_deployment) else None
        await self._run.start(subject, options, message)
        self._screen.err.say(f"Started {self._run.driver.session_id}.", "dim")
        return await self._end(None if goes_on else await self._turn(), goes_on)

    async def create(self, name: str, wanted: MessageFlags, options: SessionOptions) -> ExitCode:
        self._gives_result, driver = False, self._run.driver
        subject = await self._find(name, options)
        await self._run.start(subject, options, self._read(wanted) if wanted.any_given else None)
        if self._screen.wants_text:
            self._screen.out.say(driver.session_id)
        else:
            self._screen.report(driver.created or (await self._run.read_state()).session, "")
        return ExitCode.DONE

    async def resume(self, name: str, wanted: MessageFlags) -> ExitCode:
        goes_on = bool(self._person) and not wanted.any_given
        self._unsent = message = self._read(wanted) if wanted.any_given else None
        if message is None:
            notice_unread_stdin(self._screen)
        state = await self._run.resume(name)
        if message and state.session.get("archived_at"):
            raise failure("the session is archived, and takes no message", "`ant run` starts a new one")
        if message and state.session.get("status") in WORKING:
            self._screen.err.say("The message will be sent when the turn under way has ended.", "dim")
        turn = await self._turn()
        if message and turn.outcome not in _NO_NEXT_TURN:
            turn = await self._turn(message)
        elif message:
            self._screen.problems(
                [warning("the message was not sent, since the session cannot take one now")]
            )
        elif state.never_started and not goes_on:
            raise failure("there is no message, and the session has had none", "give one as an argument")
        return await self._end(turn, goes_on)

    async def _find(self, name: str, options: SessionOptions) -> Subject:
        if options.is_draft:
            from ant_cli.ops.drafts import Draft
            from ant_cli.views.drafts import show_copied

            self._cli.on(Draft, lambda draft: show_copied(self._screen, draft))
        return await find_subject(self._cli.checkout, name, options)

    async def _turn(self, message: Message | None = None) -> TurnResult:
        if message:
            self._unsent = None
            await self._run.send(message)
        with self._log:
            return await self._run.finish_turn()

    async def _end(self, turn: TurnResult | None, goes_on: bool) -> ExitCode:
        """Has the conversation, if there is to be one, and reports the last turn."""
        state, ending = await self._run.read_state(), turn.outcome if turn else Ending.FINISHED
        if turn and not (goes_on and state.never_started):
            show_result(self._screen, turn)
        if goes_on and self._person and ending not in _NO_NEXT_TURN:
            self._screen.err.say("Type a message and press Enter. Ctrl-D ends the conversation.", "dim")
            while ending not in _NO_NEXT_TURN and (text := await self._person.message()) is not None:
                if text:
                    show_result(self._screen, turn := await self._turn(Message(text)))
                    if (ending := turn.outcome) is Ending.FAILED and not state.turn.has_failed:
                        self._screen.problems([Problem(state.stop_detail or "the turn failed")])
            ending = self._run.driver.closed_as or ending
        return conclude(self._cli, state, ending)

    def _read(self, message: MessageFlags) -> Message:
        with self._stop.blocking():
            return message.read(self._screen)

    async def _stop_early(self) -> ExitCode:
        """Interrupts first and prints later, since the terminal may be gone."""
        run, driver, code = self._run, self._run.driver, self._stop.code or ExitCode.INTERRUPTED
        had_id = bool(driver.session_id)
        left = await driver.stop()
        run.may_be_running = left.severity is Severity.WARNING
        if driver.session_id:
            if not had_id:
                remember_session(self._cli.checkout, driver.session_id)
            verb, does = ("interrupt", "stops it") if run.may_be_running else ("resume", "carries on with it")
            left = replace(left, remedy=f"`{self._command(verb)}` {does}")
        because = "the time limit passed; " if code is ExitCode.TIMED_OUT else ""
        problems = [replace(left, message=because + left.message)]
        if self._unsent:
            problems.append(warning("the message was not sent"))
        if driver.state and driver.state.has_open_run:
            problems.append(
                warning("an interrupt does not end a workflow run", "ask the agent to stop the run")
            )
        self._screen.err.say()
        self._screen.problems(problems)
        turn = driver.cut_short(Ending.TIMED_OUT if code is ExitCode.TIMED_OUT else Ending.INTERRUPTED)
        if self._gives_result:
            show_result(self._screen, TurnResult.of(turn, self._cli.checkout.secrets))
        return code

    def _last_words(self) -> str:
        if not self._run.may_be_running:
            return ""
        if not (session_id := self._run.driver.session_id):
            return "a session may have been created, and may be running; `ant sessions list` shows it if so"
        return printable(f"{session_id} may still be running; `{self._command('interrupt')}` stops it")

    def _command(self, verb: str) -> str:
        return self._cli.options.command("sessions", verb, self._run.driver.session_id)


class Person:
    def __init__(self, run: Run, log: LiveLog, stop: Stop) -> None:
        self._run, self._rules, self._log, self._interrupt = run, run.rules, log, stop.interrupt
        # Calls are answered side by side, but a person is asked one thing at a time.
        self._attention = asyncio.Lock()

    @cached_property
    def _prompts(self) -> "Prompts":
        from ant_cli.views.sessions.prompts import Prompts

        return Prompts(self._interrupt)

    async def message(self) -> str | None:
        """The log goes on meanwhile. None at the end of input, or of the session."""
        with self._log.prompting():
            typing = asyncio.ensure_future(self._prompts.message())
            following = asyncio.ensure_future(self._run.look_on(forever=True))
            try:
                await asyncio.wait([typing, following], return_when=asyncio.FIRST_COMPLETED)
            finally:
                typing.cancel()
                following.cancel()
                await asyncio.gather(typing, following, return_exceptions=True)
        if not following.cancelled():
            following.result()
        return None if typing.cancelled() else typing.result()

    async def answer(self, call: Call, state: SessionState) -> JsonObject | None:
        async with self._attention:
            # "Always" may have been said while this call waited its turn.
            if self._rules.allows(call):
                return confirmation(call, allow=True)
            with self._log.prompting():
                reply = await self._ask_about(call, state.threads[call.thread].label)
            if reply is None:
                await self._run.explain(call, state)
            return reply

    async def _ask_about(self, call: Call, agent: str) -> JsonObject | None:
        given = self._run.checkout.secrets.scrub(call_input(call.input))
        # Part of the prompt, so that the log cannot come between the call and the question.
        subject = f"{agent} calls {call.label}: {shorten(printable(given), 200)}"
        if call.need is Need.RESULT:
            text = await self._prompts.answer(subject, "Its result, or Enter to leave it waiting:")
            return result(call, text) if text else None
        question = "Allow it? [y]es, [a]lways, [n]o [reason]:"
        while (typed := await self._prompts.answer(subject, question)) is not None:
            word, _, reason = typed.partition(" ")
            if word.lower() in ("a", "always"):
                self._rules.allow.append(glob.escape(call.label))
            if word.lower() in ("y", "yes", "a", "always", "n", "no"):
                return confirmation(call, allow=word[0].lower() != "n", reason=reason.strip())
        return None
