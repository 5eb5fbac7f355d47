"""How requests are made: in parallel, with retries, and never a create twice."""

import signal
import threading

import pytest

from tests.support.network import until
from tests.support.terminal import wait_until
from tests.support.workspace import MODEL, roster


def many_agents(project, number):
    for index in range(number):
        project.agent(f"a{index:03}")


@pytest.mark.parametrize(("flags", "at_once"), [([], 32), (["--concurrency", "3"], 3)])
def test_writes_run_at_once_up_to_the_limit(project, flags, at_once):
    many_agents(project, 40)
    network = project.network

    async def hold_until_full(request):
        await until(lambda: request.method == "GET" or network.most_in_flight >= at_once)

    network.before = hold_until_full
    assert len(project.apply(".", *flags).rows("created")) == 40
    assert network.most_in_flight == at_once


def test_a_write_waits_only_for_its_own_dependencies(project):
    project.agent("slow")
    project.agent("member")
    project.agent("lead", multiagent=roster("./member.md"))

    async def hold_slow_until_lead_is_recorded(request):
        if request.method == "POST" and request.json["name"] == "slow":
            await until(lambda: "./agents/lead.md" in project.lock["resources"])

    project.network.before = hold_slow_until_lead_is_recorded
    assert project.apply().rows("created") == ["./agents/member.md", "./agents/lead.md", "./agents/slow.md"]


def test_many_resources_are_read_by_the_page_and_few_by_id(project):
    many_agents(project, 8)
    project.apply()

    def reads(*flags):
        project.network.requests.clear()
        assert project.plan(*flags).out.startswith("No changes.")
        return len(project.network.seen("GET /v1/agents")), len(project.network.seen("GET /v1/agents/.+"))

    assert reads() == (0, 8)
    assert reads("--concurrency", "4") == (1, 0)
    for _ in range(210):
        project.call("POST", "/v1/agents", {"name": "someone else's", "model": MODEL})
    assert reads("--concurrency", "4") == (1, 8)


def test_a_failed_write_skips_only_its_dependents_and_the_rest_are_recorded(team):
    team.replace("agents/reviewer.md", "Check", "Read")
    team.agent("new")
    team.network.fail(f"POST {team.route('agents/reviewer.md')}", 403)

    result = team.apply(code=1)

    assert result.rows("failed") == ["./agents/reviewer.md"]
    assert result.rows("skipped") == ["./agents/lead.md", "./deployments/nightly.md"]
    assert "request req_injected" in result.err
    assert team.stored("agents/new.md")["name"] == "new"
    assert len(team.apply().rows("updated")) == 3
    team.assert_converged()


def test_nothing_is_pruned_after_a_failed_write(team):
    team.delete("deployments/nightly.md")
    team.agent("new")
    team.network.fail("POST /v1/agents", 403)
    assert team.apply(".", "--prune", code=1).rows("skipped") == ["./deployments/nightly.md"]


def test_rate_limits_and_passing_errors_are_retried(team):
    team.agent("new")
    team.resource("vaults/keys.yaml", display_name="Renamed")
    team.network.fail("POST /v1/agents", 429, times=10)
    team.network.fail("GET /v1/vaults/.*", 529, times=2)
    team.network.fail("POST /v1/vaults/.*", 500, after_acting=True)
    team.apply()
    team.assert_converged()


def test_an_update_whose_reply_was_lost_is_not_mistaken_for_a_conflict(team):
    team.replace("agents/lead.md", "Lead", "Guide")
    team.network.fail(f"POST {team.route('agents/lead.md')}", 504, after_acting=True)
    team.apply()
    team.assert_converged()


def test_an_edit_made_after_the_plan_is_not_overwritten(team):
    team.replace("agents/lead.md", "Lead", "Guide")

    async def edit_first(request):
        if request.method == "POST":
            console = threading.Thread(
                target=lambda: team.change_on_server("agents/lead.md", system="Theirs.")
            )
            console.start()
            await until(lambda: not console.is_alive())

    team.network.before = edit_first
    assert "this is drift" in team.apply(code=1).err
    assert team.stored("agents/lead.md")["system"] == "Theirs."
    assert len(team.network.writes) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_records_the_writes_in_flight_and_starts_no_more(project, stop):
    many_agents(project, 5)
    released = threading.Event()
    project.network.before = lambda request: until(lambda: request.method == "GET" or released.is_set())
    process = project.start("apply", "--yes", "--concurrency", "2", ".")
    wait_until(lambda: len(project.network.writes) == 2)

    process.send_signal(stop)
    assert any("stopping once" in line for line in process.stderr)
    released.set()
    process.communicate()

    assert process.returncode == 130
    assert len(project.lock["resources"]) == len(project.listed("agents")) == 2


def test_a_closed_pipe_does_not_stop_an_apply(project):
    many_agents(project, 3)
    process = project.start("apply", "--yes", ".")
    process.stdout.close()
    assert (process.wait(), "Traceback" in process.stderr.read()) == (0, False)
    assert len(project.lock["resources"]) == 3


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"API_KEY": " key\n", "AUTH_TOKEN": "token"}, {"authorization": "Bearer key"}),
        ({"API_KEY": "", "AUTH_TOKEN": "token"}, {"authorization": "Bearer token"}),
        (
            {"API_KEY": "", "CUSTOM_HEADERS": "X-Api-Key: key\nX-Team: a:b"},
            {"x-api-key": "key", "x-team": "a:b"},
        ),
        (
            {"CUSTOM_HEADERS": "anthropic-beta: oauth-2025-04-20"},
            {"anthropic-beta": "managed-agents-2026-04-01,oauth-2025-04-20"},
        ),
    ],
)
def test_credentials_come_from_the_environment(project, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    project.agent("a")
    project.apply()
    assert expected.items() <= project.network.writes[0].headers.items()


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("API_KEY", "", "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"),
        ("API_KEY", "hunter2\nmore", "cannot be sent"),
        ("CUSTOM_HEADERS", "hunter2", "line 1 of ANTHROPIC_CUSTOM_HEADERS"),
    ],
)
def test_missing_or_malformed_credentials_are_explained(project, monkeypatch, name, value, said):
    monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    project.agent("a")
    errors = project.apply(code=1).err
    assert said in errors
    assert ("hunter2" in errors, project.network.requests) == (False, [])
