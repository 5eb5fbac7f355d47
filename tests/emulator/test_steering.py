"""Turns that wait for the client or are changed by it: answers, interrupts, queued messages and budgets."""

import pytest

TOOLSET = {"type": "agent_toolset_20260401"}
ASKING = TOOLSET | {"default_config": {"permission_policy": {"type": "always_ask"}}}
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["C", "F"]}, "days": {"type": "integer"}},
}
CUSTOM = {"type": "custom", "name": "weather", "description": "Forecasts.", "input_schema": SCHEMA}
ON, OFF = {"type": "enabled"}, {"type": "disabled"}


def result_for(call_id):
    return {"type": "user.custom_tool_result", "custom_tool_use_id": call_id}


def budget(cents):
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}


def test_confirmations_are_awaited_and_a_partial_answer_repeats_the_idle(new_agent, new_session, refused):
    session = new_session(new_agent(tools=[ASKING]), "Go.")
    first, second = session.stop_reason.event_ids
    refused(session.say, "Hurry.")

    assert session.confirm(first)[0].processed_at is None
    assert session.stop_reason.event_ids == [second]
    assert session.confirm(first) == []

    session.confirm(second, "deny", deny_message="Not that file.")
    allowed, denied = session.events("agent.tool_result")
    assert (allowed.is_error, denied.is_error) == (False, True)
    assert "Not that file." in denied.content[0].text
    assert session.stop_reason.type == "end_turn"


def test_a_custom_tool_that_asks_wants_a_confirmation_and_then_a_result(new_agent, new_session, refused):
    session = new_session(new_agent(tools=[CUSTOM | {"permission_policy": {"type": "always_ask"}}]), "Go.")
    (call,) = session.events("agent.custom_tool_use")
    assert call.input == {"city": "example city", "unit": "C", "days": 1}
    refused(session.send, result_for(call.id))

    session.confirm(call.id)
    assert session.stop_reason.event_ids == [call.id]

    assert session.send(result_for(call.id))[0].processed_at is not None
    assert session.stop_reason.type == "end_turn"
    assert session.send(result_for(call.id)) == []


def test_one_turn_calls_each_sort_of_tool_that_waits(new_agent, new_session):
    automatic = TOOLSET | {"default_config": {"permission_policy": {"type": "auto"}}}
    tools = [automatic, CUSTOM, {"type": "mcp_toolset", "mcp_server_name": "docs"}]
    servers = [{"type": "url", "name": "docs", "url": "https://docs.example.com/mcp"}]
    session = new_session(new_agent(tools=tools, mcp_servers=servers), "Go.")

    custom, mcp = session.stop_reason.event_ids
    session.send(
        result_for(custom), {"type": "user.tool_confirmation", "tool_use_id": mcp, "result": "allow"}
    )
    (bash,) = session.events("agent.tool_use")
    session.confirm(bash.id)

    assert (bash.name, bash.evaluation.evaluated_permission.type) == ("bash", "ask")
    assert [result.mcp_tool_use_id for result in session.events("agent.mcp_tool_result")] == [mcp]
    assert session.stop_reason.type == "end_turn"


def test_a_self_hosted_environment_leaves_built_in_tools_to_the_client(api, new_agent, new_session):
    environment = api.environments.create(name="mine", config={"type": "self_hosted"})
    session = new_session(new_agent(tools=[TOOLSET]), "Go.", environment_id=environment.id)

    session.send(*({"type": "user.tool_result", "tool_use_id": id} for id in session.stop_reason.event_ids))

    assert session.events("agent.tool_result") == []
    assert session.stop_reason.type == "end_turn"


def test_a_childs_call_and_its_answer_are_in_both_logs(new_team, new_session):
    session = new_session(new_team(tools=[CUSTOM]), "Go.")
    child = session.threads()[1]
    (own,), posted = session.log(child, "agent.custom_tool_use"), session.events("agent.custom_tool_use")[0]
    assert (own.id, own.session_thread_id, posted.session_thread_id) == (posted.id, None, child.id)

    (echo,) = session.send(result_for(own.id))

    (routed,) = session.log(child, "user.custom_tool_result")
    assert session.events("user.custom_tool_result") == [echo]
    assert (routed.custom_tool_use_id, echo.session_thread_id) == (own.id, child.id)
    assert routed.id != echo.id
    assert len(session.stop_reason.event_ids) == 1


@pytest.mark.parametrize(
    "bad",
    [
        result_for("sevt_unknown"),
        {"type": "user.interrupt", "session_thread_id": "sthr_unknown"},
        {"type": "user.message", "content": [{"type": "redacted"}]},
        {"type": "user.tool_confirmation", "tool_use_id": "a", "result": "allow", "deny_message": "No."},
        {"type": "agent.message", "content": []},
    ],
)
def test_one_bad_event_refuses_them_all(new_agent, new_session, refused, bad):
    session = new_session(new_agent())

    assert refused(session.send, session.message("Go."), bad)["message"].startswith("events[1]")
    assert session.events() == []


def test_a_message_sent_during_a_turn_is_queued_and_listed_last(new_agent, new_session):
    session = new_session(new_agent(), "[emulate: slow]")

    queued = [session.say("Second."), session.say("Third.")]

    assert [event.processed_at for event in queued] == [None, None]
    assert session.events(limit=1)[-2:] == queued
    assert session.events(limit=1, order="desc") == session.events()[::-1]

    session.interrupt()

    read = session.events("user.message")[1:]
    assert [(event.id, bool(event.processed_at)) for event in read] == [(event.id, True) for event in queued]
    assert "Third." in session.events("agent.message")[-1].content[0].text


def test_a_slow_turn_ends_by_itself_after_an_hour(new_agent, new_session, skip):
    session = new_session(new_agent(), "[emulate: slow]")
    skip(3500)
    assert session.read().status == "running"

    skip(200)

    assert session.stop_reason.type == "end_turn"
    assert 3600 <= session.read().usage.active_seconds < 3601


def test_an_interrupt_withdraws_the_rest_of_the_turn(api, new_team, new_session, skip):
    session = new_session(new_team(), "[emulate: slow]")
    assert [thread.status for thread in session.threads()] == ["idle", "running", "running"]
    assert session.threads()[1].usage is None

    session.interrupt()
    skip(4000)

    assert session.stop_reason.type == "end_turn"
    assert session.events("agent.thread_message_received") == []
    assert len(session.log(session.threads()[1], "span.model_request_end")) == 1
    assert api.files.list().data == []


@pytest.mark.parametrize(("interrupted", "finishes"), [(1, True), (2, False)])
def test_an_interrupted_child_sends_no_report(api, new_team, new_session, skip, interrupted, finishes):
    session = new_session(new_team(), "[emulate: slow]")

    for child in session.threads("running")[-interrupted:]:
        session.interrupt(child)
    skip(4000)

    assert "tester" not in [
        event.from_agent_name for event in session.events("agent.thread_message_received")
    ]
    assert session.stop_reason.type == "end_turn"
    assert bool(api.files.list().data) == finishes


def test_interrupting_or_archiving_closes_waiting_calls(new_team, new_session, refused):
    session = new_session(new_team(tools=[CUSTOM]), "Go.")
    primary, reviewer, tester = session.threads()
    first, second = session.stop_reason.event_ids

    session.archive_thread(reviewer)
    assert session.stop_reason.event_ids == [second]
    session.interrupt(tester)

    assert session.stop_reason.type == "end_turn"
    assert [session.log(child, "user.custom_tool_result")[0].is_error for child in (reviewer, tester)] == [
        True
    ] * 2
    assert session.send(result_for(first)) == []
    refused(session.interrupt, reviewer)
    refused(session.archive_thread, primary)


def test_what_is_refused_while_running(api, new_team, new_session, refused):
    session = new_session(new_team(), "[emulate: slow]")

    refused(api.sessions.archive, session.id)
    refused(api.sessions.delete, session.id)
    refused(api.sessions.update, session.id, agent={"tools": [TOOLSET]})
    refused(session.archive_thread, session.threads("running")[0])
    assert api.sessions.update(session.id, title="Still going").status == "running"


def test_an_interrupt_pauses_a_run_and_the_next_turn_stops_it(api, new_team, new_session, refused):
    session = new_session(new_team(subagents=OFF, workflows=ON), "[emulate: slow]")

    session.interrupt()

    assert len(session.events("workflow_run.status_idle")) == 1
    for error in (
        refused(api.sessions.archive, session.id),
        refused(api.sessions.update, session.id, agent={"tools": []}),
        refused(session.archive_thread, session.threads()[1]),
    ):
        assert error["details"] == {"error_code": "workflow_run_open"}

    session.say("Stop that.")

    assert [end.result.type for end in session.events("workflow_run.status_ended")] == [
        "stopped",
        "completed",
    ]
    assert api.sessions.archive(session.id).status == "terminated"


@pytest.mark.parametrize("lifted", [budget(1000), None])
def test_a_budget_pauses_work_until_it_is_lifted(api, new_team, new_session, refused, lifted):
    session = new_session(new_team(workflows=ON), "Go.", budget=budget(6))
    assert session.stop_reason.type == "budget_reached"
    spent = session.read().usage.list_cost.amount

    refused(session.say, "More.")
    assert refused(api.sessions.update, session.id, budget=budget(spent))["details"] == {
        "error_code": "budget_not_raised"
    }
    session.interrupt()
    assert session.events("user.interrupt") == []

    api.sessions.update(session.id, budget=lifted)

    run = session.events(
        "workflow_run.status_idle", "workflow_run.status_running", "workflow_run.status_ended"
    )
    assert [event.type.rpartition("_")[2] for event in run] == ["running", "idle", "running", "ended"]
    assert session.stop_reason.type == "end_turn"


def test_a_budget_cannot_be_added_later(api, new_agent, new_session, refused):
    error = refused(api.sessions.update, new_session(new_agent()).id, budget=budget(100))

    assert error["details"] == {"error_code": "budget_create_only"}


@pytest.mark.parametrize("pace", [1000])
class TestPartWayThroughATurn:
    def test_only_what_has_been_released_shows(self, api, new_team, new_session, skip):
        session = new_session(new_team(), "Go.")
        assert (len(session.events()), len(session.threads()), api.files.list().data) == (3, 1, [])
        assert session.read().usage.output_tokens == 0

        skip(10)

        assert (session.read().status, len(session.threads()), len(api.files.list().data)) == ("idle", 3, 1)

    def test_an_answer_that_comes_early_spares_the_idle(self, new_agent, new_session, skip):
        session = new_session(new_agent(tools=[CUSTOM]), "Go.")
        while not (calls := session.events("agent.custom_tool_use")):
            skip(0.2)

        session.send(result_for(calls[0].id))
        skip(10)

        assert [idle.stop_reason.type for idle in session.events("session.status_idle")] == ["end_turn"]

    def test_acting_never_changes_the_past_or_repeats_it(self, api, new_team, new_session, skip):
        lead = new_team(workflows=ON, advisor=ON | {"model": "claude-opus-5"})
        undisturbed, session = new_session(lead, "Go."), new_session(lead, "Go.")

        seen = []
        for second in range(12):
            skip(1)
            before, seen = seen, session.events()
            assert seen[: len(before)] == before
            api.sessions.update(session.id, title=f"{second}")

        assert [kind for kind in session.types() if kind != "session.updated"] == undisturbed.types()
        assert len({event.id for event in seen}) == len(seen)
        created = [event.session_thread_id for event in session.events("session.thread_created")]
        assert created == [thread.id for thread in session.threads()[1:]]
