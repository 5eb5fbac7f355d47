"""`ant sessions trace`."""

from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.exports import opened_export
from ant_cli.commands.sessions.lookup import about_session, current_state, names_session, open_session
from ant_cli.follow.events import Event
from ant_cli.follow.follower import read_history
from ant_cli.follow.state import SessionState
from ant_cli.problems import failure
from ant_cli.trace.spans import Recorder
from ant_cli.trace.timeline import build_trace
from ant_cli.views.trace.figures import trace_figures
from ant_cli.views.trace.page import render_page
from ant_cli.views.trace.terminal import show_trace
from ant_cli.views.trace.transcripts import Transcripts


def trace(options: Options, name: str, verbose: bool) -> ExitCode:
    context = Context(options)
    if options.format == "html" and context.screen.out.file.isatty():
        command = options.command("sessions", "trace", name, "--format", "html")
        raise failure("the page is for a browser, not a terminal", f"`{command} > trace.html` saves it")
    if names_session(name):
        return _trace_session(options, name, verbose)
    with opened_export(context, name) as export:
        tracing = _Tracing(context, export.state)
        for events in export.batches():
            for event in events:
                export.state.absorb(event)
            tracing.note(events)
        tracing.show(verbose, is_cut_off=export.is_cut_off)
    return ExitCode.DONE


@connected
async def _trace_session(connection: Connection, name: str, verbose: bool) -> None:
    session = open_session(connection, name)
    state = await current_state(connection, session, history=False)
    tracing = _Tracing(connection.context, state)
    with about_session(connection, f"trace {session.id}"):
        await read_history(session, state, tracing.note)
    tracing.show(verbose, is_cut_off=False)


class _Tracing:
    def __init__(self, context: Context, state: SessionState) -> None:
        self._out, self._format = context.screen.out, context.options.format
        self._recorder = Recorder(state)
        # Only the page shows what was said.
        self._transcripts = Transcripts(state) if self._format == "html" else None

    def note(self, events: list[Event]) -> None:
        self._recorder.note(events)
        if self._transcripts:
            self._transcripts.note(events)

    def show(self, verbose: bool, *, is_cut_off: bool) -> None:
        trace = build_trace(self._recorder, is_cut_off=is_cut_off)
        if self._transcripts:
            self._out.write(render_page(trace, self._transcripts))
        elif self._format == "json":
            self._out.json(trace_figures(trace))
        else:
            show_trace(self._out, trace, whole=verbose)
