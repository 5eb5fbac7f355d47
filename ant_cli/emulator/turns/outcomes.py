"""Outcomes. Each is evaluated once, at the end of a finished turn, and is always satisfied."""

from ..shapes import Json
from .stage import Stage
from .state import Thread
from .steps import step

_VERDICT = {"result": "satisfied", "explanation": "A scripted verdict: the rubric was not read."}
_GRADER_USAGE = {
    "input_tokens": 900,
    "output_tokens": 80,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
}


def define_outcome(stage: Stage, sent: Json) -> Json:
    event = stage.announce(sent["type"], **{"max_iterations": 3} | sent, outcome_id=stage.new_id("outc"))
    outcome = {
        "type": "outcome_evaluation",
        "outcome_id": event["outcome_id"],
        "description": event["description"],
        "iteration": 0,
        "result": "pending",
        "explanation": None,
        "completed_at": None,
    }
    stage.state.outcomes.append(outcome)
    return event


def take_up_outcomes(stage: Stage) -> list[str]:
    """Begin work on those that are pending, and return their descriptions."""
    return [outcome["description"] for outcome in _change(stage, "pending", {"result": "running"})]


def interrupt_outcomes(stage: Stage) -> None:
    _change(stage, "running", {"result": "interrupted", "completed_at": stage.now})


@step
def evaluate_outcomes(stage: Stage, primary: Thread) -> None:
    for outcome in _change(stage, "running", _VERDICT | {"completed_at": stage.now}):
        cycle = {"outcome_id": outcome["outcome_id"], "iteration": 0}
        start = stage.announce("span.outcome_evaluation_start", **cycle)
        end = cycle | _VERDICT | {"outcome_evaluation_start_id": start["id"], "usage": _GRADER_USAGE}
        stage.announce("span.outcome_evaluation_end", **end)
        stage.charge(primary, _GRADER_USAGE)


def _change(stage: Stage, result: str, change: Json) -> list[Json]:
    before = stage.state.outcomes
    stage.state.outcomes = [
        outcome | change if outcome["result"] == result else outcome for outcome in before
    ]
    stage.publish_inbox()
    return [outcome for outcome in before if outcome["result"] == result]
