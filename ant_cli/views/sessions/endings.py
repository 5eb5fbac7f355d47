"""What is printed when a turn ends: a line for a person, and the result on stdout."""

from ant_cli.ops.sessions.running import TurnResult
from ant_cli.quantities import count, money
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import number, value_at
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.sessions.listings import ENDINGS
from ant_cli.views.text import harmless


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


def show_result(screen: Screen, turn: TurnResult) -> None:
    if screen.format == "json":
        screen.out.json({"format_version": 1, **vars(turn)})
    # At a terminal that shows both streams, the log has just shown it.
    elif turn.answer and screen.wants_text and not (screen.out.is_terminal and screen.err.is_terminal):
        screen.out.write(harmless(turn.answer).rstrip("\n") + "\n")
