from datetime import datetime

import pytest

from ant_cli.emulator.resources import deployments
from ant_cli.emulator.resources.deployments import upcoming_runs

TEXT = [{"type": "text", "text": "Go."}]
MESSAGE, SYSTEM = {"type": "user.message", "content": TEXT}, {"type": "system.message", "content": TEXT}
OUTCOME = {
    "type": "user.define_outcome",
    "description": "Ship.",
    "rubric": {"type": "text", "content": "Ok?"},
}
REPOSITORY = {"type": "github_repository", "url": "https://github.com/example/app"}


def cron(expression, timezone="UTC"):
    return {"type": "cron", "expression": expression, "timezone": timezone}


def budget(amount):
    return {"type": "limit", "max_list_cost": {"amount": amount, "currency": "USD"}}


def test_settings_are_echoed_and_null_clears_them(api, new_deployment):
    memory = {"type": "memory_store", "memory_store_id": api.memory_stores.create(name="notes").id}
    settings = {
        "description": "Nightly.",
        "budget": budget("750"),
        "resources": [memory, REPOSITORY | {"checkout": {"type": "branch", "name": "main"}}],
        "vault_ids": [api.vaults.create(display_name="keys").id],
    }
    deployment = new_deployment(
        **settings, initial_events=[OUTCOME, MESSAGE, SYSTEM], schedule=cron("0 9 * * *")
    )

    cleared = api.deployments.update(deployment.id, schedule=None, **dict.fromkeys(settings))

    assert {name: deployment.to_dict()[name] for name in settings} == settings
    assert len(deployment.schedule.upcoming_runs_at) == 5
    assert [getattr(cleared, name) for name in (*settings, "schedule")] == [None, None, [], [], None]
    assert cleared.to_dict()["initial_events"] == [OUTCOME, MESSAGE, SYSTEM]


def test_the_agent_stays_pinned_until_it_is_sent_again(api, new_deployment):
    deployment = new_deployment()
    agent = api.agents.update(deployment.agent.id, system="Two.")

    assert api.deployments.update(deployment.id, name="other").agent.version == 1
    assert api.deployments.update(deployment.id, agent=agent.id).agent.version == 2


@pytest.mark.parametrize("field", ["name", "agent", "environment_id", "initial_events", "async_tools"])
def test_fields_that_cannot_be_cleared(api, new_deployment, refused, field):
    error = refused(api.deployments.update, new_deployment().id, **{field: None})

    assert error["message"].startswith(f"{field}: ")


def test_a_token_is_kept_but_never_returned(api, http, new_deployment):
    def resources(token):
        return [REPOSITORY | {"authorization_token": token}]

    deployment = new_deployment(resources=resources("s3cret-1"))

    assert api.deployments.update(deployment.id, resources=resources("s3cret-1")) == deployment
    rotated = api.deployments.update(deployment.id, resources=resources("s3cret-2"))
    assert rotated.updated_at > deployment.updated_at
    assert rotated.to_dict()["resources"] == [REPOSITORY]
    assert "s3cret" not in http.get("/v1/deployments").text


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"initial_events": []}, "initial_events"),
        ({"initial_events": [MESSAGE] * 51}, "initial_events"),
        ({"initial_events": [SYSTEM]}, "initial_events[0]"),
        ({"initial_events": [MESSAGE, SYSTEM, MESSAGE]}, "initial_events[1]"),
        ({"initial_events": [OUTCOME | {"max_iterations": 21}]}, "initial_events[0].max_iterations"),
        ({"resources": [REPOSITORY] * 501}, "resources"),
        ({"resources": [REPOSITORY | {"token": "s3cret"}]}, "resources[0].token"),
        (
            {"resources": [REPOSITORY | {"authorization_token": ["s3cret"]}]},
            "resources[0].authorization_token",
        ),
        ({"resources": [{"type": "s3cret"}]}, "resources[0].type"),
        ({"vault_ids": ["s3cret"]}, "vault_ids[0]"),
        ({"vault_ids": ["vlt_a"] * 51}, "vault_ids"),
        ({"budget": budget(750)}, "budget.max_list_cost.amount"),
        ({"budget": budget("0")}, "budget.max_list_cost.amount"),
        ({"schedule": cron("0 9 * * *", "Mars/Olympus")}, "schedule.timezone"),
        ({"schedule": cron("0 9 * * *", "../UTC")}, "schedule.timezone"),
        *(
            ({"schedule": cron(expression)}, "schedule.expression")
            for expression in (
                *("@daily", "60 * * * *", "*/0 * * * *", "0 0 30 2 *", "0 0 0 * * *"),
                *("0 0 L * *", "0 0 LW * *", "0 0 ? * 1", "0 0 * * 5L", "0 0 * * 1#2"),
            )
        ),
    ],
)
def test_refusals_name_the_field_and_never_its_value(new_deployment, refused, fields, path):
    message = refused(new_deployment, **fields)["message"]

    assert message.startswith(f"{path}: ")
    assert "s3cret" not in message


def test_references_must_exist_and_be_live(api, new_agent, new_deployment, refused):
    references = [
        (api.agents, new_agent(), lambda id: {"agent": id}),
        (api.environments, api.environments.create(name="old"), lambda id: {"environment_id": id}),
        (api.vaults, api.vaults.create(display_name="old"), lambda id: {"vault_ids": [id]}),
        (
            api.memory_stores,
            api.memory_stores.create(name="old"),
            lambda id: {"resources": [{"type": "memory_store", "memory_store_id": id}]},
        ),
    ]

    for client, target, naming in references:
        refused(new_deployment, **naming(f"{target.id}x"), status=404)
        assert "archived" in refused(new_deployment, **naming(client.archive(target.id).id))["message"]


def test_archiving_an_agent_archives_the_deployments_that_now_use_it(api, new_agent, new_deployment):
    stays, moves = new_deployment(schedule=cron("0 9 * * *")), new_deployment()
    moved = api.deployments.update(moves.id, agent=new_agent().id)

    api.agents.archive(stays.agent.id)

    assert list(api.deployments.list()) == [moved]
    assert api.deployments.retrieve(stays.id).schedule.upcoming_runs_at == []


def test_pausing_and_filtering(api, new_agent, new_deployment, refused):
    active = new_deployment(agent=new_agent().id)
    paused = api.deployments.pause(new_deployment().id)

    assert paused.paused_reason.type == "manual"
    assert list(api.deployments.list(status="paused")) == [paused]
    assert list(api.deployments.list(agent_id=active.agent.id)) == [active]
    assert api.deployments.unpause(paused.id).status == "active"
    refused(lambda: api.deployments.list(status="paused", include_archived=True))


def test_the_quota_counts_live_deployments(api, new_deployment, refused, monkeypatch):
    monkeypatch.setattr(deployments, "_MAX_LIVE", 1)
    first = new_deployment()

    refused(new_deployment)
    api.deployments.archive(first.id)
    assert [new_deployment()] == list(api.deployments.list())


@pytest.mark.parametrize(
    ("schedule", "now", "runs"),
    [
        (cron("*/20 * * * *"), "2026-01-01T10:20Z", ["2026-01-01T10:40", "2026-01-01T11:00"]),
        (
            cron("0 9 * * mon-fri", "Asia/Tokyo"),
            "2026-01-01T23:00Z",
            ["2026-01-02T00:00", "2026-01-05T00:00"],
        ),
        (cron("0 0 * * 7"), "2026-01-01T00:00Z", ["2026-01-04T00:00", "2026-01-11T00:00"]),
        (cron("0 0 6 * 1"), "2026-01-01T00:00Z", ["2026-01-05T00:00", "2026-01-06T00:00"]),
        (cron("0 0 29 2 *"), "2026-01-01T00:00Z", ["2028-02-29T00:00", "2032-02-29T00:00"]),
        (cron("30 2 * * *", "Europe/Paris"), "2026-03-28T00:00Z", ["2026-03-28T01:30", "2026-03-30T00:30"]),
        (cron("30 2 * * *", "Europe/Paris"), "2026-10-25T00:00Z", ["2026-10-25T00:30", "2026-10-26T01:30"]),
    ],
)
def test_upcoming_runs(schedule, now, runs):
    assert upcoming_runs(schedule, datetime.fromisoformat(now))[:2] == [f"{run}:00Z" for run in runs]
