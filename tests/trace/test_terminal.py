"""How a trace looks in a terminal."""

import re

import pytest
from rich.cells import cell_len

from tests.support.recording import Recording
from tests.support.wire import LEAD
from tests.support.workspace import SAVED_SESSION


def lane(shown, label):
    return next(line for line in shown.splitlines()[3:] if label in line)


def crowd(threads):
    session = Recording()
    session.turn(0, 100)
    session.emit(1, "workflow_run.created", workflow_run_id="run_1", name="survey")
    for number in range(threads):
        start, end = 1 + number % 50, 60 + 30 * (number == 777)
        session.request(start, end, session.child(start, end, f"worker-{number % 2}", run="run_1"))
    return session


def test_a_lane_shows_what_its_thread_did_in_order_and_in_proportion(project):
    session = Recording()
    session.turn(0, 40)
    session.request(0, 10)
    session.call(10, 40, allowed_at=30, is_error=True)

    marks = re.fullmatch(r"lead +(▇+)(\?+)(▒+✗) +40\.0s", lane(session.trace(project).out, "lead"))

    model, approval, tool = map(len, marks.groups())
    assert (tool, approval) == pytest.approx((model, 2 * model), abs=2)


def test_a_long_wait_for_a_message_leaves_the_work_room(project):
    session = Recording()
    for start in (0, 7200):
        session.turn(start, start + 5)
        session.request(start, start + 5, LEAD)

    shown = session.trace(project).out

    assert re.search(r"▇{50,}/{1,8}▇{50,}", lane(shown, "lead"))
    assert re.search(r"1h59m +the next message", shown)


def test_workflow_threads_stand_under_their_run_and_its_phases(project):
    shown = project.ant("sessions", "trace", str(SAVED_SESSION)).out

    assert re.search(r"\n◆ .*3 threads, completed.*\n(│  ▸ .*\n){2,}(├─ .*\n){2}└─ ", shown)
    assert "├" in lane(shown, "▸ Investigate")


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_no_line_is_wider_than_the_screen(project, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    session = Recording("審査担当" * 20)
    session.turn(0, 4000)
    session.request(0, 100, tokens=(10**9, 10**7, 10**8, 99_999))
    session.call(100, 4000, session.child(100, 4000, "w" * 200), name="t" * 128, given="x" * 5000)

    for shown in (session.trace(project).out, project.ant("sessions", "trace", str(SAVED_SESSION)).out):
        lines = re.sub(r"\x1b\[[0-9;]*m", "", shown).splitlines()
        assert max(map(cell_len, lines)) == columns
        # A row that had to be wrapped would go on under an indent.
        assert all(re.search(r"\d(ms|s|m)$", line) for line in lines if line.startswith(("├─", "└─")))


def test_a_thousand_threads_fit_on_a_screen_with_the_longest_among_them(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    session = crowd(1000)

    shown, whole = session.trace(project).out, session.trace(project, "-v").out

    assert len(shown.splitlines()) < 45
    assert sum(map(int, re.findall(r"─ worker-\d ×(\d+)", shown))) == 992
    assert re.search(r"─ worker-1.*1m02s\n", shown)
    assert len(re.findall(r"^[├└]─ ", whole, re.MULTILINE)) == 1000


def test_text_from_the_session_stays_text_and_tokens_are_masked(project, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    session = Recording("[red]a\x1b]0;owned\x07")
    session.turn(0, 2)
    session.call(0, 2, name="b\x1b[2J", given="curl -H 'x-api-key: sk-ant-api03-" + "Z" * 40 + "'\nforged")

    shown = session.trace(project).out

    assert "[red]a" in shown
    assert not re.search(r"\x1b(?!\[[0-9;]*m)|\x07|ZZZZZZ|\nforged", shown)


def test_a_session_with_no_events_has_a_trace(project):
    assert "0.0s · 1 thread · cost unknown" in Recording().trace(project).out
