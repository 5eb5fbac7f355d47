"""Starting or resuming a session, and seeing each turn to its answer."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from ant_cli.api import resources
from ant_cli.api.errors import ApiError
from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.kinds.agent import ROSTERS
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.following import Following
from ant_cli.ops.sessions.lookup import about_session, open_session
from ant_cli.ops.sessions.starting import SessionOptions, Subject, start_session, with_draft
from ant_cli.problems import Failure, closest, notice, warning
from ant_cli.project.layout import STATE_FOLDER
from ant_cli.project.names import join_names
from ant_cli.redaction import Secrets, mask_text
from ant_cli.sessions.driver.answers import Rules
from ant_cli.sessions.driver.claims import Claims
from ant_cli.sessions.driver.request import Message
from ant_cli.sessions.driver.saving import Saver, saving
from ant_cli.sessions.driver.session import Driver, Turn
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.follower import Scope
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import JsonObject, as_list, as_object, value_at

STOPPED_SHORT = (Ending.FAILED, Ending.REFUSED, Ending.UNSATISFIED, Ending.TERMINATED)


@dataclass(frozen=True)
class SessionStarted:
    session_id: str


@dataclass(frozen=True)
class TurnResult:
    """The fields of `ant run --format json`."""

    session_id: str | None
    outcome: Ending
    answer: str | None
    # The server's error, or else why the work stopped short, with the outcome as its type.
    error: JsonObject | None
    cost_cents: int | None
    seconds: float
    tool_calls: int

    @classmethod
    def of(cls, turn: Turn, secrets: Secrets) -> "TurnResult":
        state, error = turn.state, turn.state.turn.error
        kind, said = (error.type, error.message) if error else (turn.ending, state.stop_detail or turn.ending)
        return cls(
            state.session.get("id") or None,
            turn.ending,
            turn.answer and secrets.scrub(turn.answer),
            {"type": kind, "message": mask_text(said, secrets.values)}
            if turn.ending in STOPPED_SHORT
            else None,
            state.cents,
            round(turn.seconds, 3),
            sum(1 for _ in state.calls),
        )


class Run(Following):
    def __init__(self, checkout: Checkout, driver: Driver, rules: Rules, saver: Saver | None) -> None:
        super().__init__(checkout, driver)
        self.rules, self.saver = rules, saver
        rules.warn, rules.otherwise = checkout.warn, self.explain
        # Finding the secrets reads the project, so that waits until a tool fails.
        rules.scrub = lambda text: checkout.secrets.scrub(text)
        # Whether a create may be on its way, or a turn of ours at work.
        self.may_be_running = False

    async def start(self, subject: Subject, options: SessionOptions, message: Message | None) -> None:
        subject = await with_draft(self.checkout, subject, options)
        if self.saver:
            # A draft can bring in files that the project does not track.
            self.saver.secrets = self.checkout.secrets
        with suppress(ApiError):
            if self.rules.tools:
                await check_tools(self.checkout, self.rules, [await self._agent_of(subject)])
        self.may_be_running = True
        await start_session(self.checkout, subject, options, message, self.driver)
        self.checkout.emit(SessionStarted(self.driver.session_id))

    async def resume(self, name: str) -> SessionState:
        self.driver.resume((await open_session(self.checkout, name)).id)
        state = await self.read_state()
        with suppress(ApiError):
            if self.rules.tools:
                await check_tools(self.checkout, self.rules, [as_object(state.session.get("agent"))])
        return state

    async def send(self, message: Message) -> None:
        self.may_be_running = True
        with about_session(self.checkout, "send the message"):
            await self.driver.send(message)

    async def finish_turn(self, timeout: float | None = None) -> TurnResult:
        return TurnResult.of(await self.turn(self.rules, timeout), self.checkout.secrets)

    async def _agent_of(self, subject: Subject) -> JsonObject:
        if subject.kind is DEPLOYMENT:
            deployment = await resources.read(self.checkout.api, DEPLOYMENT, subject.id)
            return as_object(value_at(deployment, "agent"))
        return {"id": subject.id, "version": subject.version}


async def check_tools(checkout: Checkout, rules: Rules, agents: list[JsonObject]) -> None:
    """Warns of a rule for a tool that no team has. An agent or a member may be only an id and a version."""

    async def written_out(agent: JsonObject) -> JsonObject:
        if "tools" in agent or not agent.get("id"):
            return agent
        return await resources.read_version(checkout.api, AGENT, agent["id"], agent.get("version"))

    leads = await asyncio.gather(*map(written_out, agents))
    members = (as_object(it) for lead in leads for path in ROSTERS for it in as_list(value_at(lead, *path)))
    teams = [*leads, *await asyncio.gather(*map(written_out, members))]
    tools = (as_object(tool) for agent in teams for tool in as_list(agent.get("tools")))
    names = {str(tool.get("name")) for tool in tools if tool.get("type") == "custom"}
    for name in sorted(rules.tools.keys() - names):
        known = f"its custom tools are {join_names(sorted(names))}" if names else "it has no custom tool"
        near = closest(name, names)
        said = f"--tool {name} names no custom tool of this agent or its team"
        checkout.warn(warning(said, f"did you mean {near}?" if near else known))


@contextmanager
def claiming(checkout: Checkout, rules: Rules, *, is_required: bool) -> Iterator[None]:
    """Within it, the rules' tools run at most once for a call among all the checkout's processes."""
    if rules.tools:
        try:
            checkout.layout.make_state_folder()
        except Failure:
            if is_required:
                raise
            said = f"{STATE_FOLDER}/ cannot be written, so another ant could run a tool for the same call"
            checkout.warn(warning(said, "run from a folder that you can write to"))
        else:
            rules.claims = Claims(checkout.layout.root / STATE_FOLDER / "claims", checkout.api)
    with closing(rules.claims) if rules.claims else nullcontext():
        yield


@asynccontextmanager
async def running(
    checkout: Checkout, rules: Rules, scope: Scope | None = None, save: Path | None = None
) -> AsyncIterator[Run]:
    """Leaving it by a cancel interrupts a turn that it began."""
    api = checkout.api
    with (
        claiming(checkout, rules, is_required=False),
        saving(save, checkout.warn, checkout.secrets) if save else nullcontext() as saver,
    ):
        async with Driver(api, scope, saver=saver, warn=checkout.warn) as driver:
            try:
                yield Run(checkout, driver, rules, saver)
            except Failure as error:
                if not (driver.session_id and driver.is_in_own_turn):
                    raise
                again = checkout.options.command("sessions", "resume", driver.session_id)
                left = notice(f"{driver.session_id} may still be running", f"`{again}` carries on with it")
                raise Failure(*error.problems, left) from None
