"""What each check sees of a whole team."""

import json
import sys
import time

import pytest

from ant_cli.evals import matchers
from ant_cli.evals.matchers import TextTests, schema_error
from tests.support.gateway import reply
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


FORMATS = {
    "date": ("2026-02-28", "next week"),
    "date-time": ("2026-02-28T10:00:00.5+01:00", "2026-02-30T10:00:00Z"),
    "time": ("10:00:00Z", "25:00:00Z"),
    "duration": ("P1DT2H", "PT"),
    "email": ("a.b@example.com", "write to me @ home"),
    "hostname": ("api.example.com", "-a.com"),
    "uri": ("https://example.com/a?b=1", "example com"),
    "uuid": ("123e4567-e89b-12d3-a456-426614174000", "123"),
}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
EXTENSIONS = {"patternProperties": {"^x-": {"type": "null"}}}
FITS = [
    *(({"format": name}, json.dumps(good), json.dumps(bad)) for name, (good, bad) in FORMATS.items()),
    ({"maximum": 100, "x-note": 1}, "5", "NaN"),
    ({"properties": {"format": {"const": {"$ref": "x", "any": 1}}}}, "{}", '{"format": 1}'),
    ({"patternProperties": {"^a": {"pattern": "^x"}}}, '{"a": "x", "b": "y"}', '{"a": "y"}'),
    ({"patternProperties": {"^a": {}}, "additionalProperties": False}, '{"a": 1}', '{"b": 1}'),
    ({"$schema": DRAFT_7, "items": [{"type": "null"}]}, "[null]", "[1]"),
    ({"allOf": [EXTENSIONS], "unevaluatedProperties": False}, '{"x-a": null}', '{"a": null}'),
    ({**EXTENSIONS, "properties": {"x-a": {}}}, '{"x-a": null}', '{"x-a": 1}'),
    ({**EXTENSIONS, "items": {"$ref": "#/patternProperties/^x-"}}, "[null]", "[1]"),
    ({"$schema": DRAFT_7, "$ref": "#/$defs/a", "$defs": {"a": EXTENSIONS}}, '{"x-a": null}', '{"x-a": 1}'),
]


def test_every_part_of_a_schema_can_fail():
    for schema, *texts in FITS:
        assert schema_error(schema) is None
        assert [TextTests(schema=schema).find(it, is_masked=False).passed for it in texts] == [True, False], (
            schema
        )


def outcomes(checks):
    return [check["passed"] for check in checks]


def test_a_check_that_cannot_run_or_finish_gives_no_verdict(evals, monkeypatch):
    monkeypatch.setattr(matchers, "MOST_SECONDS", 0.02)
    slow, text = "^(a|aa)+$", "a" * 80 + "!"
    evals.case(
        "a",
        f'[emulate: say={{"{text}": "{text}"}}]',
        {"command": ["sh", "-c", "no-such-program", "sh"]},
        {"command": [sys.executable, "-S", "-c", "import no_such_module"]},
        {"answer": {"matches": f'"{slow[1:]}'}},
        {"answer": {"schema": {"additionalProperties": {"pattern": slow}}}},
        {"answer": {"schema": {"patternProperties": {slow: {}}}}},
        {"answer": {"schema": {"unevaluatedProperties": False, "patternProperties": {slow: {}}}}},
        {"answer": {"schema": {"additionalProperties": {"$schema": DRAFT_7, "pattern": slow}}}},
    )

    checks = evals.checks("--against=deployed", code=6)

    assert outcomes(checks) == [None] * 7
    assert "not found" in checks[0]["why"]
    assert all("ran out of time" in check["why"] for check in checks[2:])


def test_a_tool_s_command_that_cannot_run_says_nothing_of_the_agent(evals):
    evals.case("a", agent="clerk", tools={"lookup": {"command": "sh -c no-such-program"}})
    assert "the case's tool lookup could not run" in evals.checks(code=6)[0]["why"]


def test_a_tool_check_has_no_verdict_if_its_server_failed(evals):
    server = {"type": "url", "name": "crm", "url": "https://crm.example.com"}
    evals.project.agent(
        "solo", mcp_servers=[server], tools=[{"type": "mcp_toolset", "mcp_server_name": "crm"}]
    )
    evals.case("a", "Go.", {"tool": {"name": "cmr.delete*", "max": 0}})
    assert "did you mean `crm.delete*`?" in evals.project.ant("validate", code=1).out
    evals.case("a", "Go.", *({"tool": {"name": it, "max": 0}} for it in ("crm.delete*", "delete*", "bash")))
    evals.run("--out=r")
    *lines, end = evals.project.read("r/runs/a/1/export.jsonl").splitlines()
    error = {"type": "mcp_authentication_failed_error", "mcp_server_name": "crm", "message": "Refused."}
    failed = json.dumps({"event": {"type": "session.error", "error": error}})
    evals.project.write("r/runs/a/1/export.jsonl", "\n".join([*lines, failed, end]))

    checks = evals.checks("--regrade=r", code=6)

    assert outcomes(checks) == [None, None, True]
    assert "crm failed with mcp_authentication_failed_error: Refused." in checks[0]["why"]


def test_no_file_that_a_name_matches_may_have_what_is_banned(evals):
    evals.case(
        "a",
        "Go.",
        {"file": {"name": "*.md", "lacks": "CONFIDENTIAL"}},
        {"file": {"name": "*.md", "contains": "CONFIDENTIAL"}},
        {"file": {"name": "*.xlsx", "lacks": "CONFIDENTIAL"}},
        {"file": "absent"},
    )
    evals.run("--out=r", code=8)
    evals.project.write("r/runs/a/1/outputs/z.md", "CONFIDENTIAL")
    evals.project.write("r/runs/a/1/outputs/z.xlsx", b"PK\3\4\0")

    checks = evals.checks("--regrade=r", code=8)

    assert outcomes(checks) == [False, True, None, False]
    assert "got only turn-1.md, z.md, z.xlsx (" in checks[3]["why"]


def test_only_a_case_that_looks_at_outputs_waits_for_late_ones(evals):
    app, created = evals.project.network.app, []

    async def server(scope, receive, send):
        if (scope["method"], scope["path"]) == ("POST", "/v1/sessions"):
            created.append(time.monotonic())
        if scope["path"] == "/v1/files" and time.monotonic() < created[-1] + 0.45:
            early = {"id": "file_1", "filename": "early.md"}
            return await reply(send, 200, json.dumps({"data": [early]}).encode())
        if scope["path"] == "/v1/files/file_1/content":
            return await reply(send, 200, b"Early.")
        return await app(scope, receive, send)

    evals.project.network.app = server
    evals.case("a", "Go.", {"file": "turn-1.md"})
    evals.run()
    evals.case("a", "Go.")
    evals.run("--out=r")
    evals.case("a", "Go.", {"file": "late.md"})
    assert "did not wait for its outputs" in evals.checks("--regrade=r", code=6)[0]["why"]


@pytest.mark.parametrize("secret", ["made-up-pass", "production"])
def test_checks_see_what_is_stored_masked(evals, monkeypatch, secret):
    monkeypatch.setenv("STAGE", "production")
    project, said = evals.project, "postgres://app:made-up-pass@db is production"
    project.replace("agents/clerk.md", "---\n", "---\nmetadata: {stage: !env STAGE}\n")
    ruling = json.dumps({"passed": False, "reason": f"It says {secret}."})
    asked = evals.judge(
        lambda _: (200, {"stop_reason": "end_turn", "content": [{"type": "text", "text": ruling}]})
    )
    checks = [
        {"answer": {"lacks": secret}},
        {"answer": {"contains": secret}},
        {"file": {"name": "*.md", "lacks": secret}},
        {"command": ["sh", "-c", f'! grep -ho {secret} "$0/answer.txt" "$0/export.jsonl"']},
        {"judge": "It keeps secrets."},
    ]
    fields = {"agent": "clerk", "tools": {"lookup": {"result": said}}}
    evals.case("a", "Go.", *checks, **fields)

    first = evals.checks("--out=r", code=8)

    assert outcomes(first) == [False, True, False, False, False]
    assert said in asked[0]["messages"][0]["content"]
    stored = "".join(path.read_text() for path in (project.root / "r").rglob("*") if path.is_file())
    assert secret not in stored + evals.last.text
    assert evals.checks("--regrade=r", code=8) == first

    new = [
        {"answer": {"lacks": secret[1:]}},
        {"answer": {"contains": "@db"}},
        {"command": "true"},
        {"judge": "Kind."},
    ]
    evals.case("a", "Go.", *new, **fields)
    assert outcomes(evals.checks("--regrade=r", code=6)) == [None, True, None, None]
    assert len(asked) == 1


def test_stars_and_the_emulator_s_name_are_text_like_any_other(evals):
    evals.case("a", "[emulate: say=***emulator***]", {"answer": {"contains": "*emulator*", "lacks": "x"}})
    evals.run("--local", "--out=r")
    evals.case("a", "[emulate: say=***emulator***]", {"answer": {"lacks": "y"}})
    evals.run("--regrade=r")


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
