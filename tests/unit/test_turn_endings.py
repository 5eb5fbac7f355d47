"""What a turn's events add up to, when they are late, odd or newer than this release."""

import json

import pytest

from ant_cli.sessions.follow.ending import Ending, recorded_ending
from ant_cli.sessions.follow.events import TYPES, Unknown, decode
from tests.support.events import OVERLOADED, REQUEST, after, at, idle, said


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("end_turn", Ending.FINISHED),
        ("budget_reached", Ending.OVER_BUDGET),
        ("refusal", Ending.REFUSED),
        ("retries_exhausted", Ending.FAILED),
        ("newer_than_this_release", Ending.FAILED),
    ],
)
def test_only_the_end_of_a_turn_is_success(reason, ending):
    assert recorded_ending(after(said("Done."), idle(reason))) is ending


def test_an_older_message_that_comes_late_is_not_the_answer():
    assert after(said("Final."), said("Draft.", processed_at=at(1)), idle()).answer == "Final."


def test_of_two_messages_at_one_time_the_second_is_the_answer():
    assert after(said("Draft.", processed_at=at(20)), said("Final.", processed_at=at(20))).answer == "Final."


def test_an_older_request_that_comes_late_leaves_the_last_word_and_the_error():
    late = REQUEST | {"processed_at": at(1)}

    assert after(said("Final."), late, idle()).turn.has_last_word
    assert recorded_ending(after(REQUEST, OVERLOADED, late, idle())) is Ending.FAILED


def test_a_block_whose_text_is_null_is_no_text():
    assert after(said("Real."), said(None), idle()).answer == "Real."
    assert after(said(None, "Real.", None), idle()).answer == "Real."


def test_a_turn_keeps_its_error_until_the_agent_gets_past_it():
    error = after(OVERLOADED, said(" "), idle()).turn.error

    assert (error.type, error.message) == ("model_overloaded_error", "Busy.")
    assert after(OVERLOADED, said("Done."), idle()).turn.error is None


@pytest.mark.parametrize(
    ("raws", "ending"),
    [
        ([idle(7)], None),
        ([idle(), {"type": "session.status_paused"}], None),
        ([{"type": "session.error", "error": "Busy."}, idle()], Ending.FAILED),
        ([{"type": "user.interrupt", "session_thread_id": 7}, idle()], Ending.INTERRUPTED),
        ([{"type": "brand.new"}, {"type": ["odd"]}, idle()], Ending.FINISHED),
    ],
)
def test_what_cannot_be_read_is_never_taken_for_success(raws, ending):
    assert recorded_ending(after(said("Done."), *raws)) is ending


def test_a_last_message_that_cannot_be_read_is_still_owed():
    assert after(said("Draft."), said(7), idle()).owes_answer


def test_an_event_that_does_not_fit_keeps_its_type_and_its_json():
    raw = {"type": "agent.tool_use", "id": "c", "name": {"odd": None}}
    event = decode("s", raw)

    assert (type(event), event.type, event.id, event.raw) == (Unknown, "agent.tool_use", "c", raw)


@pytest.mark.parametrize("name", TYPES)
def test_any_field_may_be_null(name):
    nulls = dict.fromkeys(TYPES[name].__struct_fields__)
    inner = dict.fromkeys(("type", "id", "name", "text", "title", "message", "event_ids", "explanation"))
    nested = {
        **dict.fromkeys(("stop_reason", "stop_details", "event"), inner),
        **dict.fromkeys(("content", "phases"), (inner, None)),
        "error": inner | {"retry_status": inner},
        "delta": {"index": None, "content": inner},
    }
    if name == "workflow_run.status_ended":
        nested["result"] = {"type": None, "error": nested["error"]}

    for fields in (nulls, nulls | nested):
        assert type(decode("s", json.loads(json.dumps(fields | {"type": name})))) is TYPES[name]


def test_a_tool_input_keeps_its_nulls():
    assert decode("s", {"type": "agent.tool_use", "name": None, "input": {"a": None}}).input == {"a": None}
