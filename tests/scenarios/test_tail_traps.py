"""Each way in which the wire can lose, repeat or reorder an event, or pretend that the work is over."""

import random
from dataclasses import replace

import pytest

from ant_cli.follow import follower
from tests.support.wire import LEAD, SESSION, Wire, frame, text

A, B = "sthr_a", "sthr_b"


@pytest.fixture
def wire(project):
    wire = Wire()
    project.network.app = wire.app
    wire.start()
    return wire


@pytest.fixture
def tail(project, wire):
    def tail(script=lambda: None, *flags, code=0, whole=True):
        """Checks that every log came out whole and in order, and returns the same session as text."""
        with wire.playing(script):
            lines = project.ant(
                "sessions", "tail", SESSION, "--format=jsonl", "--timeout=20", *flags, code=code
            ).jsonl()
        for log, events in wire.logs.items() if whole else ():
            assert [line["event"] for line in lines if line["thread_id"] == log] == events
        assert project.network.writes == []
        return lines

    return tail


@pytest.fixture
def patience(monkeypatch):
    return lambda **waits: monkeypatch.setattr(follower, "PATIENCE", replace(follower.PATIENCE, **waits))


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


@pytest.mark.parametrize("session_status", ["running", "idle"])
def test_an_idle_ends_nothing_while_a_child_works(wire, tail, session_status):
    wire.spawn(A)
    wire.idle(status=session_status)

    def script():
        wire.connected(A)
        wire.read_again(times=4)
        wire.say("still here", A)
        wire.thread_status(A, "idle")
        wire.idle()

    tail(script)


@pytest.mark.parametrize("reason", ["end_turn", "retries_exhausted"])
def test_the_work_goes_on_until_an_idle_after_the_last_run_ends(wire, tail, reason):
    wire.emit("workflow_run.created", workflow_run_id="wrun_1", name="audit", phases=[])
    wire.emit("workflow_run.error", workflow_run_id=None, error={"message": "Not the end."})
    wire.idle(reason)

    def script():
        wire.read_again(times=4)
        wire.emit("workflow_run.status_ended", workflow_run_id="wrun_1", result={"type": "completed"})
        wire.read_again(times=4)
        wire.say("The run is done.")
        wire.idle()

    tail(script)


@pytest.mark.parametrize("outcome", ["advice", "failure", "silence"])
def test_late_advice_is_waited_for_but_not_for_ever_and_not_after_a_failure(wire, tail, patience, outcome):
    patience(advice=0.2 if outcome == "silence" else 60)
    wire.spawn(A, "anthropic.advisor")
    wire.thread_status(A, "idle", "retries_exhausted" if outcome == "failure" else "end_turn")
    wire.thread_status(A, "terminated")
    wire.idle()

    def advise():
        wire.read_again(times=4)
        wire.emit("agent.thread_message_received", from_session_thread_id=A, content=[{"type": "redacted"}])

    lines = tail(advise) if outcome == "advice" else tail()
    assert {line["agent"] for line in lines} == {"lead", "anthropic.advisor"}


def test_archiving_ends_even_a_follow_though_it_adds_no_event(wire, tail):
    wire.idle()
    tail(
        lambda: (wire.read_again(times=3), wire.session.update(archived_at="2026-01-01T00:00:00Z")),
        "--follow",
    )


@pytest.mark.parametrize("announced", [True, False])
def test_deleting_the_session_ends_the_tail(wire, tail, announced):
    def script():
        wire.connected()
        if announced:
            wire.emit("session.deleted")
        else:
            wire.deleted = True

    tail(script, code=6)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_reconnect_is_final(project, wire, status):
    def script():
        wire.connected()
        project.network.fail("GET .*/stream", status, times=99)
        wire.push(LEAD, None)

    with wire.playing(script):
        assert f"HTTP {status}, request req_injected" in project.ant("sessions", "tail", SESSION, code=1).err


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


def test_a_result_that_comes_before_its_call_closes_it(project, wire, tail):
    wire.emit("user.custom_tool_result", custom_tool_use_id="sevt_call")
    wire.emit("agent.custom_tool_use", id="sevt_call", name="lookup", evaluated_permission="allow")
    tail(lambda: (wire.read_again(times=4), wire.idle()))


def test_text_stays_text_and_unknown_events_are_shown(project, wire):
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
