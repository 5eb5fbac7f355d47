import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ant_cli.api.sessions import FrameDecoder
from ant_cli.problems import Failure
from ant_cli.quantities import parse_cents
from ant_cli.sessions.driver.outputs import safe_names
from ant_cli.sessions.follow.calls import Need
from ant_cli.sessions.follow.duplicates import Cursor
from ant_cli.sessions.follow.events import TYPES, decode
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import EnvValue, json_lines, parse_json
from ant_cli.views.sessions.event_words import words_for

WIRE = (
    ': connected\n\nevent: ping\ndata: {"type": "ping"}\n\n'
    'event: message\r\ndata: {"type": "a",\r\ndata: "text": "é\u2028"}\r\n\r\ndata:{"type":"b"}\n\n'
).encode()


@pytest.mark.parametrize("size", [1, 2, 7, len(WIRE)])
def test_frames_decode_however_the_bytes_arrive(size):
    decoder = FrameDecoder()
    frames = [
        frame for start in range(0, len(WIRE), size) for frame in decoder.feed(WIRE[start : start + size])
    ]
    assert frames == [{"type": "a", "text": "é\u2028"}, {"type": "b"}]


@given(st.text(st.characters(categories=["L", "Cc", "Cs", "So", "Zl", "P"])))
def test_any_text_survives_a_line_of_json_in_printable_ascii(text):
    value = json.loads(json.dumps({text: [text, 2**70, 0.1]}))
    line = json_lines([value])

    assert line == json.dumps(value, separators=(",", ":")) + "\n"
    assert parse_json(line.encode()) == value


def test_a_subclass_of_text_is_written_as_text():
    assert json_lines([EnvValue("NAME", None)]) == '"!env NAME"\n'


def state_after(*raws, cursor=None):
    state = SessionState({"id": "s"}, [])
    for event in (Cursor("s") if cursor is None else cursor).unseen(raws):
        state.absorb(event)
    return state


def delta(words, **more):
    return {
        "type": "event_delta",
        "event_id": "m",
        "delta": {"content": {"type": "text", "text": words}, **more},
    }


START = {"type": "event_start", "event": {"type": "agent.message", "id": "m"}}


def test_a_preview_grows_and_then_gives_way():
    assert (
        state_after(START, delta("a"), delta("b", index=0), delta("c", index=1)).previews["s"].text == "ab\nc"
    )
    for closing in ({"type": "agent.message", "id": "m"}, {"type": "span.model_request_end", "id": "e"}):
        assert state_after(START, delta("a"), closing).previews == {}
    assert state_after({"type": "agent.message", "id": "m"}, START, delta("late")).previews == {}


def test_a_preview_is_not_continued_across_a_gap():
    cursor = Cursor("s")
    cursor.unseen([START, delta("a")])
    cursor.reconnected()
    assert cursor.unseen([delta("c")]) == []


def idle_for(call_id):
    return {
        "type": "session.status_idle",
        "id": "i",
        "stop_reason": {"type": "requires_action", "event_ids": [call_id]},
    }


def confirmed(result):
    return {
        "type": "user.tool_confirmation",
        "id": "y",
        "processed_at": "x",
        "tool_use_id": "c",
        "result": result,
    }


@pytest.mark.parametrize(
    ("kind", "permission", "later", "need"),
    [
        ("tool_use", "ask", [], Need.APPROVAL),
        ("tool_use", "ask", [confirmed("allow"), idle_for("c")], None),
        ("tool_use", "allow", [], None),
        ("tool_use", "allow", [idle_for("c")], Need.RESULT),
        ("custom_tool_use", "allow", [], Need.RESULT),
        ("custom_tool_use", "deny", [], None),
        ("custom_tool_use", "ask", [confirmed("allow")], Need.RESULT),
        ("custom_tool_use", "ask", [confirmed("deny")], None),
        ("custom_tool_use", None, [], None),
        ("custom_tool_use", None, [idle_for("c")], Need.RESULT),
        ("custom_tool_use", "allow", [{"type": "agent.tool_result", "id": "r", "tool_use_id": "c"}], None),
    ],
)
def test_what_a_call_needs(kind, permission, later, need):
    call = {"type": f"agent.{kind}", "id": "c", "name": "x", "evaluated_permission": permission}
    assert state_after(call, *later).calls.get("c").need is need


_FIELDS = (
    "content",
    "input",
    "usage",
    "stop_reason",
    "phases",
    "error",
    "delta",
    "budget",
    "model_usage",
    "result",
)
_ODD = st.sampled_from(
    [None, 7, "x", [None], [{"type": 1}], {"type": [], "event_ids": 3, "input_tokens": "?"}]
)


@given(st.dictionaries(st.sampled_from(_FIELDS), _ODD))
def test_no_shape_of_event_is_fatal(fields):
    state = SessionState({"id": "s"}, [])
    for kind in (*TYPES, "brand.new"):
        event = decode("s", {"type": kind, **fields})
        state.absorb(event)
        assert isinstance(words_for(event, state).text, str), json.dumps(event.raw)


@given(st.lists(st.text("aA./\\:\x00 ", max_size=8)))
def test_output_names_are_distinct_and_stay_inside(names):
    paths = safe_names(names)
    assert len({str(path).casefold() for path in paths}) == len(names)
    assert not any(path.is_absolute() or part.startswith(".") for path in paths for part in path.parts)


@pytest.mark.parametrize(("dollars", "cents"), [("5", 500), ("$7.5", 750), (".07", 7), ("19.99", 1999)])
def test_dollars_are_exact_cents(dollars, cents):
    assert parse_cents(dollars) == cents


@pytest.mark.parametrize("dollars", ["0", "-1", "0.001", "1,50", "1e3", ""])
def test_a_doubtful_budget_is_refused(dollars):
    with pytest.raises(Failure):
        parse_cents(dollars)
