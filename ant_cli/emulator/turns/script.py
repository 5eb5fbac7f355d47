"""The script of a turn: who does and says what, and how many seconds it takes at pace 1."""

from dataclasses import dataclass
from functools import cached_property

from ..resources.models import redacts_advice
from ..shapes import Json
from ..timestamps import SECOND
from .cast import Cast, cast_for
from .cues import Cues, read_cues
from .outcomes import evaluate_outcomes
from .runs import MAX_AGENTS, finish_work, start_run
from .stage import text_blocks
from .state import Part, Script
from .steps import (
    begin_request,
    end_request,
    failed_request,
    pause,
    retry,
    say,
    stop,
    terminate_session,
    think,
    write_output,
)
from .team_steps import advise, consult, delegate, report
from .tool_steps import use_tools
from .toolbox import planned_calls

_MAX_CALLS = 50_000  # A turn is written in one transaction, which other processes wait for.
_QUOTE_LENGTH = 80
_SLOW = 3600 * SECOND
_REFUSAL = {"type": "refusal", "category": None, "explanation": "A scripted refusal."}
_ADVICE = "Scripted advice: keep the change small, and test the longest delay."


@dataclass(frozen=True)
class Turn:
    agent: Json
    prompts: list[str]
    number: int
    begins_at: int
    self_hosted: bool

    @cached_property
    def cues(self) -> Cues:
        return read_cues(*self.prompts)

    @cached_property
    def cast(self) -> Cast:
        return cast_for(self.agent, self.cues)

    @cached_property
    def quote(self) -> str:
        words = " ".join(self.prompts[-1].split())
        return f'"{words[:_QUOTE_LENGTH]}{"…" if len(words) > _QUOTE_LENGTH else ""}"'

    @property
    def children(self) -> int:
        return len(self.cast.subagents) + min(self.cast.run_size, MAX_AGENTS)


def script_for(turn: Turn) -> Script:
    """The primary thread's script, which holds those of its children."""
    return [
        *(retry() if "retry" in turn.cues.flags else []),
        *_work(turn, turn.agent, "I'll start by looking at what is there.", is_child=False),
        *_consultation(turn),
        *_delegation(turn),
        *_follow_up(turn),
        *_ending(turn),
    ]


def _work(turn: Turn, agent: Json, remark: str, *, is_child: bool) -> Script:
    calls, count = planned_calls(agent, is_child=is_child, self_hosted=turn.self_hosted)
    if calls and turn.cues.steps is not None:
        count = min(turn.cues.steps, _MAX_CALLS // (1 + turn.children))
    # The children are the slow ones if there are any, so that one of them can be interrupted.
    is_slow = "slow" in turn.cues.flags and (is_child or not turn.children)
    return [
        begin_request(),
        *think(0.5),
        *say(remark, 0.4),
        *([pause(0, not_before=turn.begins_at + _SLOW)] if is_slow else []),
        *(use_tools(calls[:count], count) if count else [end_request(40)]),
    ]


def _consultation(turn: Turn) -> Script:
    model = turn.cast.advisor
    if model is None:
        return []
    if "advisor-failure" in turn.cues.flags:
        script = [*failed_request("model_request_failed_error", "exhausted"), advise(None)]
    else:
        advice = [{"type": "redacted"}] if redacts_advice(model) else text_blocks(_ADVICE)
        script = [begin_request(), pause(0.7), end_request(180), advise(advice)]
    return [begin_request(), pause(0.2), end_request(20), consult(model, script)]


def _delegation(turn: Turn) -> Script:
    cast = turn.cast
    if not turn.children:
        return []
    remark = "Now I'll hand this to the team, to work on in parallel."
    if cast.turned_away:
        remark += f" The limit on threads leaves out {cast.turned_away} of them."
    workers = [_worker(turn, agent) for agent in cast.workers]
    return [
        begin_request(),
        pause(0.2),
        *say(remark, 0.4),
        *(delegate(seat, _subagent(turn, agent, seat)) for seat, agent in enumerate(cast.subagents)),
        *([start_run(workers, cast.run_size)] if workers else []),
        end_request(150),
        stop("end_turn"),
    ]


def _subagent(turn: Turn, agent: Json, seat: int) -> Part:
    script = [
        pause(0.25 * (seat % 4)),
        *_work(turn, agent, "I'll go through the change now.", is_child=True),
        *_reply("My part is done, and I found nothing that blocks the change."),
    ]
    return Part(agent=agent, task=f"Please do your part of this request: {turn.quote}", script=script)


def _worker(turn: Turn, agent: Json) -> Part:
    script = [
        *_work(turn, agent, "I'll look into my part now.", is_child=True),
        begin_request(),
        *say("Nothing in my part needs to change.", 0.4),
        end_request(70),
        finish_work(),
    ]
    return Part(agent=agent, task=f"Look into one part of this request: {turn.quote}", script=script)


def _follow_up(turn: Turn) -> Script:
    if not turn.cast.subagents:
        return []
    part = Part(
        agent=turn.cast.subagents[0],
        task="One more thing: did you check the edge cases?",
        script=_reply("Yes, the first attempt and the longest delay. Both are fine."),
    )
    return [begin_request(), *think(0.5), delegate(0, part), end_request(70), stop("end_turn")]


def _reply(text: str) -> Script:
    return [begin_request(), pause(0.6), end_request(90), report(text)]


def _ending(turn: Turn) -> Script:
    flags = turn.cues.flags
    if "terminate" in flags:
        return [*failed_request("unknown_error", "terminal"), terminate_session()]
    if "failure" in flags:
        return [*retry(), *failed_request("model_overloaded_error", "exhausted"), stop("retries_exhausted")]
    if "refusal" in flags:
        return [begin_request(), pause(0.4), end_request(0), stop("refusal", _REFUSAL)]
    answer = (
        f"This turn was scripted: the emulator runs no model, and no tool really ran. You said: {turn.quote}"
    )
    return [
        begin_request(),
        pause(0.2),
        *say(answer, 0.9),
        end_request(120),
        write_output(f"turn-{turn.number}.md", f"# Turn {turn.number}\n\n{answer}\n"),
        evaluate_outcomes(),
    ]
