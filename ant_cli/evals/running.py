"""One run's session: started at most once, followed to its end, and stored."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import session_files
from ant_cli.evals.cases import Case
from ant_cli.evals.folder import RunFolder, RunRecord, writing
from ant_cli.evals.masking import mask_files, unmasked_export
from ant_cli.evals.tools import NO_ENTRY, NO_TOOL, first_fitting
from ant_cli.problems import Failure, Problem, Severity
from ant_cli.redaction import Secrets, mask_text
from ant_cli.sessions.driver.answers import Rules, refuse, result
from ant_cli.sessions.driver.outputs import download_outputs, downloadable
from ant_cli.sessions.driver.request import SessionRequest
from ant_cli.sessions.driver.saving import saving
from ant_cli.sessions.driver.session import Driver, Turn
from ant_cli.sessions.driver.start import find_tagged, new_tag
from ant_cli.sessions.driver.tools import ToolCommand
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.calls import Call, Need
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.waiting import clock, patiently
from ant_cli.values import Json, JsonObject

# The endings of a turn that came to its own end, after which the next can begin.
COMPLETE = (Ending.FINISHED, Ending.UNSATISFIED)


@dataclass(frozen=True, eq=False)
class Job:
    case: Case
    # RUNS or BASELINE.
    side: str
    number: int
    folder: RunFolder
    # To look into a drop.
    is_extra: bool = False
    # What its masked files really held, from the end of its session until it is graded.
    unmasked: dict[Path, bytes] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Subject:
    """A case's session against one version of the agents."""

    request: SessionRequest
    agent_ids: Mapping[str, str]


class Run:
    def __init__(self, api: Api, job: Job, subject: Subject, secrets: Secrets) -> None:
        self._api, self._case, self._folder = api, job.case, job.folder
        self._subject, self._secrets, self._unmasked = subject, secrets, job.unmasked
        self._record = job.folder.read() or RunRecord()
        self._driver: Driver | None = None
        # What the session that this run replaces cost.
        self.replaced_cents = 0
        self._is_replacing = False

    @property
    def is_over(self) -> bool:
        return bool(self._record.ending)

    @property
    def may_have_session(self) -> bool:
        return bool(self._record.tag)

    @property
    def cents(self) -> int | None:
        """So far."""
        state = self._driver and self._driver.state
        return state.cents if state else self._record.cost_cents

    @property
    def most_cents(self) -> int:
        return self._record.most_cents

    @property
    def may_be_replaced(self) -> bool:
        return self.may_have_session and not self._record.is_final

    def start_over(self) -> None:
        """The stored session stays in its place until another is about to start."""
        self.replaced_cents, self._record, self._is_replacing = self.most_cents, RunRecord(), True

    def mark(self, *, is_final: bool) -> None:
        if self.is_over and is_final != self._record.is_final:
            self._keep(is_final=is_final)

    async def carry_out(self, warn: Callable[[Problem], object]) -> None:
        """What goes wrong with the session is recorded. Only a fault in the folder is raised."""
        ending, trouble = "", ""
        if self._is_replacing:
            self._folder.set_aside()
            self._is_replacing = False
        events: list[Event] = []
        try:
            with saving(self._folder.export, warn, self._secrets) as saver:
                saver.on_events = events.extend
                async with Driver(
                    self._api, follower.Scope(may_defer=True), saver=saver, warn=warn
                ) as self._driver:
                    await self._begin(self._driver)
                    turn = await self._converse(self._driver)
            if turn.ending is not Ending.DELETED:
                await self._save_outputs(turn.state.session, turn.state.answer)
            with writing(self._folder.export):
                self._unmasked.update(unmasked_export(self._folder, events) if events else {})
            ending, trouble = turn.ending, turn.state.stop_detail
        except ApiError as error:
            doing = "follow" if self._record.session_id else "start"
            trouble = f"could not {doing} the session: {error}"
        except Failure as error:
            trouble = error.problems[0].message
        finally:
            # Also after a cancel, which may have found a session whose create was in flight.
            session_id = (self._driver and self._driver.session_id) or self._record.session_id
            said, cents, self._driver = mask_text(trouble, self._secrets.values), self.cents, None
            with writing(self._folder.path):
                self._unmasked.update(mask_files(self._folder, self._secrets))
            self._keep(
                session_id=session_id,
                cost_cents=cents,
                ending=ending,
                trouble=said,
                is_verbatim=not self._unmasked,
            )

    async def _begin(self, driver: Driver) -> None:
        if session_id := self._record.session_id or await _find_lost_session(self._api, self._record):
            driver.resume(session_id, own_turn=True)
            if self._record.is_sending:
                await asyncio.sleep(follower.PATIENCE.late)
        else:
            request = replace(self._subject.request, tag=new_tag())
            self._keep(
                input_digest=self._case.input_digest,
                agent_ids=self._subject.agent_ids,
                budget_cents=self._case.budget_cents,
                tag=request.tag,
                agent_id=request.agent_id,
                since=self._api.server_time(),
            )
            try:
                await driver.start(request)
            except ApiError:
                # The driver raises a Failure where there is any doubt.
                self._keep(tag="")
                raise
        self._keep(session_id=driver.session_id)

    async def _converse(self, driver: Driver) -> Turn:
        """Gives the last turn taken. The session's history says which message is next, also on a resume."""
        deadline = clock() + self._case.timeout
        turn = await driver.turn(self._answer, timeout=self._case.timeout)
        for message in self._case.messages[max(turn.state.turns, 1) :]:
            if turn.ending not in COMPLETE:
                break
            self._keep(is_sending=True)
            await driver.send(message)
            turn = await driver.turn(self._answer, timeout=deadline - clock())
            self._keep(is_sending=False)
        return turn

    async def _answer(self, call: Call, state: SessionState) -> JsonObject | None:
        case = self._case
        if not (call.is_custom and call.need is Need.RESULT):
            return await Rules(allow=list(case.allow), otherwise=refuse)(call, state)
        if (entry := first_fitting(case.tools.get(call.name, ()), call.input)) is None:
            return result(
                call, NO_ENTRY if call.name in case.tools else NO_TOOL.format(call.name), is_error=True
            )
        if not entry.argv:
            return result(call, entry.result, is_error=entry.is_error)
        # A command's error is a result like any other, which a case may be there to test.
        command = ToolCommand(entry.argv, cwd=case.path.parent, environ=case.environ)
        return await Rules(tools={call.name: command})(call, state)

    async def _save_outputs(self, session: JsonObject, answer: str) -> None:
        async def download() -> None:
            listing = partial(session_files, self._api, str(session.get("id")), None)
            found = downloadable(await listing())
            if waits := self._case.needs_outputs_beyond([str(file.get("filename")) for file in found]):
                # Outputs appear one by one for a few seconds after a session goes idle.
                await asyncio.sleep(follower.PATIENCE.lag)
                found = await listing()
            self._record = replace(self._record, may_lack_outputs=not waits)
            await download_outputs(self._api, found, self._folder.outputs, force=True)

        with writing(self._folder.path):
            self._folder.outputs.mkdir(exist_ok=True)
            self._folder.answer.write_text(answer, "utf-8", "replace")
        await patiently(self._api, follower.PATIENCE, download)

    def _keep(self, **changes: Json) -> None:
        self._record = replace(self._record, **changes)
        self._folder.write(self._record)


async def stop_orphan(api: Api, folder: RunFolder, record: RunRecord) -> RunRecord:
    """Stops a session that no case is waiting for, and records what it cost."""
    with suppress(ApiError, Failure):
        if not (session_id := record.session_id or await _find_lost_session(api, record)):
            record = replace(record, tag="")
        else:
            driver = Driver(api)
            driver.resume(session_id, own_turn=True)
            state = await driver.read_state()
            is_stopped = (await driver.stop()).severity is not Severity.WARNING
            ending = Ending.INTERRUPTED if is_stopped else ""
            record = replace(record, session_id=session_id, cost_cents=state.cents, ending=ending)
    folder.write(record)
    return record


async def _find_lost_session(api: Api, record: RunRecord) -> str | None:
    """A create can land after its sender has died, so one look shows nothing."""
    patience = follower.PATIENCE
    look = partial(find_tagged, api, record.agent_id, record.tag, record.since)
    for delay in (0, patience.late / 5, patience.late) if record.tag else ():
        await asyncio.sleep(delay)
        if session := await patiently(api, patience, look):
            return str(session["id"])
    return None
