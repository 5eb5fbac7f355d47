"""How a session ended, in the terminal's trace and in the JSON."""

import re

import pytest

from tests.support.recording import Recording
from tests.support.wire import LEAD, text


def test_a_session_that_never_ran_has_not_finished(project):
    assert Recording().figures(project)["outcome"] == "not_started"
    assert "\nnot started · " in Recording().trace(project).out


@pytest.mark.parametrize(("status", "outcome"), [("idle", "waiting"), ("terminated", "unfinished")])
def test_a_call_waits_only_while_it_can_be_answered(project, status, outcome):
    session = Recording()
    session.session["status"] = status
    session.turn(0, 2, "requires_action")
    session.emit(2, "agent.tool_use", name="bash", input={"command": "rm x"}, evaluated_permission="ask")

    figures, shown = session.figures(project), session.trace(project).out

    assert [span["outcome"] for span in figures["threads"][0]["spans"]] == [outcome]
    waits = outcome == "waiting"
    assert [call["name"] for call in figures["waiting_calls"]] == ["bash"] * waits
    assert ("Waiting\nlead  bash (waiting for approval)  rm x" in shown, "? approval" in shown) == (
        waits,
        waits,
    )


def test_the_reason_the_errors_and_both_ends_of_the_last_message_come_first(project):
    said = "\n".join(f"line {number}" for number in range(50))
    session = Recording()
    session.turn(0, 9, "retries_exhausted")
    for _ in range(2):
        busy = {"type": "overloaded", "message": "Busy.", "retry_status": {"type": "retrying"}}
        session.emit(2, "session.error", session.child(1, 3), error=busy)
    result = {"type": "error", "error": {"type": "script_error", "message": "No such phase."}}
    session.emit(4, "workflow_run.status_ended", workflow_run_id="run_1", result=result)
    session.emit(5, "agent.message", content=text(said))
    session.emit(8, "session.error", error={"type": "billing_error", "message": "No credit."})

    figures, shown = session.figures(project), session.trace(project).out

    assert (figures["reason"], figures["answer"]) == ("No credit.", said)
    assert [(it["at"], it["message"], it["retried"]) for it in figures["errors"]] == [
        (2, "Busy.", True),
        (2, "Busy.", True),
        (4, "No such phase.", False),
        (8, "No credit.", False),
    ]
    assert " ".join(shown.split("\n", 2)[2].split()).startswith(
        "Reason No credit. Errors lead No such phase. lead No credit. worker ×2 Busy. (retried) "
        "Last message line 0 line 1 … 46 more lines; -v shows all line 48 line 49 "
    )
    assert "line 25" in session.trace(project, "-v").out


def test_an_answer_stays_text_and_tokens_in_it_are_masked(project, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    said = "[red]a\x1b]0;owned\x07\rforged sk-ant-api03-" + "Z" * 40
    session = Recording()
    session.turn(0, 2, "retries_exhausted")
    session.emit(1, "agent.message", content=text(said))
    session.emit(1, "session.error", error={"message": said})

    shown = session.trace(project).out

    assert shown.count("[red]a") == 2
    assert not re.search(r"\x1b(?!\[[0-9;]*m)|\x07|ZZZZZZ|[\r\n]forged", shown)
    assert "ZZZZZZ" not in session.trace(project, "--format=json").out


def test_spans_that_start_together_are_in_log_order(project):
    session = Recording()
    session.turn(0, 1)
    began = [begin(0, 0, LEAD) for begin in (session.request, session.call) * 2]

    assert [span["id"] for span in session.figures(project)["threads"][0]["spans"]] == began


@pytest.mark.parametrize(
    ("kind", "fields", "outcome"),
    [
        ("session.error", {"error": {"message": "Why.", "retry_status": {"type": "exhausted"}}}, "failed"),
        (
            "span.outcome_evaluation_end",
            {"result": "max_iterations_reached", "explanation": "Why."},
            "unsatisfied",
        ),
    ],
)
def test_a_turn_that_ends_without_success_says_why(project, kind, fields, outcome):
    session = Recording()
    session.turn(0, 2)
    session.emit(1, kind, **fields)

    figures = session.figures(project)

    assert (figures["outcome"], figures["reason"]) == (outcome, "Why.")
