"""What a trace adds up, from sessions whose every time and token is known."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recording import Recording, costing
from tests.support.wire import LEAD


def waits(figures):
    return [(it["start"], it["end"], it["thread_id"], it["seconds"]) for it in figures["waited_on"]]


def test_a_call_that_asks_is_a_wait_and_then_a_run(project):
    session = Recording()
    session.turn(0, 20)
    session.request(0, 2)
    session.call(2, 17, allowed_at=12)
    session.request(17, 20)

    figures = session.figures(project)

    spans = [(span["type"], span["start"], span["end"]) for span in figures["threads"][0]["spans"]]
    assert spans == [("model", 0, 2), ("approval", 2, 12), ("tool", 12, 17), ("model", 17, 20)]
    assert figures["totals"]["seconds"] == {"total": 20, "model": 5, "approval": 10, "tool": 5, "other": 0}
    assert figures["totals"]["tool_calls"] == 1
    assert [(call["start"], call["end"]) for call in figures["slowest_calls"]] == [(12, 17)]


def test_calls_that_overlap_count_their_time_once_and_the_slowest_come_first(project):
    session = Recording()
    session.turn(0, 7)
    for seconds in (3, 7, 1, 5, 2, 6, 4):
        session.call(0, seconds, is_error=seconds == 6)

    figures = session.figures(project)

    assert [figures["totals"][name] for name in ("tool_calls", "errors")] == [7, 1]
    assert figures["totals"]["seconds"]["tool"] == 7
    assert [(call["end"], call["outcome"]) for call in figures["slowest_calls"]] == [
        (7, "done"),
        (6, "failed"),
        (5, "done"),
        (4, "done"),
        (3, "done"),
    ]


def test_a_call_with_no_result_is_unfinished_and_ends_with_the_last_event(project):
    session = Recording()
    session.session["status"] = "running"
    session.emit(0, "session.status_running")
    session.call(1, None)
    session.emit(9, "an.event_from_the_future")

    figures = session.figures(project)

    assert figures["outcome"] == "running"
    assert [(call["end"], call["outcome"]) for call in figures["slowest_calls"]] == [(9, "unfinished")]


def test_each_token_counts_once_however_often_it_is_reported(project):
    session = Recording()
    session.session["usage"] = {"input_tokens": 111, "output_tokens": 222}
    session.turn(0, 9)
    begun = session.request(0, 1, tokens=(1, 2, 3, 4))
    again = {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3}
    again["cache_creation_input_tokens"] = 4
    session.emit(1, "span.model_request_end", model_request_start_id=begun, model_usage=again)
    listed = session.child(1, 5, usage={"input_tokens": 10, "output_tokens": 20})
    session.request(1, 5, listed, tokens=(10, 20, 30, 40))
    # An advisor's log shows no requests, so only its listing has its tokens.
    written = {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 100}
    session.child(
        5, 8, "advisor", usage={"input_tokens": 100, "output_tokens": 200, "cache_creation": written}
    )
    session.emit(9, "session.usage", usage=session.session["usage"])

    figures = session.figures(project)

    assert {agent["agent"]: list(agent["tokens"].values()) for agent in figures["agents"]} == {
        "lead": [1, 2, 3, 4],
        "worker": [10, 20, 30, 40],
        "advisor": [100, 200, None, 400],
    }
    assert figures["totals"]["tokens"] == {"input": 111, "output": 222, "cache_read": 33, "cache_write": 444}


def test_an_unknown_cost_is_not_zero_and_threads_need_not_sum_to_the_session(project):
    session = Recording()
    session.session["usage"] = costing(500)
    session.turn(0, 4)
    session.child(0, 1, "free", usage=costing(0))
    session.child(1, 2, "partly", usage=costing(120))
    session.child(2, 3, "partly")

    figures, shown = session.figures(project), session.trace(project).out

    assert {it["agent"]: (it["cost_cents"], it["known_cost_cents"]) for it in figures["agents"]} == {
        "lead": (None, None),
        "free": (0, 0),
        "partly": (None, 120),
    }
    assert figures["totals"]["cost_cents"] == 500
    table = shown[shown.index("AGENT") :].splitlines()[1:5]
    assert {line.split()[0]: line.split()[-1] for line in table} == {
        "partly": "≥$1.20",
        "free": "$0.00",
        "lead": "?",
        "session": "$5.00",
    }


def test_the_session_waits_on_the_thread_that_stops_last_and_then_on_a_person(project):
    session = Recording()
    session.turn(0, 10)
    session.request(0, 1)
    quick, slow = session.child(1, 4), session.child(1, 9)
    session.request(1, 4, quick)
    session.call(1, 9, slow, allowed_at=6)
    session.request(9, 10)
    session.turn(70, 72)
    session.request(70, 72)

    assert waits(session.figures(project)) == [
        (0, 1, LEAD, {"model": 1}),
        (1, 9, slow, {"approval": 5, "tool": 3}),
        (9, 10, LEAD, {"model": 1}),
        (10, 70, None, {"message": 60}),
        (70, 72, LEAD, {"model": 2}),
    ]


_STRETCHES = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 10)), max_size=4)


@settings(max_examples=60)
@given(st.lists(st.tuples(_STRETCHES, _STRETCHES), min_size=1, max_size=4))
def test_waits_cover_the_session_and_no_thread_works_longer_than_it_lasts(project, work):
    session = Recording()
    session.turn(0, 40)
    for number, (requests, calls) in enumerate(work):
        log = session.child(number, 40 - number) if number else LEAD
        for start, seconds in requests:
            session.request(start, start + seconds, log)
        for start, seconds in calls:
            session.call(start, start + seconds, log)

    figures = session.figures(project)

    stretches = waits(figures)
    assert (stretches[0][0], stretches[-1][1]) == (0, 40)
    assert all(earlier[1] == later[0] for earlier, later in pairwise(stretches))
    assert all(sum(shares.values()) == pytest.approx(end - start) for start, end, _, shares in stretches)
    assert all(thread["totals"]["seconds"]["total"] <= 40 for thread in figures["threads"])
    assert figures["totals"]["tokens"]["input"] == (sum(len(requests) for requests, _ in work) or None)
    assert figures["totals"]["tool_calls"] == sum(len(calls) for _, calls in work)


@pytest.mark.parametrize(("cents", "shown"), [(0, "cost unknown"), (7, "≥$0.07")])
def test_the_costs_in_a_cut_off_export_are_only_lower_bounds(project, cents, shown):
    session = Recording()
    session.session["usage"] = session.threads[LEAD]["usage"] = costing(cents)
    session.turn(0, 2)
    session.request(0, 1)
    project.write("cut.jsonl", session.text.rpartition('{"end"')[0])

    figures = project.ant("sessions", "trace", "cut.jsonl", "--format=json").json()
    text = project.ant("sessions", "trace", "cut.jsonl").out

    for totals in (figures["totals"], *figures["agents"]):
        assert (totals["cost_cents"], totals["known_cost_cents"]) == (None, cents)
    assert f" · {shown} · " in text
    assert "$0.00" not in text
