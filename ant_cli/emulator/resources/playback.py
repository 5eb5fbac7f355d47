"""Between the database and `turns`: bring a session up to now, change it, and store what follows.

A checkpoint holds the state just after the client last acted. Everything that follows from it is
already stored, with release times. When the client acts again, the part that has been released is
played once more to find the present state, and the rest is withdrawn and written afresh.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..endpoints import Call
from ..tables import Selection
from ..timeline import Record
from ..timestamps import to_micros
from ..turns.cues import read_cues, text_of
from ..turns.inputs import receive
from ..turns.player import open_session, play, settle
from ..turns.stage import THREADS, Stage
from ..turns.state import State, dump_state, load_state
from ..validators import Json
from .files import FILES
from .memories import SESSION_WRITES
from .session_agents import thread_agent


def begin(call: Call, session: Json, events: list[Json], *, self_hosted: bool) -> None:
    stage = Stage(session, State(to_micros(call.tables.now), call.pace, self_hosted))
    prompts = (text_of(event) for event in events if event["type"] in ("user.message", "user.define_outcome"))
    if read_cues(session["agent"]["system"], *prompts).seed is not None:
        others = (
            other for _, other in call.tables.scan(Selection(session["type"])) if other["id"] != session["id"]
        )
        stage.state.namesakes = sum(other["title"] == session["title"] for other in others)
    open_session(stage, thread_agent(session["agent"]))
    receive(stage, events)
    _play_on(call, stage)


@contextmanager
def resumed(call: Call, session: Json) -> Iterator[Stage]:
    """`session` must be as it is stored, or the past would not play as it did the first time."""
    tables = call.tables
    stage = Stage(session, load_state(tables.timeline.checkpoint(session["id"])))
    play(stage, until=to_micros(tables.now))
    stage.entries.clear()
    stage.move_to(to_micros(tables.now))
    stage.state.pace = call.pace
    tables.timeline.withdraw(session["id"], after=tables.now)
    for collection in (THREADS, FILES, SESSION_WRITES):
        tables.delete_children(collection, session["id"], added_after=tables.now)
    yield stage
    _play_on(call, stage)


def _play_on(call: Call, stage: Stage) -> None:
    tables, session_id = call.tables, stage.session["id"]
    settle(stage)
    if call.pace == 0:
        # Each pause still takes a microsecond. The clock skips them, so that the next request sees all.
        while stage.state.agenda and stage.state.agenda[0][0] <= stage.state.clock + 1:
            play(stage, until=stage.state.clock + 1)
        tables.advance_clock(stage.now)
    tables.timeline.put_checkpoint(session_id, dump_state(stage.state))
    play(stage, until=None)
    tables.timeline.add(session_id, stage.entries)
    for at, record, content in (entry for entry in stage.entries if isinstance(entry, Record)):
        tables.put(record["type"], record["id"], record, parent=session_id, added_at=at)
        if content is not None:
            tables.put_content(record["id"], content)
