"""A run that nobody watches: tool commands, outcomes, resuming, and what goes into the session."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest

from ant_cli.sessions.driver.outputs import safe_names
from tests.support.terminal import wait_until
from tests.support.workspace import ONE_CALL, REPOSITORY, TOOLSET

TWO_CALLS = "[emulate: steps=2]"


def sent(project, kind):
    events = (event for request in project.network.seen("POST .*/events") for event in request.json["events"])
    return [event for event in events if event["type"] == kind]


def created(project):
    return project.network.seen("POST /v1/sessions")[-1].json


def is_gone(pid):
    """An orphan that has been killed can stay listed until it is collected."""
    with os.popen(f"ps -o stat= -p {pid}") as listing:
        return listing.read().strip()[:1] in ("", "Z")


def test_the_samples_script_answers_its_subagents_tool(project):
    shutil.copytree(REPOSITORY / "samples/support-triage", project.root, dirs_exist_ok=True)
    project.apply()
    tool = f"lookup_order={shlex.quote(sys.executable)} scripts/lookup_order.py"

    result = project.ant("run", "lead", "Where is order 1234?", "--tool", tool, "--format=json")

    [answer] = sent(project, "user.custom_tool_result")
    assert json.loads(answer["content"][0]["text"])["status"] == "shipped"
    session = project.ant("sessions", "show", "last", "--format=json").json()
    figures = result.json()
    assert (figures["tool_calls"], figures["cost_cents"]) == (1, int(session["usage"]["list_cost"]["amount"]))
    assert (figures["seconds"] > 0, "warning" in result.err) == (True, False)


def test_a_command_gets_the_input_on_stdin_its_ids_and_no_credential_or_shell(crew):
    crew.write("tool.sh", 'cat; echo "$ANT_SESSION_ID $ANT_CALL_ID [$ANTHROPIC_API_KEY] $1"')

    run = crew.ant("run", "caller", ONE_CALL, "--tool", "lookup=sh tool.sh '$HOME; a b'", "--format=json")

    [answer] = sent(crew, "user.custom_tool_result")
    ids = f"{run.json()['session_id']} {answer['custom_tool_use_id']}"
    assert answer["content"][0]["text"] == f"{{}}\n{ids} [] $HOME; a b\n"


def test_calls_run_side_by_side_and_once_each(crew):
    crew.write("tool.sh", 'echo >> calls; until [ "$(wc -l < calls)" -ge 2 ]; do sleep 0.01; done')
    crew.ant("run", "caller", TWO_CALLS, "--tool", "lookup=sh tool.sh", "--tool-timeout=20")
    assert [answer["is_error"] for answer in sent(crew, "user.custom_tool_result")] == [False, False]
    assert crew.read("calls") == "\n\n"


@pytest.mark.parametrize(
    ("script", "seconds", "said"),
    [
        ("echo first >&2; echo no such order >&2; exit 3", "20", "exited with 3: no such order"),
        ("kill -9 $$", "20", "was killed by signal 9"),
        ("trap '' TERM; wait", "0.5", "timed out after 0.5 s"),
        ("yes", "20", "printed more than 1 MiB"),
    ],
)
def test_a_failing_command_is_an_error_result_and_one_line_and_leaves_no_process(crew, script, seconds, said):
    crew.write("tool.sh", f"sleep 100 & echo $$ $! > pids\n{script}")

    run = crew.ant("run", "caller", ONE_CALL, "--tool", "lookup=sh tool.sh", "--tool-timeout", seconds)

    [answer] = sent(crew, "user.custom_tool_result")
    assert answer["is_error"]
    assert all(part in answer["content"][0]["text"] for part in said.split(": "))
    assert [line for line in run.err.splitlines() if "warning" in line] == [
        f"warning: the command for lookup {said}"
    ]
    wait_until(lambda: all(map(is_gone, crew.read("pids").split())))


def test_a_missing_command_is_an_error_result(crew):
    run = crew.ant("run", "caller", ONE_CALL, "--tool", "lookup=./absent")
    assert "could not be started: No such file or directory: ./absent" in run.err
    assert sent(crew, "user.custom_tool_result")[0]["is_error"]


def test_a_tool_that_the_team_lacks_is_a_warning_before_the_session_starts(crew):
    log = crew.ant("run", "caller", ONE_CALL, "--tool", "lokup=cat", code=4).err
    assert log.index("did you mean lookup?") < log.index("Started")


def test_resume_answers_what_waits_then_sends_the_message(crew):
    crew.ant("run", "caller", ONE_CALL, code=4)
    assert "was not sent" in crew.ant("sessions", "resume", "last", "Hello?", code=4).err

    run = crew.ant("sessions", "resume", "last", "Again. [emulate: steps=0]", "--tool", "lookup=echo 42")

    assert ('You said: "Again.' in run.out, len(run.out.splitlines())) == (True, 1)
    assert [write.json["events"][0]["type"] for write in crew.network.seen("POST .*/events")] == [
        "user.custom_tool_result",
        "user.message",
    ]
    assert crew.ant("sessions", "resume", "last").out == run.out


def test_resume_interrupts_only_a_turn_that_it_began(crew):
    crew.ant("sessions", "create", "reader", "[emulate: slow]")
    assert "left as it is" in crew.ant("sessions", "resume", "last", "--timeout=0.3", code=7).err
    assert sent(crew, "user.interrupt") == []

    crew.ant("sessions", "create", "reader")
    assert "there is no message" in crew.ant("sessions", "resume", "last", code=1).err


@pytest.mark.parametrize(
    ("cue", "code", "outcome"),
    [
        ("revisions=1", 0, "finished"),
        ("unsatisfied", 8, "unsatisfied"),
        ("outcome-failed", 8, "unsatisfied"),
        ("billing-error", 6, "failed"),
    ],
)
def test_an_outcome_ends_with_its_verdict_in_run_tail_and_the_listing(crew, cue, code, outcome):
    crew.write("rubric.md", "\ufeffBe brief.\r\n".encode())
    flags = ("--rubric=rubric.md", "--max-iterations=2", "--format=json")

    assert crew.ant("run", "reader", f"[emulate: {cue}]", *flags, code=code).json()["outcome"] == outcome

    [event] = created(crew)["initial_events"]
    assert (event["rubric"]["content"], event["max_iterations"]) == ("Be brief.\n", 2)
    crew.ant("sessions", "tail", "last", code=code)
    assert f"  {outcome}  " in crew.ant("sessions", "list").out


def test_repositories_memory_and_files_are_mounted_as_asked(team, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-of-mine")
    team.write("data.csv", "a,b")
    url, commit = "https://github.com/acme/shop", "ab12" * 10

    team.ant("sessions", "create", "lead", "--repo", f"{url}#fix/bug", "--memory=notes:ro", "--file=data.csv")
    store, repository, _ = created(team)["resources"]
    assert (store["access"], any(file["expires_at"] for file in team.listed("files"))) == ("read_only", True)
    assert repository == {
        "type": "github_repository",
        "url": url,
        "checkout": {"type": "branch", "name": "fix/bug"},
    }

    flags = (f"--repo={url}#{commit}", "--repo-token-env=GITHUB_TOKEN", "--memory=notes", "--debug")
    assert "a-token-of-mine" not in team.ant("sessions", "create", "lead", *flags, "--format=json").text
    store, repository = created(team)["resources"]
    assert (store["access"], repository["checkout"]["sha"]) == ("read_write", commit)
    assert repository["authorization_token"] == "a-token-of-mine"


@pytest.mark.parametrize(("flags", "text"), [(["--stdin"], "Review:\n\na diff"), ([], "Review:")])
def test_stdin_is_added_to_a_message_only_when_asked(crew, flags, text):
    log = crew.ant("sessions", "create", "reader", "Review:", *flags, stdin="a diff\n").err
    assert created(crew)["initial_events"][0]["content"][0]["text"] == text
    assert ("left unread" in log) == (not flags)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        *(
            ([f"--{flag}="], f"--{flag} is blank")
            for flag in (
                "budget",
                "timeout",
                "model",
                "environment",
                "rubric",
                "save",
                "file",
                "vault",
                "memory",
            )
        ),
        (["--tool=lookup"], "NAME=COMMAND"),
        (["--tool=lookup=sh 'a"], "check its quotes"),
        (["--tool=lookup=a", "--tool=lookup=b"], "two commands"),
        (["--max-iterations=2"], "add --rubric"),
        (["--rubric=absent.md"], "cannot be read"),
        (["--repo=https://bot:hunter22@github.com/a/b"], "not a repository's URL"),
        (["--repo=https://github.com/a/b#"], "not a repository's URL"),
        (["--repo=https://github.com/a/b", "--repo-token-env=hunter22"], "is not set"),
    ],
)
def test_a_doubtful_flag_starts_nothing(project, flags, said):
    arguments = ("agent_" + "a" * 24, "Go.", "--environment", "env_" + "a" * 24)
    log = project.ant("run", *arguments, *flags, code=1).err
    assert (said in log, "hunter22" in log, project.network.writes) == (True, False, [])


def test_a_blank_name_never_stands_for_the_whole(crew):
    crew.ant("run", "reader", "Go.")
    crew.network.requests.clear()
    for verb in ("archive", "interrupt", "tail", "events", "show"):
        assert "is blank" in crew.ant("threads", verb, "last", "", code=1).err
    for verb, flag in (
        ("files", "--download"),
        ("tail", "--type"),
        ("tail", "--agent"),
        ("tail", "--timeout"),
    ):
        assert f"{flag} is blank" in crew.ant("sessions", verb, "last", flag, "", code=1).err
    crew.ant("deployments", "runs", "", code=1)
    assert crew.network.writes == []


def test_an_archived_session_takes_no_message(crew):
    crew.ant("sessions", "create", "reader")
    crew.ant("sessions", "archive", "last")
    assert "`ant run` starts a new one" in crew.ant("sessions", "resume", "last", "Go.", code=1).err


def test_a_drafts_suffix_is_in_the_json_and_not_in_the_labels(crew):
    crew.replace("agents/reader.md", "Work.", "Rest.")
    log = crew.ant("run", "lead", "Go.", "--draft-name=mine").err
    assert set(re.findall(r"(?m)^[\d:]{8} (.*) │", log)) == {"you   ", "lead  ", "reader"}
    assert "(draft" not in crew.ant("sessions", "trace", "last").out

    names = {"lead (draft mine)", "reader (draft mine)"}
    assert {line["agent"] for line in crew.ant("sessions", "tail", "last", "--format=jsonl").jsonl()} == names
    trace = crew.ant("sessions", "trace", "last", "--format=json").json()
    assert {row["agent"] for row in trace["agents"]} == {row["agent"] for row in trace["threads"]} == names
    spending = crew.ant("usage", "--format=json").json()["rows"]
    assert {row["name"] for row in spending} == {"lead (drafts)", "reader (drafts)"}


def test_overrides_are_marked_and_a_path_for_a_prompt_is_a_warning(crew):
    assert "looks like a path" in crew.ant("sessions", "create", "lead", "--system", "agents/lead.md").err
    assert re.search(r"\nsystem +\(overridden\)\n", crew.ant("sessions", "show", "last").out)
    crew.ant("sessions", "create", "lead", "--model", "claude-opus-5")
    assert "claude-opus-5 (overridden)" in crew.ant("sessions", "show", "last").out
    crew.ant("sessions", "create", "lead")
    assert "overridden" not in crew.ant("sessions", "show", "last").out


def test_an_ending_over_budget_gives_the_cap(crew):
    assert " of a $0.01 cap" in crew.ant("run", "lead", "Go.", "--budget=0.01", code=5).err


def test_an_unset_variable_is_no_edit(crew, monkeypatch):
    monkeypatch.setenv("ABOUT", "A reader.")
    crew.replace("agents/reader.md", "model:", "description: !env ABOUT\nmodel:")
    crew.apply()
    monkeypatch.delenv("ABOUT")
    assert "warning" not in crew.ant("sessions", "create", "lead").err
    crew.replace("agents/lead.md", "Work.", "Rest.")
    assert "without the edits to ./agents/lead.md\n" in crew.ant("sessions", "create", "lead").err


def test_a_session_whose_create_lost_its_reply_is_found_and_followed(crew):
    crew.ant("sessions", "create", "reader", "Another.")
    crew.network.fail("POST /v1/sessions", None, after_acting=True)
    assert 'You said: "Mine."' in crew.ant("run", "reader", "Mine.").out
    assert len(crew.listed("sessions")) == 2


def test_a_trial_run_that_lost_its_reply_is_found_and_never_taken_for_an_earlier_one(team, patience):
    patience(late=0.05)
    earlier = team.ant("sessions", "create", "nightly").out.strip()
    team.network.fail("POST .*/run", None)
    assert "`ant deployments runs depl_" in team.ant("run", "nightly", code=1).err

    team.network.fail("POST .*/run", None, after_acting=True)
    found = team.ant("run", "nightly", "--format=json").json()["session_id"]

    assert [session["id"] for session in team.listed("sessions")] == [found, earlier]


def test_a_created_session_is_printed_though_it_cannot_be_read(crew):
    crew.network.fail("GET /v1/sessions.*", 503, times=999)
    printed = crew.ant("sessions", "create", "reader", "--format=json").json()
    assert [printed["id"]] == [session["id"] for session in crew.listed("sessions")]


def test_a_message_that_lost_its_reply_is_said_to_be_in_doubt(crew):
    crew.ant("sessions", "create", "reader")
    crew.network.fail("POST .*/events", None, after_acting=True)
    assert "may have arrived" in crew.ant("sessions", "send", "last", "Go.", code=1).err


def test_a_built_in_call_in_a_self_hosted_environment_is_left_to_the_worker(project):
    project.agent("reader", tools=[TOOLSET])
    project.resource("environments/box.yaml", name="box", config={"type": "self_hosted"})
    project.apply()
    with project.start("run", "reader", ONE_CALL) as process:
        assert any("no worker is polling" in line for line in process.stderr)
        project.ant("sessions", "result", "last", "--text=From the worker.")
        assert ("This turn was scripted" in process.communicate()[0], process.returncode) == (True, 0)


def test_a_long_name_keeps_its_ending():
    name = "r" * 65 + ".xlsx"
    kept, cut = safe_names([name, "表" * 200 + ".xlsx"])
    assert (kept.name, cut.suffix, len(cut.name.encode()) < 255) == (name, ".xlsx", True)
