"""How long following waits before it names an ending, and what the server must say to confirm one."""

from dataclasses import replace

import pytest

from ant_cli.sessions.follow.ending import (
    Ending,
    Patience,
    Silence,
    Snapshot,
    apparent_ending,
    confirms,
    final_ending,
    recorded_ending,
    state_word,
    work_word,
)
from ant_cli.sessions.follow.usage import Usage
from tests.support.events import (
    ASKED,
    CHILD,
    OUTCOME,
    OVERLOADED,
    REQUEST,
    RESULT,
    RUN,
    after,
    child_status,
    graded,
    idle,
    replay,
    said,
    spent,
    tool_use,
    used,
)

# No two are alike, so that a test can tell which of them applied.
PATIENCE = Patience(answer=1, advice=3, lag=4, paused_run=5, late=10, stall=30)
DONE, INTERRUPT = said("Done."), {"type": "user.interrupt"}
ASKS = tool_use(evaluated_permission="ask")
ADVISOR = CHILD | {"agent_name": "anthropic.advisor"}
ADVICE = {"type": "agent.thread_message_received", "from_session_thread_id": "child"}
DENIAL = {"type": "user.tool_confirmation", "tool_use_id": "call", "result": "deny"}
LEAD_IDLE = child_status("idle") | {"session_thread_id": "s"}
RUNNING, TERMINATED = {"type": "session.status_running"}, {"type": "session.status_terminated"}
NEVER = None, None


def first_ending(state, *, is_idle=True, **known):
    """The ending that is named as the silence grows, and after how many seconds."""
    for seconds in range(60):
        if ending := apparent_ending(state, Silence(seconds, seconds * is_idle, **known), PATIENCE):
            return ending, seconds
    return NEVER


WAITS = {
    "an answer": ([DONE, idle()], (Ending.FINISHED, 0)),
    "no work at all": ([idle()], (Ending.FINISHED, 0)),
    "an answer that is owed": ([spent(50), idle()], (Ending.FINISHED, 10)),
    "an empty reply": ([spent(8), idle()], (Ending.FINISHED, 0)),
    "more than an empty reply": ([spent(9), idle()], (Ending.FINISHED, 10)),
    "a request that failed": ([spent(8, is_error=True), idle()], (Ending.FINISHED, 10)),
    "a call with no result": ([tool_use(), idle()], (Ending.FINISHED, 30)),
    "a call with no result, and then an answer": ([tool_use(), DONE, idle()], (Ending.FINISHED, 4)),
    "a call with a result": ([tool_use(), RESULT, DONE, idle()], (Ending.FINISHED, 0)),
    "a call that its thread left": ([tool_use(), DONE, LEAD_IDLE, idle()], (Ending.FINISHED, 4)),
    "its late result": ([tool_use(), LEAD_IDLE, RESULT, DONE, idle()], (Ending.FINISHED, 0)),
    "a call that was denied": ([ASKS, DENIAL, DONE, idle()], (Ending.FINISHED, 0)),
    "a refusal, which owes nothing": ([tool_use(), idle("refusal")], (Ending.REFUSED, 0)),
    "advice that is owed": ([ADVISOR, DONE, idle()], (Ending.FINISHED, 3)),
    "advice that cannot come": (
        [ADVISOR, child_status("idle", "retries_exhausted"), DONE, idle()],
        (Ending.FINISHED, 0),
    ),
    "advice that came": ([ADVISOR, ADVICE, DONE, idle()], (Ending.FINISHED, 0)),
    "an advisor's error": ([ADVISOR, OVERLOADED | {"log": "child"}, DONE, idle()], (Ending.FINISHED, 0)),
    "a grade that is to come": ([OUTCOME, DONE, idle()], (Ending.UNSATISFIED, 30)),
    "a good grade": ([OUTCOME, DONE, graded("satisfied"), idle()], (Ending.FINISHED, 0)),
    "a bad grade": ([OUTCOME, DONE, graded("failed"), idle()], (Ending.UNSATISFIED, 0)),
    "an interrupted grade": ([OUTCOME, DONE, graded("interrupted"), idle()], (Ending.INTERRUPTED, 0)),
    "a question": ([ASKS, idle("requires_action")], (Ending.WAITING, 1)),
    "a question with no idle": ([ASKS], (Ending.WAITING, 1)),
    "a question while a child works": ([CHILD, ASKS], NEVER),
    "a question and an idle while a child works": (
        [CHILD, ASKS, idle("requires_action")],
        (Ending.WAITING, 1),
    ),
    "the only child's question": ([CHILD, ASKS | {"session_thread_id": "child"}], (Ending.WAITING, 1)),
    "a worker's call": ([tool_use(), idle("requires_action", "call")], NEVER),
    "a worker's call and no money": (
        [tool_use(), idle("requires_action", "call"), idle("budget_reached")],
        (Ending.OVER_BUDGET, 0),
    ),
    "an idle that names no call": ([idle("requires_action")], (Ending.WAITING, 4)),
    "an idle that names an unseen call": ([idle("requires_action", "unseen")], (Ending.WAITING, 30)),
    "such an idle while a child works": ([CHILD, idle("requires_action")], NEVER),
    "an open run": ([RUN, DONE, idle()], NEVER),
    "a run that has ended": (
        [RUN, RUN | {"type": "workflow_run.status_ended"}, DONE, idle()],
        (Ending.FINISHED, 0),
    ),
    "an interrupted run": ([RUN, DONE, idle(), INTERRUPT], (Ending.INTERRUPTED, 5)),
    "an interrupted run whose child works": ([RUN, CHILD, INTERRUPT, idle()], NEVER),
    "an interrupt after the end": ([DONE, idle(), INTERRUPT], (Ending.FINISHED, 0)),
    "work after an interrupt": ([INTERRUPT, REQUEST, DONE, idle()], (Ending.FINISHED, 0)),
    "a turn after an interrupt": ([INTERRUPT, idle(), ASKED, DONE, idle()], (Ending.FINISHED, 0)),
    "an idle status with no idle event": ([RUNNING, DONE], (Ending.FAILED, 30)),
}


@pytest.mark.parametrize(("raws", "expected"), WAITS.values(), ids=WAITS)
def test_each_doubt_has_its_wait(raws, expected):
    assert first_ending(after(*raws)) == expected


@pytest.mark.parametrize(
    ("raws", "known", "expected"),
    [
        ([DONE, idle()], "is_own_message_due", (Ending.FINISHED, 4)),
        ([idle("refusal")], "is_own_message_due", (Ending.REFUSED, 4)),
        ([idle()], "is_own_message_due", (Ending.FINISHED, 30)),
        ([DONE, idle()], "is_message_queued", (Ending.FINISHED, 10)),
    ],
)
def test_a_message_that_was_not_taken_up_is_waited_for(raws, known, expected):
    assert first_ending(after(*raws), **{known: True}) == expected


def test_a_session_that_never_started_has_finished_unless_a_message_is_on_its_way():
    assert first_ending(replay()) == (Ending.FINISHED, 0)
    assert first_ending(replay(), is_own_message_due=True) == (Ending.FAILED, 30)
    assert first_ending(replay(), is_message_queued=True) == (Ending.FAILED, 30)
    assert first_ending(replay(ASKED)) == first_ending(replay(RUNNING)) == (Ending.FAILED, 30)


def test_a_running_session_is_given_up_only_after_an_error_that_left_nothing_working():
    assert first_ending(after(RUNNING, OVERLOADED), is_idle=False) == (Ending.FAILED, 30)
    assert first_ending(after(RUNNING, CHILD, OVERLOADED), is_idle=False) == NEVER
    assert first_ending(after(RUNNING), is_idle=False) == NEVER


def test_nothing_ends_while_this_client_answers_a_call():
    state = after(ASKS, idle("requires_action"))
    state.calls.get("call").is_being_answered = True
    assert first_ending(state) == NEVER


IDLE, ARCHIVED = Snapshot("idle"), Snapshot("idle", archived=True)


@pytest.mark.parametrize(
    ("raws", "snapshot", "ending"),
    [
        ([ASKED, idle()], IDLE, None),
        ([ASKED, idle()], Snapshot("deleted"), Ending.DELETED),
        ([ASKED, idle(), {"type": "session.deleted"}], ARCHIVED, Ending.DELETED),
        ([ASKED, idle()], Snapshot("terminated"), Ending.TERMINATED),
        ([ASKED, idle(), TERMINATED], IDLE, Ending.TERMINATED),
        ([ASKED, idle(), TERMINATED], ARCHIVED, Ending.FINISHED),
        ([ASKED, idle("refusal")], ARCHIVED, Ending.REFUSED),
        ([ASKED, idle("requires_action")], ARCHIVED, Ending.TERMINATED),
        ([ASKED, idle("budget_reached")], ARCHIVED, Ending.TERMINATED),
        ([ASKED, RUNNING], ARCHIVED, Ending.TERMINATED),
        ([], ARCHIVED, Ending.FINISHED),
    ],
)
def test_archiving_keeps_the_ending_only_of_work_that_was_over(raws, snapshot, ending):
    assert final_ending(replay(*raws), snapshot) is ending


def test_a_thread_s_snapshot_takes_terminated_for_archived_and_has_no_usage():
    session = {"status": "terminated", "usage": {"output_tokens": 5}}
    thread = session | {"session_id": "s"}

    assert Snapshot.read(session, [{"status": "idle"}]) == Snapshot("terminated", usage=Usage(None, 5))
    assert Snapshot.read(thread, []) == Snapshot("terminated", archived=True)
    assert Snapshot.read(thread | {"status": "idle"}, []) == IDLE
    assert Snapshot.read(thread | {"status": "idle", "archived_at": "2026-01-01"}, []) == ARCHIVED
    assert Snapshot.read(session, [{"status": "idle"}, {"status": "running"}]).threads_working


@pytest.mark.parametrize(
    ("raws", "session", "ending"),
    [
        ([], {"status": "idle"}, Ending.FINISHED),
        ([], {"status": "running"}, None),
        ([ASKED, idle()], {"status": "running"}, Ending.FINISHED),
        ([ASKED, idle()], {"status": "terminated"}, Ending.TERMINATED),
        ([ASKED, idle()], {"status": "terminated", "archived_at": "2026-01-01"}, Ending.FINISHED),
        ([ASKED, CHILD, idle()], {}, None),
        ([ASKED, CHILD, idle()], {"archived_at": "2026-01-01"}, Ending.FINISHED),
        ([ASKED, CHILD, idle("refusal")], {}, Ending.REFUSED),
        ([ASKED, CHILD, child_status("idle"), idle()], {}, Ending.FINISHED),
        ([ASKED, RUNNING, OVERLOADED], {}, None),
    ],
)
def test_a_history_is_not_called_finished_while_anything_works(raws, session, ending):
    assert recorded_ending(replay(*raws, **session)) is ending


def test_a_thread_in_focus_ends_whatever_the_session_and_the_other_threads_do():
    other = CHILD | {"session_thread_id": "other"}
    state = replay(CHILD, other, child_status("idle"), focus="child", status="terminated")
    assert recorded_ending(state) is Ending.FINISHED


def reporting(tokens):
    return replace(IDLE, usage=Usage(output_tokens=tokens))


@pytest.mark.parametrize(
    ("raws", "snapshot", "ending", "at_once", "after_the_lag"),
    [
        ([idle()], IDLE, Ending.FINISHED, True, True),
        ([idle()], Snapshot("running"), Ending.FINISHED, False, False),
        ([idle()], Snapshot("idle", threads_working=True), Ending.FINISHED, False, False),
        ([idle()], replace(ARCHIVED, threads_working=True), Ending.FINISHED, True, True),
        ([ASKS], Snapshot("running"), Ending.WAITING, True, True),
        ([RUNNING, OVERLOADED], Snapshot("running"), Ending.FAILED, True, True),
        ([OVERLOADED, idle()], Snapshot("running"), Ending.FAILED, False, False),
        ([RUNNING], Snapshot("running"), Ending.FAILED, False, False),
        ([RUNNING, OVERLOADED], Snapshot("terminated"), Ending.TERMINATED, False, True),
        ([RUNNING], Snapshot("deleted"), Ending.DELETED, True, True),
        ([TERMINATED], IDLE, Ending.TERMINATED, True, True),
        ([{"type": "session.deleted"}], IDLE, Ending.DELETED, True, True),
        ([used(5), idle()], reporting(5), Ending.FINISHED, True, True),
        ([used(5), idle()], reporting(6), Ending.FINISHED, False, True),
        ([used(0), idle()], IDLE, Ending.FINISHED, True, True),
        ([idle()], reporting(6), Ending.FINISHED, True, True),
        ([], reporting(1), Ending.FINISHED, False, True),
        ([], reporting(0), Ending.FINISHED, True, True),
    ],
)
def test_the_server_confirms_an_ending_once_the_events_have_caught_up(
    raws, snapshot, ending, at_once, after_the_lag
):
    assert confirms(snapshot, ending, after(*raws), lag_is_over=False) is at_once
    assert confirms(snapshot, ending, after(*raws), lag_is_over=True) is after_the_lag


@pytest.mark.parametrize(
    ("session", "words"),
    [
        ({"status": "idle"}, ("refused", "refused")),
        ({"status": "running"}, ("running", "running")),
        ({"status": "terminated", "archived_at": "2026-01-01"}, ("archived", "refused")),
    ],
)
def test_the_word_for_a_session_that_has_stopped_says_how(session, words):
    state = replay(ASKED, idle("refusal"), **session)
    assert (state_word(state), work_word(state)) == words
