"""The script of a turn: who does and says what, and how many seconds it takes at pace 1."""

import random
import re
import sys
from dataclasses import dataclass
from functools import cached_property

from ..formats import SECOND
from ..resources.models import redacts_advice
from ..resources.multiagent import advisor_model
from ..validators import Json
from .cues import Cues, read_cues, without_cues
from .simulation import shortened, text_blocks
from .state import Assignment, Script
from .steps import (
    ANSWER_SECONDS,
    answer,
    begin_request,
    end_request,
    evaluate_outcomes,
    failed_request,
    pause,
    retry,
    say,
    stop,
    terminate_session,
    think,
    write_memory,
)
from .team_steps import MAX_AGENTS, advise, consult, delegate, finish_work, report, start_run
from .tool_calls import memory_call, planned_calls, use_tools

_MAX_SUBAGENTS = 25
_AGENTS_A_RUN = 3
_INHERITED = ("execution_identity", "mcp_servers", "model", "skills", "tools")
_MAX_CALLS = 50_000  # A turn is written in one transaction, which other processes wait for.
_QUOTE_LENGTH = 80
_REPLY_SECONDS = 0.6
_SLOW = 3600 * SECOND
_TOKEN = re.compile(r"\w+(?:[-.]\w+)*")
_REFUSAL = {"type": "refusal", "category": None, "explanation": "A scripted refusal."}
_FLAKE = "Sorry, I could not do that."
_ADVICE = "Scripted advice: keep the change small, and test the longest delay."


@dataclass(frozen=True)
class Team:
    advisor: str | None
    subagents: list[Json]
    """An agent for each thread."""
    turned_away: int
    """How many more were asked for than a session can hold."""
    workers: list[Json]
    """The agents that a run's threads take in rotation."""
    run_size: int


def _team_for(agent: Json, cues: Cues) -> Team:
    block = agent["multiagent"]
    if block is None or "solo" in cues.flags:
        return Team(None, [], 0, [], 0)
    if block["type"] == "coordinator":
        roster, workers = [entry for entry in block["agents"] if entry["type"] == "agent"], []
    else:
        roster = _roster(agent, block["subagents"], "Assistant")
        workers = _roster(agent, block["workflows"], "Investigator")
    wanted = cues.threads if cues.threads and roster and not workers else len(roster)
    subagents = [roster[seat % len(roster)] for seat in range(min(wanted, _MAX_SUBAGENTS))]
    run_size = (cues.threads or max(len(workers), _AGENTS_A_RUN)) if workers else 0
    return Team(advisor_model(block), subagents, wanted - len(subagents), workers, run_size)


def _roster(owner: Json, section: Json, inline_name: str) -> list[Json]:
    if section["type"] == "disabled":
        return []
    inline = {
        "type": "inline",
        "name": inline_name,
        "description": None,
        "system": "Do the task you are given.",
    }
    return list(section["predefined_agents"]) or [inline | {name: owner[name] for name in _INHERITED}]


@dataclass(frozen=True)
class Turn:
    session: Json
    prompts: list[str]
    number: int
    begins_at: int
    pace: float
    self_hosted: bool
    namesakes: int

    @property
    def agent(self) -> Json:
        return dict(self.session["agent"])

    @cached_property
    def cues(self) -> Cues:
        return read_cues(self.agent["system"], *self.prompts, system=self.agent["system"])

    @cached_property
    def team(self) -> Team:
        return _team_for(self.agent, self.cues)

    @cached_property
    def quote(self) -> str:
        return f'"{shortened(" ".join(self.prompts[-1].split()), _QUOTE_LENGTH)}"'

    @cached_property
    def subject(self) -> str | None:
        """The message's first word with a digit in it, such as an order number."""
        tokens = (match[0] for match in _TOKEN.finditer(without_cues(self.prompts[-1])))
        return next((token for token in tokens if re.search("[0-9]", token)), None)

    @property
    def flakes(self) -> bool:
        """Ids are random, so a seed goes with what a second try repeats: the title, and the count of it."""
        seed, session = self.cues.seed, self.session
        which = session["id"] if seed is None else f"{seed} {session['title']} {self.namesakes}"
        return random.Random(f"{which} {self.number}").random() < self.cues.flaky

    @property
    def children(self) -> int:
        return len(self.team.subagents) + min(self.team.run_size, MAX_AGENTS)


def script_for(turn: Turn) -> Script:
    """The primary thread's script, which holds those of its children."""
    if "billing-error" in turn.cues.flags:
        return [*failed_request("billing_error", "exhausted"), stop("end_turn")]
    return [
        *(retry() if "retry" in turn.cues.flags else []),
        *_work(turn, turn.agent, "I'll start by looking at what is there.", is_child=False),
        *_consultation(turn),
        *_delegation(turn),
        *_follow_up(turn),
        *_remembering(turn, turn.cues),
        *_waiting(turn, turn.cues, then=0.2 + ANSWER_SECONDS),
        *_ending(turn),
    ]


def _work(turn: Turn, agent: Json, remark: str, *, is_child: bool) -> Script:
    cues = read_cues(turn.agent["system"], agent["system"], *turn.prompts, system=turn.agent["system"])
    calls, count = planned_calls(agent, turn.subject, is_child=is_child, self_hosted=turn.self_hosted)
    if calls and cues.steps is not None:
        count = min(cues.steps, _MAX_CALLS // (1 + turn.children))
    # The children are the slow ones if there are any, so that one of them can be interrupted.
    is_slow = "slow" in cues.flags and (is_child or not turn.children)
    return [
        begin_request(),
        *think(0.5),
        *say(remark, 0.4),
        *([pause(0, not_before=turn.begins_at + _SLOW)] if is_slow else []),
        *(use_tools(calls[:count], count) if count else [end_request(40)]),
    ]


def _remembering(turn: Turn, cues: Cues) -> Script:
    stores = [resource for resource in turn.session["resources"] if resource["type"] == "memory_store"]
    store = min(stores, key=lambda each: each["access"] != "read_write", default=None)
    script = []
    for path, content in cues.memories.items():
        call = memory_call(store, path, content)
        script += [begin_request(), *use_tools([call], 1)]
        if store and not call["failed"]:
            script.append(write_memory(store["memory_store_id"], path, content))
    return script


def _waiting(turn: Turn, cues: Cues, then: float) -> Script:
    """Silence, for so long that `then` more seconds of script end at the time that the cues ask for."""
    until = turn.begins_at + round((cues.seconds - then * turn.pace) * SECOND)
    return [pause(0, not_before=until)] if cues.seconds else []


def _consultation(turn: Turn) -> Script:
    model = turn.team.advisor
    if model is None:
        return []
    if "advisor-failure" in turn.cues.flags:
        script = [*failed_request("model_request_failed_error", "exhausted"), advise(None)]
    else:
        advice = [{"type": "redacted"}] if redacts_advice(model) else text_blocks(_ADVICE)
        script = [begin_request(), pause(0.7), end_request(180), advise(advice)]
    return [begin_request(), pause(0.2), end_request(20), consult(model, script)]


def _delegation(turn: Turn) -> Script:
    team = turn.team
    if not turn.children:
        return []
    remark = "Now I'll hand this to the team, to work on in parallel."
    if team.turned_away:
        remark += f" The limit on threads leaves out {team.turned_away} of them."
    workers = [_worker(turn, agent) for agent in team.workers]
    return [
        begin_request(),
        pause(0.2),
        *say(remark, 0.4),
        *(delegate(seat, _subagent(turn, agent, seat)) for seat, agent in enumerate(team.subagents)),
        *([start_run(workers, team.run_size)] if workers else []),
        end_request(150),
        stop("end_turn"),
    ]


def _subagent(turn: Turn, agent: Json, seat: int) -> Assignment:
    own = read_cues(agent["system"], system=turn.agent["system"])
    script = [
        pause(0.25 * (seat % 4)),
        *_work(turn, agent, "I'll go through the change now.", is_child=True),
        *_remembering(turn, own),
        *_waiting(turn, own, then=_REPLY_SECONDS),
        *_reply("My part is done, and I found nothing that blocks the change.", own.say),
    ]
    return Assignment(agent=agent, task=f"Please do your part of this request: {turn.quote}", script=script)


def _worker(turn: Turn, agent: Json) -> Assignment:
    script = [
        *_work(turn, agent, "I'll look into my part now.", is_child=True),
        begin_request(),
        *say("Nothing in my part needs to change.", 0.4),
        end_request(70),
        finish_work(),
    ]
    return Assignment(agent=agent, task=f"Look into one part of this request: {turn.quote}", script=script)


def _follow_up(turn: Turn) -> Script:
    if not turn.team.subagents:
        return []
    part = Assignment(
        agent=turn.team.subagents[0],
        task="One more thing: did you check the edge cases?",
        script=_reply("Yes, the first attempt and the longest delay. Both are fine."),
    )
    return [begin_request(), *think(0.5), delegate(0, part), end_request(70), stop("end_turn")]


def _reply(text: str, cued: str | None = None) -> Script:
    reporting = report(text) if cued is None else report(cued, cued=True)
    return [begin_request(), pause(_REPLY_SECONDS), end_request(90), reporting]


def _ending(turn: Turn) -> Script:
    flags = turn.cues.flags
    if "terminate" in flags:
        return [*failed_request("unknown_error", "terminal"), terminate_session()]
    if "failure" in flags:
        return [*retry(), *failed_request("model_overloaded_error", "exhausted"), stop("retries_exhausted")]
    if "refusal" in flags:
        return [begin_request(), pause(0.4), end_request(0), stop("refusal", _REFUSAL)]
    usual = (
        f"This turn was scripted: the emulator runs no model, and no tool really ran. You said: {turn.quote}"
    )
    said = _FLAKE if turn.cues.flaky and turn.flakes else turn.cues.say
    text, cued = (usual, False) if said is None else (said, True)
    revisions = sys.maxsize if "unsatisfied" in flags else turn.cues.revisions
    verdict = "failed" if "outcome-failed" in flags else "satisfied"
    return [
        begin_request(),
        pause(0.2),
        answer(text, cued, f"Turn {turn.number}"),
        evaluate_outcomes(revisions, verdict, [begin_request(), *think(0.5), answer(text, cued)]),
    ]
