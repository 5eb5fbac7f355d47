"""The official SDK, validating every response strictly, against an emulator on loopback."""

import anthropic
import httpx
import pytest

from ant_cli.emulator import Store, create_app, serve


@pytest.fixture
def store():
    with Store(None) as store:
        yield store


@pytest.fixture
def url(store):
    with serve(create_app(store)) as url:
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
