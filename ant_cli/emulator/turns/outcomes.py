"""Outcomes. Each is evaluated at the end of a finished turn, and is satisfied unless a cue says otherwise."""

from ..validators import Json
from .stage import Stage
from .state import Script, Thread
from .steps import step

_DEFAULT_ITERATIONS = 3
_EXPLANATIONS = {
    "satisfied": "A scripted verdict: the rubric was not read.",
    "needs_revision": "A scripted verdict: the work does not meet the rubric yet.",
    "max_iterations_reached": "A scripted verdict: the work still does not meet the rubric.",
    "failed": "A scripted verdict: the rubric does not apply to the work.",
}
_GRADER_USAGE = {
    "input_tokens": 900,
    "output_tokens": 80,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
}


def define_outcome(stage: Stage, sent: Json) -> Json:
    sent = {"max_iterations": _DEFAULT_ITERATIONS} | sent
    event = stage.announce(sent["type"], **sent, outcome_id=stage.new_id("outc"))
    stage.state.max_iterations[event["outcome_id"]] = sent["max_iterations"]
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
def evaluate_outcomes(
    stage: Stage, primary: Thread, revisions: int = 0, last: str = "satisfied", revision: Script | None = None
) -> None:
    """Ask for `revisions` rounds of the script `revision`, if the outcome allows them, then rule `last`."""
    state, results = stage.state, set()
    for index, outcome in enumerate(state.outcomes):
        if outcome["result"] == "running":
            result = last if outcome["iteration"] >= revisions else "needs_revision"
            most = state.max_iterations.get(outcome["outcome_id"], _DEFAULT_ITERATIONS)
            if result == "needs_revision" and outcome["iteration"] + 1 >= most:
                result = "max_iterations_reached"
            state.outcomes[index] = _evaluated(stage, primary, outcome, result)
            results.add(result)
    stage.publish_inbox()
    # The agent also has a last word when it runs out of iterations.
    if results & {"needs_revision", "max_iterations_reached"}:
        primary.script[:0] = [*(revision or []), evaluate_outcomes(revisions, last, revision)]


def _evaluated(stage: Stage, primary: Thread, outcome: Json, result: str) -> Json:
    cycle = {"outcome_id": outcome["outcome_id"], "iteration": outcome["iteration"]}
    verdict = {"result": result, "explanation": _EXPLANATIONS[result]}
    start = stage.announce("span.outcome_evaluation_start", **cycle)
    end = cycle | verdict | {"outcome_evaluation_start_id": start["id"], "usage": _GRADER_USAGE}
    stage.announce("span.outcome_evaluation_end", **end)
    stage.charge(primary, _GRADER_USAGE)
    if result == "needs_revision":
        return outcome | verdict | {"result": "running", "iteration": outcome["iteration"] + 1}
    return outcome | verdict | {"completed_at": stage.now}


def _change(stage: Stage, result: str, change: Json) -> list[Json]:
    before = stage.state.outcomes
    stage.state.outcomes = [
        outcome | change if outcome["result"] == result else outcome for outcome in before
    ]
    stage.publish_inbox()
    return [outcome for outcome in before if outcome["result"] == result]
