"""A session's events as a log: styled and wrapped at a terminal, plain lines in a pipe, or JSON Lines."""

import time
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.cells import cell_len
from rich.text import Text

from ant_cli.kinds.agent import ROSTERS
from ant_cli.kinds.remote import without_draft_suffix
from ant_cli.quantities import count
from ant_cli.sessions.follow.duplicates import CrossPosts
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.export import event_record
from ant_cli.values import as_list, value_at
from ant_cli.views.screen import Stream
from ant_cli.views.sessions.event_words import USER, Words, words_for
from ant_cli.views.text import cut_to, printable, shorten

_COLOURS = (
    "cyan",
    "green",
    "blue",
    "bright_magenta",
    "bright_yellow",
    "bright_cyan",
    "bright_green",
    "bright_blue",
)
_WIDEST_LABEL = 22
_BRIEF_WIDTH = 160
_NARROW = 70


class JsonLines:
    """Each log is kept whole, so an event that is in two of them appears twice."""

    def __init__(self, out: Stream, state: SessionState) -> None:
        self._out, self._threads, self._source = out, state.threads, {"session_id": state.session.get("id")}

    def show(self, events: Iterable[Event]) -> None:
        self._out.json_lines(self._source | event_record(event, self._threads) for event in events)


class EventLog:
    def __init__(
        self, out: Stream, state: SessionState, *, whole: bool, routine: bool, tag: Text | None = None
    ) -> None:
        """`tag` begins each line, in a log of many sessions."""
        self._tag = tag or Text()
        self._out, self.state, self._whole, self._routine = out, state, whole, routine
        # Not the state's own: a filter may have hidden the first copy.
        self._cross_posts = CrossPosts()
        self._colours: dict[str, str] = {USER: "bold"}
        self.label_width = max(map(cell_len, _expected_names(state)))

    def show(self, events: Iterable[Event]) -> None:
        firsts = (event for event in events if self._cross_posts.first_copy(event) is None)
        worded = ((event, words_for(event, self.state)) for event in firsts)
        shown = [(event, words) for event, words in worded if self._routine or not words.routine]
        if shown and self._out.is_terminal:
            self._out.lines(line for event, words in shown for line in self._styled(event, words))
        elif shown:
            self._out.write(self._out.fitted("".join(line for pair in shown for line in self._plain(*pair))))

    def margin(self, speaker: str, clock: str = "") -> Text:
        """The time and the speaker's label, in the colour that this agent keeps throughout."""
        agent = USER if speaker == USER else self.state.threads[speaker].agent
        colour = self._colours.setdefault(agent, _COLOURS[(len(self._colours) - 1) % len(_COLOURS)])
        when = f"{clock:8} " if self._out.width >= _NARROW + self._tag.cell_len else ""
        label = self._padded(speaker, min(_WIDEST_LABEL, self._out.width // 4))
        # Among many sessions, a colour stands for a session.
        colour = str(self._tag.style) or colour
        return Text.assemble(self._tag, (when, "dim"), (label, colour), (" │ ", colour))

    def _padded(self, speaker: str, widest: int | None = None) -> str:
        label = USER if speaker == USER else _safe_label(self.state.threads[speaker].label)
        self.label_width = max(self.label_width, cell_len(label))
        width = min(self.label_width, widest or _WIDEST_LABEL)
        return cut_to(label, width if widest else max(width, cell_len(label)))

    def _plain(self, event: Event, words: Words) -> Iterator[str]:
        """Every line has the margin, so that grep finds its agent and no text can pose as another event."""
        margin = f"{self._tag.plain}{_clock(int(event.time))} {self._padded(words.speaker or event.thread)} │"
        first, *rest = self._lines(words, _BRIEF_WIDTH)
        yield " ".join(filter(None, (margin, printable(words.lead), first))) + "\n"
        yield from (f"{margin}   {line}".rstrip() + "\n" for line in rest)

    def _styled(self, event: Event, words: Words) -> Iterator[Text]:
        margin = self.margin(words.speaker or event.thread, _clock(int(event.time)))
        under = Text(" " * (margin.cell_len - 3)) + margin[-3:]
        room = max(self._out.width - margin.cell_len, 10)
        lead = Text(printable(words.lead) + " " * bool(words.lead), words.style)
        width = max(room - lead.cell_len, 30) if words.brief == 1 else _BRIEF_WIDTH * 2
        for line in self._lines(words, width):
            for part in Text.assemble(lead, (line, "dim" if words.dim else "")).wrap(self._out, room):
                part.rstrip()
                yield margin + part
                margin = under
            lead = Text("  " * bool(words.lead))

    def _lines(self, words: Words, width: int) -> list[str]:
        lines = words.text.strip("\n").replace("\r\n", "\n").split("\n")
        if self._whole or words.brief is None:
            return [printable(line.expandtabs(4)) for line in lines]
        lines = [line for line in lines if line.strip()] or [""]
        hidden = len(lines) - words.brief
        more = f" (+{count(hidden, 'line')})" if hidden > 0 else ""
        # Masked before it is cut, or half of a token would get through.
        kept = (printable(line[: width * 4].expandtabs(4)) for line in lines[: words.brief])
        *earlier, last = (shorten(line, width - len(more)) for line in kept)
        return [*earlier, last + more]


def _expected_names(state: SessionState) -> Iterator[str]:
    """Known from the start, so that the margin does not jump as threads appear."""
    yield USER
    yield from (thread.label for thread in state.threads)
    for path in ROSTERS:
        for member in as_list(value_at(state.session, "agent", *path)):
            yield without_draft_suffix(str(value_at(member, "name") or ""))


@lru_cache(maxsize=2048)
def _safe_label(label: str) -> str:
    return printable(label)


@lru_cache(maxsize=64)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))
