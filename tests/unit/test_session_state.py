"""What counts as this turn's: a child's events, an earlier turn's and a retried error do not."""

import pytest

from ant_cli.redaction import Secrets
from ant_cli.sessions.follow.ending import Ending, stop_of
from tests.support.events import (
    ASKED,
    CHILD,
    OUTCOME,
    OVERLOADED,
    REQUEST,
    RESULT,
    RUN,
    after,
    at,
    child_status,
    graded,
    idle,
    replay,
    said,
    spent,
    tool_use,
    used,
)

IN_CHILD = {"log": "child"}
RETRIED = {"type": "session.error", "error": {"type": "api_error", "retry_status": {"type": "retrying"}}}


STOPS = {
    "an idle with no reason": ([{"type": "session.status_idle"}], Ending.FINISHED),
    "work after an idle": ([idle(), {"type": "session.status_running"}], None),
    "a message after an idle": ([idle(), ASKED], None),
    "a run that ends after an idle": ([RUN, idle(), RUN | {"type": "workflow_run.status_ended"}], None),
    "a raised budget": ([idle("budget_reached"), {"type": "session.updated", "budget": None}], None),
    "another update": ([idle("budget_reached"), {"type": "session.updated"}], Ending.OVER_BUDGET),
    "a budget after the end": ([idle(), {"type": "session.updated", "budget": None}], Ending.FINISHED),
    "an error": ([OVERLOADED, idle()], Ending.FAILED),
    "an error that is retried": ([RETRIED, idle()], Ending.FINISHED),
    "an error that a request got past": ([OVERLOADED, REQUEST, idle()], Ending.FINISHED),
    "an error that a call got past": ([OVERLOADED, tool_use(), idle()], Ending.FINISHED),
    "an error of the last turn": ([OVERLOADED, idle(), ASKED, idle()], Ending.FINISHED),
    "an error while a child works": ([CHILD, OVERLOADED, REQUEST | IN_CHILD, idle()], Ending.FAILED),
    "a child's error": ([CHILD, OVERLOADED | IN_CHILD, idle()], Ending.FINISHED),
    "a child's error, cross-posted": (
        [CHILD, OVERLOADED | {"session_thread_id": "child"}, idle()],
        Ending.FINISHED,
    ),
    "a child's idle": ([CHILD, child_status("idle")], None),
    "a child's unknown status": ([CHILD, idle(), child_status("paused")], Ending.FINISHED),
    "two interrupts": ([{"type": "user.interrupt"}, idle(), {"type": "user.interrupt"}], Ending.INTERRUPTED),
}


@pytest.mark.parametrize(("raws", "stop"), STOPS.values(), ids=STOPS)
def test_how_the_turn_stopped(raws, stop):
    assert stop_of(after(*raws)) is stop


def test_an_unknown_status_of_the_thread_in_focus_is_no_stop():
    assert stop_of(replay(CHILD, child_status("idle"), focus="child")) is Ending.FINISHED
    assert stop_of(replay(CHILD, child_status("idle"), child_status("paused"), focus="child")) is None


OWED = {
    "nothing was done": ([], False),
    "tokens were spent": ([used(1)], True),
    "they were the last turn's": ([used(50), ASKED], False),
    "more were spent in this one": ([used(50), ASKED, used(51)], True),
    "it answered": ([REQUEST, said("Done."), spent(50)], False),
    "it went on after its answer": ([said("First."), spent(50), REQUEST], True),
    "it went on at the same moment": ([spent(50), said("First."), REQUEST | {"processed_at": at(12)}], True),
    "a later request has no figures": ([spent(50), spent(None)], True),
    "a short request made a call": ([tool_use(), spent(5)], True),
    "only a child answered": ([CHILD, spent(50), said("Done.") | IN_CHILD], True),
    "only a child worked": ([CHILD, tool_use() | IN_CHILD, spent(50) | IN_CHILD], False),
    "a child's call was cross-posted": ([CHILD, tool_use(session_thread_id="child")], False),
    "a result woke it": ([tool_use(), spent(50), said("Soon."), idle(), RESULT], True),
    "a result came before the idle": ([tool_use(), spent(50), said("Done."), RESULT, idle()], False),
    "a child got a result": ([CHILD, tool_use() | IN_CHILD, spent(50), said("Done."), idle(), RESULT], False),
    "a child's message cannot be read": ([CHILD, said("Done."), said(7) | IN_CHILD], False),
    "a newer type of event came": ([said("Done."), {"type": "brand.new"}], False),
}


@pytest.mark.parametrize(("raws", "is_owed"), OWED.values(), ids=OWED)
def test_an_answer_is_owed_for_work_that_no_message_followed(raws, is_owed):
    assert after(*raws).owes_answer is is_owed


def test_the_session_s_own_usage_shows_work_that_its_history_lacks():
    assert replay(ASKED, usage={"output_tokens": 1}).owes_answer
    assert not replay(CHILD, usage={"output_tokens": 1}, focus="child").owes_answer


@pytest.mark.parametrize(("in_events", "in_session", "cents"), [(3, 7, 7), (7, 3, 7), (None, None, None)])
def test_the_cost_is_the_newer_figure(in_events, in_session, cents):
    event, session = ({"list_cost": {"amount": amount}} for amount in (in_events, in_session))
    assert replay({"type": "session.usage", "usage": event}, usage=session).cents == cents


def test_a_verdict_comes_from_the_session_only_while_its_history_has_none():
    stored = [{"outcome_id": "older", "result": "failed"}, {"outcome_id": "o", "result": "satisfied"}]

    assert replay(OUTCOME).verdict == "pending"
    assert replay(OUTCOME, outcome_evaluations=stored).verdict == "satisfied"
    assert replay(OUTCOME, ASKED, outcome_evaluations=stored).verdict == "satisfied"
    assert replay(OUTCOME, graded("failed"), outcome_evaluations=stored).verdict == "failed"


def test_an_outcome_outlasts_a_message_only_while_it_is_worked_on():
    assert replay(OUTCOME, graded("needs_revision"), ASKED).verdict == "needs_revision"
    assert replay(OUTCOME, graded("needs_revision"), idle(), ASKED).verdict == ""
    assert replay(OUTCOME, graded("failed"), ASKED).verdict == ""


@pytest.mark.parametrize(
    ("raws", "detail"),
    [
        ([OVERLOADED, idle()], "Busy."),
        ([OVERLOADED, idle(), ASKED], ""),
        ([idle("refusal") | {"stop_details": {"explanation": "No."}}], "No."),
        ([graded("failed"), idle()], "Why."),
        ([graded("needs_revision"), graded("satisfied"), idle()], ""),
    ],
)
def test_the_detail_is_of_this_turn_s_stop(raws, detail):
    assert after(*raws).stop_detail == detail


@pytest.mark.parametrize(
    ("status", "is_open"),
    [
        (child_status("idle"), False),
        (child_status("terminated", ""), False),
        (child_status("idle", "requires_action"), True),
        (child_status("running", ""), True),
    ],
)
def test_a_call_is_dropped_when_its_thread_ends(status, is_open):
    assert bool(after(CHILD, tool_use() | IN_CHILD, status).calls.open) is is_open


def test_a_child_can_wait_for_a_worker_while_the_session_runs():
    state = after(CHILD, tool_use() | IN_CHILD, child_status("idle", "requires_action", "call"))
    assert [call.id for call in state.calls_with_worker] == ["call"]


def test_a_call_is_a_worker_s_only_if_it_is_built_in_and_its_thread_has_stopped_for_it():
    stop = idle("requires_action", "call")

    assert after(tool_use(type="agent.custom_tool_use"), stop).calls_with_worker == []
    assert after(tool_use(), stop, {"type": "session.status_running"}).calls_with_worker == []


def test_an_idle_that_names_no_call_waits_for_the_custom_ones():
    calls = tool_use(), tool_use(type="agent.custom_tool_use", id="custom")

    def waiting(stop):
        return [call.id for call in after(*calls, stop).calls.waiting]

    assert waiting(idle("requires_action")) == ["custom"]
    assert waiting(idle("requires_action", "call")) == ["call"]
    assert waiting(idle()) == []


def test_a_cross_posted_call_is_one_call_that_either_id_answers():
    asks = tool_use(evaluated_permission="ask")
    posts = CHILD, asks | IN_CHILD, asks | {"id": "copy", "session_thread_id": "child"}
    allowed = {"type": "user.tool_confirmation", "tool_use_id": "copy", "result": "allow"}

    assert [call.id for call in after(*posts).calls.waiting] == ["call"]
    assert after(*posts, allowed).calls.waiting == []


def test_hiding_masks_the_answer_and_the_detail():
    refusal = idle("refusal") | {"stop_details": {"explanation": f"hush-hush ghp_{'a1' * 18}"}}
    state = after(said("It is hush-hush."), refusal)

    state.hide(Secrets(credentials=["hush-hush"]))

    assert (state.answer, state.stop_detail) == ("It is ***.", "*** ghp_***")
