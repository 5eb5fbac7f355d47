"""`sessions watch` and its claims, against the emulator."""

import asyncio
import json
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

import ant_cli
from ant_cli.ops.sessions.watching import PutDown
from tests.support.network import until
from tests.support.terminal import Terminal, wait_until
from tests.support.workspace import ONE_CALL, REPOSITORY

TOOL = "--tool=lookup=sh -c 'echo $ANT_CALL_ID >> runs; echo shipped'"
HELD = "--tool=lookup=sh -c 'echo $ANT_CALL_ID >> runs; until [ -e go ]; do sleep 0.02; done; echo shipped'"
CLAIMS = ".ant/claims/claims.sqlite3"
DYING = """
import os, sys
from ant_cli.cli.main import main
from ant_cli.sessions.driver import answers, claims, tools
{step} = lambda *_, **__: os._exit(9)
main(sys.argv[1:])
"""


class Enough(Exception):
    pass


def create(project, agent="caller", message=ONE_CALL):
    return project.ant("sessions", "create", agent, message).out.strip()


def runs(project):
    return project.read("runs").split() if (project.root / "runs").exists() else []


def results(project, session):
    events = project.call("GET", f"/v1/sessions/{session}/events")["data"]
    return [it["content"][0]["text"] for it in events if it["type"] == "user.custom_tool_result"]


def unsettled(project):
    with closing(sqlite3.connect(project.root / CLAIMS)) as database:
        return database.execute(
            "SELECT call_id FROM claims WHERE answered_at IS NULL OR result NOTNULL"
        ).fetchall()


@pytest.fixture
def start(project):
    """Starts `ant sessions …`, and leaves no process behind."""
    processes = []
    yield lambda *words: processes.append(project.start("sessions", *words)) or processes[-1]
    for process in processes:
        process.kill()
        process.communicate()


def test_the_samples_deployment_is_fired_and_served_locally(project):
    project.ant("init", "support-triage")
    project.apply("--local", ".")
    session = project.ant("sessions", "create", "nightly", "--local").out.strip()
    endings = []

    def until_put_down(event):
        if isinstance(event, PutDown):
            endings.append((event.state.session["id"], event.ending, "in transit" in event.state.answer))
            raise Enough

    with suppress(Enough):
        tools = {"lookup_order": lambda given: "in transit"}
        ant_cli.Project(project.root, local=True).watch(
            deployments=["nightly"], tools=tools, timeout=30, on_event=until_put_down
        )

    assert endings == [(session, "finished", True)]


def test_without_rules_it_only_reads_the_projects_sessions(crew):
    theirs = crew.call("POST", "/v1/agents", {"name": "theirs", "model": "claude-opus-5-5"})["id"]
    crew.ant("sessions", "create", "reader", "Finished before the watch.")
    waiting = create(crew)
    crew.network.requests.clear()

    async def start_one_of_theirs(seen):
        crew.network.before = None
        message = {"type": "user.message", "content": [{"type": "text", "text": "Go."}]}
        body = {
            "agent": theirs,
            "environment_id": crew.id("environments/box.yaml"),
            "initial_events": [message],
        }
        await asyncio.to_thread(crew.call, "POST", "/v1/sessions", body)

    crew.network.before = start_one_of_theirs
    watched = crew.ant("sessions", "watch", "--format=jsonl", "--timeout=1")

    assert watched.jsonl() == crew.ant("sessions", "tail", waiting, "--format=jsonl", code=4).jsonl()
    assert {line["session_id"] for line in watched.jsonl()} == {waiting}
    assert (f"+ {waiting[-6:]} {waiting}" in watched.err, "waiting for a result" in watched.err) == (
        True,
        True,
    )
    assert (crew.network.writes, "session_id" in crew.ant("sessions", "export", waiting).jsonl()[-2]) == (
        [],
        False,
    )


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([TOOL], "add --agent or --deployment"),
        (["--allow=*"], "add --agent"),
        (["--since=soon"], "not a time"),
        (["--agent=caller", "--tool=lookup=no-such-program"], "no-such-program, which cannot be run"),
        (["--agent=caller", "--tool=lookup=./claude-lock.json"], "which cannot be run"),
    ],
)
def test_bad_flags_are_refused_before_any_request(crew, flags, said):
    crew.network.requests.clear()
    assert (said in crew.ant("sessions", "watch", *flags, code=1).err, crew.network.requests) == (True, [])


def test_a_wrong_key_ends_it_at_the_start(crew):
    crew.network.fail("GET /v1/sessions", 401)
    assert "could not list sessions" in crew.ant("sessions", "watch", code=1).err


def test_the_notice_on_a_schedule_gives_the_command(project):
    project.ant("init", "support-triage")
    project.replace("deployments/nightly.md", "# schedule", "schedule")
    [command] = re.findall("`ant (sessions watch .*)`", project.apply().err)
    assert "warning" not in project.ant(*shlex.split(command.replace("COMMAND", "cat")), "--timeout=0.3").err


@pytest.mark.parametrize(
    ("step", "times_run", "told"),
    [
        ("claims.Claims._change", 1, "shipped"),
        ("tools.ToolCommand.run", 0, "outcome is unknown"),
        ("answers.Outcome", 1, "outcome is unknown"),
        ("answers.send_answer", 1, "shipped"),
        ("claims.Claims.settle", 1, "shipped"),
    ],
    ids=["before the claim", "before the command", "before storing", "before sending", "before clearing"],
)
def test_a_kill_at_any_step_runs_the_command_at_most_once(crew, step, times_run, told):
    session, watch = create(crew), ["watch", "--agent=caller", TOOL, "--timeout=30"]
    dying = [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(REPOSITORY)!r})" + DYING.format(step=step),
    ]
    assert subprocess.run([*dying, "sessions", *watch], cwd=crew.root, capture_output=True).returncode == 9

    async def recover():
        tools = {"lookup": lambda given: crew.write("runs", " ".join([*runs(crew), "again"])) and "shipped"}
        watching = asyncio.create_task(ant_cli.AsyncProject(crew.root).watch(agents="caller", tools=tools))
        await until(lambda: results(crew, session) and not unsettled(crew))
        watching.cancel()

    asyncio.run(recover())

    assert (len(runs(crew)), [told in it for it in results(crew, session)]) == (times_run, [True])


def test_two_watchers_and_a_resume_run_each_command_once_and_a_signal_waits_for_it(crew, start):
    sessions = [create(crew) for _ in range(3)]
    watchers = [start("watch", "--agent=caller", HELD) for _ in range(2)]
    resume = start("resume", sessions[0], HELD)
    for process, calls in ((watchers[0], 3), (watchers[1], 3), (resume, 1)):
        lines = process.stderr if process is resume else process.stdout
        for _ in range(calls):
            next(line for line in lines if "needs a result" in line)
    wait_until(lambda: len(runs(crew)) >= 3)

    for watcher in watchers:
        watcher.send_signal(signal.SIGTERM)
    crew.write("go", "")

    assert [process.wait(30) for process in (*watchers, resume)] == [130, 130, 0]
    assert [results(crew, session) for session in sessions] == [["shipped\n"]] * 3
    assert (len(runs(crew)), unsettled(crew)) == (3, [])
    assert not any(b"user.interrupt" in request.body for request in crew.network.writes)


def test_a_reader_that_stops_holds_up_no_answer_and_misses_nothing(crew, start):
    session = create(crew, message=f"{'long ' * 40_000} [emulate: steps=2]")
    watcher = start("watch", "--agent=caller", TOOL, "--format=jsonl")

    wait_until(lambda: len(results(crew, session)) == 2)

    stored = crew.ant("sessions", "tail", session, "--format=jsonl").jsonl()
    assert [json.loads(watcher.stdout.readline()) for _ in stored] == stored


def test_it_ends_at_its_time_limit_with_a_stuck_reader_and_at_once_with_none(crew, start):
    create(crew, message=f"{'long ' * 40_000} {ONE_CALL}")
    stuck, gone = start("watch", "--timeout=2", "-v"), start("watch")
    gone.stdout.close()

    assert (stuck.wait(30), gone.wait(30)) == (0, 0)
    assert "the end of the log was dropped" in stuck.stderr.read()


def test_a_session_that_stops_short_is_put_down_with_its_id(crew):
    session = create(crew, message="Go. [emulate: refusal, steps=1]")
    terminal = Terminal(crew, "sessions", "watch", "--agent=caller", TOOL)
    terminal.expect(f"- {session[-6:]} refused · $")
    terminal.expect(session)
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 130


def test_a_label_names_its_session_in_other_commands(crew):
    session, _ = create(crew, "reader"), create(crew)
    crew.ant("sessions", "archive", label := session[-6:])

    for command in ("show", "trace", "to-case", "tail"):
        assert crew.ant("sessions", command, label).out == crew.ant("sessions", command, session).out
    assert "latest is not a session" in crew.ant("sessions", "show", "latest", code=1).err
    crew.write(label, "")
    assert "the file is empty" in crew.ant("sessions", "trace", label, code=1).err


def test_a_terminal_has_labels_and_a_footer(crew):
    served, left = create(crew), create(crew, "asker")
    terminal = Terminal(crew, "sessions", "watch", "--agent=caller", "--agent=asker", TOOL)
    terminal.expect(f"- {served[-6:]} finished · $")
    terminal.expect("0 working · 1 waiting · 0 failed")
    terminal.process.send_signal(signal.SIGINT)

    assert terminal.finish() == 130
    colours = {label: colour for colour, label in re.findall(r"38;5;(\d+)m  (\w{6}) ", terminal.raw.decode())}
    assert (sorted(colours), len(set(colours.values()))) == (sorted([served[-6:], left[-6:]]), 2)


def test_claims_of_format_1_open_and_a_newer_format_is_refused(project):
    """Two calls, left by kills: one with its result stored, and one without."""
    shutil.copytree(REPOSITORY / "tests/data/claims-v1", project.root, dirs_exist_ok=True)
    sessions = [it["id"] for it in project.ant("sessions", "list", "--local", "--format=json").json()]

    answers = [project.ant("sessions", "resume", it, "--local", TOOL).out for it in sessions]

    assert ("outcome is unknown" in answers[0], "shipped" in answers[1], runs(project)) == (True, True, [])
    with closing(sqlite3.connect(project.root / CLAIMS)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "upgrade ant" in project.ant("sessions", "resume", sessions[0], "--local", TOOL, code=1).err
