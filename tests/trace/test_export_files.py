"""Opening exports: as released, as people save them, cut off, and broken."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.workspace import SAVED_SESSION

SAVED = SAVED_SESSION.read_bytes()
LINES = SAVED.splitlines(keepends=True)
EVENTS = [json.loads(line) for line in LINES if line.startswith(b'{"thread_id"')]
TAILED = [{"session_id": json.loads(LINES[1])["session"]["id"], **record} for record in EVENTS]
COMMANDS = ("trace", "tail", "events")


@pytest.fixture
def opened(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    def run(content, command="trace", *flags, code=0):
        project.write("s.jsonl", content)
        return project.ant("sessions", command, "s.jsonl", *flags, code=code)

    yield run
    assert project.network.requests == []


def test_a_version_1_export_opens_whole_with_no_key_and_no_request(opened):
    figures = opened(SAVED, "trace", "--format=json").json()

    assert opened(SAVED, "tail", "--format=jsonl").jsonl() == TAILED
    assert opened(SAVED, "events", "--format=json").json() == [
        record["event"] for record in EVENTS if record["thread_id"] == figures["threads"][0]["id"]
    ]
    assert (figures["outcome"], figures["cut_off"], figures["events"]) == ("finished", False, len(EVENTS))
    assert {name: figures["totals"][name] for name in ("threads", "tool_calls", "errors", "cost_cents")} == {
        "threads": 6,
        "tool_calls": 5,
        "errors": 1,
        "cost_cents": 25,
    }


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + SAVED,
        SAVED.replace(b"\n", b"\r\n"),
        b"\n\n" + SAVED.replace(b"\n", b"\n \n"),
        SAVED[:-1],
    ],
    ids=["bom", "crlf", "blank lines", "no last newline"],
)
def test_a_file_as_people_save_it_gives_the_same(opened, content):
    for command in COMMANDS:
        assert opened(content, command) == opened(SAVED, command)


def test_records_and_fields_from_a_later_release_are_passed_over(opened):
    later = LINES[0].replace(b"}", b',"tool":"ant 9"}') + b'{"note":{}}\n' + b"".join(LINES[1:])
    assert opened(later) == opened(SAVED)


@settings(max_examples=40)
@given(st.integers(len(LINES[0] + LINES[1]), len(SAVED) - 2))
def test_a_file_cut_off_anywhere_opens_as_far_as_it_goes_and_says_so(opened, size):
    whole_lines = SAVED[: size + 1].split(b"\n")[:-1]
    kept = sum(line.startswith(b'{"thread_id"') for line in whole_lines)

    trace, tail = (
        opened(SAVED[:size], "trace", "--format=json"),
        opened(SAVED[:size], "tail", "--format=jsonl", code=None),
    )

    assert (trace.json()["cut_off"], trace.json()["events"]) == (True, kept)
    assert tail.jsonl() == TAILED[:kept]
    assert all(f"the export is cut off after {kept} event" in result.err for result in (trace, tail))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "s.jsonl:1: error: the file is empty"),
        (b"# Notes\n", "s.jsonl:1: error: this is not a session export"),
        (b"".join(LINES[3:]), "s.jsonl:1: error: this is not a session export"),
        (SAVED.decode().encode("utf-16"), "s.jsonl:1: error: this is not UTF-8 text"),
        (b'{"format":"ant-session-export","format_version":2}\n', "format version 2, and this ant reads 1"),
        (LINES[0], "s.jsonl: error: the export is cut off before its session"),
        (b"".join([*LINES[:5], b"oops\n", *LINES[5:]]), "s.jsonl:6: error: this line is not a JSON object"),
        (SAVED + SAVED, f"s.jsonl:{len(LINES) + 1}: error: a second export starts here"),
        (LINES[0] + b"[" * 100_000 + b"\n", "s.jsonl:2: error: this line is nested over 200 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_before_anything_is_printed(opened, content, said):
    for command in COMMANDS:
        result = opened(content, command, code=1)
        assert (said in result.err, "hint:" in result.err, result.out) == (True, True, "")


_ODD = st.sampled_from([None, True, -1, 1e308, "", "x", "9999-99-99", [], [None], {}, {"type": []}])


def _places(value):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield value, key
        yield from _places(member)


@settings(max_examples=15)
@given(st.randoms(use_true_random=True), st.lists(_ODD, min_size=3, max_size=6))
def test_values_of_the_wrong_type_never_end_in_a_traceback(opened, random, odd):
    records = [json.loads(line) for line in LINES[1:]]
    for holder, key in random.sample([it for record in records for it in _places(record)], 150):
        holder[key] = random.choice(odd)
    content = LINES[0] + "".join(json.dumps(record) + "\n" for record in records).encode()

    for arguments in (["trace"], ["trace", "--format=json"], ["trace", "--format=html"], ["tail", "-v"]):
        result = opened(content, *arguments, code=None)
        assert result.out or "cut off before its session" in result.err, result.err


def test_a_missing_file_and_following_one_are_explained(project, opened):
    assert "there is no such file" in project.ant("sessions", "trace", "gone.jsonl", code=1).err
    assert "--follow" in opened(SAVED, "tail", "--follow", code=1).err
