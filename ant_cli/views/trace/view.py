"""A trace in the format that was asked for."""

from ant_cli.follow.events import Event, without_secrets
from ant_cli.follow.state import SessionState
from ant_cli.problems import failure
from ant_cli.trace.spans import Recorder
from ant_cli.trace.timeline import build_trace
from ant_cli.views.screen import Screen
from ant_cli.views.trace.figures import trace_figures
from ant_cli.views.trace.page import trace_page
from ant_cli.views.trace.page_data import page_data
from ant_cli.views.trace.terminal import show_trace
from ant_cli.views.trace.transcripts import Transcripts


class TraceView:
    def __init__(self, screen: Screen, state: SessionState) -> None:
        self._out, self._format, self._secrets = screen.out, screen.format, screen.secrets()
        self._state = state
        self._recorder = Recorder(state)
        # Only the page shows all that was said.
        self._transcripts = Transcripts(state) if screen.format == "html" else None

    @staticmethod
    def check_output(screen: Screen, command: str) -> None:
        if screen.format == "html" and screen.out.file.isatty():
            raise failure("the page is for a browser, not a terminal", f"`{command} > trace.html` saves it")

    def note(self, events: list[Event]) -> None:
        events = without_secrets(events, self._secrets)
        self._recorder.note(events)
        if self._transcripts:
            self._transcripts.note(events)

    def show(self, *, whole: bool, is_cut_off: bool) -> None:
        self._state.hide(self._secrets)
        trace = build_trace(self._recorder, is_cut_off=is_cut_off)
        if self._transcripts:
            self._out.write(trace_page(page_data(trace, self._transcripts)))
        elif self._format == "json":
            self._out.json(trace_figures(trace))
        else:
            show_trace(self._out, trace, whole=whole)
