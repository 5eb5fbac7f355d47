"""A session at one moment: all that is needed to play on from there. Times are in microseconds."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ..validators import Json
from .meter import Meter

Step = list[Any]
"""The name of a function marked `@step`, then its arguments."""
Script = list[Step]
Status = Literal["idle", "running", "rescheduling", "terminated"]

_MAX_FINDINGS = 20


class Part(TypedDict):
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
    parts: list[Part]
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


def dump_state(state: State) -> str:
    return json.dumps(state, default=vars)


def load_state(text: str) -> State:
    saved = json.loads(text)
    threads = {
        key: Thread(**thread | {"meter": Meter(**thread["meter"])})
        for key, thread in saved["threads"].items()
    }
    rebuilt = {
        "threads": threads,
        "agenda": [tuple(entry) for entry in saved["agenda"]],
        "run": saved["run"] and Run(**saved["run"]),
        "meter": Meter(**saved["meter"]),
    }
    return State(**saved | rebuilt)
