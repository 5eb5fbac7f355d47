"""Each way in which the wire can pretend that the work is over, or hide that it is."""

import pytest

from tests.support.wire import LEAD, SESSION

A, B = "sthr_a", "sthr_b"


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
