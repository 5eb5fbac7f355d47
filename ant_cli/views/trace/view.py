"""A trace in the format that was asked for."""

from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.spans import Recorder
from ant_cli.sessions.trace.timeline import build_trace
from ant_cli.views.screen import Screen
from ant_cli.views.trace.figures import trace_figures
from ant_cli.views.trace.page import trace_page
from ant_cli.views.trace.page_data import page_data
from ant_cli.views.trace.terminal import show_trace
from ant_cli.views.trace.transcripts import Transcripts


class TraceView:
    def __init__(self, screen: Screen) -> None:
        self._out, self._format = screen.out, screen.format
        self._recorder: Recorder | None = None
        self._transcripts: Transcripts | None = None

    def note(self, state: SessionState, events: list[Event]) -> None:
        if self._recorder is None:
            self._recorder = Recorder(state)
            # Only the page shows all that was said.
            self._transcripts = Transcripts(state) if self._format == "html" else None
        self._recorder.note(events)
        if self._transcripts:
            self._transcripts.note(events)

    def show(self, *, whole: bool, is_cut_off: bool) -> None:
        assert self._recorder
        trace = build_trace(self._recorder, is_cut_off=is_cut_off)
        if self._transcripts:
            self._out.write(trace_page(page_data(trace, self._transcripts)))
        elif self._format == "json":
            self._out.json(trace_figures(trace))
        else:
            show_trace(self._out, trace, whole=whole)
