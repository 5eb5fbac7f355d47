"""`ant sessions to-case`."""

import json
import re
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ant_cli.evals.cases import MAX_TURNS
from ant_cli.evals.suite import read_suite
from ant_cli.ops.evals.case_writer import CaseWriter
from ant_cli.project.layout import find_layout
from ant_cli.redaction import Secrets
from ant_cli.sessions.follow.events import decode
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.inputs import Inputs
from tests.support.workspace import SAVED_SESSION

SESSION = {"id": "sesn_1", "status": "idle", "agent": {"id": "agent_1", "name": "Solo", "version": 1}}
TOKEN = "ghp_" + "a1" * 18
_ids = count()


def event(kind, text=None, **fields):
    content = {} if text is None else {"content": [{"type": "text", "text": text}]}
    return (
        {"id": f"sevt_{next(_ids)}", "type": kind, "processed_at": "2026-03-04T09:30:00Z"} | content | fields
    )


def said(text):
    return event("user.message", text)


def called(given, result, **fields):
    call = event("agent.custom_tool_use", name="lookup", input=given)
    return [call, event("user.custom_tool_result", result, custom_tool_use_id=call["id"], **fields)]


def asked(name, result):
    call = event("agent.tool_use", name=name, input={}, evaluated_permission="ask")
    return [call, event("user.tool_confirmation", tool_use_id=call["id"], result=result)]


def load(root, name="evals/a.md"):
    suite = read_suite(find_layout(root), root, [name], {})
    assert suite.problems == []
    [case] = suite.cases
    return case


@pytest.fixture
def capture(evals):
    def capture(*events, code=0, **session):
        records = [
            {"format": "ant-session-export", "format_version": 1},
            {"session": SESSION | session},
            *({"thread_id": "sesn_1", "event": it} for it in events),
            {"end": {}},
        ]
        evals.project.write("s.jsonl", "\n".join(map(json.dumps, records)).encode())
        return evals.project.ant(
            "sessions", "to-case", "s.jsonl", "--out=evals/a.md", "--expect=Fine.", code=code
        )

    return capture


def sent_to(project, session):
    events = project.ant("sessions", "events", session, "--type=user.*", "--format=json").json()
    return [(it["type"], it.get("content"), it.get("result"), it.get("is_error")) for it in events]


def test_a_replay_is_given_what_the_session_was(evals):
    project = evals.project
    answers = ("--allow=bash", "--tool=lookup=cat")
    project.ant("run", "lead", "Where is order 1234?", "--memory=notes", *answers)
    project.ant("sessions", "resume", "last", "And {{x}}\n---\n77?", *answers)
    [session] = project.listed("sessions")
    project.write("s.jsonl", project.ant("sessions", "export", "last").out)

    printed = project.ant("sessions", "to-case", "last")

    assert project.ant("sessions", "to-case", "s.jsonl").out == printed.out
    assert all("real people wrote" in it for it in (printed.out, printed.err))
    project.write("evals/a.md", printed.out.encode())
    assert "the case has no checks" in project.ant("eval", "--yes", code=1).err
    project.replace("evals/a.md", "# checks:", "runs: 1\nchecks: [{answer: {contains: '77'}}]")
    assert evals.verdicts() == {"a": "pass"}
    replay, _ = project.listed("sessions")
    assert sorted(sent_to(project, replay["id"]), key=str) == sorted(sent_to(project, session["id"]), key=str)
    assert len(sent_to(project, replay["id"])) == 6
    assert [(it["memory_store_id"], it["access"]) for it in replay["resources"]] == [
        (project.id("memory_stores/notes.yaml"), "read_only")
    ]


def test_an_outcome_of_a_draft_is_saved_beside_other_cases_and_overwrites_nothing(evals):
    project = evals.project
    project.write("rubric.md", "It rhymes.\n\nIt is short.")
    project.replace("agents/solo.md", "Work.", "Work well.")
    project.ant("run", "solo", "A poem.", "--draft", "--rubric=rubric.md", "--max-iterations=2")
    command = ("sessions", "to-case", "last", "--out=../evals/poems/a.md", "--expect=It is {{kind}}.")

    assert project.ant(*command, cwd="agents").out == ""

    case = load(project.root, "evals/poems/a.md")
    [outcome] = case.messages
    assert (outcome.text, outcome.rubric, outcome.max_iterations) == (
        "A poem.",
        "It rhymes.\n\nIt is short.",
        2,
    )
    assert (case.agent.key, case.checks[0].criteria) == ("./agents/solo.md", "It is {{kind}}.")
    project.write("evals/poems/a.md", "Mine.")
    assert "the file exists" in project.ant(*command, cwd="agents", code=1).err
    assert project.read("evals/poems/a.md") == "Mine."


def test_what_cannot_be_replayed_is_a_comment_and_a_notice(evals, capture):
    picture = {"type": "image", "source": {}}
    result = capture(
        event("user.message", content=[picture, {"type": "text", "text": "Cut \ud83d"}]),
        *called({"order": "1"}, "packing"),
        *called({"order": "1"}, "shipped"),
        event("agent.custom_tool_use", name="refund", input={}),
        *(*asked("bash", "allow"), *asked("bash", "deny"), *asked("write", "allow")),
        event("user.interrupt"),
        resources=[
            {"type": "file", "file_id": "file_1", "mount_path": "/a.pdf\nstrict: true"},
            {"type": "github_repository", "url": "https://github.com/a/b", "checkout": {"name": "dev"}},
        ],
        usage={"list_cost": {"amount": "120"}},
        stats={"active_seconds": 600},
    )

    comments = " ".join(re.findall(r"^# (.*)", evals.project.read("evals/a.md"), re.MULTILINE))
    for gap in ("image", "U+FFFD", "only the first", "refund", "bash were both", "user.interrupt", "/a.pdf"):
        assert (gap in result.err, gap in comments) == (True, True), gap
    case = load(evals.project.root)
    assert (case.allow, case.strict, case.budget_cents, case.timeout) == (("write",), False, 240, 1200)
    assert [(repo.url, repo.ref) for repo in case.repos] == [("https://github.com/a/b", "dev")]
    assert [entry.result for entry in case.tools["lookup"]] == ["packing"]


def test_an_input_comes_before_those_that_would_fit_its_calls(evals, capture):
    inputs = [{}, {"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}]
    capture(said("Go."), *(it for given in inputs for it in called(given, "no", is_error=True)))
    entries = load(evals.project.root).tools["lookup"]
    assert [(entry.input or {}, entry.is_error) for entry in entries] == [(it, True) for it in inputs[::-1]]


def test_a_replay_has_none_of_the_session_s_credentials_until_it_is_given_them(evals, capture):
    vaults = [f"vlt_{digit * 24}" for digit in "12"]
    told = capture(said("Refund it."), vault_ids=vaults).err
    assert "vaults are left out" in told
    assert not load(evals.project.root).vaults

    evals.project.replace("evals/a.md", "# vaults:", "vaults:")
    assert [vault.key for vault in load(evals.project.root).vaults] == vaults


def test_secrets_are_masked(evals, capture, monkeypatch):
    monkeypatch.setenv("PHRASE", "open-sesame")
    evals.project.replace("agents/solo.md", "model:", "description: !env PHRASE\nmodel:")
    secret = f"open-sesame {TOKEN} https://me:hunter22@example.com/"

    result = capture(
        said(secret),
        *called({"order": "1", "note": secret, "login": {"password": "swordfish"}}, secret),
        event("agent.message", secret),
    )

    shown = evals.project.read("evals/a.md") + result.text
    assert not re.search(f"sesame|{TOKEN}|hunter22|swordfish", shown)
    assert [entry.input for entry in load(evals.project.root).tools["lookup"]] == [{"order": "1"}]


@pytest.mark.parametrize(
    ("events", "refusal"),
    [
        (list, "no message"),
        (lambda: [said("Go.")] * (MAX_TURNS + 1), f"{MAX_TURNS} turns"),
        (lambda: [said("Go."), *called({}, "x" * (2**23 + 1))], "8 MiB"),
        (lambda: [said("Go."), *called({"a": [0] * 200_000}, "x")], "200,000 values"),
    ],
)
def test_what_no_case_can_hold_is_refused(evals, capture, events, refusal):
    assert refusal in capture(*events(), code=1).err
    assert not (evals.project.root / "evals").exists()


def test_a_released_export_of_an_unknown_agent_says_how_to_get_its_file(project):
    result = project.ant("sessions", "to-case", str(SAVED_SESSION))
    assert ("ant import agent_" in result.err, "agent: ../agents/AGENT.md" in result.out) == (True, True)


_ODD = (
    *(
        "---",
        "\n",
        "\n---\n",
        "...",
        "{{x}}",
        "{{",
        "}}",
        "{",
        '{{"{{"}}',
        "no",
        "null",
        "~",
        "010",
        "1e3",
        "a b",
    ),
    *(
        " #",
        ": ",
        "- ",
        "|",
        "'",
        '"',
        "\\",
        " ",
        "\t",
        "\r",
        "\0",
        "\x85",
        "\xa0",
        "\u2028",
        "\u202e",
        "\ufeff",
    ),
    *("!env X", "<<", "<<<<<<< a", "&a", "*a ", "\\ud83d\\ude00", "😀", "pattern", "$ref"),
)
# Not the mask, nor what YAML cannot hold: each of those gets a notice.
_plain = st.text(st.characters(codec="utf-8", max_codepoint=0x10FFEF), max_size=3)
texts = st.lists(st.sampled_from(_ODD) | _plain, max_size=6).map("".join).filter(lambda it: "***" not in it)
messages = texts.filter(str.strip)
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e30, 1e30) | texts
values = st.recursive(
    scalars, lambda it: st.lists(it, max_size=2) | st.dictionaries(texts, it, max_size=2), max_leaves=3
)


@settings(max_examples=150)
@given(
    st.lists(messages, min_size=1, max_size=2),
    st.none() | messages,
    st.dictionaries(texts, values, max_size=2),
    texts,
)
@example(["{{x}}\n---\nno"], None, {"pattern": "{{x}}"}, "")
def test_any_text_is_replayed_as_that_text(prompts, rubric, given_input, result):
    *before, last = prompts
    outcome = event("user.define_outcome", description=last, rubric={"type": "text", "content": rubric})
    raws = [*map(said, before), outcome if rubric else said(last), *called(given_input, result)]
    state, inputs = SessionState(SESSION, []), Inputs()
    inputs.note(state, [decode(state.root, raw) for raw in (*raws, event("agent.message", result))])

    text = CaseWriter(inputs, {}, Secrets()).text("agents/a.md", last)

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "agents").mkdir()
        (root / "agents/a.md").write_text("Work.")
        (root / "a.md").write_bytes(text.encode())
        case = load(root, "a.md")
    [entry] = case.tools["lookup"]
    assert [message.text for message in case.messages] == prompts
    assert (case.messages[-1].rubric or "").strip() == (rubric or "").strip()
    assert (entry.input or {}, entry.result) == (given_input, result)
