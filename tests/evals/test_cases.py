"""Reading cases and rows, and what `validate` says of them."""

import pytest

from ant_cli.evals.suite import read_suite
from ant_cli.project.layout import find_layout

AGENT = "agent: ../agents/lead.md\n"
CHECKS = "checks: [answer: {contains: x}]\n"


@pytest.fixture
def files(project):
    tool = {"type": "custom", "name": "lookup", "description": "Looks.", "input_schema": {"type": "object"}}
    project.agent("lead", tools=[tool])
    project.agent("other")
    project.resource("environments/box.yaml", name="box")
    return project


def read(project):
    suite = read_suite(find_layout(project.root), project.root, ["evals"])
    assert suite.problems == []
    return suite.cases


MISTAKES = [
    ("budgett: 1", "did you mean `budget`?"),
    ("budget: 0", "`budget` is not an amount"),
    ("budget: 0.001", "`budget` is not an amount"),
    ("runs: 0", "from 1 to 1,000"),
    ("runs: 1.5", "whole number"),
    ("pass: 4", "from 1 to 3 give one in that range"),
    ("timeout: soon", "write it like 90"),
    ("environment: ../agents/lead.md", "names an agent"),
    ("files: [./missing.csv]", "does not exist"),
    ("rubric: ../agents", "one file"),
    ("repo: https://me:hunter22@github.com/a/b", "with no token in it"),
    ("tools: {lookup: {result: a, command: 'true'}}", "keep one"),
    ("tools: {lookup: {command: ./missing}}", "was not found"),
    ("tools: {lookup: {command: ./a.md}}", "not executable"),
    ("tools: {lookup: {result: !env KEY}}", "cannot come from `!env`"),
    ("checks: [anser: {contains: x}]", "did you mean `answer`?"),
    ("checks: [{answer: {contains: x}, cost: 1}]", "two checks"),
    ("checks: [answer: shipped]", "write `{contains: …}`; its keys are"),
    ("checks: [answer: {}]", "needs `contains`"),
    ("checks: [answer: {contains: ''}]", "is blank"),
    ("checks: [answer: {lacks: }]", "is blank"),
    ("checks: [answer: {contains: 0123}]", "put quotes around it"),
    ("checks: [answer: {matches: '('}]", "not a regular expression"),
    ("checks: [answer: {schema: {type: obj}}]", "not a JSON Schema"),
    ("checks: [answer: {schema: {$ref: 'other.json'}}]", "is not within it"),
    ("checks: [tool: {name: bash, min: 2, max: 1}]", "can never pass"),
    ("checks: [tool: {name: bash, min: 0}]", "can never fail"),
    ("checks: [thread: {agent: ../agents/led.md}]", "did you mean ../agents/lead.md?"),
    ("checks: [judge: {criteria: Kind., sees: all}]", "`answer` or `transcript`"),
]


def test_every_mistake_is_one_error_at_its_line(files):
    files.write("evals/a.md", "Notes, which are no program.")
    for number, (line, _) in enumerate(MISTAKES):
        files.write(
            f"evals/{number}.md", f"---\n{AGENT}{line}\n{'' if 'checks' in line else CHECKS}---\nGo.\n"
        )

    result = files.ant("validate", "--format=json", code=1)

    for number, (line, said) in enumerate(MISTAKES):
        [problem] = (it for it in result.json()["problems"] if it["file"] == f"evals/{number}.md")
        assert (problem["severity"], problem["line"]) == ("error", 3), line
        assert said in f"{problem['message']} {problem['remedy']}"
    assert "hunter22" not in result.text


BROKEN = [
    (f"---\n{CHECKS}---\nGo.", "needs `agent`"),
    (f"---\n{AGENT}{CHECKS}---\n", "has no message"),
    (f"---\n{AGENT}{CHECKS}Go.", "never closed"),
    (f"# A title\n---\n{AGENT}{CHECKS}---\nGo.", "starts with frontmatter"),
    (f"---\n{AGENT}{CHECKS}---\nCafé".encode("latin-1"), "not UTF-8"),
]


def test_a_broken_case_is_not_passed_over(files):
    for content, said in BROKEN:
        files.write("evals/a.md", content)
        assert said in files.ant("eval", "--dry-run", code=1).err


DOUBTFUL = [
    ("checks: [tool: {name: lookpu, max: 0}]", "did you mean `lookup`?"),
    ("checks: [tool: {name: bash, agent: ../agents/other.md, max: 0}]", "not in this case's team"),
    (f"{CHECKS}tools: {{lokup: {{result: x}}}}", "did you mean `lookup`?"),
    ("runs: 1", "has no checks"),
    (f"{CHECKS}allow: [bsh]", "did you mean `bash`?"),
    ("checks: [answer: {lacks: '{{item}}'}]", "has no rows, so its checks look for {{item}} itself"),
]


def test_a_check_that_could_never_fail_gets_a_warning(files):
    for line, said in DOUBTFUL:
        files.write("evals/a.md", f"---\n{AGENT}$comment: Ignored.\n{line}\n---\nGo.\n")
        assert said in files.ant("validate").out
        assert said in files.ant("eval", "--dry-run").err


def test_cases_rows_and_results_are_never_taken_for_resources(files):
    files.write("evals/agent-routing.md", f"---\n{AGENT}{CHECKS}rows: agent-rows.yaml\n---\nGo.\n")
    files.write("evals/agent-rows.yaml", "- {model: a}\n")
    files.write("evals/deployment-check.md", f"---\n{AGENT}budget: 1\n{CHECKS}---\nGo.\n")
    files.write("evals/README.md", "Write `checks:` like this:\n\nchecks: []\n")
    files.ant("eval", "--yes", "--runs=1", "--out=evals/baseline", code=8)
    for name in ("SKILL.md", "agents/made.md", "case.md"):
        files.write(f"evals/baseline/runs/x/1/outputs/{name}", f"---\nmodel: m\n{CHECKS}---\nBy an agent.")

    checked = files.ant("validate")

    assert checked.err == "Checked 3 resources and 2 cases: 2 warnings.\n"
    assert "evals/agent-routing.md: warning: the official tool's folder search would take" in checked.out
    assert "is a resource, and not a case" in files.ant("eval", "agents/lead.md", code=1).err
    assert len(files.apply(".", "evals/agent-routing.md").rows("created")) == 3
    assert "and 1 case: 1 warning" in files.ant("validate", "evals/agent-routing.md").err


@pytest.mark.parametrize(
    "check",
    [
        f"judge: {'Long. ' * 30}X",
        f"answer: {{lacks: {'long ' * 30}X}}",
        "file: {name: a, schema: {const: X}}",
    ],
    ids=("criteria", "text", "schema"),
)
def test_any_edit_to_a_check_changes_the_case_s_digest(files, check):
    for name in "XY":
        files.write(f"evals/{name}.md", f"---\n{AGENT}checks: [{check.replace('X', name)}]\n---\nGo.\n")
    assert len({case.digest for case in read(files)}) == 2


ROWS = {
    "rows.jsonl": '\ufeff\r\n{"id": "0123", "price": 1.50, "text": "a.(b \\"{{id}}\\""}\r\n\r\n',
    "rows.yaml": '\ufeff# Tickets\r\n- id: 0123\r\n  price: 1.50\r\n  text: a.(b "{{id}}"\r\n',
}


@pytest.mark.parametrize("name", ROWS)
def test_a_row_s_value_stays_the_text_that_was_written(files, name):
    files.write(f"evals/{name}", ROWS[name].encode())
    fields = """\
tools: {lookup: {result: {note: "{{text}}"}}}
checks:
  - answer: {matches: "^{{text}}$"}
  - command: echo {{text}}
  - cost: {max: "{{price}}"}
"""
    files.write(
        "evals/a.md", f"---\n{AGENT}rows: {name}\n{fields}---\n{{{{ id }}}} {{{{price}}}} {{{{text}}}}\n"
    )

    [case] = read(files)

    text = 'a.(b "{{id}}"'
    assert (case.name, case.message) == ("a[0123]", f"0123 1.50 {text}")
    assert case.tools["lookup"].result == '{"note": "a.(b \\"{{id}}\\""}'
    [pattern] = case.checks[0].tests.matches
    assert pattern.search(text)
    assert not pattern.search(text.replace(".", "x"))
    assert (case.checks[1].argv, case.checks[2].most_cents) == (("echo", text), 150)


BAD_ROWS = [
    ("r.jsonl", '{"order": 1}\n{"ordr": 2}\n', "r.jsonl:2: error: the case uses {{order}}"),
    ("r.jsonl", '{"order": 1}\n{"order": 2},\n', "r.jsonl:2:13: error: invalid JSON"),
    ("r.jsonl", '{"order": 1}\n[2]\n', "r.jsonl:2: error: a row is a mapping"),
    ("r.jsonl", "[" * 100_000, "nested too deep"),
    ("r.jsonl", "\n", "there are no rows"),
    ("r.yaml", "order: 1\n", "the rows are a list"),
    ("r.yaml", "- order: 1\n---\n- order: 2\n", "several YAML documents"),
    ("r.csv", "order\n1\n", "save them as JSON Lines"),
]


def test_a_bad_row_is_named(files):
    for name, content, said in BAD_ROWS:
        files.write(f"evals/{name}", content)
        files.write("evals/a.md", f"---\n{AGENT}{CHECKS}rows: {name}\n---\nOrder {{{{order}}}}.\n")
        assert said in files.ant("validate", code=1).out
