"""What each check sees of a whole team."""

import sys

from tests.support.workspace import TOOLSET

CLERK, REVIEWER = "../agents/clerk.md", "../agents/reviewer.md"
TOOLS = {"lookup": {"result": '{"status": "shipped"}'}}


def assert_graded(evals, expectations, message="Where is order 1234?", **fields):
    """Each check passes if it is paired with None, and else fails with those words."""
    evals.case("a", message, *(check for check, _ in expectations), **fields)
    [run] = evals.run(code=8)["a"]["runs"]
    for (check, said), result in zip(expectations, run["checks"], strict=True):
        assert result["passed"] is (said is None), (check, result)
        assert said is None or (said in result["why"] and result["why"].endswith(f", {run['session_id']})"))
    return run


def test_checks_see_every_thread_of_a_draft(evals):
    evals.project.replace("agents/clerk.md", "Work.", "Work well.")
    script = "import sys; sys.exit('{}' not in open(sys.argv[1] + '/answer.txt').read() and 'no')"
    expectations = [
        ({"answer": {"contains": ["shipped", 1234], "lacks": "refund", "matches": r"order \d+"}}, None),
        ({"answer": {"contains": "Shipped"}}, 'expected "Shipped", got "shipped", in another case (Lead'),
        ({"answer": {"lacks": "shipped"}}, '{"status": "shipped"}'),
        ({"answer": {"schema": {"type": "object"}}}, "expected JSON and nothing else"),
        ({"thread": {"agent": CLERK, "max": 1}}, None),
        (
            {"thread": {"agent": CLERK, "max": 0}},
            "expected no thread, got 1; work went to Clerk, Reviewer (Clerk",
        ),
        ({"thread": "../agents/lead.md"}, "expected at least 1 thread, got 0"),
        ({"thread": {"agent": "advisor", "max": 0}}, None),
        ({"tool": {"name": "lookup", "agent": CLERK, "max": 1, "input_matches": "^1234$"}}, None),
        ({"tool": {"name": "lookup", "input_matches": "99"}}, 'got 0, but one with {"order": "1234"} (Clerk'),
        ({"tool": {"name": "lookup", "agent": REVIEWER, "max": 0}}, None),
        ({"tool": {"name": "bash", "agent": REVIEWER, "max": 0}}, "expected no call, got 1, first with"),
        ({"cost": {"max": 0.90}}, None),
        ({"cost": {"max": 0.01, "agent": CLERK}}, "expected at most $0.01, got $0.0"),
        ({"seconds": {"max": 600}}, None),
        ({"seconds": 0.0001}, "expected at most 0.0001 s"),
        ({"file": {"name": "turn-*.md", "matches": "shipped"}}, None),
        ({"file": "report.md"}, "expected the output report.md, got only turn-1.md"),
        ({"command": [sys.executable, "-S", "-c", script.format("shipped")]}, None),
        (
            {"command": [sys.executable, "-S", "-c", script.format("refund")]},
            'expected exit 0, got exit 1: "no"',
        ),
    ]

    run = assert_graded(evals, expectations, agent="lead", tools=TOOLS)

    assert run["cost_cents_by_agent"].keys() == {"Lead", "Clerk", "Reviewer"}


def test_threads_without_a_file_are_named_by_their_role(evals):
    advisor = {"type": "enabled", "model": "claude-opus-5-5"}
    evals.project.agent(
        "solo", tools=[TOOLSET], multiagent={"type": "multiagent_20261001", "advisor": advisor}
    )
    expectations = [
        ({"thread": {"agent": "advisor", "max": 1}}, None),
        ({"thread": {"agent": "workflow", "min": 3, "max": 3}}, None),
        ({"thread": {"agent": "inline", "max": 0}}, "expected no thread, got 4"),
    ]
    assert_graded(evals, expectations)


def test_an_answer_is_held_to_a_schema(evals):
    evals.project.write(
        "evals/reply.json", '{"required": ["total"], "properties": {"total": {"type": "integer"}}}'
    )
    expectations = [
        ({"answer": {"schema": {"required": ["total"]}}}, None),
        ({"answer": {"schema": "./reply.json"}}, "$.total: 'six' is not of type 'integer'"),
    ]
    assert_graded(evals, expectations, '[emulate: say={"total": "six"}]')


def test_only_what_a_case_allows_is_approved_and_every_call_is_answered(evals):
    evals.case("allows", agent="reviewer", allow=["bash"])
    evals.case("denies", agent="reviewer")
    evals.case("unanswered", "Go.", {"answer": {"contains": "lookup is not available"}}, agent="clerk")

    evals.case(
        "broken",
        "Go.",
        {"answer": {"contains": "shipped"}},
        agent="clerk",
        tools={"lookup": {"command": "false"}},
    )

    cases = evals.run(code=8)

    assert [name for name, case in cases.items() if case["verdict"] != "pass"] == ["broken"]
    assert "after an error from lookup" in cases["broken"]["runs"][0]["checks"][0]["why"]
    for name, result in (("allows", "allow"), ("denies", "deny")):
        [sent] = evals.project.network.seen(
            f"POST /v1/sessions/{cases[name]['runs'][0]['session_id']}/events"
        )
        assert sent.json["events"][0]["result"] == result
