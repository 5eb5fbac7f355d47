import pytest

from ant_cli.api.errors import ApiError
from ant_cli.api.retry import Pace, Retries


def delays(status, headers, *, repeatable=True, in_doubt=False):
    retries, error, waits = Retries(repeatable), ApiError("", status, in_doubt=in_doubt, headers=headers), []
    while (delay := retries.delay_after(error, now=0)) is not None:
        waits.append(delay)
    return waits


@pytest.mark.parametrize(
    ("headers", "first"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Thu, 01 Jan 1970 00:00:09 GMT"}, 9),
        ({"retry-after": "soon"}, 0.5),
        ({"retry-after": "nan"}, 0.5),
    ],
)
def test_the_wait_is_the_one_that_the_server_asks_for(headers, first):
    assert delays(429, headers)[0] == first


def test_pacing_is_endured_for_ten_minutes_and_a_spend_cap_is_not():
    assert delays(429, {"retry-after": "2"}, repeatable=False) == [2] * 300
    assert delays(429, {"retry-after": "86400"}) == []
    assert delays(429, {}) == [0.5, 1, 2, 4, *[8] * 6]


@pytest.mark.parametrize("status", [None, 408, 500, 529])
def test_a_create_that_may_have_landed_is_never_repeated(status):
    assert delays(status, {}, in_doubt=True) == [0.5, 1, 2]
    assert delays(status, {"x-should-retry": "true"}, in_doubt=True, repeatable=False) == []


def test_a_create_that_was_never_sent_is_repeated():
    assert delays(None, {}, repeatable=False) == [0.5, 1, 2]


@pytest.mark.parametrize(("status", "headers"), [(400, {}), (422, {}), (429, {"x-should-retry": "false"})])
def test_a_refusal_is_final(status, headers):
    assert delays(status, headers) == []


def test_a_conflict_is_retried_twice_even_for_a_create():
    assert delays(409, {}, repeatable=False) == [0.5, 1]
    assert delays(409, {"x-should-retry": "false"}) == []


@pytest.mark.parametrize("status", [301, 400, 405, 407, 409, 410, 415, 422, 451])
def test_no_final_answer_is_said_to_pass_in_a_moment(status):
    assert "in a moment" not in ApiError("", status).remedy


def test_the_pace_allows_a_minutes_worth_at_once_and_refills_continuously():
    pace = Pace(120)
    assert [pace.reserve(now=0) for _ in range(122)] == [*[0] * 120, 0.5, 1]
    assert [pace.reserve(now=3) for _ in range(5)] == [0, 0, 0, 0, 0.5]
    assert [pace.reserve(now=3600) for _ in range(121)] == [*[0] * 120, 0.5]
