import anthropic
import pytest

from ant_cli.emulator import app, create_app, serve


@pytest.fixture
def clock(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(app, "monotonic", lambda: clock[0])
    return clock


@pytest.fixture
def url(store, clock):
    with serve(create_app(store, pace=0, rate_limits=True)) as url:
        yield url


def admitted(request):
    """How many times the request passes before the first 429."""
    return next(count for count in range(2000) if request().status_code == 429)


def test_creates_refill_continuously_and_spare_other_requests(api, http, clock, new_agent, new_session):
    session = new_session(new_agent())

    def create():
        return http.post("/v1/vaults", json={"display_name": "keys"})

    assert admitted(create) == 300 - 3
    with pytest.raises(anthropic.RateLimitError) as caught:
        new_agent()
    assert (caught.value.response.headers["retry-after"], caught.value.type) == ("1", "rate_limit_error")
    session.say("Go.")
    api.sessions.archive(session.id)
    assert len(api.agents.list().data) == 1

    clock[0] += 1
    assert admitted(create) == 5


def test_reads_save_up_for_no_more_than_a_minute(http, clock):
    clock[0] += 600

    assert admitted(lambda: http.get("/v1/vaults")) == 1200
    assert http.get("/v1/files").status_code == 200
