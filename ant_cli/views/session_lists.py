"""Sessions as the rows of a listing, with what `ant` adds to the API's object."""

from typing import NamedTuple

from ant_cli.follow.ending import state_word
from ant_cli.follow.state import SessionState
from ant_cli.follow.usage import Usage
from ant_cli.kinds.remote import trial_of
from ant_cli.values import JsonObject
from ant_cli.views.sessions import standing
from ant_cli.views.tables import Cell
from ant_cli.views.text import local_time, money

HEADINGS = ("id", "state", "agent", "started", "cost", "title", "match")


class Found(NamedTuple):
    state: SessionState
    # The text around what was searched for.
    match: str = ""


def session_row(found: Found) -> list[Cell]:
    state, session = found.state, found.state.session
    return [
        str(session.get("id")),
        standing(state_word(state)),
        state.threads.primary.agent + (" (eval)" if trial_of(session) == "eval" else ""),
        local_time(session.get("created_at")),
        money(Usage.read(session.get("usage")).cents),
        str(session.get("title") or ""),
        (found.match, "dim"),
    ]


def session_as_json(state: SessionState) -> JsonObject:
    waiting = [
        {
            "id": call.id,
            "name": call.label,
            "input": call.input,
            "needs": call.need,
            "thread_id": call.thread,
            "agent": state.threads[call.thread].agent,
        }
        for call in ([] if state.session.get("archived_at") else state.calls.waiting)
    ]
    ours = {"state": state_word(state), "waiting": waiting, "trial": trial_of(state.session)}
    return state.session | {"ant": ours}
