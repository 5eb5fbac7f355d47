"""Creating, listing and changing sessions; their files; and the deployment runs that start them."""

import pytest

TOOLSET = {"type": "agent_toolset_20260401"}
BETA = ["managed-agents-2026-04-01"]
MCP = {
    "tools": [{"type": "mcp_toolset", "mcp_server_name": "docs"}],
    "mcp_servers": [{"type": "url", "name": "docs", "url": "https://docs.example.com/mcp"}],
}
OUTCOME = {
    "type": "user.define_outcome",
    "description": "A poem",
    "rubric": {"type": "text", "content": "Rhymes"},
}


def overriding(agent, **overrides):
    return {"type": "agent_with_overrides", "id": agent.id, **overrides}


def test_an_agent_that_configures_web_fetch_starts_a_session(new_agent, new_session):
    agent = new_agent(
        tools=[{**TOOLSET, "configs": [{"name": "web_fetch", "allowed_domains": ["a.example"]}]}]
    )

    [config] = new_session(agent.id).created.agent.tools[0].configs

    assert (config.allowed_domains, config.url_sources) == (["a.example"], None)


def test_overrides_and_updates_reach_the_owner_and_its_own_copies(api, new_agent, new_session):
    member = new_agent(system="Review.")
    lead = new_agent(
        system="Lead.", multiagent={"type": "coordinator", "agents": [{"type": "self"}, member.id]}
    )

    session = new_session(overriding(lead, system=None, model={"id": "claude-opus-5-5", "effort": "low"}))
    agent = api.sessions.update(session.id, agent={"tools": [TOOLSET]}).agent

    team = [agent, *agent.multiagent.agents]
    assert (session.created.status, agent.model.effort.type) == ("idle", "low")
    assert [(each.system, len(each.tools)) for each in team] == [(None, 1), (None, 1), ("Review.", 0)]
    assert [event.agent for event in session.events()] == [agent]


@pytest.mark.parametrize(
    ("definition", "overrides", "path"),
    [
        ({}, {"model": None}, "agent.model"),
        ({}, {"name": "other"}, "agent.name"),
        ({}, {"tools": [{"type": "made_up"}]}, "agent.tools[0].type"),
        (MCP, {"mcp_servers": []}, "agent.tools[0].mcp_server_name"),
        (
            {"tools": [TOOLSET], "skills": [{"type": "anthropic", "skill_id": "pdf"}]},
            {"tools": []},
            "agent.skills",
        ),
        (
            {
                "multiagent": {
                    "type": "coordinator",
                    "agents": [{"type": "advisor", "model": "claude-opus-5"}],
                }
            },
            {"model": "claude-fable-5-2"},
            "agent.multiagent.agents[0].model",
        ),
    ],
)
def test_bad_overrides(new_agent, new_session, refused, definition, overrides, path):
    error = refused(new_session, overriding(new_agent(**definition), **overrides))

    assert error["message"].startswith(f"{path}: ")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"environment_id": "env_a"}, 404),
        ({"vault_ids": ["vlt_a"]}, 404),
        ({"resources": [{"type": "file", "file_id": "file_a"}]}, 404),
        ({"initial_events": [OUTCOME, OUTCOME]}, 400),
        ({"initial_events": [{"type": "user.interrupt"}]}, 400),
        ({"budget": {"type": "limit", "max_list_cost": {"amount": "7.50", "currency": "USD"}}}, 400),
    ],
)
def test_bad_creations(api, new_agent, new_session, refused, fields, status):
    assert refused(new_session, new_agent(), status=status, **fields)["message"].startswith(*fields)
    assert api.sessions.list().data == []


def test_the_agent_and_its_members_must_be_usable(api, new_team, new_session, refused):
    lead = new_team()
    member_id = lead.multiagent.subagents.predefined_agents[0].id
    refused(new_session, {"type": "agent", "id": lead.id, "version": 9}, status=404)
    refused(new_session, overriding(lead, model={"id": "claude-opus-5", "inference_geo": "us"}))

    api.agents.archive(member_id)

    assert all(member_id in refused(new_session, agent)["message"] for agent in (member_id, lead))


@pytest.mark.parametrize(
    ("networking", "allowed"),
    [
        ({}, False),
        ({"allowed_hosts": ["example.com"]}, False),
        ({"allowed_hosts": ["Docs.example.com"]}, True),
        ({"allowed_hosts": ["*.example.com"]}, True),
        ({"allow_mcp_servers": True}, True),
    ],
)
def test_limited_networking_must_allow_members_mcp_hosts(api, http, new_agent, networking, allowed):
    config = {"type": "cloud", "networking": {"type": "limited", **networking}}
    lead = new_agent(multiagent={"type": "coordinator", "agents": [new_agent(**MCP).id]})
    body = {"agent": lead.id, "environment_id": api.environments.create(name="box", config=config).id}

    assert http.post("/v1/sessions", json=body).status_code == (200 if allowed else 400)


def test_resources_are_mounted_without_their_tokens(api, http, new_agent, new_session):
    upload, memory = api.files.upload(file=("data.csv", b"a,b")), api.memory_stores.create(name="Team notes")
    resources = [
        {"type": "file", "file_id": upload.id},
        {"type": "github_repository", "url": "https://github.com/o/app.git", "authorization_token": "hush"},
        {"type": "memory_store", "memory_store_id": memory.id},
    ]

    session = new_session(new_agent(), resources=resources)

    mounted = list(api.sessions.resources.list(session.id, limit=2))
    paths = [f"/mnt/session/uploads/{upload.id}", "/workspace/app", "/mnt/memory/team-notes"]
    assert [resource.mount_path for resource in mounted] == paths
    assert api.sessions.resources.retrieve(mounted[1].id, session_id=session.id) == mounted[1]
    assert [file.id for file in api.files.list(scope_id=session.id, betas=BETA)] == [mounted[0].file_id]
    assert mounted[0].file_id != upload.id
    assert [found.id for found in api.sessions.list(memory_store_id=memory.id)] == [session.id]
    assert "hush" not in http.get(f"/v1/sessions/{session.id}").text


def test_listing_filters_and_pages_both_ways(api, new_agent, new_session):
    agent = new_agent()
    idle, running, archived = (new_session(agent, prompt).id for prompt in (None, "[emulate: slow]", "Go."))
    other = new_session(new_agent()).id
    api.sessions.archive(archived)

    def ids(**query):
        return [session.id for session in api.sessions.list(**query)]

    assert ids(limit=1) == [other, running, idle]
    assert ids(order="asc", agent_id=agent.id, include_archived=True) == [idle, running, archived]
    assert ids(statuses=["running", "rescheduling"]) == [running]
    assert ids(agent_id=agent.id, agent_version=2) == []
    second = api.sessions.list(limit=2).get_next_page()
    first = api.sessions.list(limit=2, page=second.prev_page)
    assert ([session.id for session in first.data], first.prev_page) == ([other, running], None)


def test_updates_are_announced_and_archiving_is_not(api, new_agent, new_session, refused):
    session = new_session(new_agent(), title="Old", metadata={"a": "1"})
    api.sessions.update(session.id, title="Old")
    api.sessions.update(session.id, title="Old", metadata={"a": None, "b": "2"})
    refused(api.sessions.update, session.id, vault_ids=[])

    api.sessions.archive(session.id)

    assert [(event.title, event.metadata) for event in session.events()] == [(None, {"b": "2"})]
    refused(session.say, "Hello?")
    refused(api.sessions.update, session.id, title="New")


def test_each_turn_writes_a_file_that_goes_with_the_session(api, new_agent, new_session, refused):
    session = new_session(new_agent(), "First.")
    session.say("Second.")

    newest, oldest = api.files.list(scope_id=session.id, betas=BETA)
    assert (oldest.filename, newest.filename) == ("turn-1.md", "turn-2.md")
    assert b"Second." in api.files.download(newest.id).read()
    assert "anthropic-beta" in refused(api.files.list, scope_id=session.id)["message"]

    api.sessions.delete(session.id)

    assert api.files.list().data == []
    refused(session.read, status=404)


def test_uploads(api, refused):
    file = api.files.upload(file=("in/notes.txt", b"\xff\x00", "text/plain"), expires_in_seconds=3600)

    assert (file.filename, file.mime_type, file.size_bytes) == ("notes.txt", "text/plain", 2)
    assert (file.expires_at - file.created_at).total_seconds() == 3600
    assert api.files.list(ids=[file.id, "file_a"]).data == [api.files.retrieve_metadata(file.id)] == [file]
    assert api.files.download(file.id).read() == b"\xff\x00"
    assert api.files.upload(file=b"\xff").filename.startswith("unnamed")
    refused(api.files.list, ids=[file.id], limit=1)
    refused(api.files.upload, file=b"", expires_in_seconds=1)

    api.files.delete(file.id)
    refused(api.files.download, file.id, status=404)


def test_an_upload_expires_and_a_sessions_copy_does_not(api, new_agent, new_session, skip, refused):
    file = api.files.upload(file=b"a,b", expires_in_seconds=3600)
    resources = [{"type": "file", "file_id": file.id}]
    (copy,) = new_session(new_agent(), resources=resources).created.resources

    skip(3600)

    assert refused(api.files.download, file.id, status=404)["details"] == {"error_code": "file_expired"}
    refused(new_session, new_agent(), resources=resources, status=404)
    assert api.files.download(copy.file_id).read() == b"a,b"


def test_a_listed_session_has_its_mounts_metadata_and_usage(api, new_agent, new_session, new_deployment):
    checkout, memory = {"type": "branch", "name": "next"}, api.memory_stores.create(name="Notes")
    resources = [
        {"type": "github_repository", "url": "https://github.com/o/app", "checkout": checkout},
        {"type": "memory_store", "memory_store_id": memory.id, "access": "read_only"},
    ]
    session = new_session(new_agent(), "Go.", resources=resources, metadata={"case": "1"})
    run = api.deployments.run(new_deployment().id)

    (listed,) = api.sessions.list(created_at_lte=session.created.created_at)

    assert (listed.resources[0].checkout.to_dict(), listed.resources[1].access) == (checkout, "read_only")
    assert (listed.metadata, listed.usage) == ({"case": "1"}, session.read().usage)
    assert listed.usage.output_tokens > 0
    for query in ({"deployment_id": run.deployment_id}, {"created_at_gt": listed.created_at}):
        assert [each.id for each in api.sessions.list(**query)] == [run.session_id]


def test_a_run_starts_a_session_from_the_deployment(api, new_deployment, refused):
    deployment = api.deployments.pause(new_deployment().id)

    run = api.deployments.run(deployment.id)

    (session,) = api.sessions.list(deployment_id=deployment.id)
    assert (run.session_id, run.error, run.agent) == (session.id, None, deployment.agent)
    assert session.usage.output_tokens > 0
    assert api.deployment_runs.list(deployment_id=deployment.id).data == [
        api.deployment_runs.retrieve(run.id)
    ]
    assert (
        api.deployment_runs.list(has_error=True).data
        == api.deployment_runs.list(trigger_type="schedule").data
        == []
    )
    refused(api.deployments.run, api.deployments.archive(deployment.id).id)


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda api, it: api.environments.archive(it.environment_id), "environment_archived_error"),
        (lambda api, it: api.environments.delete(it.environment_id), "environment_not_found_error"),
        (lambda api, it: api.vaults.archive(it.vault_ids[0]), "vault_archived_error"),
        (lambda api, it: api.vaults.delete(it.vault_ids[0]), "vault_not_found_error"),
        (lambda api, it: api.files.delete(it.resources[1].file_id), "file_not_found_error"),
    ],
)
def test_a_run_that_cannot_start_records_why_and_leaves_nothing(api, new_deployment, spoil, error):
    resources = [{"type": "file", "file_id": api.files.upload(file=b"a").id} for _ in range(2)]
    deployment = new_deployment(vault_ids=[api.vaults.create(display_name="keys").id], resources=resources)
    spoil(api, deployment)

    run = api.deployments.run(deployment.id)

    assert (run.session_id, run.error.type) == (None, error)
    assert api.deployment_runs.list(has_error=True).data == [run]
    assert api.sessions.list().data == [file for file in api.files.list() if file.scope] == []
