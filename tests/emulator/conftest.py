"""The official SDK, validating every response strictly, against an emulator on loopback."""

from datetime import datetime, timedelta

import anthropic
import httpx
import pytest

from ant_cli.emulator import Store, create_app, serve
from ant_cli.emulator.formats import timestamp


@pytest.fixture
def store():
    with Store(None) as store:
        yield store


@pytest.fixture
def pace():
    return 0


@pytest.fixture
def url(store, pace):
    with serve(create_app(store, pace=pace)) as url:
        yield url


@pytest.fixture(scope="session")
def transport():
    # Shared because building one loads the CA bundle, which takes longer than most of these tests.
    with anthropic.DefaultHttpxClient(trust_env=False) as transport:
        yield transport


@pytest.fixture
def sdk(url, transport):
    return anthropic.Anthropic(
        api_key="any", base_url=url, http_client=transport, max_retries=0, _strict_response_validation=True
    )


@pytest.fixture
def api(sdk):
    return sdk.beta


@pytest.fixture
def http(url):
    """For requests that the SDK would not send."""
    headers = {
        "x-api-key": "any",
        "anthropic-version": "2026-10-21",
        "anthropic-beta": "managed-agents-2026-04-01",
    }
    with httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def refused():
    """Make a call that must fail with `status`, and return the error object."""

    def refused(call, *args, status=400, **kwargs):
        with pytest.raises(anthropic.APIStatusError) as caught:
            call(*args, **kwargs)
        assert caught.value.status_code == status
        return caught.value.body["error"]

    return refused


@pytest.fixture
def new_agent(api):
    def new_agent(**fields):
        return api.agents.create(name="triage", model="claude-opus-5", extra_body=fields)

    return new_agent


@pytest.fixture
def new_deployment(api, new_agent):
    required = {
        "name": "nightly",
        "agent": new_agent().id,
        "environment_id": api.environments.create(name="box").id,
        "initial_events": [{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}],
    }
    return lambda **fields: api.deployments.create(**required, extra_body=fields)


@pytest.fixture
def skip(store, pace):
    """Move the database's clock on by some seconds of script. At a slow pace, nothing else moves it far."""

    def skip(seconds):
        with store.transaction(write=True) as tables:
            later = datetime.fromisoformat(tables.now) + timedelta(seconds=seconds * (pace or 1))
            tables.advance_clock(timestamp(later))

    return skip


@pytest.fixture
def new_session(api):
    environment = api.environments.create(name="sandbox")

    def new_session(agent, prompt=None, **fields):
        first = [Session.message(prompt)] if prompt else []
        body = {"agent": getattr(agent, "id", agent), "environment_id": environment.id, **fields}
        return Session(api, api.sessions.create(**{"initial_events": first, **body}))

    return new_session


@pytest.fixture
def new_team(api):
    """A lead with two subagents, which have `tools`. Other arguments replace parts of `multiagent`."""

    def new_team(tools=({"type": "agent_toolset_20260401"},), **parts):
        members = [
            api.agents.create(name=name, model="claude-sonnet-5", tools=list(tools)).id
            for name in ("reviewer", "tester")
        ]
        block = {
            "type": "multiagent_20261001",
            "subagents": {"type": "enabled", "predefined_agents": members},
            "workflows": {"type": "disabled"},
        }
        return api.agents.create(name="lead", model="claude-sonnet-5", multiagent=block | parts)

    return new_team


class Session:
    """One session, seen through the SDK."""

    def __init__(self, api, created):
        self.api, self.created, self.id = api.sessions, created, created.id

    @staticmethod
    def message(text):
        return {"type": "user.message", "content": [{"type": "text", "text": text}]}

    def send(self, *events):
        return self.api.events.send(self.id, events=list(events)).data

    def say(self, text):
        return self.send(self.message(text))[0]

    def interrupt(self, thread=None):
        return self.send({"type": "user.interrupt", "session_thread_id": thread and thread.id})

    def confirm(self, call_id, result="allow", **fields):
        return self.send(
            {"type": "user.tool_confirmation", "tool_use_id": call_id, "result": result, **fields}
        )

    def read(self):
        return self.api.retrieve(self.id)

    def events(self, *types, **query):
        return list(self.api.events.list(self.id, **{"types": list(types), "limit": 1000, **query}))

    def types(self):
        return [event.type for event in self.events()]

    def threads(self, *statuses):
        return list(self.api.threads.list(self.id, statuses=list(statuses)))

    def log(self, thread, *types):
        events = self.api.threads.events.list(thread.id, session_id=self.id, limit=1000)
        return [event for event in events if not types or event.type in types]

    def archive_thread(self, thread):
        return self.api.threads.archive(thread.id, session_id=self.id)

    @property
    def stop_reason(self):
        """Why the session is idle, which its last event must say."""
        (last,) = self.api.events.list(self.id, order="desc", limit=1).data
        assert last.type == "session.status_idle"
        return last.stop_reason
