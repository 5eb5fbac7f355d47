"""A session at one moment: all that is needed to play on from there. Times are in microseconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ..formats import SECOND
from ..validators import Json

_CENTS_A_MILLION = {
    "input_tokens": 500,
    "output_tokens": 2500,
    "cache_creation_input_tokens": 625,
    "cache_read_input_tokens": 50,
    "web_search_requests": 1_000_000,
    "web_fetch_requests": 0,
}
_CENTS_AN_HOUR = 8

Step = list[Any]
"""The name of a function marked `@step`, then its arguments."""
Script = list[Step]
Status = Literal["idle", "running", "rescheduling", "terminated"]

_MAX_FINDINGS = 20


@dataclass
class Meter:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_CENTS_A_MILLION, 0))
    busy: int = 0
    """How many threads have been at work since `changed_at`."""
    changed_at: int = 0
    active: int = 0
    """Microseconds up to `changed_at` in which any thread was at work."""
    summed: int = 0
    """The same, counted once for each thread."""

    def add(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.counts[name] += count

    def change_busy(self, by: int, now: int) -> None:
        self.active, self.summed = self._active(now), self._summed(now)
        self.busy, self.changed_at = self.busy + by, now

    def stats(self, created_at: int, now: int) -> Json:
        return {"active_seconds": self._summed(now) / SECOND, "duration_seconds": (now - created_at) / SECOND}

    def cents(self, now: int, *, with_runtime: bool) -> int:
        counted = sum(count * _CENTS_A_MILLION[name] for name, count in self.counts.items()) / 1_000_000
        hours = self._active(now) / SECOND / 3600 if with_runtime else 0
        return round(counted + hours * _CENTS_AN_HOUR)

    def usage(self, now: int, *, with_runtime: bool) -> Json:
        counts = self.counts
        return {
            "input_tokens": counts["input_tokens"],
            "output_tokens": counts["output_tokens"],
            "cache_read_input_tokens": counts["cache_read_input_tokens"],
            "cache_creation": {
                "ephemeral_5m_input_tokens": counts["cache_creation_input_tokens"],
                "ephemeral_1h_input_tokens": 0,
            },
            "server_tool_use": {name: counts[name] for name in ("web_search_requests", "web_fetch_requests")},
            "active_seconds": self._active(now) / SECOND,
            "list_cost": {"amount": str(self.cents(now, with_runtime=with_runtime)), "currency": "USD"},
        }

    def _active(self, now: int) -> int:
        return self.active + min(self.busy, 1) * (now - self.changed_at)

    def _summed(self, now: int) -> int:
        return self.summed + self.busy * (now - self.changed_at)


class Assignment(TypedDict):
    """What one child thread is given to play."""

    agent: Json
    task: str
    script: Script


class ToolCall(TypedDict):
    id: str
    use: Json
    """The event that makes the call, without its id and time."""
    needs: list[str]
    """The types of event that the client has yet to send, in order."""
    output: str | None
    """None when the result is the client's to give."""
    failed: bool


@dataclass
class Thread:
    id: str
    name: str
    role: Literal["primary", "subagent", "advisor", "worker"]
    seat: int | None = None
    """Which of the turn's delegations a subagent takes, so that the next turn finds it again."""
    status: Status = "idle"
    stop_reason: str | None = None
    """Why it last went idle. None until it first does."""
    stop_details: Json | None = None
    archived_at: str | None = None
    script: Script = field(default_factory=list)
    acting: bool = False
    """True while its steps follow one another with no time between them."""
    request_id: str | None = None
    draft_id: str | None = None
    """The id that the event being generated will have."""
    calls: list[ToolCall] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """What it has learnt this turn from custom tools and other threads, and will pass on."""
    context_tokens: int = 0
    meter: Meter = field(default_factory=Meter)

    @property
    def busy(self) -> bool:
        return self.status in ("running", "rescheduling")

    @property
    def unanswered(self) -> list[str]:
        return [call["id"] for call in self.calls if call["needs"]]

    def learn(self, *findings: str) -> None:
        self.findings = list(dict.fromkeys((*self.findings, *findings)))[:_MAX_FINDINGS]

    def stopped_for(self, reason: str) -> bool:
        return self.status == "idle" and self.stop_reason == reason


@dataclass
class Run:
    id: str
    parts: list[Assignment]
    agents: int
    phases_ahead: list[str]
    open_phase: Json | None = None
    started: int = 0
    working: int = 0
    idle: bool = False


@dataclass
class State:
    clock: int
    pace: float
    self_hosted: bool
    status: Status = "idle"
    stop_reason: Json | None = field(default_factory=lambda: {"type": "end_turn"})
    """What the last session idle said. None makes the next one come even if it says the same."""
    threads: dict[str, Thread] = field(default_factory=dict)
    """Those that have not terminated, the primary first."""
    agenda: list[tuple[int, int, str]] = field(default_factory=list)
    """A heap of when, a tie-breaker, and the id of the thread or run that acts then."""
    run: Run | None = None
    awaited: list[str] = field(default_factory=list)
    """The threads and the run that the primary has yet to hear from."""
    queue: list[tuple[int, Json]] = field(default_factory=list)
    """Numbered messages that the agent has not read."""
    prompted: bool = False
    outcomes: list[Json] = field(default_factory=list)
    max_iterations: dict[str, int] = field(default_factory=dict)
    """By outcome id."""
    answered: list[str] = field(default_factory=list)
    """Calls that the client has answered, or that were closed before it could."""
    turns: int = 0
    serial: int = 0
    namesakes: int = 0
    """How many earlier sessions have its title. It is counted only for a `seed` cue."""
    meter: Meter = field(default_factory=Meter)
