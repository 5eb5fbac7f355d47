"""What the root thread has done since it was last given a message. An idle event alone does not say."""

from dataclasses import dataclass, field

from ant_cli.follow.calls import Call
from ant_cli.follow.events import AgentMessage, Error, Event, RequestEnd

# The verdicts on an outcome after which more is to come.
UNDECIDED = frozenset({"pending", "running", "evaluating", "needs_revision"})
# A reply with nothing in it costs about this many tokens.
_EMPTY_REPLY_TOKENS = 8


@dataclass
class CurrentTurn:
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
    error: Error | None = None
    calls: list[Call] = field(default_factory=list)
    _answered_at: float = 0
    _acted_at: float = 0

    @property
    def has_failed(self) -> bool:
        return self.error is not None

    @property
    def has_open_call(self) -> bool:
        return any(not call.closed or (call.abandoned_at and not call.answered_at) for call in self.calls)

    def said(self, event: AgentMessage) -> None:
        text = event.text
        if text.strip() and event.time >= self._answered_at:
            self.answer, self._answered_at = text, event.time
        self._acted(event, is_reply=True, has_recovered=bool(text.strip()))

    def worked(self, event: Event) -> None:
        """A request to the model, or a call: the agent has more to say."""
        self._acted(event, is_reply=False, has_recovered=True)

    def request_ended(self, event: RequestEnd) -> None:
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
