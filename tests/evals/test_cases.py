"""Reading cases and rows, and what `validate` says of them."""

import json
import random

import pytest

from ant_cli.evals.cases import stored_names
from ant_cli.evals.rows import fill, literal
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
    suite = read_suite(find_layout(project.root), project.root, ["evals"], {})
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
    ("repo: https://github.com/a/b#1a2b3c4", "short hash"),
    ("tools: {lookup: {result: a, command: 'true'}}", "keep one"),
    ("tools: {lookup: {command: ./missing}}", "was not found"),
    ("tools: {lookup: {command: ./a.md}}", "not executable"),
    ("tools: {lookup: {result: !env KEY}}", "cannot come from `!env`"),
    ("tools: {lookup: {result: {key: !env KEY}}}", "cannot come from `!env`"),
    ("tools: {lookup: []}", "is blank"),
    ("tools: {lookup: [{result: a}, {result: b}]}", "can then never answer"),
    ("tools: {lookup: {input: 1234, result: a}}", "should be a mapping"),
    ("tools: {lookup: {result: '{{item}}'}}", "no rows to fill {{item}} from"),
    ("turns: [Go.]", "takes the place of the text"),
    ("checks: [any: {cost: 1}]", "should be a list of checks"),
    ("checks: [any: [cost: 1, tool: {name: lookpu, max: 0}]]", "did you mean `lookup`?"),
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
    ("checks: [answer: {schema: {$dynamicRef: '#nowhere'}}]", "is not within it"),
    ("checks: [tool: {name: bash, min: 2, max: 1}]", "can never pass"),
    ("checks: [tool: {name: bash, min: 0}]", "can never fail"),
    ("checks: [thread: {agent: ../agents/led.md}]", "did you mean ../agents/lead.md?"),
    ("checks: [judge: {criteria: Kind., sees: all}]", "`transcript` or `files`"),
    ("checks: [answer: {schema: {requried: [a]}}]", "did you mean `required`?"),
    ("checks: [answer: {schema: {properties: {a: {items: {maximun: 1}}}}}]", "did you mean `maximum`?"),
    ("checks: [answer: {schema: {format: datetime}}]", "did you mean `date-time`?"),
    ("checks: [command: sh missing.sh]", "`missing.sh`, which was not found"),
    ("checks: [tool: {name: lookpu, max: 0}]", "did you mean `lookup`?"),
    ("checks: [tool: {name: bash, agent: ../agents/other.md, max: 0}]", "not in this case's team"),
    ("checks: [cost: {max: 1, agent: ../agents/other.md}]", "not in this case's team"),
    ("checks: [answer: {lacks: '{{item}}'}]", "no rows to fill {{item}} from"),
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
    (f"---\n{AGENT}---\nGo.", "has no checks"),
    (f"---\n{AGENT}checks: [tool: {{name: lookpu, max: 0}}]\n---\nGo.", "did you mean `lookup`?"),
    (f"---\n{CHECKS}---\nGo.", "needs `agent`"),
    (f"---\n{AGENT}{CHECKS}---\n", "has no message"),
    (f"---\n{AGENT}{CHECKS}---\n\nGo {{{{x}}}}.", "a.md:6: error: the case has no rows to fill {{x}}"),
    (f"---\n{AGENT}{CHECKS}turns: ['{{{{x}}}}']\n---\n", "no rows to fill {{x}}"),
    (f"---\n{AGENT}turns: [Go.]\n---\n", "has no checks"),
    (f"---\n{AGENT}{CHECKS}turns: [{'Go., ' * 101}]\n---\n", "has 101, and takes from 1 to 100"),
    (f"---\n{AGENT}{CHECKS}turns: [mesage: Go.]\n---\n", "did you mean `message`?"),
    (f"---\n{AGENT}turns: [{{message: Go., checks: [file: a]}}]\n---\n", "cannot look at one turn"),
    (f"---\n{AGENT}{CHECKS}Go.", "never closed"),
    (f"# A title\n---\n{AGENT}{CHECKS}---\nGo.", "starts with frontmatter"),
    (f"---\n{AGENT}{CHECKS}---\nCafé".encode("latin-1"), "not UTF-8"),
]


def test_a_broken_case_is_not_passed_over(files):
    for content, said in BROKEN:
        files.write("evals/a.md", content)
        assert said in files.ant("eval", "--dry-run", code=1).err


DOUBTFUL = [
    ("checks: [tool: lookpu]", "did you mean `lookup`?"),
    ("checks: [thread: ../agents/other.md]", "not in this case's team"),
    (f"{CHECKS}tools: {{lokup: {{result: x}}}}", "did you mean `lookup`?"),
    (f"{CHECKS}allow: [bsh]", "did you mean `bash`?"),
]


def test_a_name_that_the_team_lacks_gets_a_warning_if_no_pass_can_come_of_it(files):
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
    assert (case.name, case.messages[0].text) == ("a[0123]", f"0123 1.50 {text}")
    assert case.tools["lookup"][0].result == '{"note": "a.(b \\"{{id}}\\""}'
    tests = case.checks[0].tests
    assert [tests.find(it, is_masked=False).passed for it in (text, text.replace(".", "x"))] == [True, False]
    assert (case.checks[1].argv, case.checks[2].most_cents) == (("echo", text), 150)


SHEETS = {
    "clean.csv": 'id,text,note\n007,"Où, ""ça""\nest?",\n8,a;b,x\n',
    "excel.csv": '\ufeffsep=;\r\nID; Text ;note\r\n007;"Où, ""ça""\r\nest?";\r\n;;\r\n8;"a;b";x\r\n;;\r\n',
    "titled.csv": 'Text,,,\n"Tickets; all, of, them",,,\n\n,id,text,note\n,007,"Où, ""ça""\nest?"\n,8,a;b,x',
    "sheets.tsv": 'id\ttext\tnote\r007\t"Où, ""ça""\rest?"\t\rid\ttext\tnote\r8\ta;b\tx\r',
}


@pytest.mark.parametrize("name", SHEETS)
def test_a_spreadsheet_gives_the_same_cases_however_it_was_saved(files, name):
    files.write(f"evals/{name}", SHEETS[name].encode())
    files.write("evals/a.md", f"---\n{AGENT}{CHECKS}rows: {name}\n---\n{{{{text}}}}{{{{note?}}}}\n")
    found = {case.name: case.messages[0].text for case in read(files)}
    assert found == {"a[007]": 'Où, "ça"\nest?', "a[8]": "a;bx"}


def test_any_text_can_be_written_literally(files):
    pieces, chance = ["{", "}", "{{", "}}", '"', "x", "\n", '{{"{{"}}'], random.Random(1)
    for text in ("".join(chance.choices(pieces, k=8)) for _ in range(2000)):
        assert fill(literal(text), None) == text
    written = literal("{{x}}")
    tools = {"lookup": {"input": {"pattern": written, written: 1}, "result": written}}
    files.resource(
        "evals/a.md", "", agent="../agents/lead.md", checks=[{"cost": 1}], turns=[written], tools=tools
    )
    [case] = read(files)
    [entry] = case.tools["lookup"]
    assert (case.messages[0].text, entry.result) == ("{{x}}", "{{x}}")
    assert entry.input == {"pattern": "{{x}}", "{{x}}": 1}


def with_rows(project, rows, fields=CHECKS, message="Go."):
    project.write("evals/r.jsonl", "\n".join(map(json.dumps, rows)))
    project.write("evals/a.md", f"---\n{AGENT}rows: r.jsonl\n{fields}---\n{message}\n")


def test_a_whole_placeholder_keeps_its_type_and_any_column_can_be_named(files):
    row = {"no": ["a", 7, "{{n}}"], "n": 42, "x": {"team": "t", "y": [5]}, "x.y": "dotted", "Why/$ (é)?": "w"}
    fields = """\
tools: {lookup: {result: {total: "{{n}}", said: "{{n}}!"}}}
checks: [answer: {lacks: ["{{no}}", z], contains: "{{x.team}}", schema: {const: "{{n}}", enum: "{{no}}"}}]
"""
    with_rows(files, [row], fields, '{{x.y}} {{x.y.0}} {{ Why/$ (é)? }} {{"{{"}}n}}')

    [case] = read(files)

    tests = case.checks[0].tests
    assert (tests.lacks, tests.contains) == (("a", "7", "{{n}}", "z"), ("t",))
    assert tests.schema == {"const": 42, "enum": row["no"]}
    assert case.messages[0].text == "dotted 5 w {{n}}"
    assert case.tools["lookup"][0].result == '{"total": 42, "said": "42!"}'


def test_what_an_optional_field_is_missing_from_is_left_out(files):
    fields = """\
checks:
  - answer: {contains: x, lacks: "{{banned?}}"}
  - answer: {lacks: "{{banned?}}"}
  - tool: {name: lookup, max: "{{most?}}"}
"""
    rows = [{"banned": ["b"], "most": 0, "note": " Now."}, {"banned": []}, {"banned": None}, {"banned": ""}]
    with_rows(files, rows, fields, "Go.{{note?}}")

    whole, *others = read(files)

    assert (whole.messages[0].text, len(whole.checks), whole.checks[0].tests.lacks) == ("Go. Now.", 3, ("b",))
    assert {(it.messages[0].text, *(check.label for check in it.checks)) for it in others} == {
        ("Go.", 'answer contains "x"')
    }
    with_rows(files, rows, 'checks: [answer: {lacks: "{{banned?}}"}]\n')
    assert "r.jsonl:2: error: this row leaves nothing to check" in files.ant("validate", code=1).out


def test_a_row_can_leave_out_a_turn_and_its_checks(files):
    fields = 'turns: [{message: "{{hello?}}", checks: [cost: 1]}, {message: Go., checks: [any: [cost: 2]]}]\n'
    with_rows(files, [{"hello": "Hi."}, {"id": 2}], fields, "")
    both, one = read(files)
    assert ([it.turn for it in both.checks], len(one.messages)) == ([1, 2], 1)
    assert [(it.turn, it.options[0].turn) for it in one.checks] == [(1, 1)]


def test_a_row_keeps_its_name_whatever_the_other_rows_are(files):
    rows = [{"id": "one", "q": 1}, {"q": 2}, {"q": 3}]
    with_rows(files, rows, message="{{q}}")
    before = {case.messages[0].text: case.name for case in read(files)}
    with_rows(files, [{"q": 4}, *reversed(rows)], message="{{q}}")

    assert before["1"] == "a[one]"
    assert before.items() < {case.messages[0].text: case.name for case in read(files)}.items()


def test_numbered_rows_in_stored_results_are_matched_by_what_they_held(files):
    with_rows(files, [{"q": "new"}, {"q": "old"}, {"q": "never run"}], message="{{q}}")
    _, old, never_run = cases = read(files)

    # The first is the digest that 0.2 stored for the message "old".
    found = stored_names(
        cases, {"a[1]": "f434060e2cedbb2fc616cdd923a16aba", "a[2]": "of a row that is gone", "a[3]": ""}
    )

    assert found == {old.name: "a[1]", never_run.name: "a[3]"}
    assert old.fits("f434060e2cedbb2fc616cdd923a16aba")


def test_an_edit_to_an_attached_file_is_an_edit_to_the_case(files):
    files.write("evals/a.md", f"---\n{AGENT}{CHECKS}files: in.csv\n---\nGo.\n")
    files.write("evals/in.csv", "1")
    [before] = read(files)
    files.write("evals/in.csv", "2")
    [after] = read(files)

    assert before.fits(before.input_digest)
    assert not after.fits(before.input_digest)
    assert not after.fits(before.digest)


def test_any_topic_can_be_a_folder_of_cases(files):
    for folder in ("evals/vendor", "evals/build", "evals/node_modules", "vendor/evals"):
        files.write(f"{folder}/a.md", f"---\nagent: ../../agents/lead.md\n{CHECKS}---\nGo.\n")
    assert [case.name for case in read(files)] == ["build/a", "vendor/a"]
    assert "2 cases" in files.ant("validate").err


BAD_ROWS = [
    ("r.jsonl", '{"order": null}\n', "write {{order?}} if it is optional"),
    (
        "r.jsonl",
        '{"id": 1}\n\n{"id": "1"}',
        "r.jsonl:3: error: this row has the id 1, as does the one on line 1",
    ),
    ("r.jsonl", '{"order": 1}\n{"order": 1}', "r.jsonl:2: error: this row is the same as the one on line 1"),
    ("r.yaml", "- order: !env HOME\n", "cannot use `!env`"),
    ("r.jsonl", '{"order": 1}\n{"ordr": 2}\n', "r.jsonl:2: error: the case uses {{order}}"),
    ("r.jsonl", '{"order": 1}\n{"order": 2},\n', "r.jsonl:2:13: error: invalid JSON"),
    ("r.jsonl", '{"order": 1}\n[2]\n', "r.jsonl:2: error: a row is a mapping"),
    ("r.jsonl", "[" * 100_000, "nested too deep"),
    ("r.jsonl", "\n", "there are no rows"),
    ("r.yaml", "order: 1\n", "the rows are a list"),
    ("r.yaml", "- order: 1\n---\n- order: 2\n", "several YAML documents"),
    ("r.csv", "id,ordr\n1,2\n", "did you mean `ordr`?"),
    ("r.csv", "order,Order\n1,2\n", "r.csv:1: error: two columns are called order"),
    ("r.csv", 'id,order\n1,"a\nb"\n2,a, b\n', "r.csv:4: error: this row has 3 values, and the header has 2"),
    ("r.csv", 'id,order\n1,"a\n2,b\n', "r.csv:2: error: this row is not valid CSV"),
    ("r.csv", "id,order\n1,2\nTotal,\n", "r.csv:3: error: the case uses {{order}}"),
    ("r.csv", "order\ncafé\n".encode("cp1252"), "r.csv:2: error: the file is not UTF-8"),
    ("r.csv", "order\n" + "".join(f"{n}\n" for n in range(10_001)), "over 10,000 rows"),
    ("r.csv", "x" * (8 * 2**20 + 1), "over the limit of 8 MiB"),
    ("r.xlsx", "order\n1\n", "save them as .csv"),
]


def test_a_bad_row_is_named(files):
    for name, content, said in BAD_ROWS:
        files.write(f"evals/{name}", content)
        files.write("evals/a.md", f"---\n{AGENT}{CHECKS}rows: {name}\n---\nOrder {{{{order}}}}.\n")
        assert said in files.ant("validate", code=1).out


@pytest.mark.parametrize("test", ['lacks: "a {{banned}}"', 'matches: "^(?!.*{{banned}})"'])
def test_a_list_within_a_check_s_text_is_refused(files, test):
    files.write("evals/r.jsonl", '{"id": "one", "banned": ["refund", "voucher"]}')
    files.write("evals/a.md", f"---\n{AGENT}rows: r.jsonl\nchecks: [answer: {{{test}}}]\n---\nGo.\n")
    assert "should be text, and is a list (in row one)" in files.ant("validate", code=1).out
