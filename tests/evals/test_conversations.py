"""Cases of several turns, and the tool results that replay them."""

import json

import pytest

from ant_cli.evals.tools import ToolEntry, first_fitting
from tests.evals.test_judge import ruling
from tests.support.terminal import wait_until

CLERK = "../agents/clerk.md"
ANYTHING = {"answer": {"matches": "."}}


def turn(answer, *checks, cue="solo", **fields):
    return {"message": f"Go. [emulate: {cue}] [emulate: say={answer}]", "checks": list(checks), **fields}


def sent(evals):
    """The messages in the only session's history."""
    [session] = evals.project.listed("sessions")
    events = evals.project.call("GET", f"/v1/sessions/{session['id']}/events?limit=1000")["data"]
    return [it["content"][0]["text"] for it in events if it["type"] == "user.message"]


def test_a_turn_s_checks_see_only_that_turn_in_every_thread_and_a_failure_names_it(evals):
    never = [{"tool": {"name": "lookup", "max": 0}}, {"thread": {"agent": CLERK, "max": 0}}]
    turns = [
        turn("one", {"answer": {"contains": "one"}}, *never),
        turn("two", {"answer": {"contains": "one"}}, *never, cue="steps=1"),
        turn("three", *never),
    ]
    whole = [{"answer": {"contains": "three"}}, never[0]]
    evals.case("a", "", *whole, agent="lead", turns=turns, tools={"lookup": {"result": "found"}})

    [run] = evals.run("--out=r", code=8)["a"]["runs"]

    checks = run["checks"]
    assert run["answers"] == ["one", "two", "three"]
    assert [(it["turn"], it["passed"]) for it in checks] == [
        *[(1, True)] * 3,
        *[(2, False)] * 3,
        *[(3, True)] * 2,
        (None, True),
        (None, False),
    ]
    assert checks[3]["check"] == 'turn 2: answer contains "one"'
    assert "(Clerk in turn 2, sesn_" in checks[-1]["why"]
    lines = evals.project.read(f"r/{run['folder']}/export.jsonl").splitlines()
    events = {it["id"]: it for line in lines if (it := json.loads(line).get("event"))}
    answer, call, work = (events[it["event_id"]] for it in checks[3:6])
    assert (answer["content"][0]["text"], call["name"]) == ("two", "lookup")
    assert work["type"] == "session.thread_created"
    assert evals.checks("--regrade=r", code=8) == checks
    assert len(evals.creates) == 1


def test_a_turn_s_cost_is_its_own(evals):
    evals.case("a", "", {"cost": 0}, turns=[turn("one", {"cost": 0}), turn("two", {"cost": 0})])
    whys = [it["why"].partition("got $")[2].split()[0] for it in evals.checks(code=8)]
    first, second, whole = (round(float(it) * 100) for it in whys)
    assert (first + second, first > 0, second > 0) == (whole, True, True)


@pytest.mark.parametrize(("cue", "code"), [("refusal", 8), ("failure", 6), ("slow", 8)])
def test_no_message_follows_a_turn_that_did_not_finish(evals, cue, code):
    turns = [turn("one"), {"message": f"Go. [emulate: {cue}]"}, turn("three")]
    evals.case("a", "", turns=turns, timeout=3 if cue == "slow" else 60)

    [check] = evals.checks(code=code)

    assert (check["check"], check["turn"], len(sent(evals))) == ("turn 2: the turn finishes", 2, 2)
    assert [it["status"] for it in evals.project.listed("sessions")] == ["idle"]


@pytest.mark.parametrize("moment", ["GET .*/threads", "POST .*/events"], ids=["before", "in flight"])
def test_a_kill_between_two_turns_sends_neither_twice(evals, moment):
    network, turns = evals.project.network, [turn("one"), turn("two"), turn("three")]
    evals.case("a", "", turns=turns)
    process = evals.project.start("eval", "--yes", "--out=r")

    async def kill(seen):
        if seen in network.seen(moment):
            process.kill()

    network.before = kill
    process.communicate()
    network.before = None
    wait_until(lambda: len(sent(evals)) == (2 if "POST" in moment else 1))

    [run] = evals.run("--resume=r")["a"]["runs"]

    assert (sent(evals), run["answers"]) == ([it["message"] for it in turns], ["one", "two", "three"])


def test_rows_fill_every_turn_on_both_sides_and_a_new_turn_has_no_stored_verdict(evals):
    evals.project.write("evals/rows.csv", "id,word\nx,apple\n")
    evals.project.replace("agents/solo.md", "Work.", "Work well.")
    turns = [turn("one {{word}}", {"answer": {"contains": "one {{word}}"}}), turn("two {{word}}")]
    evals.case("a", "", rows="rows.csv", turns=turns)

    case = evals.run("--against=deployed", "--out=r")["a[x]"]

    assert [side["runs"][0]["answers"] for side in (case, case["baseline"])] == [
        ["one apple", "two apple"]
    ] * 2
    evals.case("a", "", rows="rows.csv", turns=[*turns, turn("three", ANYTHING)])
    assert "the session has 2 of the case's 3 turns" in evals.checks("--regrade=r", code=6)[0]["why"]


def test_each_turn_can_have_a_rubric(evals):
    rubric = {"text": "Be right.", "max_iterations": 1}
    turns = [turn("one", cue="unsatisfied", rubric=rubric), turn("two", rubric=rubric)]
    evals.case("a", "", turns=turns)
    _, *rubrics = evals.checks(code=8)
    assert [(it["check"], it["passed"]) for it in rubrics] == [
        ("turn 1: the rubric is met", False),
        ("turn 2: the rubric is met", True),
    ]


def test_the_judge_reads_one_turn_or_the_whole_conversation(evals):
    asked = evals.judge(lambda request: ruling(True))
    second = turn("two", {"judge": {"criteria": "Turn.", "sees": "transcript"}})
    evals.case("a", "", {"judge": "Whole."}, turns=[turn("one"), second])

    evals.run()

    of_turn, whole = (it["messages"][0]["content"] for it in asked)
    assert ('"says": "two"' in of_turn, "say=one" in of_turn, '"one"' in of_turn) == (True, False, False)
    assert list(map(json.loads, whole.splitlines())) == [
        {"task": turn("one")["message"]},
        {"answer": "one"},
        {"task": second["message"]},
        {"answer": "two"},
    ]


def test_the_first_entry_that_fits_answers_and_a_call_that_none_fits_is_reported(evals):
    other = {"input": {"order": "no such order"}, "result": "wrong"}
    evals.case(
        "fits",
        "Go.",
        {"answer": {"contains": "right"}},
        agent="clerk",
        tools={"lookup": [other, {"result": "right"}]},
    )
    evals.case("unfit", agent="clerk", tools={"lookup": [other]})
    evals.case(
        "errs",
        "Go.",
        {"answer": {"lacks": "down"}},
        agent="clerk",
        tools={"lookup": {"result": "down", "error": True}},
    )

    runs = {name: case["runs"][0] for name, case in evals.run("--out=r", code=8).items()}

    assert {name: len(run["unmatched_calls"]) for name, run in runs.items()} == {
        "fits": 0,
        "unfit": 1,
        "errs": 0,
    }
    assert runs["fits"]["verdict"] == "pass"
    assert "after an error from lookup" in runs["errs"]["checks"][0]["why"]
    [call] = runs["unfit"]["unmatched_calls"]
    said = " ".join(evals.project.ant("eval", "--regrade=r", code=8).out.split())
    assert f"In unfit, no entry under `tools` fits these calls, so they got an error: {call}" in said
    exact = {"input": json.loads(call.removeprefix("lookup ")), "result": "right"}
    evals.case(
        "fits",
        "Go.",
        {"answer": {"contains": "right"}},
        agent="clerk",
        tools={"lookup": [exact, {"result": "wrong"}]},
    )
    evals.run("--case=fits")


@pytest.mark.parametrize(
    ("wanted", "given", "fits"),
    [
        ({"a": 1}, {"a": 1.0, "b": 2}, True),
        ({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}, True),
        ({"a": "1234"}, {"a": 1234}, True),
        ({"a": 1234}, {"a": "1234"}, True),
        ({"a": 123}, {"a": "0123"}, False),
        ({"a": 1}, {"a": True}, False),
        ({"a": None}, {}, False),
        ({"a": [1]}, {"a": [1, 2]}, False),
        ({"a": 1}, None, False),
        ({}, None, True),
    ],
)
def test_an_entry_fits_an_input_that_has_at_least_its_values(wanted, given, fits):
    assert bool(first_fitting([ToolEntry(wanted, "", (), False, None)], given)) is fits
