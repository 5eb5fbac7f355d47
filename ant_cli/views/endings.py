"""What is printed when a turn ends: a line for a person, and the result on stdout."""

from ant_cli.driver.session import Turn
from ant_cli.follow.ending import Ending
from ant_cli.follow.state import SessionState
from ant_cli.redaction import mask_text
from ant_cli.values import JsonObject, number, value_at
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.sessions import ENDINGS
from ant_cli.views.text import count, harmless, money


def show_ending(out: Stream, state: SessionState, ending: Ending) -> None:
    words, style = ENDINGS[ending]
    cost, cap = (
        money(state.cents),
        money(number(value_at(state.session, "budget", "max_list_cost", "amount"))),
    )
    if ending is Ending.OVER_BUDGET and cap:
        cost = f"{cost} of a {cap} cap" if cost else f"a {cap} cap"
    sizes = () if state.focus else (count(len(list(state.threads)), "thread"), cost)
    out.say(
        " · ".join(filter(None, (f"{state.focus or state.session.get('id')} {words}", *sizes))),
        f"bold {style}",
    )


def _error(turn: Turn) -> JsonObject | None:
    """The server's error, or else why the work stopped short, with the outcome as its type."""
    if turn.ending not in (Ending.FAILED, Ending.REFUSED, Ending.UNSATISFIED, Ending.TERMINATED):
        return None
    error, detail = turn.state.turn.error, turn.state.stop_detail
    kind, message = (error.type, error.message) if error else (turn.ending, detail or ENDINGS[turn.ending][0])
    return {"type": kind, "message": mask_text(message)}


def show_result(screen: Screen, turn: Turn) -> None:
    if screen.format == "json":
        screen.out.json(
            {
                "format_version": 1,
                "session_id": turn.state.session.get("id") or None,
                "outcome": turn.ending,
                "answer": turn.answer and screen.secrets().scrub(turn.answer),
                "error": _error(turn),
                "cost_cents": turn.state.cents,
                "seconds": round(turn.seconds, 3),
                "tool_calls": sum(1 for _ in turn.state.calls),
            }
        )
    # At a terminal that shows both streams, the log has just shown it.
    elif turn.answer and screen.wants_text and not (screen.out.is_terminal and screen.err.is_terminal):
        screen.out.write(harmless(screen.secrets().scrub(turn.answer)).rstrip("\n") + "\n")
