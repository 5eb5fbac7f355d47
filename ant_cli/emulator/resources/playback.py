"""Between the database and `turns`: bring a session up to now, change it, and store what follows.

A checkpoint holds the state just after the client last acted. Everything that follows from it is
already stored, with release times. When the client acts again, the part that has been released is
played once more to find the present state, and the rest is withdrawn and written afresh.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from ..endpoints import Call
from ..formats import to_micros
from ..store import Selection
from ..timeline import Record
from ..turns.cues import read_cues, text_of
from ..turns.player import idle_or_begin_turn, open_session, play, receive
from ..turns.simulation import THREADS, Simulation
from ..turns.state import State
from ..validators import Json
from .files import FILES
from .memories import SESSION_WRITES
from .session_inputs import thread_agent


def begin(call: Call, session: Json, events: list[Json], *, self_hosted: bool) -> None:
    sim = Simulation(session, State(to_micros(call.tables.now), call.pace, self_hosted))
    prompts = (text_of(event) for event in events if event["type"] in ("user.message", "user.define_outcome"))
    if read_cues(session["agent"]["system"], *prompts).seed is not None:
        others = (
            other for _, other in call.tables.scan(Selection(session["type"])) if other["id"] != session["id"]
        )
        sim.state.namesakes = sum(other["title"] == session["title"] for other in others)
    open_session(sim, thread_agent(session["agent"]))
    receive(sim, events)
    _play_on(call, sim)


@contextmanager
def resumed(call: Call, session: Json) -> Iterator[Simulation]:
    """`session` must be as it is stored, or the past would not play as it did the first time."""
    import msgspec  # Not at the top: it takes 10 ms, and `apply --local` plays no session.

    tables = call.tables
    sim = Simulation(session, msgspec.convert(json.loads(tables.timeline.checkpoint(session["id"])), State))
    play(sim, until=to_micros(tables.now))
    sim.entries.clear()
    sim.move_to(to_micros(tables.now))
    sim.state.pace = call.pace
    tables.timeline.withdraw(session["id"], after=tables.now)
    for collection in (THREADS, FILES, SESSION_WRITES):
        tables.delete_children(collection, session["id"], added_after=tables.now)
    yield sim
    _play_on(call, sim)


def _play_on(call: Call, sim: Simulation) -> None:
    tables, session_id = call.tables, sim.session["id"]
    idle_or_begin_turn(sim)
    if call.pace == 0:
        # Each pause still takes a microsecond. The clock skips them, so that the next request sees all.
        while sim.state.agenda and sim.state.agenda[0][0] <= sim.state.clock + 1:
            play(sim, until=sim.state.clock + 1)
        tables.advance_clock(sim.now)
    tables.timeline.put_checkpoint(session_id, json.dumps(sim.state, default=vars))
    play(sim, until=None)
    tables.timeline.add(session_id, sim.entries)
    for at, record, content in (entry for entry in sim.entries if isinstance(entry, Record)):
        tables.put(record["type"], record["id"], record, parent=session_id, added_at=at)
        if content is not None:
            tables.put_content(record["id"], content)
