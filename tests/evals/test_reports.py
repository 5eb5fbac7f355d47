"""The reports, each read by a real parser, with an agent that says what it should not."""

import json

import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from ant_cli.evals.results import Attempts, CaseResult, CheckResult, Results, RunResult, Verdict
from ant_cli.views.evals.reports import as_markdown

HOSTILE = "</script><img src=x onerror=alert(1)> ``` @everyone [bold]| ]]> \x1b[2J\uffff"
NAME = "<b>`@a|b`"


@pytest.fixture
def report(evals):
    """Of a comparison in which one case is worse, one passes and one has no verdict."""
    evals.project.agent("clerk", "[emulate: say=fine]")
    evals.project.apply()
    evals.project.replace("agents/clerk.md", "[emulate: say=fine]", "[emulate: say=<i>]")
    evals.case(NAME, "Go.", {"answer": {"contains": "fine"}}, agent="clerk")
    evals.case("steady")
    evals.case("undecided", "Go. [emulate: failure]")
    evals.run("--against=deployed", "--out=r", code=8)
    [export] = evals.project.root.glob("r/runs/b-a-b*/1/export.jsonl")
    export.write_text(export.read_text().replace('"text":"<i>"', f'"text":{json.dumps(HOSTILE)}'))
    return lambda form: evals.project.ant("eval", "--regrade=r", f"--format={form}", code=8).out


def test_agent_text_stays_text_at_a_terminal_in_markdown_and_in_junit(report):
    text = report("text")
    verdict, _, first, *_ = text.lstrip().splitlines()
    assert verdict == "1 case is worse than what is deployed."
    assert first.startswith(f"✗ {NAME}  worse: passed 0 of 1, then 0 of 10 more (deployed: passed 1 of 1,")
    assert (text.count(NAME), text.count("steady")) == (1, 1)
    assert "[bold]| ]]> \\x1b[2J" in text
    assert "1 of 2 cases passed, 50%; 1 with no verdict" in text
    assert "interval" not in text
    assert "p =" not in text

    tokens = MarkdownIt("commonmark").enable("table").parse(report("markdown"))
    parts = [part for token in tokens for part in token.children or [token]]
    assert {part.type for part in parts if "@" in part.content} == {"fence", "code_inline"}
    assert NAME in [part.content for part in parts if part.type == "code_inline"]

    [suite] = JUnitXml.fromstring(report("junit").encode())
    outcomes = {test.name: list(map(type, test.result)) for test in suite}
    assert outcomes == {NAME: [Failure], "steady": [], "undecided": [Error]}
    assert (suite.tests, suite.failures, suite.errors) == (3, 1, 1)
    assert "</script><img src=x" in next(iter(suite)).result[0].message


def test_markdown_fits_a_pull_request_comment():
    def case(number):
        run = RunResult(
            Verdict.FAIL if number % 2 else Verdict.PASS,
            [CheckResult("é" * 200, False, "y" * 500, caveat="z")],
        )
        return CaseResult(f"{number}{'n' * 200}", Attempts([run], 1))

    markdown = as_markdown(Results(list(map(case, range(2000))), 0, "working tree", changes=["x" * 99] * 999))

    assert len(markdown) < 65_536
    assert "more cases" in markdown


def test_results_hold_no_secret(evals, monkeypatch):
    secrets = {
        "MCP_URL": "https://mcp.example.com/quiet-path",
        "REPO_TOKEN": "plain-repo-token",
        "RULE": "old-house-rule",
        "PIN": "z#7",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    project, pasted = evals.project, "ghp_" + "a1" * 18
    project.resource(
        "environments/box.yaml", name="box", config={"type": "cloud", "networking": {"type": "unrestricted"}}
    )
    servers = "mcp_servers: [{type: url, name: m, url: !env MCP_URL}]\n"
    servers += "tools: [{type: mcp_toolset, mcp_server_name: m}]\nsystem: !env PIN"
    project.write("agents/solo.md", f"---\nmodel: claude-opus-5-5\n{servers}\ndescription: !env RULE\n---\n")
    project.apply()
    monkeypatch.setenv("RULE", "new-house-rule")
    repo = {"url": "https://github.com/a/b#main", "token_env": "REPO_TOKEN"}
    project.write("evals/leak.sh", f"echo the-test-key $REPO_TOKEN $RULE {pasted}")
    tools = {"lookup": {"command": "sh leak.sh"}}
    evals.case("a", "Go.", {"answer": {"contains": "absent"}}, repo=repo)
    evals.case("b", "Follow new-house-rule.", {"answer": {"lacks": "returned"}}, agent="clerk", tools=tools)

    evals.run("--against=deployed", "--out=r")

    stored = "".join(path.read_text() for path in (project.root / "r").rglob("*") if path.is_file())
    assert "plain-repo-token" in json.dumps(evals.creates)
    assert "lookup returned: *** *** *** ghp_***" in project.read("r/runs/b/1/outputs/turn-1.md")
    hidden = (*secrets.values(), "new-house-rule", "the-test-key", pasted)
    assert [secret for secret in hidden if secret in stored + evals.last.text] == []

    evals.judge(lambda request: (400, {"error": {"message": "the-test-key is no good"}}))
    across_the_cut = {"command": ["sh", "-c", f"echo {'x' * 90} $REPO_TOKEN $RULE; exit 1"]}
    evals.case("a", "Go.", across_the_cut, {"judge": "Kind."}, repo=repo)
    printed, repeated = evals.run("--regrade=r")["a"]["runs"][0]["checks"]
    assert 'x *** ***"' in printed["why"]
    assert "*** is no good" in repeated["why"]


def test_checks_with_one_label_are_counted_apart_and_an_unknown_figure_has_no_arrow():
    checks = [CheckResult("answer fits the schema", False, why) for why in ("first", "second")]
    failing = Attempts([RunResult(Verdict.FAIL, checks, cost_cents=4)] * 2, 2)
    undecided = Attempts([RunResult(Verdict.NONE, [])], 1)

    markdown = as_markdown(Results([CaseResult("a", failing, undecided)], 8, "working tree", "deployed"))

    assert markdown.count("(in 2 of 2 runs)") == 2
    assert "| ? → 0/2 | $0.04 | - | - |" in markdown


def test_means_and_a_count_of_runs_are_mentioned_only_if_a_case_ran_more_than_once(evals):
    evals.case("a")

    once, twice = (evals.project.ant("eval", "--yes", f"--runs={runs}").out for runs in (1, 2))

    assert [said in once for said in ("means for a run", "\nRuns ")] == [False, False]
    assert [said in twice for said in ("means for a run", "\nRuns ")] == [True, True]
