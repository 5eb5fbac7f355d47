"""`ant sessions trace`."""

from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.exports import opened_export
from ant_cli.commands.sessions.lookup import about_session, current_state, names_session, open_session
from ant_cli.follow.follower import read_history
from ant_cli.problems import failure
from ant_cli.views.trace.view import TraceView


def trace(options: Options, name: str, verbose: bool) -> ExitCode:
    context = Context(options)
    if options.format == "html" and context.screen.out.file.isatty():
        command = options.command("sessions", "trace", name, "--format", "html")
        raise failure("the page is for a browser, not a terminal", f"`{command} > trace.html` saves it")
    if names_session(name):
        return _trace_session(options, name, verbose)
    with opened_export(context, name) as export:
        view = TraceView(context.screen.out, export.state, options.format)
        export.replay(view.note)
        view.show(whole=verbose, is_cut_off=export.is_cut_off)
    return ExitCode.DONE


@connected
async def _trace_session(connection: Connection, name: str, verbose: bool) -> None:
    session = open_session(connection, name)
    state = await current_state(connection, session, history=False)
    view = TraceView(connection.screen.out, state, connection.context.options.format)
    with about_session(connection, f"trace {session.id}"):
        await read_history(session, state, view.note)
    view.show(whole=verbose, is_cut_off=False)
