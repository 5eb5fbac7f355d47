"""`sessions list` and `sessions archive` with filters, and how a deployment's runs ended."""

import re
import time
from urllib.parse import parse_qs

import pytest

from ant_cli.values import format_time
from tests.support.network import until
from tests.support.workspace import ONE_CALL


def start(project, agent, message=ONE_CALL, *flags):
    return project.ant("run", agent, message, "--format=json", *flags, code=None).json()["session_id"]


def listed(project, *flags):
    return [session["id"] for session in project.ant("sessions", "list", "--format=jsonl", *flags).jsonl()]


def test_sessions_are_chosen_by_state_and_time(crew):
    ids = {
        "finished": start(crew, "reader"),
        "failed": start(crew, "reader", "Go. [emulate: billing-error]"),
        "waiting": start(crew, "boss"),
        "over_budget": start(crew, "reader", "Go.", "--budget=0.01"),
        "idle": crew.ant("sessions", "create", "reader").out.strip(),
        "archived": start(crew, "reader"),
    }
    crew.ant("sessions", "archive", "last")

    assert {state: listed(crew, f"--state={state}") for state in ids} == {s: [it] for s, it in ids.items()}
    assert listed(crew, "--state=over budget", "--state=finished", "--limit=1") == [ids["over_budget"]]
    assert listed(crew, "--since=2999-01-01") == listed(crew, "--older-than=999999999d") == []
    assert len(listed(crew, "--state=failed", "--since=1h")) == 1
    query = parse_qs(crew.network.seen("GET /v1/sessions")[-1].query)
    assert (query["statuses[]"], "created_at[gte]" in query) == (["idle"], True)

    (waiting,) = crew.ant("sessions", "list", "--state=waiting", "--format=json").json()
    assert waiting["ant"] == crew.ant("sessions", "show", waiting["id"], "--format=json").json()["ant"]
    (call,) = waiting["ant"]["waiting"]
    assert (call["name"], call["needs"], call["agent"]) == ("bash", "approval", "asker")
    crew.ant("sessions", "approve", waiting["id"], call["id"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("list --status=failed", "use `--state failed`"),
        ("list --state=faild", "did you mean failed?"),
        ("archive --yes", "say which sessions"),
        ("archive --yes last --older-than=1d", "say which sessions"),
        ("archive --yes --older-than=", "--older-than is blank"),
        ("archive --yes --agent= --older-than=1d", "--agent is blank"),
    ],
)
def test_a_filter_that_makes_no_sense_is_refused(project, arguments, said):
    assert said in project.ant("sessions", *arguments.split(), code=1).err
    assert project.network.requests == []


def test_grep_finds_what_only_a_subagent_saw(crew):
    team, alone = start(crew, "lead", "Where is ORDER (1234)?"), start(crew, "caller")
    _, child = crew.listed(f"sessions/{team}/threads")
    events = crew.listed(f"sessions/{team}/threads/{child['id']}/events")
    result = next(event for event in events if event["type"] == "agent.tool_result")["content"][0]["text"]
    only_there = result.splitlines()[0]
    assert only_there not in crew.ant("sessions", "events", team, "--format=json").out

    assert listed(crew, f"--grep={only_there}") == listed(crew, "--grep=order (1234") == [team]
    assert listed(crew, "--grep=lookup") == [alone]
    assert listed(crew, "--grep=agent.message") == listed(crew, "--grep=.*") == []


def test_a_row_is_printed_while_older_sessions_are_still_being_read(crew):
    slow, quick = start(crew, "reader"), start(crew, "reader")
    released = []

    async def hold(request):
        if slow in request.path:
            await until(lambda: released)

    crew.network.before = hold
    with crew.start("sessions", "list", "--format=jsonl") as process:
        assert quick in process.stdout.readline()
        assert crew.network.in_flight == 1
        released.append(True)
        assert slow in process.stdout.readline()


def test_a_session_that_is_deleted_meanwhile_is_passed_over(crew):
    kept, gone = start(crew, "reader"), start(crew, "reader")
    crew.network.fail(f"GET .*{gone}.*", 404, times=9)
    assert listed(crew, "--grep=Go.") == [kept]


def test_many_are_archived_after_a_list_and_a_question(crew):
    first, second, third, other = (start(crew, agent) for agent in ("reader", "reader", "reader", "lead"))
    crew.network.requests.clear()
    matching = ("sessions", "archive", "--agent=reader", "--older-than=2999-01-01")

    refused = crew.ant(*matching, code=1)
    assert (re.findall(r"sesn_\w+", refused.out), "--yes" in refused.err) == ([third, second, first], True)
    assert first in crew.ant("sessions", "archive", first, "--dry-run").out
    crew.ant("sessions", "archive", first, other, code=1)
    assert crew.network.writes == []

    crew.network.fail(f"POST .*{second}.*", 403)
    result = crew.ant(*matching, "--yes", "--format=json", code=1)
    assert [session["id"] for session in result.json() if session["archived_at"]] == [third, first]
    assert f"could not archive {second}" in result.err
    assert "Archived 2 sessions." in crew.ant("sessions", "archive", first, second, other, "--yes").err
    assert "no sessions to archive" in crew.ant(*matching).err


def test_a_working_session_is_left_alone(crew):
    crew.play_at(100)
    session = crew.ant("sessions", "create", "reader", "Go.").out.strip()
    result = crew.ant("sessions", "archive", "--agent=reader", "--yes")
    assert f"left alone: {session}" in result.err


def test_runs_show_how_their_sessions_ended(crew):
    def run(message):
        crew.resource(
            "deployments/d.md",
            message,
            agent="../agents/reader.md",
            environment_id="../environments/box.yaml",
        )
        crew.apply()
        return crew.ant("run", "d", "--format=json", code=None).json()["session_id"]

    finished, deleted, failed = run(ONE_CALL), run(ONE_CALL), run("Go. [emulate: billing-error]")
    crew.ant("sessions", "archive", failed)
    crew.ant("sessions", "delete", deleted, "--yes")
    crew.call("POST", crew.route("environments/box.yaml") + "/archive")
    crew.ant("sessions", "create", "d", code=1)

    def runs(*flags):
        found = crew.ant("deployments", "runs", "--format=json", *flags).json()
        return [(run["session_id"], run["ant"]["state"]) for run in found]

    assert runs() == [(None, "failed"), (failed, "failed"), (deleted, "deleted"), (finished, "finished")]
    assert runs("--state=failed") == [(None, "failed"), (failed, "failed")]
    assert runs("--failed") == [(None, "failed")]
    assert runs("--state=finished", "--since=1h", "--limit=1") == [(finished, "finished")]
    assert re.search(rf"failed +{failed}\n", crew.ant("deployments", "runs", "d").out)


def test_a_status_for_runs_points_to_their_state(project):
    assert "use `--state failed`" in project.ant("deployments", "runs", "--status=failed", code=1).err


def test_a_session_is_as_old_as_its_last_use(crew):
    unused, used = start(crew, "reader"), start(crew, "reader")
    moment = format_time(time.time())
    crew.ant("sessions", "resume", used, ONE_CALL)

    assert listed(crew, f"--older-than={moment}") == [unused]
    archived = crew.ant("sessions", "archive", f"--older-than={moment}", "--yes", "--format=json").json()
    assert [session["id"] for session in archived] == [unused]


def test_a_session_that_is_used_while_the_question_is_open_is_left_alone(crew, monkeypatch):
    session, moment = start(crew, "reader"), format_time(time.time())
    message = {"type": "user.message", "content": [{"type": "text", "text": ONE_CALL}]}
    monkeypatch.setattr(
        "ant_cli.cli.invocation.Invocation.confirm",
        lambda *_: crew.call("POST", f"/v1/sessions/{session}/events", {"events": [message]}),
    )
    assert "Archived 0 sessions" in crew.ant("sessions", "archive", f"--older-than={moment}").err


def test_a_failed_run_gives_its_error_whose_type_finds_the_session_later(crew):
    failed = crew.ant("run", "reader", "Go. [emulate: billing-error]", "--format=json", code=6)
    error = failed.json()["error"]
    assert (error["type"], error["message"] in failed.err) == ("billing_error", True)
    assert crew.ant("sessions", "resume", "last", ONE_CALL, "--format=json").json()["error"] is None
    assert listed(crew, "--grep=billing_error") == [failed.json()["session_id"]]
