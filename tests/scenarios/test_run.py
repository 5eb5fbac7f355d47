"""`ant run`, and the commands that steer a session, against the emulator."""

import json
import re
import signal
from dataclasses import replace

import pytest

from ant_cli.sessions.follow import follower
from tests.support.terminal import Terminal
from tests.support.workspace import ASKING, MODEL, OFF, ONE_CALL


def session(project):
    return project.ant("sessions", "show", "last", "--format=json").json()


def test_run_follows_on_stderr_and_prints_only_the_answer(crew):
    result = crew.ant("run", "agents/lead.md", stdin="Hello from stdin\n")

    assert re.fullmatch(r"This turn was scripted.*Hello from stdin.*\n", result.out)
    assert re.search(r"lead +│ → reader: .*\n(.*\n)*.*reader │ → lead: ", result.err)
    assert re.search(r"finished · 2 threads · \$0\.\d\d\n$", result.err)
    assert crew.ant("sessions", "tail", "last").out in result.err


@pytest.mark.parametrize("named_frames", [True, False])
def test_a_live_session_is_followed_whole_by_a_second_command(crew, named_frames):
    crew.play_at(0.03, named_frames=named_frames)
    session_id = crew.ant("sessions", "create", "lead", "Go.").out.strip()

    lines = crew.ant("sessions", "tail", session_id, "--format=jsonl").jsonl()

    threads = crew.ant("threads", "list", "last", "--format=json").json()
    assert len(threads) == 2
    for thread in threads:
        stored = crew.ant("threads", "events", "last", thread["id"], "--format=json").json()
        assert [line["event"] for line in lines if line["thread_id"] == thread["id"]] == stored


@pytest.mark.parametrize(
    ("cue", "code", "outcome", "said"),
    [
        ("retry", 0, "finished", "! passing error, retrying:"),
        ("failure", 6, "failed", "✗ fatal error:"),
        ("refusal", 6, "refused", "✗ session stopped: refusal"),
        ("terminate", 6, "terminated", "session terminated"),
    ],
)
def test_each_ending_has_its_exit_code_in_run_tail_and_the_listing(crew, cue, code, outcome, said):
    result = crew.ant("run", "reader", f"[emulate: {cue}]", "--format=json", code=code)
    assert (result.json()["outcome"], bool(result.json()["answer"]), said in result.err) == (
        outcome,
        code == 0,
        True,
    )
    assert said in crew.ant("sessions", "tail", "last", code=code).out
    assert f"  {outcome}  " in crew.ant("sessions", "list").out


def test_a_workflow_and_an_advisor_are_shown(project):
    block = {"type": "multiagent_20261001", "subagents": OFF, "advisor": {"type": "enabled", "model": MODEL}}
    project.agent("planner", multiagent=block)
    project.resource("environments/box.yaml", name="box")
    project.apply()

    log = project.ant("run", "planner", "Go.").err
    tree = project.ant("threads", "list", "last").out

    for phrase in ("phase Investigate started", "ended: completed", "→ planner: (redacted"):
        assert log.count(phrase) == 1
    assert re.search(r"├─ advisor +terminated +advisor", tree)
    assert re.search(r"└─ .* inline +Survey the project +[\d,]+/\d+ +sthr_", tree)


def test_a_childs_call_exits_with_4_and_the_command_that_is_printed_answers_it(crew):
    result = crew.ant("run", "boss", ONE_CALL, code=4)
    [command] = re.findall(r"`ant (sessions approve \S+ \S+)`", result.err)
    assert (result.out, result.err.count("asker │ ? bash (needs approval)")) == ("", 1)
    assert "waiting for an answer" in crew.ant("sessions", "list").out
    assert "while a call waits" in crew.ant("sessions", "send", "last", "Hello?", code=1).err

    crew.ant(*command.split())

    assert "session_thread_id" not in crew.network.writes[-1].json["events"][0]
    assert "allowed bash" in crew.ant("sessions", "tail", "last").out
    assert "is not waiting" in crew.ant(*command.split(), code=1).err


def test_allow_answers_only_the_tools_that_it_names(crew):
    assert "allowed bash" in crew.ant("run", "boss", ONE_CALL, "--allow", "edit,ba*").err
    crew.ant("run", "boss", ONE_CALL, "--allow", "edit", code=4)


def test_deny_gives_its_reason_and_several_calls_must_be_told_apart(crew):
    crew.ant("run", "asker", "[emulate: steps=2]", code=4)
    assert "2 calls are waiting" in crew.ant("sessions", "deny", "last", code=1).err
    crew.ant("sessions", "deny", "last", "--all", "--message", "Not today")
    assert crew.ant("sessions", "tail", "last").out.count("denied bash: Not today") == 2


def test_a_custom_tool_takes_its_result_from_stdin(crew):
    assert "ant sessions result" in crew.ant("run", "caller", ONE_CALL, "--allow", "*", code=4).err
    assert "ant sessions result" in crew.ant("sessions", "approve", "last", code=1).err
    crew.ant("sessions", "result", "last", stdin="42\n")
    assert "✓ lookup 42" in crew.ant("sessions", "tail", "last").out


def test_a_refused_answer_is_retried_with_its_thread_and_then_said_to_be_pending(crew):
    crew.ant("run", "boss", ONE_CALL, code=4)
    child = crew.ant("threads", "show", "last", "asker", "--format=json").json()["id"]
    crew.network.requests.clear()
    crew.network.fail("POST .*/events", 400, times=5)

    assert "is still pending" in crew.ant("sessions", "approve", "last", code=1).err

    assert [w.json["events"][0].get("session_thread_id") for w in crew.network.writes] == [
        None,
        *[child] * 3,
        None,
    ]
    crew.network.fail("POST .*/events", 400)
    crew.ant("sessions", "approve", "last")
    crew.ant("sessions", "tail", "last")


@pytest.mark.parametrize("change", [["5"], ["--remove"]])
def test_a_budget_pauses_the_session_until_it_is_changed(crew, change):
    assert "ant sessions budget" in crew.ant("run", "lead", "Go.", "--budget", "0.01", code=5).err
    assert "over budget" in crew.ant("sessions", "list").out
    assert "above what has been spent" in crew.ant("sessions", "budget", "last", "0.02", code=1).err
    crew.ant("sessions", "budget", "last", *change)
    assert "This turn was scripted" in crew.ant("sessions", "tail", "last").out


def test_a_timeout_interrupts_a_run_but_never_a_tail(crew):
    crew.ant("sessions", "create", "lead", "[emulate: slow]")
    crew.ant("sessions", "tail", "last", "--timeout", "0.1", code=7)
    assert session(crew)["status"] == "running"
    assert "must be idle first" in crew.ant("sessions", "archive", "last", code=1).err

    result = crew.ant("run", "lead", "[emulate: slow]", "--timeout", "0.2", code=7)

    assert f"{session(crew)['id']} was interrupted and is idle" in result.err
    assert "interrupted" in crew.ant("sessions", "tail", "last", code=6).err


def test_ctrl_c_interrupts_the_session_that_run_started(crew):
    process = crew.start("run", "reader", "[emulate: slow]")
    assert any("│" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert f"{session(crew)['id']} was interrupted and is idle" in process.communicate()[1]
    assert process.returncode == 130


def test_one_thread_can_be_interrupted_followed_and_archived(crew):
    crew.ant("sessions", "create", "lead", "[emulate: slow]")
    assert "sends no report" in crew.ant("threads", "interrupt", "last", "agents/reader.md").err
    assert "archives the whole session" in crew.ant("threads", "archive", "last", "lead", code=1).err
    crew.ant("threads", "archive", "last", "reader")
    lines = crew.ant("threads", "tail", "last", "reader", "--format=jsonl").jsonl()
    assert {line["agent"] for line in lines} == {"reader"}
    assert lines[-1]["event"]["type"] == "session.thread_status_terminated"


def test_an_interrupted_workflow_run_does_not_hang_a_tail(project):
    project.agent("planner", multiagent={"type": "multiagent_20261001", "subagents": OFF})
    project.resource("environments/box.yaml", name="box")
    project.apply()
    project.ant("sessions", "create", "planner", "[emulate: slow]")
    assert "does not end a workflow run" in project.ant("sessions", "interrupt", "last").err
    project.ant("sessions", "tail", "last", code=6)
    assert "ask the agent to stop it" in project.ant("sessions", "archive", "last", code=1).err


def test_filters(crew):
    crew.ant("run", "lead", "Go.")

    def tail(*flags):
        return crew.ant("sessions", "tail", "last", "--format=jsonl", *flags).jsonl()

    assert {line["agent"] for line in tail("--primary")} == {"lead"}
    assert {line["event"]["type"] for line in tail("--type", "agent.tool_*")} == {
        "agent.tool_use",
        "agent.tool_result",
    }
    assert {line["agent"] for line in tail("--agent", "READER", "--type", "agent.message")} == {"reader"}
    assert (tail("--since", "2999-01-01"), tail("--since", "1h")) == ([], tail())
    assert "agents are lead, reader" in crew.ant("sessions", "tail", "last", "--agent", "nobody").err
    assert len(crew.ant("sessions", "events", "last", "--limit", "3").out.splitlines()) == 3
    assert "model called" in crew.ant("sessions", "tail", "last", "-v").out


def test_session_flags_reach_the_session(team):
    team.write("data.csv", "a,b")
    flags = "--vault keys --memory notes --file data.csv --budget 7.5 --title Trial"
    flags += " --model claude-opus-5 --system Brief."
    created = team.ant("sessions", "create", "lead", *flags.split(), "--format=json").json()

    assert (created["title"], created["budget"]["max_list_cost"]["amount"]) == ("Trial", "750")
    assert (created["agent"]["model"]["id"], created["agent"]["system"]) == ("claude-opus-5", "Brief.")
    assert created["vault_ids"] == [team.id("vaults/keys.yaml")]
    assert [item["type"] for item in created["resources"]] == ["memory_store", "file"]
    assert created["resources"][1]["mount_path"] == "/mnt/session/uploads/data.csv"
    team.ant("sessions", "tail", "last")


def test_a_deployment_gets_a_trial_run(team):
    assert "Review today's commits." in team.ant("run", "deployments/nightly.md").out
    assert session(team)["deployment_id"] == team.id("deployments/nightly.md")
    assert "takes no message" in team.ant("run", "nightly", "Hello", code=1).err
    team.call("POST", team.route("vaults/keys.yaml") + "/archive")
    assert "vault_archived_error" in team.ant("run", "nightly", code=1).err


def test_the_environment_is_the_flag_or_the_nearest(project):
    project.resource("pilot/agent.md", "Steer.", model=MODEL)
    project.agent("loose")
    project.apply()
    assert "config: {type: cloud" in project.ant("run", "pilot", "Go.", code=1).err
    project.resource("environments/far.yaml", name="far")
    project.resource("pilot/environment.yaml", name="near")
    project.apply()

    def chosen(*arguments):
        return project.ant("sessions", "create", *arguments, "--format=json").json()["environment_id"]

    assert chosen("pilot") == chosen("loose", "--environment", "near") == project.id("pilot/environment.yaml")
    assert chosen("loose") == project.id("environments/far.yaml")
    project.resource("environments/other.yaml", name="other")
    project.apply()
    assert (
        "one of ./environments/far.yaml, ./environments/other.yaml"
        in project.ant("run", "loose", "Go.", code=1).err
    )


def test_unapplied_edits_draw_a_warning_but_respelling_does_not(crew):
    crew.replace("agents/reader.md", f"model: {MODEL}", f"model: {{id: {MODEL}}}")
    assert "warning" not in crew.ant("sessions", "create", "lead").err
    crew.replace("agents/reader.md", "Work.", "Rest.")
    assert "without the edits to ./agents/reader.md" in crew.ant("sessions", "create", "lead").err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "leda", "Go."], "did you mean lead?"),
        (["run", "environments/box.yaml", "Go."], "is an environment"),
        (["run", "lead"], "there is no message"),
        (["run", "lead", "Go.", "--budget", "five"], "not a budget"),
        (["run", "lead", "Go.", "--file", "missing.csv"], "missing.csv: error: cannot be read"),
        (["sessions", "tail", "last"], "no session has been started"),
        (["sessions", "tail", "../agents"], "is not a session"),
        (["sessions", "tail", "sesn_unknown"], "`ant sessions list` shows"),
        (["sessions", "tail", "sesn_unknown", "--format", "html"], "has no such format"),
    ],
)
def test_a_mistake_is_explained_and_starts_nothing(crew, arguments, said):
    assert said in crew.ant(*arguments, code=1).err
    assert crew.listed("sessions") == []


def test_listings_page_to_the_end_or_to_the_limit(crew):
    body = {"agent": crew.id("agents/reader.md"), "environment_id": crew.id("environments/box.yaml")}
    for _ in range(105):
        crew.call("POST", "/v1/sessions", body)
    assert len(crew.ant("--format", "jsonl", "sessions", "list").jsonl()) == 105
    assert len(crew.ant("sessions", "list", "--limit", "2").out.splitlines()) == 3
    assert crew.ant("sessions", "list", "--agent", "lead", "--format=json").json() == []


def test_outputs_download_once_and_never_through_a_link(crew, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "PATIENCE", replace(follower.PATIENCE, lag=0.5))
    crew.ant("run", "reader", "Go.")
    assert "turn-1.md" in crew.ant("sessions", "files", "last").out
    assert crew.ant("sessions", "files", "last", "--download", "out").out == "out/turn-1.md\n"
    assert "scripted" in crew.read("out/turn-1.md")
    assert "--force" in crew.ant("sessions", "files", "last", "--download", "out", code=1).err
    crew.delete("out/turn-1.md")
    (crew.root / "out/turn-1.md").symlink_to(tmp_path / "outside")
    assert "leads out" in crew.ant("sessions", "files", "last", "--download", "out", "--force", code=1).err


def test_delete_asks_first_and_outlasts_a_lagging_status(crew):
    crew.ant("run", "reader", "Go.")
    assert "add --yes" in crew.ant("sessions", "delete", "last", code=1).err
    crew.network.fail("DELETE .*", 400)
    crew.ant("sessions", "delete", "last", "--yes")
    assert crew.listed("sessions") == []


def test_a_conversation_at_a_terminal_asks_about_calls_and_types_as_it_goes(crew):
    crew.play_at(0.1)
    terminal = Terminal(crew, "run", "boss")
    terminal.expect("Ctrl-D")
    terminal.type(f"{ONE_CALL}\n")
    assert "asker calls bash" in terminal.expect("[n]o [reason]:")
    terminal.type("n too risky\n")
    assert "denied bash: too risky" in terminal.expect("You said")
    terminal.expect("\n> ")
    terminal.type("Again. [emulate: steps=0]\n")
    terminal.expect('You said: "Again')
    terminal.expect("\n> ")
    terminal.type("\x04")

    assert terminal.finish() == 0
    assert re.search(r"● \d of 2 threads working", terminal.text)
    assert "event_deltas" in crew.network.seen("GET .*/stream")[0].query


def test_a_tail_into_a_closed_pipe_ends_quietly(crew):
    crew.ant("sessions", "create", "lead", "[emulate: slow]")
    process = crew.start("sessions", "tail", "last")
    process.stdout.close()
    assert (process.wait(20), process.stderr.read()) == (0, "")


def test_local_sessions_outlive_the_command_that_started_them(project):
    project.agent("asker", tools=[ASKING])
    project.resource("environments/box.yaml", name="box")
    project.apply(".", "--local")
    [command] = re.findall(
        r"`ant (sessions approve .* --local)`", project.ant("--local", "run", "asker", ONE_CALL, code=4).err
    )
    project.ant(*command.split())
    lines = project.ant("sessions", "tail", "last", "--local", "--format=jsonl").out.splitlines()
    assert json.loads(lines[-1])["event"]["stop_reason"] == {"type": "end_turn"}
    assert project.network.requests == []
