"""A timeout or a signal ends the command, whatever the server, the terminal or the reader does."""

import asyncio
import os
import re
import signal
import subprocess

import pytest

from tests.support.network import until
from tests.support.terminal import Terminal, wait_until
from tests.support.workspace import ONE_CALL

SLOW = "[emulate: slow]"
# More than a pipe holds.
LONG = "word " * 20_000


def interrupts(project):
    return [write for write in project.network.writes if b"user.interrupt" in write.body]


def rate_limit_and_signal(project, pattern):
    """The signal comes while the first attempt is on its way."""

    async def signal_first(seen):
        if re.fullmatch(pattern, str(seen)):
            os.kill(os.getpid(), signal.SIGTERM)

    project.network.before = signal_first
    project.network.fail(pattern, 429, headers={"retry-after-ms": "500"})


def test_a_timeout_ends_a_create_that_keeps_being_rate_limited(crew):
    crew.network.fail("POST /v1/sessions", 429, times=999, headers={"retry-after-ms": "30000"})
    result = crew.ant("run", "reader", "Go.", "--timeout=0.3", "--format=json", code=7)
    assert (result.json()["outcome"], result.json()["session_id"]) == ("timed_out", None)
    assert "no session was started" in result.err


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("run", "lead", "Go."), "no session was started"),
        (("sessions", "create", "nightly"), "no session was started"),
        (("sessions", "resume", "last", "Go."), "the message was not sent"),
        (("sessions", "send", "last", "Go."), "the message was not sent"),
    ],
)
def test_a_write_that_was_refused_is_not_sent_again_after_a_signal_nor_said_to_be_in_doubt(
    team, command, said
):
    team.ant("sessions", "create", "lead")
    team.network.requests.clear()
    rate_limit_and_signal(team, "POST .*")

    log = team.ant(*command, code=130).err

    assert (said in log, "may" in log, len(team.network.writes)) == (True, False, 1)


def test_a_trial_run_that_lands_after_the_signal_is_interrupted(team):
    async def signal_first(seen):
        if seen.path.endswith("/run"):
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.sleep(0.1)

    team.network.before = signal_first
    assert "was interrupted" in team.ant("run", "nightly", code=130).err
    assert len(interrupts(team)) == 1


@pytest.mark.parametrize(
    ("verb", "said"), [("send", "the message may have arrived"), ("resume", "the message was not sent")]
)
def test_a_signal_during_a_silence_says_what_became_of_the_message(crew, patience, verb, said):
    async def signal_and_hold(seen):
        crew.network.before = None
        os.kill(os.getpid(), signal.SIGTERM)
        await until(lambda: logs)

    logs = []
    patience(stop=0.05)
    crew.ant("sessions", "create", "reader")
    crew.network.before = signal_and_hold
    logs.append(crew.ant("sessions", verb, "last", "Go.", code=130).err)
    assert said in logs[0]


def test_an_interrupt_needs_no_read(crew):
    crew.ant("sessions", "create", "reader", SLOW)
    crew.network.fail("GET .*", 503, times=999)
    crew.ant("sessions", "interrupt", "last")
    assert len(interrupts(crew)) == 1


@pytest.mark.parametrize(
    "command", [("run", "reader"), ("sessions", "create", "reader"), ("sessions", "resume", "last")]
)
def test_a_message_that_lands_after_the_signal_is_interrupted_all_the_same(crew, command):
    async def signal_first(seen):
        if SLOW.encode() in seen.body:
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.sleep(0.1)

    crew.ant("sessions", "create", "reader")
    crew.network.before = signal_first
    assert "was interrupted" in crew.ant(*command, SLOW, code=130).err
    crew.ant("sessions", "tail", "last", "--timeout=20", code=6)


def test_a_second_signal_ends_it_at_once_and_names_what_may_still_run(crew):
    async def hold_interrupts(seen):
        if b"user.interrupt" in seen.body:
            await asyncio.sleep(0.2)
            process.send_signal(signal.SIGTERM)
            await asyncio.sleep(1)

    crew.network.before = hold_interrupts
    process = crew.start("run", "reader", SLOW)
    assert any("│" in line for line in process.stderr)
    process.send_signal(signal.SIGTERM)

    assert "may still be running; `ant sessions interrupt sesn_" in process.communicate()[1]
    assert process.returncode == 130


@pytest.mark.parametrize("flag", ["--format=jsonl", "--save=/dev/stdout"])
def test_a_reader_that_stops_reading_holds_up_no_interrupt(crew, flag):
    with crew.start("run", "reader", LONG + SLOW, flag) as process:
        assert "Started" in process.stderr.readline()
        while b"word" not in os.read(process.stdout.fileno(), 4096):
            pass
        process.send_signal(signal.SIGTERM)
        assert (process.wait(30), len(interrupts(crew))) == (130, 1)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_an_error_that_leaves_no_session_running(crew):
    with open("/dev/full", "w") as full:
        process = crew.start("run", "reader", SLOW, "--format=jsonl", stdout=full)
    assert "stdout could not be written" in process.communicate()[1]
    assert (process.returncode, len(interrupts(crew))) == (1, 1)


def test_a_timeout_ends_the_wait_for_stdin(crew):
    with crew.start("run", "reader", "--timeout=0.5", stdin=subprocess.PIPE) as process:
        assert (process.wait(30), "no session was started" in process.stderr.read()) == (7, True)


def test_closing_the_terminal_interrupts_the_session_and_completes_the_export(crew):
    terminal = Terminal(crew, "run", "reader", SLOW, "--save=s.jsonl")
    terminal.expect("│")
    os.close(terminal._screen)
    terminal.process.send_signal(signal.SIGHUP)

    assert (terminal.process.wait(30), len(interrupts(crew))) == (130, 1)
    assert crew.ant("sessions", "trace", "s.jsonl", "--format=json").json()["cut_off"] is False


def test_a_signal_kills_a_tool_that_is_running(crew):
    crew.write("tool.sh", "echo $$ > pid; kill $PPID; exec sleep 100")
    crew.ant("run", "caller", ONE_CALL, "--tool=lookup=sh tool.sh", code=130)
    with pytest.raises(ProcessLookupError):
        os.kill(int(crew.read("pid")), 0)


def test_a_prompt_has_editing_history_and_paste_and_ctrl_c_leaves_it(crew):
    def messages():
        return [
            write.json["events"][0]["content"][0]["text"] for write in crew.network.seen("POST .*/events")
        ]

    terminal = Terminal(crew, "run", "reader")
    up, left = "\x1b[A", "\x1b[D"
    for count, keys in enumerate([f"Helo{left}l\r", f"{up} again\r", "\x1b[200~one\rtwo\x1b[201~\r"], 1):
        terminal.expect("\n> ")
        terminal.type(keys)
        terminal.expect("You said")
        wait_until(lambda count=count: len(messages()) == count)
    terminal.expect("\n> ")
    crew.ant("sessions", "send", "last", "From elsewhere.")
    terminal.expect('You said: "From elsewhere')
    terminal.type("\x03")

    assert terminal.finish() == 130
    assert messages() == ["Hello", "Hello again", "one\ntwo", "From elsewhere."]
