"""Many sessions in one log, each with a label and a colour of its own."""

from collections import Counter

from rich.text import Text

from ant_cli.kinds.remote import trial_of
from ant_cli.ops.sessions.following import SessionEvents
from ant_cli.ops.sessions.lookup import LABEL_LENGTH
from ant_cli.ops.sessions.watching import PickedUp, PutDown, Tally
from ant_cli.quantities import money
from ant_cli.sessions.follow.ending import Ending
from ant_cli.values import JsonObject, value_at
from ant_cli.views.screen import Screen
from ant_cli.views.sessions.event_log import EventLog, JsonLines
from ant_cli.views.sessions.footer import Pinned
from ant_cli.views.sessions.listings import ENDINGS
from ant_cli.views.text import printable, shorten

# Red is left for failures.
_COLOURS = [f"color({number})" for number in (37, 172, 70, 170, 33, 142, 99, 209, 43, 132, 67, 106)]
_LONGEST_TITLE = 60


class WatchLog:
    def __init__(self, screen: Screen, *, whole: bool, routine: bool) -> None:
        self._screen, self._whole, self._routine = screen, whole, routine
        # Among JSON lines, stdout has only events.
        self._notes = screen.out if screen.wants_text else screen.err
        self._colours: dict[str, str] = {}
        self._logs: dict[str, EventLog] = {}
        self._label_width = 0
        self._footer = Pinned(screen.out) if screen.wants_text and screen.out.is_interactive else None
        self._tally: Tally | None = None
        screen.err.before_writing = self.erase_footer

    def picked_up(self, event: PickedUp) -> None:
        session, in_use = event.session, Counter(self._colours.values())
        # A session keeps its colour from one turn to the next, unless another has taken it.
        start = int.from_bytes(str(session.get("id")).encode()) % len(_COLOURS)
        self._colours[session["id"]] = min(_COLOURS[start:] + _COLOURS[:start], key=in_use.__getitem__)
        title = shorten(printable(str(session.get("title") or "")), _LONGEST_TITLE)
        trial = "an eval's, never answered" if trial_of(session) == "eval" else ""
        self._note(
            "+", session, "", session["id"], str(value_at(session, "agent", "name") or ""), title, trial
        )

    def events(self, batch: SessionEvents) -> None:
        out, state = self._screen.out, batch.state
        if not self._screen.wants_text:
            return JsonLines(out, state).show(batch.events)
        log = self._logs.get(state.session["id"])
        if log is None or log.state is not state:
            tag = self._label(" ", state.session)
            log = EventLog(out, state, whole=self._whole, routine=self._routine, tag=tag)
            self._logs[state.session["id"]] = log
        log.label_width = max(log.label_width, self._label_width)
        log.show(batch.events)
        self._label_width = log.label_width
        return self.draw_footer()

    def put_down(self, event: PutDown) -> None:
        state = event.state
        words, style = ENDINGS[event.ending] if event.ending else ("has had no message", "")
        # A label is looked for only among the newest sessions, and a failure may be looked into much later.
        to_look_into = state.session["id"] if event.ending not in (None, Ending.FINISHED) else ""
        detail = shorten(printable(state.stop_detail), 200)
        self._note("-", state.session, style, words, money(state.cents), to_look_into, detail)
        self._logs.pop(state.session["id"], None)
        del self._colours[state.session["id"]]

    def tally(self, tally: Tally) -> None:
        if self._tally is None:
            self._screen.err.say("Watching for sessions. They carry on if you press Ctrl-C.", "dim")
        self._tally = tally
        self.draw_footer()

    def draw_footer(self) -> None:
        if self._footer and (tally := self._tally):
            parts = [
                Text(f"{tally.working:,} working", "dim"),
                Text(f"{tally.waiting:,} waiting", "yellow" if tally.waiting else "dim"),
                Text(f"{tally.failed:,} failed", "red" if tally.failed else "dim"),
                *([Text(f"{tally.behind:,} behind", "yellow")] if tally.behind else []),
            ]
            dot = ("● ", "green" if tally.working else "dim")
            self._footer.show([Text.assemble(dot, Text(" · ", "dim").join(parts))])

    def erase_footer(self) -> None:
        if self._footer:
            self._footer.erase()

    def _label(self, sign: str, session: JsonObject) -> Text:
        label = f"{sign} {printable(session['id'][-LABEL_LENGTH:])} "
        return Text(label, self._colours[session["id"]])

    def _note(self, sign: str, session: JsonObject, style: str, *parts: str) -> None:
        words = printable(" · ".join(filter(None, parts)))
        self._notes.lines([Text.assemble(self._label(sign, session), (words, style))])
        self.draw_footer()
