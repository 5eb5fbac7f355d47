"""What a turn holds, for each kind of agent and each cue."""

import pytest

TOOLSET = {"type": "agent_toolset_20260401"}
ON, OFF = {"type": "enabled"}, {"type": "disabled"}
REQUEST = ["span.model_request_start", "span.model_request_end"]


def test_a_plain_turn(new_agent, new_session):
    session = new_session(new_agent(tools=[TOOLSET]), "Fix   the\nretry delay. " + "More. " * 50)

    assert session.created.status == "running"
    assert session.types() == [
        *("session.status_running", "session.thread_status_running", "user.message"),
        *(REQUEST[0], "agent.thinking", "agent.message", "agent.tool_use", "agent.tool_use", REQUEST[1]),
        *("agent.tool_result", "agent.tool_result"),
        *(REQUEST[0], "agent.message", REQUEST[1]),
        *("session.thread_status_idle", "session.usage", "session.status_idle"),
    ]
    answer = session.events("agent.message")[-1].content[0].text
    assert "scripted" in answer
    assert '"Fix the retry delay. More.' in answer
    assert len(answer) < 200


def test_usage_is_the_sum_of_every_threads_requests(new_team, new_session):
    session = new_session(new_team(), "Go.")

    threads, usage = session.threads(), session.read().usage
    requests = [end.model_usage for thread in threads for end in session.log(thread, REQUEST[1])]
    assert usage.output_tokens == sum(thread.usage.output_tokens for thread in threads)
    assert usage.output_tokens == sum(request.output_tokens for request in requests)
    assert usage.cache_read_input_tokens == sum(request.cache_read_input_tokens for request in requests) > 0
    assert usage.list_cost == session.events("session.usage")[-1].usage.list_cost
    assert usage.active_seconds < session.read().stats.active_seconds


def test_a_lead_delegates_in_parallel_follows_up_and_reuses_its_threads(new_team, new_session):
    session = new_session(new_team(), "Go.")
    primary, reviewer, tester = session.threads()

    statuses = session.events("session.thread_status_running", "session.thread_status_idle")
    assert [(event.agent_name, event.type.rpartition("_")[2]) for event in statuses[:4]] == [
        *(("lead", "running"), ("reviewer", "running"), ("tester", "running"), ("lead", "idle"))
    ]
    sent = [event.to_session_thread_id for event in session.events("agent.thread_message_sent")]
    assert sent == [reviewer.id, tester.id, reviewer.id]
    assert len(session.events("agent.thread_message_received")) == 3
    assert len(session.events("session.status_idle")) == 1
    assert (primary.parent_thread_id, reviewer.parent_thread_id) == (None, primary.id)
    assert session.log(primary) == session.events()
    assert all(own in statuses for own in session.log(tester, "session.thread_status_idle"))

    session.say("Again.")

    assert [thread.id for thread in session.threads()] == [primary.id, reviewer.id, tester.id]
    assert len(session.log(tester, "agent.thread_message_received")) == 2


def test_children_play_the_pinned_version_with_only_its_tools(api, new_team, new_session):
    only_grep = TOOLSET | {
        "default_config": {"enabled": False},
        "configs": [{"name": "grep", "enabled": True}],
    }
    lead = new_team(tools=[only_grep])
    api.agents.update(lead.multiagent.subagents.predefined_agents[0].id, name="renamed", tools=[TOOLSET])

    session = new_session(lead, "[emulate: steps=5]")

    child = session.threads()[1]
    assert (child.agent.name, child.agent.version) == ("reviewer", 1)
    assert [call.name for call in session.log(child, "agent.tool_use")] == ["grep"] * 5


@pytest.mark.parametrize(
    ("block", "children"),
    [
        ({"type": "coordinator", "agents": [{"type": "self"}]}, ["agent"]),
        ({"type": "coordinator", "agents": [{"type": "advisor", "model": "claude-opus-5"}]}, ["advisor"]),
        ({"type": "multiagent_20261001", "workflows": OFF}, ["inline"]),
        ({"type": "multiagent_20261001", "workflows": OFF, "subagents": OFF}, []),
        ({"type": "multiagent_20261001"}, ["inline"] * 4),
    ],
)
def test_who_takes_part(new_agent, new_session, block, children):
    session = new_session(new_agent(multiagent=block), "Go.")

    assert [thread.agent.type for thread in session.threads()[1:]] == children
    assert "scripted" in session.events("agent.message")[-1].content[0].text


@pytest.mark.parametrize(
    ("model", "prompt", "advice"),
    [
        ("claude-opus-4-8", "Go.", ["text"]),
        ("claude-opus-5-5", "Go.", ["redacted"]),
        ("claude-opus-4-8", "[emulate: advisor-failure]", []),
    ],
)
def test_advice_arrives_after_the_advisor_has_gone(new_team, new_session, model, prompt, advice):
    session = new_session(new_team(subagents=OFF, advisor=ON | {"model": model}), prompt)

    advisor = session.threads()[1]
    received = session.events("agent.thread_message_received")
    assert (advisor.status, advisor.agent.to_dict()) == ("terminated", {"type": "advisor", "model": model})
    assert [event.content[0].type for event in received] == advice
    assert all(event.processed_at > advisor.archived_at for event in received)
    assert session.stop_reason.type == "end_turn"


def test_a_run_goes_through_its_phases_and_outlasts_an_idle(new_team, new_session):
    session = new_session(new_team(subagents=OFF, workflows=ON), "Go.")

    kinds = [kind for kind in session.types() if kind.startswith(("workflow_run.", "session.status_"))]
    assert [kind.partition(".")[2] for kind in kinds] == [
        *("status_running", "created", "status_running", "phase_started", "phase_ended", "phase_started"),
        *("status_idle", "phase_ended", "status_ended", "status_running", "status_idle"),
    ]
    (run,) = session.events("workflow_run.created")
    assert [thread.workflow_run_id for thread in session.threads("terminated")] == [run.workflow_run_id] * 3


def test_a_run_keeps_to_64_at_once_and_fails_beyond_1000(new_team, new_session, http):
    session = new_session(new_team(subagents=OFF, workflows=ON), "[emulate: threads=1001] [emulate: steps=0]")

    threads = http.get(f"/v1/sessions/{session.id}/threads?statuses[]=terminated").json()
    changes = sorted(
        change for each in threads["data"] for change in ((each["created_at"], 1), (each["archived_at"], -1))
    )
    at_once = most = 0
    for _, change in changes:
        at_once += change
        most = max(most, at_once)
    error, ended = session.events("workflow_run.error", "workflow_run.status_ended")
    assert (len(threads["data"]), threads["next_page"], most) == (1000, None, 64)
    assert error.error.type == ended.result.error.type == "thread_limit_error"


def test_a_session_holds_25_children_until_one_is_archived(new_team, new_session):
    session = new_session(new_team(tools=[]), "[emulate: threads=30]")
    assert len(session.threads("idle")) == 1 + 25

    assert session.archive_thread(session.threads()[3]).status == "terminated"
    session.say("[emulate: threads=30]")

    assert (len(session.threads("idle")), len(session.threads("terminated"))) == (1 + 25, 1)


@pytest.mark.parametrize(
    ("cues", "errors", "reason", "files"),
    [
        ("[emulate: refusal]", [], "refusal", 0),
        ("[emulate: retry]", ["retrying"], "end_turn", 1),
        ("[emulate: failure]", ["retrying", "exhausted"], "retries_exhausted", 0),
        ("[emulate: retry, refusal]", ["retrying"], "refusal", 0),
    ],
)
def test_cues_that_spoil_a_turn(api, new_agent, new_session, cues, errors, reason, files):
    session = new_session(new_agent(), f"Go. {cues}")

    assert [event.error.retry_status.type for event in session.events("session.error")] == errors
    assert len(session.events("session.status_rescheduled")) == errors.count("retrying")
    assert session.stop_reason.type == reason
    assert (session.events()[-1].stop_details is not None) == (reason == "refusal")
    assert len(api.files.list().data) == files

    session.say("Try again.")
    assert session.stop_reason.type == "end_turn"


def test_a_terminated_session_takes_nothing_more(new_team, new_session, refused):
    session = new_session(new_team(), "[emulate: terminate]")

    assert session.types()[-1] == "session.status_terminated"
    assert {each.status for each in (session.read(), *session.threads())} == {"terminated"}
    refused(session.say, "Hello?")


@pytest.mark.parametrize("cue", ["refuse", "threads=0", "steps=many", "threads=1234567"])
def test_a_misspelt_cue_is_refused(new_agent, new_session, refused, cue):
    assert "cue" in refused(new_session, new_agent(), f"[emulate: {cue}]")["message"]


def test_an_outcome_starts_a_turn_and_is_evaluated(new_agent, new_session):
    session = new_session(new_agent())
    rubric = {"type": "text", "content": "It is short."}

    (echo,) = session.send({"type": "user.define_outcome", "description": "A poem", "rubric": rubric})

    (outcome,) = session.read().outcome_evaluations
    (verdict,) = session.events("span.outcome_evaluation_end")
    assert echo.outcome_id == outcome.outcome_id == verdict.outcome_id
    assert outcome.result == verdict.result == "satisfied"
