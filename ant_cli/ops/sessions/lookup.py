"""From what a user typed to the session, thread or resource that they mean."""

import re
import time
from contextlib import AbstractContextManager, suppress

from ant_cli.api.client import Query
from ant_cli.api.errors import explained
from ant_cli.api.sessions import SessionApi, session_pages
from ant_cli.atomic import write_atomically
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.options import BLANK_REMEDY, Options
from ant_cli.problems import Failure, Problem, Severity, failure
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_moment
from ant_cli.sessions.follow.calls import Call, Need
from ant_cli.sessions.follow.events import ToolReply, decode, is_queued
from ant_cli.sessions.follow.filters import is_called
from ant_cli.sessions.follow.follower import read_state
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import Thread
from ant_cli.values import format_time

_LAST = "last-session"
_SESSION_ID = re.compile(r"ses[a-z]*_[\w-]+", re.ASCII)
# A watch shows a session by the end of its id, and that label names it in any command.
LABEL_LENGTH = 6
_LABEL = re.compile(f"[0-9A-Za-z]{{{LABEL_LENGTH}}}")
_SEARCHED_FOR_A_LABEL = 10_000


def remember_session(checkout: Checkout, session_id: str) -> None:
    # A read-only checkout can still run agents; only `last` is lost.
    with suppress(OSError, Failure):
        checkout.layout.make_state_folder()
        write_atomically(checkout.layout.state_file(_LAST), f"{session_id}\n".encode())


def names_session(checkout: Checkout, text: str) -> bool:
    """Where a command takes an export too, anything else is that file's path."""
    is_label = _LABEL.fullmatch(text) and not checkout.layout.named(text).exists()
    return text == "last" or bool(is_label or _SESSION_ID.fullmatch(text))


async def open_session(checkout: Checkout, text: str) -> SessionApi:
    listing = checkout.options.command("sessions", "list")
    if text == "last":
        try:
            text = checkout.layout.state_file(_LAST).read_text(errors="replace").strip()
        except OSError:
            raise failure("no session has been started from this project", f"`{listing}` gives ids") from None
    elif _LABEL.fullmatch(text):
        text = await _id_with_label(checkout, text) or text
    if not _SESSION_ID.fullmatch(text):
        raise failure(f"{text} is not a session", f"give `last`, or an id from `{listing}`")
    return SessionApi(checkout.api, text)


async def _id_with_label(checkout: Checkout, label: str) -> str | None:
    searched = 0
    with explained(f"look for the session {label}"):
        async for page in session_pages(checkout.api, {"include_archived": "true"}):
            ids = [it for session in page if (it := str(session.get("id"))).endswith(label)]
            if ids or (searched := searched + len(page)) >= _SEARCHED_FOR_A_LABEL:
                return next(iter(ids), None)
    return None


def period(since: str | None, before: str | None = None) -> Query:
    """The filter on when something was created."""
    bounds = {"created_at[gte]": since, "created_at[lt]": before}
    return {
        name: format_time(parse_moment(text, time.time()))
        for name, text in bounds.items()
        if text is not None
    }


def about_session(
    checkout: Checkout, doing: str, remedies: dict[int | str, str] | None = None
) -> AbstractContextManager[None]:
    unknown = f"`{checkout.options.command('sessions', 'list')}` shows this workspace's sessions"
    return explained(doing, {404: unknown, **(remedies or {})})


async def read_session(
    checkout: Checkout, name: str, *, history: bool = False
) -> tuple[SessionApi, SessionState]:
    """With `history`, the session's own log is read too. Every call that waits on the client is in it."""
    session = await open_session(checkout, name)
    with about_session(checkout, f"read {session.id}"):
        state = await read_state(session)
        if history:
            async for page in session.history(None):
                absorb_page(state, page)
    return session, state


def absorb_page(state: SessionState, page: list[dict[str, object]]) -> None:
    for raw in page:
        event = decode(state.root, raw)
        # An answer counts once it is sent, so that a call is not answered twice.
        if not is_queued(raw) or isinstance(event, ToolReply):
            state.absorb(event)


def find_thread(checkout: Checkout, state: SessionState, text: str) -> Thread:
    if not text.strip():
        raise failure("the thread's name is blank", BLANK_REMEDY)
    if text == "primary":
        return state.threads.primary
    names = list(checkout.tracked.agent_aliases(text))
    matches = [thread for thread in state.threads if any(is_called(thread, name) for name in names)]
    if len(matches) == 1:
        return matches[0]
    choices = join_names([f"{thread.id} ({thread.label})" for thread in matches or state.threads])
    said = (
        f"{text} could be any of {len(matches)} threads" if matches else f"the session has no thread {text}"
    )
    raise failure(said, f"name one of {choices}")


def how_to_answer(options: Options, state: SessionState, call: Call) -> Problem:
    ids = (str(state.session.get("id")), call.id)
    if call.is_for_worker:
        said = f"{state.threads[call.thread].label} is waiting for the environment's worker: {call.label}"
        return Problem(said, severity=Severity.NOTICE)
    if call.need is Need.APPROVAL:
        remedy = f"`{options.command('sessions', 'approve', *ids)}` allows it, and `deny` refuses it"
    else:
        remedy = f"`{options.command('sessions', 'result', *ids, '--text', 'RESULT')}` gives it"
        remedy += f"; `--tool {call.name}=COMMAND` answers every such call"
    wants = "approval" if call.need is Need.APPROVAL else "a result"
    message = f"{state.threads[call.thread].label} is waiting for {wants}: {call.label}"
    return Problem(message, remedy, severity=Severity.NOTICE)
