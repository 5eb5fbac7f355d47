"""One word for where a session stands."""

from ant_cli.follow.ending import Ending, stop_of
from ant_cli.follow.state import SessionState

ARCHIVED = "archived"
# The API's own.
STATUSES = ("running", "idle", "rescheduling", "terminated")
# The API calls a session `idle` however it stopped; its last events tell the ways apart.
STOPS = tuple(
    ending.value for ending in Ending if ending not in (Ending.TERMINATED, Ending.DELETED, Ending.TIMED_OUT)
)
STATES = (*STOPS, *STATUSES, ARCHIVED)


def state_word(state: SessionState) -> str:
    return ARCHIVED if state.session.get("archived_at") else work_word(state)


def work_word(state: SessionState) -> str:
    """How its work stands, whether or not it was archived afterwards."""
    status = str(state.session.get("status"))
    has_stopped = status == "idle" or bool(state.session.get("archived_at"))
    return str((has_stopped and stop_of(state)) or status)
