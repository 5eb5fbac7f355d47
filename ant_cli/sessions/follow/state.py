"""What a session's events add up to. It keeps no text but the last answer and what is being typed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ant_cli.redaction import Secrets, mask_credentials
from ant_cli.sessions.follow import events
from ant_cli.sessions.follow.calls import Call, Calls
from ant_cli.sessions.follow.duplicates import CrossPosts
from ant_cli.sessions.follow.events import SESSION_STATUS, THREAD_STATUS, Event
from ant_cli.sessions.follow.threads import Threads, primary_id
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import JsonObject, as_list, as_object, value_at

# The verdicts on an outcome after which more is to come.
UNDECIDED = frozenset({"pending", "running", "evaluating", "needs_revision"})
# A reply with nothing in it costs about this many tokens.
_EMPTY_REPLY_TOKENS = 8
_PREVIEW_CHARACTERS = 2000
_UNREADABLE_ERROR = events.Error("unknown_error", "the session reported an error that could not be read")


@dataclass
class CurrentTurn:
    """What the root thread has done since it was last given a message. An idle event does not say."""

    # The session's output tokens when it began.
    tokens_before: int = 0
    # The grader's latest; blank if the turn has no outcome.
    verdict: str = ""
    outcome_id: str = ""
    # The last message that has text.
    answer: str = ""
    # Whether a reply, even an empty one, has followed everything else that the agent did.
    has_last_word: bool = False
    has_generated: bool = False
    # One that will not be retried, for as long as it is the last that was heard.
    error: events.Error | None = None
    calls: list[Call] = field(default_factory=list)
    _answered_at: float = 0
    _acted_at: float = 0

    @property
    def has_failed(self) -> bool:
        return self.error is not None

    @property
    def has_open_call(self) -> bool:
        return any(not call.closed or (call.abandoned_at and not call.answered_at) for call in self.calls)

    def said(self, event: events.AgentMessage) -> None:
        text = event.text
        if text.strip() and event.time >= self._answered_at:
            self.answer, self._answered_at = text, event.time
        self._acted(event, is_reply=True, has_recovered=bool(text.strip()))

    def worked(self, event: Event) -> None:
        """A request to the model, or a call: the agent has more to say."""
        self._acted(event, is_reply=False, has_recovered=True)

    def request_ended(self, event: events.RequestEnd) -> None:
        tokens = event.usage.output_tokens
        self.has_generated = self.has_generated or bool(tokens)
        if tokens is not None and tokens <= _EMPTY_REPLY_TOKENS and not event.is_error:
            self.has_last_word = self.has_last_word or not self.has_open_call

    def _acted(self, event: Event, *, is_reply: bool, has_recovered: bool) -> None:
        # What history was late with is read after the events that followed it.
        if event.time >= self._acted_at:
            self._acted_at, self.has_last_word = event.time, is_reply
            if has_recovered:
                self.error = None


@dataclass
class Run:
    """No endpoint lists workflow runs, so they are rebuilt from events."""

    name: str = "workflow"
    phases: dict[str, str] = field(default_factory=dict)
    is_open: bool = True


@dataclass
class PartialMessage:
    """The end of a message that is still being generated."""

    event_id: str
    text: str = ""
    block: int = 0


class SessionState:
    def __init__(self, session: JsonObject, listed: list[JsonObject]) -> None:
        self.session = session
        # A child whose log is the only one read, and whose status takes the place of the session's.
        self.focus: str | None = None
        self.threads = Threads(primary_id(session, listed), str(value_at(session, "agent", "name") or ""))
        self.threads.add_listed(listed)
        self.calls = Calls()
        self.runs: dict[str, Run] = {}
        self.previews: dict[str, PartialMessage] = {}
        self.usage = Usage()
        self.turns = 0
        self.turn = CurrentTurn()
        # The newest status event's; blank if there has been none.
        self.status = ""
        # Why the work stopped; blank once anything has given it more to do.
        self.stop_reason = ""
        # The calls that the newest idle event named.
        self.awaited: tuple[str, ...] = ()
        # The refusal, the error or the grader's explanation behind that.
        self.stop_detail = ""
        self.interrupted = False
        self._cross_posts = CrossPosts()

    @property
    def root(self) -> str:
        """The log that says whether the work is over."""
        return self.focus or self.threads.primary.id

    @property
    def answer(self) -> str:
        return self.turn.answer

    @property
    def never_started(self) -> bool:
        return not self.status and not self.turns

    @property
    def verdict(self) -> str:
        """On this turn's outcome, if it has one. The session can have it before its history does."""
        stored = map(as_object, as_list(self.session.get("outcome_evaluations")))
        ours = next((it for it in stored if it.get("outcome_id") == self.turn.outcome_id), {})
        return (
            str(ours.get("result") or self.turn.verdict)
            if self.turn.verdict in UNDECIDED
            else self.turn.verdict
        )

    @property
    def owes_answer(self) -> bool:
        """The agent is known to have been at work, and its last message has not been seen."""
        known = (usage.output_tokens or 0 for usage in (self.usage, Usage.read(self.session.get("usage"))))
        worked = self.turn.has_generated or self.turn.has_open_call or max(known) > self.turn.tokens_before
        return worked and not self.turn.has_last_word and not self.focus

    @property
    def calls_with_worker(self) -> list[Call]:
        """Built-in calls that a self-hosted environment's worker, and no client, is to answer."""
        return [
            call
            for call in self.calls.open
            if call.is_for_worker
            and "requires_action" in (self.stop_reason, self.threads[call.thread].stop_reason)
        ]

    @property
    def has_open_run(self) -> bool:
        return any(run.is_open for run in self.runs.values())

    @property
    def cents(self) -> int | None:
        """The newer of the last usage event and the last read of the session."""
        known = (usage.cents for usage in (self.usage, Usage.read(self.session.get("usage"))))
        return max((cents for cents in known if cents is not None), default=None)

    def hide(self, secrets: Secrets) -> None:
        """For when the texts that it keeps are to be shown, and no longer checked."""
        self.turn.answer = secrets.scrub(self.turn.answer)
        self.stop_detail = mask_credentials(secrets.scrub(self.stop_detail))

    def absorb(self, event: Event) -> None:
        if (first := self._cross_posts.first_copy(event)) is not None:
            event.is_copy = True
            if isinstance(event, events.ToolUse):
                self.calls.copied(event.id, first)
        elif handle := _HANDLERS.get(type(event)):
            handle(self, event)

    def begin_turn(self) -> None:
        """Also for a message that has just been sent, since its own event may never come."""
        before, self.turn = self.turn, CurrentTurn(self.usage.output_tokens or 0)
        if before.verdict in UNDECIDED and not self.stop_reason:
            self.turn.verdict, self.turn.outcome_id = before.verdict, before.outcome_id
        self.stop_reason = self.stop_detail = ""
        self.interrupted = False

    def run(self, event: events.OfRun) -> Run:
        return self.runs.get(event.workflow_run_id) or Run()

    def _status(self, event: events.Status) -> None:
        self.status = status = event.status
        if status != "terminated":
            # The preview API's idle events gave no reason.
            self.stop_reason = event.stop_reason.type or "end_turn" if status == "idle" else ""
            self.stop_detail = event.stop_details.explanation or self.stop_detail
        self.awaited = event.stop_reason.event_ids
        self.calls.list_as_blocking(self.awaited)
        if self.stop_reason == "requires_action" and not self.awaited:
            self.calls.list_as_blocking([call.id for call in self.calls.open if call.is_custom])

    def _thread_status(self, event: events.ThreadStatus) -> None:
        thread = self.threads[event.thread]
        thread.status = event.status
        thread.stop_reason = event.stop_reason.type
        self.calls.list_as_blocking(event.stop_reason.event_ids)
        if thread.status == "terminated" or thread.stop_reason == "end_turn":
            self.calls.abandon(thread.id, event.time)
        if thread.status != "running":
            self.previews.pop(thread.id, None)
        if thread.stop_reason == "retries_exhausted":
            thread.owes_advice = False
        if thread.id == self.focus:
            self._status(event)

    def _thread_created(self, event: events.ThreadCreated) -> None:
        thread = self.threads.add(event.thread, event.agent_name)
        thread.run = event.workflow_run_id
        thread.owes_advice = thread.role == "advisor"

    def _turn_started(self, event: Event) -> None:
        self.turns += 1
        self.begin_turn()
        if isinstance(event, events.DefineOutcome):
            self.turn.verdict, self.turn.outcome_id = "pending", event.outcome_id

    def _graded(self, event: events.GradingEnd) -> None:
        self.turn.verdict = event.result
        self.stop_detail = "" if self.turn.verdict == "satisfied" else event.explanation

    def _call_made(self, event: events.ToolUse) -> None:
        self.calls.made(event)
        if event.log == self.root and self.threads[event.thread].id == self.root:
            self.turn.calls.append(self.calls.get(event.id))
            self.turn.worked(event)

    def _call_answered(self, event: events.ToolResult) -> None:
        self.calls.answered(event)
        # A result that comes after the idle wakes the agent.
        if self.stop_reason == "end_turn" and self.calls.get(event.call_id).thread == self.root:
            self.turn.has_last_word = False

    def _interrupt(self, event: Event) -> None:
        # The idle that follows says `end_turn`, just as if the agent had finished.
        self.interrupted = self.interrupted or self.stop_reason != "end_turn" or self.has_open_run

    def _request_started(self, event: Event) -> None:
        if event.log == self.root:
            self.interrupted = False
            self.turn.worked(event)

    def _request_ended(self, event: events.RequestEnd) -> None:
        self.previews.pop(event.log, None)
        if event.log == self.root:
            self.turn.request_ended(event)

    def _message(self, event: events.AgentMessage) -> None:
        self.previews.pop(event.log, None)
        if event.log == self.root:
            self.turn.said(event)

    def _message_between_threads(self, event: events.ThreadMessage) -> None:
        self.threads[event.involved[0]].owes_advice = False

    def _error(self, event: events.SessionError) -> None:
        if not event.error.is_retried:
            self._failed(event, event.error)

    def _failed(self, event: Event, error: events.Error) -> None:
        self.threads[event.log].owes_advice = False
        if event.log == self.root and self.threads[event.thread].id == self.root:
            self.stop_detail, self.turn.error = error.message, error

    def _unknown(self, event: Event) -> None:
        """News that cannot be read must not leave the good news before it standing."""
        is_of_focus = event.type.startswith(THREAD_STATUS) and event.thread == self.focus
        if is_of_focus or event.type.startswith(SESSION_STATUS):
            self.status, self.stop_reason = "unknown", ""
        elif event.type == "session.error":
            self._failed(event, _UNREADABLE_ERROR)
        elif event.type == "user.interrupt":
            self._interrupt(event)
        elif event.type == "agent.message" and event.log == self.root:
            self.turn.has_last_word, self.turn.has_generated = False, True

    def _updated(self, event: Event) -> None:
        if "budget" in event.raw and self.stop_reason == "budget_reached":
            self.stop_reason = ""

    def _usage(self, event: events.SessionUsage) -> None:
        self.usage = event.usage

    def _deleted(self, event: Event) -> None:
        self.status = "deleted"

    def _run_created(self, event: events.RunCreated) -> None:
        phases = {phase.id: phase.name for phase in event.phases}
        self.runs[event.workflow_run_id] = Run(event.name or "workflow", phases)

    def _run_ended(self, event: events.RunEnded) -> None:
        self.run(event).is_open = False
        # The agent is woken with the result, so only a later idle ends the work.
        self.stop_reason = ""

    def _preview_started(self, event: events.PreviewStart) -> None:
        self.previews[event.log] = PartialMessage(event.event.id)

    def _preview_grew(self, event: events.PreviewDelta) -> None:
        preview = self.previews.get(event.log)
        if preview and preview.event_id == event.event_id:
            block = event.delta.index
            text = preview.text + "\n" * (block != preview.block) + (event.delta.content.text or "")
            preview.text, preview.block = text[-_PREVIEW_CHARACTERS:], block


_HANDLERS: dict[type[Event], Callable[[SessionState, Any], None]] = {
    events.UserMessage: SessionState._turn_started,
    events.DefineOutcome: SessionState._turn_started,
    events.Interrupt: SessionState._interrupt,
    events.ToolUse: SessionState._call_made,
    events.ToolResult: SessionState._call_answered,
    events.ToolConfirmation: lambda state, event: state.calls.confirmed(event),
    events.AgentMessage: SessionState._message,
    events.ThreadMessage: SessionState._message_between_threads,
    events.RequestStart: SessionState._request_started,
    events.RequestEnd: SessionState._request_ended,
    events.GradingEnd: SessionState._graded,
    events.SessionStatus: SessionState._status,
    events.ThreadStatus: SessionState._thread_status,
    events.ThreadCreated: SessionState._thread_created,
    events.SessionError: SessionState._error,
    events.SessionUpdated: SessionState._updated,
    events.SessionUsage: SessionState._usage,
    events.SessionDeleted: SessionState._deleted,
    events.RunCreated: SessionState._run_created,
    events.RunEnded: SessionState._run_ended,
    events.PreviewStart: SessionState._preview_started,
    events.PreviewDelta: SessionState._preview_grew,
    events.Unknown: SessionState._unknown,
}
