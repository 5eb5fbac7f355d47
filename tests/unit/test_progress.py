"""The running count of a long listing."""

import io
from types import SimpleNamespace

import pytest

from ant_cli.ops.checkout import Counted
from ant_cli.views.screen import Screen

CLEAR = "\r\x1b[K"


@pytest.fixture
def counted(monkeypatch):
    def counted(seconds_each, *, at_terminal, total=None):
        """What stderr gets while three items are done."""
        written, clock = io.StringIO(), SimpleNamespace(now=0)
        written.isatty = lambda: at_terminal
        monkeypatch.setattr("sys.stderr", written)
        monkeypatch.setattr("ant_cli.views.screen.time", SimpleNamespace(monotonic=lambda: clock.now))
        screen = Screen()
        for done in range(4):
            screen.progress.show(Counted("Read", "session", done, total))
            clock.now += seconds_each
        screen.progress.erase()
        return written.getvalue()

    return counted


def test_at_a_terminal_it_is_one_line_that_is_rewritten_and_then_erased(counted):
    lines = counted(1, at_terminal=True).split(CLEAR)
    assert lines == ["", "Read 1 session…", "Read 2 sessions…", "Read 3 sessions…", ""]


def test_in_a_log_it_is_a_plain_line_now_and_then(counted):
    assert counted(6, at_terminal=False, total=3000) == "Read 2 of 3,000 sessions…\n"


@pytest.mark.parametrize("at_terminal", [True, False])
def test_quick_work_shows_nothing(counted, at_terminal):
    assert counted(0.1, at_terminal=at_terminal) == ""
