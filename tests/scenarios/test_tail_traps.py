"""Each way in which the wire can lose, repeat or reorder an event."""

import random

import pytest

from tests.support.wire import LEAD, SESSION, frame, text

A, B = "sthr_a", "sthr_b"


@pytest.mark.parametrize(
    "drop",
    [
        None,
        ConnectionError(),
        b'data: {"id": "cut',
        b"data: not json\n\n",
        frame({"type": "error", "error": {}}),
    ],
    ids=["closed", "cut", "stalled", "garbled", "error-frame"],
)
@pytest.mark.parametrize("log", [LEAD, A])
def test_a_dropped_stream_loses_and_repeats_nothing(wire, tail, drop, log):
    wire.page_size = 2

    def script():
        wire.spawn(A)
        wire.connected(log)
        wire.say("before", log)
        wire.read_again(log, 1)
        wire.push(log, drop)
        for number in range(5):
            wire.say(f"missed {number}", log, streamed=False)
        wire.connected(log, 2)
        wire.say("after", log)
        wire.thread_status(A, "idle")
        wire.idle()

    tail(script)


@pytest.mark.parametrize("seed", range(3))
def test_random_drops_and_rate_limits_over_several_threads(project, wire, tail, seed):
    chance = random.Random(seed)
    wire.page_size = 7

    def script():
        wire.connected()
        wire.spawn(A)
        wire.spawn(B)
        for number in range(60):
            log = chance.choice([LEAD, A, B])
            wire.say(str(number), log)
            if chance.random() < 0.2:
                project.network.fail("GET .*", chance.choice([429, 529]))
                wire.push(log, chance.choice([None, ConnectionError()]))
                wire.read_again(log, 1)
        wire.thread_status(A, "idle")
        wire.thread_status(B, "terminated")
        wire.idle()

    tail(script)


def test_what_lagging_history_hides_from_before_the_stream_is_waited_for(wire, tail):
    wire.say("in neither the first history nor the stream", lagging=True)

    def script():
        wire.connected()
        wire.say("streamed")
        wire.read_again()
        wire.lagging.clear()
        wire.idle()

    tail(script)


def test_a_status_that_is_ahead_of_history_ends_nothing(wire, tail):
    wire.emit("session.usage", usage={"output_tokens": 5})
    wire.idle()
    wire.emit("user.message", content=text("A second turn."), lagging=True)
    wire.say("Done.")
    wire.emit("session.usage", usage={"output_tokens": 9})
    wire.idle()
    wire.session["usage"] = {"output_tokens": 9}

    tail(lambda: (wire.read_again(times=4), wire.lagging.clear()))


def test_a_finished_thread_is_read_until_its_history_is_whole_and_its_stream_is_closed(wire, tail):
    def script():
        wire.spawn(A)
        wire.connected(A)
        wire.say("last words", A, streamed=False, lagging=True)
        wire.thread_status(A, "idle", streamed=False)
        wire.wait(lambda: not wire.streams[A])
        wire.idle()
        wire.read_again(A)
        wire.lagging.clear()

    tail(script)


def test_a_new_thread_may_be_unknown_and_then_empty_at_first(project, wire, tail):
    project.network.fail(f"GET .*/{A}/.*", 404, times=3)

    def script():
        wire.connected()
        wire.say("first", A, lagging=True)
        wire.spawn(A)
        wire.thread_status(A, "idle")
        wire.idle()
        wire.read_again(A)
        wire.lagging.clear()

    tail(script)


def test_a_thread_is_followed_again_after_a_follow_up_and_one_never_announced_is_found(wire, tail):
    def script():
        wire.spawn(A)
        for round_number in (1, 2):
            wire.connected(A, round_number)
            wire.say("working", A)
            wire.thread_status(A, "idle")
            wire.wait(lambda: not wire.streams[A])
            wire.thread_status(A, "running")
        wire.thread_status(A, "terminated")
        wire.say("unannounced", B)
        wire.threads[B] = wire.threads[A] | {"id": B}
        wire.idle()

    tail(script)


def test_a_queued_message_comes_once_where_it_was_taken_up_and_the_idle_before_it_ends_nothing(wire, tail):
    wire.idle()
    queued = wire.emit("user.message", content=text("More."), processed_at=None)

    def script():
        wire.connected()
        wire.push(LEAD, frame(queued))
        wire.read_again(times=3)
        wire.session["status"] = "running"
        wire.logs[LEAD].remove(queued)
        wire.emit("session.status_running")
        wire.emit("user.message", id=queued["id"], content=queued["content"])
        wire.idle()

    tail(script)


def test_times_are_parsed_and_ties_keep_their_order(wire, tail):
    wire.logs[LEAD].clear()
    wire.emit("session.thread_created", session_thread_id=A, processed_at="2026-01-01T00:00:00Z")
    wire.say("third", processed_at="2026-01-01T00:00:00.500001Z")
    wire.say("first", A, processed_at="2026-01-01 00:00:00.5+00:00", id="z")
    wire.say("second", A, processed_at="2026-01-01T00:00:00.5Z", id="a")
    wire.emit("user.interrupt", id="", processed_at="2026-01-01T00:00:01Z")
    wire.emit("user.interrupt", id="", processed_at="2026-01-01T00:00:02Z")
    wire.threads[A] = {"id": A, "parent_thread_id": LEAD, "status": "idle"}
    wire.idle()

    said = [line["event"]["content"][0]["text"] for line in tail(code=6) if "content" in line["event"]]
    assert said == ["first", "second", "third"]


def test_the_previews_spellings_work(project, wire, tail):
    project.network.fail(f"GET .*/{SESSION}/events/stream", 404, times=99)

    def script():
        wire.connected()
        wire.threads[A] = {"id": A, "parent_thread_id": LEAD, "agent_name": "old", "status": "running"}
        wire.emit("session.thread_created", session_thread_id=A, agent_name="old")
        wire.connected(A)
        wire.say("Done.", A)
        wire.threads[A]["status"] = "idle"
        wire.emit("session.thread_idle", A, session_thread_id=A)
        wire.emit("session.thread_idle", session_thread_id=A)
        wire.wait(lambda: not wire.streams[A])
        wire.emit("session.status_idle")
        wire.session["status"] = "idle"

    tail(script)
    assert project.network.seen(f"GET /v1/sessions/{SESSION}/stream")
    assert "└─ old" in project.ant("threads", "list", SESSION).out


def test_a_server_with_no_stream_is_polled(project, wire, tail):
    project.network.fail("GET .*/stream", 400, times=999)
    tail(lambda: (wire.read_again(), wire.say("Polled."), wire.idle()))


def test_a_cross_posted_call_is_shown_once_and_needs_no_idle(project, wire):
    wire.spawn(A)
    call = {"name": "bash", "input": {"command": "rm -rf build"}, "evaluated_permission": "ask"}
    for _ in range(2):
        answered = wire.emit("agent.tool_use", session_thread_id=A, **call)
        wire.emit("agent.tool_use", A, **call)
    for log in (LEAD, A):
        wire.emit("user.tool_confirmation", log, tool_use_id=answered["id"], result="allow")

    result = project.ant("sessions", "tail", SESSION, code=4)

    assert result.out.count("worker │ ? bash (needs approval) rm -rf build\n") == 2
    assert result.out.count("allowed bash") == 1
    assert result.err.count(f"ant sessions approve {SESSION} sevt_") == 1


@pytest.mark.parametrize("child_log_has_it", [True, False])
def test_a_cross_posted_call_waits_for_what_came_before_it_but_not_for_ever(
    project, wire, patience, child_log_has_it
):
    patience(order=20 if child_log_has_it else 0.05, child_poll=20)
    call = {"name": "bash", "input": {"command": "make"}, "evaluated_permission": "ask"}

    def script():
        wire.spawn(A)
        wire.connected(A)
        slow = [wire.say("I will build it.", A, streamed=False)]
        slow += [wire.emit("agent.tool_use", A, streamed=False, **call)] if child_log_has_it else []
        wire.emit("agent.tool_use", session_thread_id=A, **call)
        wire.read_again()
        for event in slow:
            wire.push(A, frame(event))
        wire.idle("requires_action")

    with wire.playing(script):
        shown = project.ant("sessions", "tail", SESSION, "--timeout=10", code=4).out

    assert shown.count("(needs approval)") == 1
    assert not child_log_has_it or shown.index("I will build it.") < shown.index("(needs approval)")


def test_a_result_that_comes_before_its_call_closes_it(project, wire, tail):
    wire.emit("user.custom_tool_result", custom_tool_use_id="sevt_call")
    wire.emit("agent.custom_tool_use", id="sevt_call", name="lookup", evaluated_permission="allow")
    tail(lambda: (wire.read_again(times=4), wire.idle()))


def test_text_stays_text_and_unknown_events_are_shown(project, wire, patience):
    patience(stall=0, late=0)
    wire.say("\x1b]0;title\x07\x1b[2J[bold]x[/]\r\u2028\n12:00:00 you  │ forged")
    wire.emit("agent.hologram", shape="cube")
    wire.emit("agent.tool_use", name=None, input="not an object", content=7)
    wire.idle()

    lines = [line.partition(" ")[2] for line in project.ant("sessions", "tail", SESSION).out.split("\n")]

    assert lines[1:4] == [
        r"lead │ \x1b]0;title\x07\x1b[2J[bold]x[/]\r\u2028",
        "lead │   12:00:00 you  │ forged",
        'lead │ · agent.hologram {"shape": "cube"}',
    ]


def test_a_thousand_finished_threads_cost_one_read_each_and_no_stream(project, wire, tail):
    for number in range(1000):
        wire.spawn(f"sthr_{number}")
        wire.thread_status(f"sthr_{number}", "terminated")
    wire.idle()

    tail(whole=False)

    assert list(wire.opened) == [LEAD]
    assert {wire.reads[f"sthr_{number}"] for number in range(1000)} <= {1, 2}
    assert len(project.network.requests) < 1100


def test_sixty_four_threads_are_streamed_at_once(wire, tail, patience):
    patience(child_poll=20)
    threads = [f"sthr_{number}" for number in range(64)]

    def script():
        for thread in threads:
            wire.spawn(thread)
        wire.wait(lambda: all(wire.streams[thread] for thread in threads))
        for thread in threads:
            wire.say("Done.", thread)
            wire.thread_status(thread, "idle")
        wire.idle()

    tail(script)


def test_an_event_that_does_not_fit_its_type_is_passed_on_and_ends_nothing(wire, tail):
    def script():
        wire.connected()
        wire.emit("session.status_idle", stop_reason="end_turn")
        wire.emit("agent.message", content=[{"type": "text", "text": {"odd": None}}])
        wire.say("after")
        wire.idle()

    tail(script)
