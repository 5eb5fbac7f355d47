"""Which 409s are tried again, and what a write never waits for."""

import asyncio

import pytest

from ant_cli.api.client import Api, Request
from ant_cli.api.credentials import emulator_credentials
from ant_cli.api.errors import ApiError
from ant_cli.kinds import AGENT
from tests.support.network import until
from tests.support.workspace import MODEL

CREATE = Request("POST", AGENT.route, AGENT.beta, json={"name": "a", "model": MODEL}, creates=True)


def through_api(project, steps):
    async def run():
        api = Api(emulator_credentials(str(project.http.base_url)), 2, lambda exchange: None)
        try:
            return await asyncio.wait_for(steps(api), 20)
        finally:
            await api.close()

    return asyncio.run(run())


def test_one_409_is_retried_on_a_read_a_create_and_an_update_with_a_version(team):
    team.agent("new")
    team.replace("agents/lead.md", "Lead", "Guide")
    for pattern in ("GET /v1/vaults/.*", "POST /v1/agents", f"POST {team.route('agents/lead.md')}"):
        team.network.fail(pattern, 409)
    team.apply()
    assert len(team.listed("agents")) == 3
    team.assert_converged()


@pytest.mark.parametrize(("status", "sends"), [(409, 3), (422, 1)])
def test_a_refusal_that_lasts_is_final(project, status, sends):
    project.agent("a")
    project.network.fail("POST /v1/agents", status, times=9)
    errors = project.apply(code=1).err
    assert (len(project.network.writes), "in a moment" in errors) == (sends, False)
    project.network.faults.clear()
    assert project.apply().rows("created") == ["./agents/a.md"]


@pytest.mark.parametrize(
    "condition",
    [
        {"json": {"version": 7}},
        {"json": {"precondition": {"type": "content_sha256", "content_sha256": "old"}}},
        {"params": {"expected_content_sha256": "old"}},
    ],
)
def test_a_failed_precondition_is_sent_once(team, condition):
    team.network.fail("POST .*", 409, times=9)
    request = Request("POST", team.route("agents/lead.md"), AGENT.beta, **condition)
    with pytest.raises(ApiError) as caught:
        through_api(team, lambda api: api.call(request))
    assert (caught.value.status, caught.value.stale, len(team.network.writes)) == (409, True, 1)


@pytest.mark.parametrize("held_by", ["the pace", "a retry"])
def test_a_write_does_not_wait_behind_reads(project, monkeypatch, held_by):
    if held_by == "the pace":
        monkeypatch.setattr("ant_cli.api.client.READS_A_MINUTE", 1)
    else:
        project.network.fail("GET .*", 429, times=9, headers={"retry-after-ms": 60_000})

    async def steps(api):
        reads = [asyncio.create_task(api.call(Request("GET", AGENT.route, AGENT.beta))) for _ in range(6)]
        await until(lambda: project.network.requests)
        await api.call(CREATE)
        return sum(read.cancel() for read in reads)

    assert through_api(project, steps) >= 5


def test_creates_are_paced_unless_the_server_is_on_this_machine(project, monkeypatch):
    monkeypatch.setattr("ant_cli.api.client.CREATES_A_MINUTE", 2)

    async def three_creates(api):
        await asyncio.gather(api.call(CREATE), api.call(CREATE))
        await asyncio.wait_for(api.call(CREATE), patience)

    patience = 15
    through_api(project, three_creates)
    monkeypatch.setattr("ant_cli.api.client.is_loopback", lambda url: False)
    patience = 0.2
    with pytest.raises(TimeoutError):
        through_api(project, three_creates)
    assert len(project.listed("agents")) == 5
