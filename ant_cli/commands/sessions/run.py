"""`ant run`, and its halves `sessions create` and `resume`: start a session, and see it to its answer."""

import errno
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ant_cli.api import resources
from ant_cli.api.errors import ApiError
from ant_cli.commands.context import Connection, Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.asking import Person
from ant_cli.commands.sessions.flags import MessageFlags, RunFlags, notice_unread_stdin
from ant_cli.commands.sessions.lookup import about_session, open_session, remember_session
from ant_cli.commands.sessions.starting import SessionFlags, Subject, find_subject, start_session, with_draft
from ant_cli.commands.sessions.watch import ReaderGone, Watch, conclude, scope_for, watching
from ant_cli.commands.stopping import Stop
from ant_cli.commands.typed_input import stdin_is_terminal
from ant_cli.driver.agents import custom_tools
from ant_cli.driver.answers import Rules
from ant_cli.driver.request import Message
from ant_cli.driver.saving import Saver, saving
from ant_cli.driver.session import Driver, Turn
from ant_cli.follow.ending import Ending
from ant_cli.follow.threads import WORKING
from ant_cli.kinds import DEPLOYMENT
from ant_cli.problems import Failure, Problem, Severity, closest, failure, notice, warning
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject, as_object, value_at
from ant_cli.views.endings import show_result
from ant_cli.views.event_log import Display
from ant_cli.views.text import printable

# After these, the session takes no message.
_NO_NEXT_TURN = (Ending.WAITING, Ending.OVER_BUDGET, Ending.TERMINATED, Ending.DELETED)


def run(
    options: Options, name: str, message: MessageFlags, session_flags: SessionFlags, flags: RunFlags
) -> ExitCode:
    return _drive(options, flags, lambda job: job.start(name, message, session_flags))


def create(options: Options, name: str, message: MessageFlags, session_flags: SessionFlags) -> ExitCode:
    return _drive(options, RunFlags(), lambda job: job.create(name, message, session_flags))


def resume(options: Options, session_name: str, message: MessageFlags, flags: RunFlags) -> ExitCode:
    return _drive(options, flags, lambda job: job.resume(session_name, message))


def _drive(options: Options, flags: RunFlags, steps: Callable[["_Run"], Awaitable[ExitCode]]) -> ExitCode:
    context, stop = Context(options), Stop(flags.seconds)

    async def see_through(connection: Connection) -> ExitCode:
        secrets = context.secrets.including(*connection.api.credentials.secrets)
        with saving(
            Path(flags.save) if flags.save else None,
            lambda problem: context.screen.problems([problem]),
            secrets,
        ) as saver:
            return await _Run(connection, flags, stop, saver).see_through(steps)

    with stop.listening(), context.connect() as connection:
        return connection.run(see_through(connection))


class _Run:
    def __init__(self, connection: Connection, flags: RunFlags, stop: Stop, saver: Saver | None) -> None:
        self._connection, self._screen, self._stop = connection, connection.screen, stop
        self._display = Display(self._screen, flags.verbose, is_the_result=False)
        self._driver = Driver(connection.api, scope_for(self._display), saver=saver, warn=self._warn)
        self._rules = Rules(flags.allowed, flags.commands, warn=self._warn)
        self._at_terminal = stdin_is_terminal() and self._screen.err.is_terminal
        self._person: Person | None = None
        # Whether a create may be on its way, or a turn of ours at work.
        self._may_be_running = False
        self._gives_result = True
        self._unsent: Message | None = None
        stop.last_words, stop.files = self._last_words, [saver.file] if saver else []

    async def see_through(self, steps: Callable[["_Run"], Awaitable[ExitCode]]) -> ExitCode:
        async with self._driver as driver:
            try:
                async with self._stop.work():
                    code = await steps(self)
                    # An answer that nobody would read has not been given.
                    return (self._stop.code if self._stop.has_dropped_output else None) or code
            except ReaderGone:
                # A closed pipe or terminal is a way of leaving, but a full disk is an error.
                lost = getattr(self._display.out.file, "error", None)
                if lost and lost.errno not in (errno.EPIPE, errno.EIO):
                    self._stop.code = ExitCode.ERROR
                self._stop.interrupt()
            except Failure as error:
                if not (driver.session_id and driver.is_in_own_turn):
                    raise
                again = self._command("resume")
                left = notice(f"{driver.session_id} may still be running", f"`{again}` carries on with it")
                raise Failure(*error.problems, left) from None
            return await self._stop_early()

    async def start(self, name: str, wanted: MessageFlags, flags: SessionFlags) -> ExitCode:
        subject = await find_subject(self._connection, name, flags)
        is_deployment = subject.kind is DEPLOYMENT
        converse = self._at_terminal and not wanted.any_given and not is_deployment
        message = self._read(wanted) if wanted.any_given or not (converse or is_deployment) else None
        await self._start_session(subject, flags, message)
        self._screen.err.say(f"Started {self._driver.session_id}.", "dim")
        watch = await self._watch()
        return await self._end(watch, None if converse else await watch.turn(self._rules), converse)

    async def create(self, name: str, wanted: MessageFlags, flags: SessionFlags) -> ExitCode:
        self._gives_result = False
        subject = await find_subject(self._connection, name, flags)
        await self._start_session(subject, flags, self._read(wanted) if wanted.any_given else None)
        driver = self._driver
        if self._screen.wants_text:
            self._screen.out.say(driver.session_id)
        else:
            with about_session(self._connection, f"read {driver.session_id}"):
                self._screen.report(driver.created or (await driver.read_state()).session, "")
        return ExitCode.DONE

    async def resume(self, session_name: str, wanted: MessageFlags) -> ExitCode:
        self._driver.resume(open_session(self._connection, session_name).id)
        converse = self._at_terminal and not wanted.any_given
        self._unsent = message = self._read(wanted) if wanted.any_given else None
        if message is None:
            notice_unread_stdin(self._screen)
        watch = await self._watch()
        if message and watch.state.session.get("archived_at"):
            raise failure("the session is archived, and takes no message", "`ant run` starts a new one")
        with suppress(ApiError):
            if self._rules.tools:
                await self._check_tools(as_object(watch.state.session.get("agent")))
        if message and watch.state.session.get("status") in WORKING:
            self._screen.err.say("The message will be sent when the turn under way has ended.", "dim")
        turn = await watch.turn(self._rules)
        if message and turn.ending not in _NO_NEXT_TURN:
            turn = await self._send(watch, message)
        elif message:
            self._warn(warning("the message was not sent, since the session cannot take one now"))
        elif watch.state.never_started and not converse:
            raise failure("there is no message, and the session has had none", "give one as an argument")
        return await self._end(watch, turn, converse)

    async def _start_session(self, subject: Subject, flags: SessionFlags, message: Message | None) -> None:
        subject = await with_draft(self._connection, subject, flags)
        with suppress(ApiError):
            if self._rules.tools:
                await self._check_tools(await self._agent_of(subject))
        self._may_be_running = True
        await start_session(self._connection, subject, flags, message, self._driver)

    async def _end(self, watch: Watch, turn: Turn | None, converse: bool) -> ExitCode:
        """Has the conversation, if there is to be one, and reports the last turn."""
        ending = turn.ending if turn else Ending.FINISHED
        if turn and not (converse and watch.state.never_started):
            show_result(self._screen, turn)
        if converse and self._person and ending not in _NO_NEXT_TURN:
            self._screen.err.say("Type a message and press Enter. Ctrl-D ends the conversation.", "dim")
            while ending not in _NO_NEXT_TURN and (text := await self._person.message()) is not None:
                if text:
                    turn = await self._send(watch, Message(text))
                    show_result(self._screen, turn)
                    if (ending := turn.ending) is Ending.FAILED and not watch.state.turn.has_failed:
                        self._warn(Problem(watch.state.stop_detail or "the turn failed"))
            ending = self._driver.closed_as or ending
        return conclude(self._connection.context, watch.state, ending)

    async def _send(self, watch: Watch, message: Message) -> Turn:
        self._unsent, self._may_be_running = None, True
        with about_session(self._connection, "send the message"):
            await self._driver.send(message)
        return await watch.turn(self._rules)

    async def _watch(self) -> Watch:
        watch = await watching(self._connection, self._driver, self._display)
        if self._at_terminal:
            self._person = Person(watch, self._rules, self._stop.interrupt)
        self._rules.otherwise = self._person.answer if self._person else watch.explain
        return watch

    def _read(self, message: MessageFlags) -> Message:
        with self._stop.blocking():
            return message.read(self._screen)

    async def _agent_of(self, subject: Subject) -> JsonObject:
        if subject.kind is DEPLOYMENT:
            return as_object(
                value_at(await resources.read(self._connection.api, DEPLOYMENT, subject.id), "agent")
            )
        return {"id": subject.id, "version": subject.version}

    async def _check_tools(self, agent: JsonObject) -> None:
        names = await custom_tools(self._connection.api, agent)
        for name in sorted(self._rules.tools.keys() - names):
            known = f"its custom tools are {join_names(sorted(names))}" if names else "it has no custom tool"
            near = closest(name, names)
            said = f"--tool {name} names no custom tool of this agent or its team"
            self._warn(warning(said, f"did you mean {near}?" if near else known))

    async def _stop_early(self) -> ExitCode:
        """Interrupts first and prints later, since the terminal may be gone."""
        driver, code = self._driver, self._stop.code or ExitCode.INTERRUPTED
        had_id = bool(driver.session_id)
        left = await driver.stop()
        self._may_be_running = left.severity is Severity.WARNING
        if driver.session_id:
            if not had_id:
                remember_session(self._connection.context, driver.session_id)
            stops, resumes = (
                f"`{self._command('interrupt')}` stops it",
                f"`{self._command('resume')}` carries on with it",
            )
            left = replace(left, remedy=stops if self._may_be_running else resumes)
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
        ending = Ending.TIMED_OUT if code is ExitCode.TIMED_OUT else Ending.INTERRUPTED
        if self._gives_result:
            show_result(self._screen, driver.cut_short(ending))
        return code

    def _last_words(self) -> str:
        if not self._may_be_running:
            return ""
        if not self._driver.session_id:
            return "a session may have been created, and may be running; `ant sessions list` shows it if so"
        return printable(
            f"{self._driver.session_id} may still be running; `{self._command('interrupt')}` stops it"
        )

    def _command(self, verb: str) -> str:
        return self._connection.options.command("sessions", verb, self._driver.session_id)

    def _warn(self, problem: Problem) -> None:
        self._screen.problems([problem])
