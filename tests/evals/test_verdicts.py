"""Passing, failing and having no verdict; alone, in a comparison, and graded again."""

import json
import re
import shutil

from tests.support.network import until
from tests.support.workspace import REPOSITORY

SAYS_YES = {"answer": {"contains": "yes"}}


def test_the_sample_passes_on_the_emulator_and_skips_its_judge(project):
    shutil.copytree(REPOSITORY / "samples/support-triage", project.root, dirs_exist_ok=True)
    assert project.ant("validate", "--strict").out == ""

    results = project.ant("eval", "--local", "--runs=1", "--format=json").json()

    checks = [check for case in results["cases"] for check in case["runs"][0]["checks"]]
    judged = {(check["passed"], check["skipped"]) for check in checks if check["check"].startswith("judge")}
    assert judged == {(None, True)}
    [stored] = project.root.glob(".ant/evals/*/results.json")
    assert json.loads(stored.read_text()) == results
    assert project.ant("eval", f"--regrade={stored.parent}", "--format=json").json() == results
    assert project.network.requests == []


def test_only_the_agent_s_own_doing_is_a_failure(evals):
    evals.project.write("evals/rubric.md", "It is polite.")
    for name in ("refusal", "failure", "terminate", "billing-error", "retry"):
        evals.case(name, f"Go. [emulate: {name}]")
    evals.case("budget", "Go. [emulate: steps=9]", agent="lead", budget=0.01)
    evals.case("timeout", "Go. [emulate: slow]", timeout=0.3)
    evals.case("met", rubric="rubric.md")
    evals.case("unmet", "Go. [emulate: unsatisfied]", rubric="rubric.md")

    assert evals.verdicts(code=8) == {
        **dict.fromkeys(("retry", "met"), "pass"),
        **dict.fromkeys(("refusal", "budget", "timeout", "unmet"), "fail"),
        **dict.fromkeys(("failure", "terminate", "billing-error"), "none"),
    }
    summary = evals.results["summary"]["cases"]
    assert (summary["pass_rate"], summary["no_verdict"]) == (2 / 6, 3)
    assert all(session["status"] != "running" for session in evals.project.listed("sessions"))


def add_error(evals, agent, kind, retry):
    """To the end of the stored run, in that agent's thread."""
    lines = evals.project.read("r/runs/a/1/export.jsonl").splitlines()
    thread = next(it["thread_id"] for it in map(json.loads, lines) if it.get("agent") == agent)
    error = {"type": kind, "message": "Busy.", "retry_status": {"type": retry}}
    lines.insert(-1, json.dumps({"thread_id": thread, "event": {"type": "session.error", "error": error}}))
    evals.project.write("r/runs/a/1/export.jsonl", "\n".join(lines))


def test_a_subagent_that_the_platform_failed_leaves_no_verdict(evals):
    evals.case("a", agent="lead")
    evals.run("--out=r")
    add_error(evals, "Clerk", "mcp_connection_failed_error", "exhausted")
    evals.run("--regrade=r")
    add_error(evals, "Clerk", "model_overloaded_error", "exhausted")

    [check] = evals.checks("--regrade=r", code=6)

    assert check["why"].startswith("the platform failed with model_overloaded_error: Busy. (Clerk")


def test_time_that_the_platform_lost_is_no_failure(evals):
    evals.case("a", "Go. [emulate: slow]", timeout=0.3)
    evals.run("--out=r", code=8)
    add_error(evals, "Solo", "model_overloaded_error", "retrying")
    assert "the platform was retrying" in evals.checks("--regrade=r", code=6)[0]["why"]

    async def unreadable_until_interrupted(seen):
        if seen.method == "GET" and seen.path.endswith(("/events", "/stream")):
            await until(lambda: evals.project.network.seen("POST .*/events"))

    evals.case("a", timeout=0.5)
    evals.project.network.requests.clear()
    evals.project.network.before = unreadable_until_interrupted
    assert evals.verdicts() == {"a": "pass"}


def test_a_refused_create_has_no_verdict_and_a_case_may_not_need_it(evals):
    evals.case("a", runs=3, **{"pass": 2})
    evals.project.network.fail("POST /v1/sessions", 403)
    assert sorted(run["verdict"] for run in evals.run()["a"]["runs"]) == ["none", "pass", "pass"]


def test_a_comparison_interleaves_its_runs_and_fails_only_for_what_got_worse(evals):
    project = evals.project
    project.agent("solo", "[emulate: say=yes]", name="Solo")
    project.apply()
    project.agent("solo", "[emulate: say=no]", name="Solo")
    project.agent("fresh")
    evals.case("better", "Go.", {"answer": {"contains": "no"}}, runs=2)
    evals.case("worse", "Go.", SAYS_YES, tags=["t"], runs=2)
    evals.case("new", "Go.", SAYS_YES, agent="fresh")
    evals.case("never", "Go.", {"answer": {"contains": "maybe"}})
    lock, deployed = project.read("claude-lock.json"), project.stored("agents/solo.md")

    cases = evals.run("--against=deployed", "--concurrency=1", code=8)

    shifts = {
        name: (case["baseline"] and case["baseline"]["verdict"], case["verdict"])
        for name, case in cases.items()
    }
    assert shifts == {
        "better": ("fail", "pass"),
        "worse": ("pass", "fail"),
        "never": ("fail", "fail"),
        "new": (None, "fail"),
    }
    order = [
        (create["title"].split()[-1], create["agent"]["id"] == deployed["id"]) for create in evals.creates
    ]
    assert order[:4] == [("better", False), ("better", True), ("never", True), ("never", False)]
    assert re.search(r"agents/solo.md +update.*say=.*yes.*no", " ".join(evals.results["changes"]))
    assert evals.results["cost_cents"] == sum(
        int(session["usage"]["list_cost"]["amount"]) for session in project.listed("sessions")
    )
    assert (project.read("claude-lock.json"), project.stored("agents/solo.md"), evals.drafts) == (
        lock,
        deployed,
        [],
    )
    evals.run("--against=deployed", "evals/never.md")
    first_time = project.ant("eval", "--yes", "--against=deployed", "evals/new.md", code=8)
    assert "No case has a baseline; 0 passed and 1 failed." in first_time.out
    assert evals.verdicts("--deployed", "--tag=t") == {"worse": "pass"}


def test_an_earlier_eval_is_a_baseline_even_without_its_runs(evals):
    evals.project.agent("solo", "[emulate: say=yes]")
    evals.case("a", "Go.", SAYS_YES, runs=3)
    evals.run("--out=before")
    evals.project.agent("solo", "[emulate: say=no]")

    [before, _, _] = evals.run("--against=before", "--out=after", code=8)["a"]["baseline"]["runs"]

    assert len(evals.creates) == 3 + 3 + 20
    assert evals.results["changes"] == ["~ ./agents/solo.md"]
    assert (evals.project.root / "after" / before["folder"] / "export.jsonl").exists()
    evals.project.write("kept/results.json", evals.project.read("before/results.json"))
    assert evals.run("--against=kept", code=8)["a"]["shift"] == "worse"
    evals.case("a", "Go.", {"answer": {"contains": "no"}})
    assert evals.run("--regrade=after")["a"]["shift"] == "better"


def test_regrading_needs_no_server_and_knows_a_moved_agent(evals, monkeypatch):
    evals.case("a", agent="lead")
    evals.run("--out=r")
    evals.project.ant("mv", "agents/reviewer.md", "agents/checker.md")
    evals.case(
        "a", "Go on.", {"tool": {"name": "bash", "agent": "../agents/checker.md", "max": 0}}, agent="lead"
    )
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    evals.project.network.requests.clear()

    assert evals.verdicts("--regrade=r", "--out=copy", code=8) == {"a": "fail"}

    assert evals.project.network.requests == []
    assert "were given another message" in evals.last.err
    assert json.loads(evals.project.read("r/results.json"))["verdict"] == "pass"


def test_a_regrade_keeps_the_cases_that_it_leaves_out_or_cannot_reach(evals):
    evals.case("a")
    evals.case("b", "Go.", {"answer": {"contains": "never said"}})
    first = evals.run("--out=r", code=8)
    cost = evals.results["cost_cents"]
    assert evals.run("--regrade=r", "evals/a.md", code=8) == first

    shutil.rmtree(evals.project.root / "r/runs")

    for _ in range(2):
        assert (evals.run("--regrade=r", code=8), evals.results["cost_cents"]) == (first, cost)
    assert "the earlier verdicts stand for a" in evals.last.err


def test_what_is_deployed_is_what_the_server_has(evals):
    evals.case("a", "Go.", {"answer": {"contains": "edited"}}, strict=True)
    evals.project.change_on_server("agents/solo.md", system="[emulate: say=edited]")

    assert evals.verdicts("--deployed") == {"a": "pass"}
    assert "edited on the server" in evals.last.err
    case = evals.run("--against=deployed", code=8)["a"]
    assert (case["verdict"], case["baseline"]["verdict"], evals.drafts) == ("fail", "pass", [])


def test_what_is_kept_beside_an_export_is_made_again_if_it_is_damaged(evals):
    evals.case("a", agent="lead")
    first = evals.run("--out=r")
    assert evals.run("--regrade=r") == first
    for name in ("facts", "trace"):
        path = f"r/runs/a/1/{name}.json"
        evals.project.write(path, evals.project.read(path)[:-9])

    assert evals.run("--regrade=r") == first


UNUSABLE = [
    ("results.json", '{"format_version": 2}', "--against=r", "upgrade ant"),
    ("results.json", '{"format_version": 1, "cases": [{}]}', "--against=r", "not an eval's results"),
    ("ant-eval.json", "{", "--resume=r", "damaged"),
    ("ant-eval.json", '{"format_version": 1, "runs": 3}', "--regrade=r", "damaged"),
    ("ant-eval.json", '{"format_version": 1, "runs": {"a": "3"}}', "--regrade=r", "damaged"),
    ("ant-eval.json", '{"format_version": 1, "runs": {"a": 0}}', "--regrade=r", "damaged"),
    ("ant-eval.json", '{"format_version": 1, "max_cost_cents": "5"}', "--resume=r", "damaged"),
    ("notes.txt", "", "--regrade=r", "not an eval's results folder"),
    ("ant-eval.json", "", "--out=r/runs/copy", "inside an earlier eval"),
    ("notes.txt", "", "--out=r", "not an empty folder"),
]


def test_a_folder_that_cannot_be_used_is_refused_before_any_request(evals):
    evals.case("a")
    for name, content, flag, said in UNUSABLE:
        evals.project.write(f"r/{name}", content)
        assert said in evals.project.ant("eval", "--yes", flag, code=1).err
        evals.project.delete(f"r/{name}")
    assert evals.project.network.requests == []
