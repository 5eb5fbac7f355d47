"""`ant sessions export` and `ant run --save`, and the traces of what they write."""

import json
import signal

import pytest

from tests.support.terminal import Terminal, wait_until
from tests.support.wire import SESSION, Wire
from tests.support.workspace import ONE_CALL


def logs(records):
    by_thread = {}
    for record in records:
        if "event" in record:
            by_thread.setdefault(record["thread_id"], []).append(record["event"])
    return by_thread


def stored_logs(project):
    threads = project.ant("threads", "list", "last", "--format=json").json()
    return {
        thread["id"]: project.ant("threads", "events", "last", thread["id"], "--format=json").json()
        for thread in threads
    }


def saved(project, name="s.jsonl"):
    return [json.loads(line) for line in project.read(name).splitlines()]


def test_an_export_holds_the_session_its_threads_and_every_event(crew):
    crew.ant("run", "lead", "Go.")

    header, session, *records, end = crew.ant("sessions", "export", "last").jsonl()

    assert header == {"format": "ant-session-export", "format_version": 1}
    # Its stats include its age.
    ageless = {"stats": None}
    assert (
        session["session"] | ageless | {"ant": {"state": "finished", "waiting": [], "trial": None}}
        == crew.ant("sessions", "show", "last", "--format=json").json() | ageless
    )
    threads = [record["thread"] for record in records if "thread" in record]
    listed = crew.ant("threads", "list", "last", "--format=json").json()
    assert [thread | ageless for thread in threads] == [thread | ageless for thread in listed]
    assert logs(records) == stored_logs(crew)
    assert end == {"end": {"events": len(records) - len(threads)}}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["lead", "Go."], 0),
        (["boss", "Go.", "--allow=bash"], 0),
        (["boss", "Go."], 4),
        (["lead", "[emulate: failure]"], 6),
    ],
)
def test_a_saved_run_and_an_export_read_as_the_session_itself_does(crew, arguments, code):
    crew.play_at(0.02)
    crew.ant("run", *arguments, "--save", "out/s.jsonl", code=code)
    crew.write("exported.jsonl", crew.ant("sessions", "export", "last").out.encode())

    assert logs(saved(crew, "out/s.jsonl")) == stored_logs(crew)
    for name in ("out/s.jsonl", "exported.jsonl"):
        for command, *flags in (["trace"], ["trace", "--format=json"], ["events"]):
            assert crew.ant("sessions", command, name, *flags) == crew.ant(
                "sessions", command, "last", *flags
            )
        tails = [crew.ant("sessions", "tail", it, code=code).out for it in (name, "last")]
        assert sorted(tails[0].splitlines()) == sorted(tails[1].splitlines())


def test_the_trace_s_tokens_and_costs_are_the_server_s(crew):
    crew.ant("run", "boss", "Go. [emulate: retry]", "--allow=bash")

    figures = crew.ant("sessions", "trace", "last", "--format=json").json()

    session = crew.ant("sessions", "show", "last", "--format=json").json()
    threads = crew.ant("threads", "list", "last", "--format=json").json()
    traced = [figures["totals"], *(thread["totals"] for thread in figures["threads"])]
    for totals, usage in zip(traced, (it["usage"] for it in (session, *threads)), strict=True):
        assert totals["cost_cents"] == int(usage["list_cost"]["amount"])
        assert totals["tokens"] == {
            "input": usage["input_tokens"],
            "output": usage["output_tokens"],
            "cache_read": usage["cache_read_input_tokens"],
            "cache_write": sum(usage["cache_creation"].values()),
        }
    # The child's waiting call is in both logs, and the failed request is also reported as an error.
    assert [(it["tool_calls"], it["errors"]) for it in traced[1:]] == [(0, 1), (1, 0)]


def test_a_run_that_times_out_still_saves_the_whole_session(crew):
    crew.ant("run", "lead", "[emulate: slow]", "--timeout=0.3", "--save=s.jsonl", code=7)

    assert logs(saved(crew)) == stored_logs(crew)
    assert crew.ant("sessions", "trace", "s.jsonl").err == ""


@pytest.mark.parametrize(("sent", "is_cut_off"), [(signal.SIGTERM, False), (signal.SIGKILL, True)])
def test_a_run_is_saved_as_it_goes(crew, sent, is_cut_off):
    file = crew.root / "s.jsonl"
    with crew.start("run", "lead", "[emulate: slow]", "--save=s.jsonl") as process:
        wait_until(lambda: file.exists() and "thread_message_received" in file.read_text())
        process.send_signal(sent)
        process.communicate()

    figures = crew.ant("sessions", "trace", "s.jsonl", "--format=json").json()
    assert figures["cut_off"] is is_cut_off
    assert [thread["agent"] for thread in figures["threads"]] == ["lead", "reader"]


def test_save_replaces_only_an_export_and_only_once_there_is_a_session(crew):
    crew.write("notes.md", "Mine.")
    assert (
        "it exists, and is not an export" in crew.ant("run", "reader", "Go.", "--save=notes.md", code=1).err
    )
    assert "cannot be written" in crew.ant("run", "reader", "Go.", "--save=agents", code=1).err
    assert (crew.read("notes.md"), crew.network.seen("POST /v1/sessions")) == ("Mine.", [])

    crew.ant("run", "reader", ONE_CALL, "--save=s.jsonl")
    first = crew.read("s.jsonl")
    crew.network.fail("POST /v1/sessions", 400)
    crew.ant("run", "reader", ONE_CALL, "--save=s.jsonl", code=1)
    assert crew.read("s.jsonl") == first

    crew.ant("run", "reader", ONE_CALL, "--save=s.jsonl")
    assert logs(saved(crew)) == stored_logs(crew)


def test_secrets_are_masked_in_an_export_and_its_page(project, monkeypatch):
    servers = [{"type": "url", "name": "wiki", "url": "https://wiki.example/mcp?token=hush-hush-hush"}]
    project.agent("a", mcp_servers=servers, tools=[{"type": "mcp_toolset", "mcp_server_name": "wiki"}])
    project.resource("environments/box.yaml", name="box")
    project.apply()
    project.ant("run", "a", "Use sk-ant-api03-" + "Z" * 40, "--allow=*", "--save=s.jsonl")

    exported = project.ant("sessions", "export", "last").out
    page = project.ant("sessions", "trace", "last", "--format=html").out

    assert "wiki.example" in exported
    for written in (project.read("s.jsonl"), exported, page):
        assert ("hush" in written, "ZZZZZZ" in written) == (False, False)


def test_a_session_whose_primary_thread_is_not_listed_yet_is_exported_whole(project):
    wire = Wire()
    project.network.app = wire.app
    wire.threads.clear()
    wire.start()
    wire.say("Done.")
    wire.idle()

    project.write("s.jsonl", project.ant("sessions", "export", SESSION).out.encode())

    assert "lead │ Done." in project.ant("sessions", "tail", "s.jsonl").out
    assert len(project.ant("sessions", "trace", "s.jsonl", "--format=json").json()["threads"]) == 1


def test_an_export_can_be_piped_in_and_a_page_is_kept_off_the_terminal(crew):
    crew.ant("run", "reader", ONE_CALL)
    with crew.start("sessions", "export", "last") as export:
        shown, _ = crew.start("sessions", "trace", "/dev/stdin", stdin=export.stdout).communicate()
    terminal = Terminal(crew, "sessions", "trace", "last", "--format=html")

    assert shown == crew.ant("sessions", "trace", "last").out
    assert (terminal.finish(), "> trace.html" in terminal.text) == (1, True)
