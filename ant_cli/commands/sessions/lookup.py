"""From what a user typed to the session, thread or resource that they mean."""

import re
import time
from contextlib import AbstractContextManager, suppress

from ant_cli.api.client import Query
from ant_cli.api.errors import explained
from ant_cli.api.sessions import SessionApi
from ant_cli.atomic import write_atomically
from ant_cli.commands.context import Connection, Context
from ant_cli.commands.options import BLANK_REMEDY
from ant_cli.follow.events import ToolReply, decode, is_queued
from ant_cli.follow.filters import is_called
from ant_cli.follow.follower import read_state
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import Thread
from ant_cli.problems import Failure, failure
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_moment
from ant_cli.values import format_time

_LAST = "last-session"
_SESSION_ID = re.compile(r"ses[a-z]*_[\w-]+", re.ASCII)


def remember_session(context: Context, session_id: str) -> None:
    # A read-only checkout can still run agents; only `last` is lost.
    with suppress(OSError, Failure):
        context.layout.make_state_folder()
        write_atomically(context.layout.state_file(_LAST), f"{session_id}\n".encode())


def names_session(text: str) -> bool:
    """Where a command takes an export too, anything else is that file's path."""
    return text == "last" or bool(_SESSION_ID.fullmatch(text))


def open_session(connection: Connection, text: str) -> SessionApi:
    listing = connection.options.command("sessions", "list")
    if text == "last":
        try:
            text = connection.context.layout.state_file(_LAST).read_text(errors="replace").strip()
        except OSError:
            raise failure("no session has been started from this project", f"`{listing}` gives ids") from None
    if not _SESSION_ID.fullmatch(text):
        raise failure(f"{text} is not a session", f"give `last`, or an id from `{listing}`")
    return SessionApi(connection.api, text)


def period(since: str | None, before: str | None = None) -> Query:
    """The filter on when something was created."""
    bounds = {"created_at[gte]": since, "created_at[lt]": before}
    return {
        name: format_time(parse_moment(text, time.time()))
        for name, text in bounds.items()
        if text is not None
    }


def about_session(
    connection: Connection, doing: str, remedies: dict[int | str, str] | None = None
) -> AbstractContextManager[None]:
    unknown = f"`{connection.options.command('sessions', 'list')}` shows this workspace's sessions"
    return explained(doing, {404: unknown, **(remedies or {})})


async def current_state(connection: Connection, session: SessionApi, *, history: bool) -> SessionState:
    """With `history`, the session's own log is read too. Every call that waits on the client is in it."""
    with about_session(connection, f"read {session.id}"):
        state = await read_state(session)
        if history:
            async for page in session.history(None):
                absorb_page(state, page)
    return state


def absorb_page(state: SessionState, page: list[dict[str, object]]) -> None:
    for raw in page:
        event = decode(state.root, raw)
        # An answer counts once it is sent, so that a call is not answered twice.
        if not is_queued(raw) or isinstance(event, ToolReply):
            state.absorb(event)


def find_thread(context: Context, state: SessionState, text: str) -> Thread:
    if not text.strip():
        raise failure("the thread's name is blank", BLANK_REMEDY)
    if text == "primary":
        return state.threads.primary
    names = list(context.tracked.agent_aliases(text))
    matches = [thread for thread in state.threads if any(is_called(thread, name) for name in names)]
    if len(matches) == 1:
        return matches[0]
    choices = join_names([f"{thread.id} ({thread.label})" for thread in matches or state.threads])
    said = (
        f"{text} could be any of {len(matches)} threads" if matches else f"the session has no thread {text}"
    )
    raise failure(said, f"name one of {choices}")
