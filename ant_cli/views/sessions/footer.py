"""What stays under a live log: text as it is generated, and the session's vital signs."""

import time
from collections import Counter
from collections.abc import Iterator

from rich.live import Live
from rich.text import Text

from ant_cli.quantities import count, money
from ant_cli.redaction import Secrets
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.values import parse_time
from ant_cli.views.screen import Stream
from ant_cli.views.sessions.event_log import EventLog
from ant_cli.views.text import duration, printable

_MOST_PREVIEWS = 4
_PREVIEW_LINES = 3
_SECONDS_BETWEEN_REDRAWS = 0.05


class Pinned:
    """Lines that stay under whatever else is printed."""

    def __init__(self, out: Stream) -> None:
        self._out = out
        self._live: Live | None = None
        self._shown: list[Text] = []

    def show(self, lines: list[Text]) -> None:
        if self._live is None:
            self._live = Live(console=self._out, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
        elif lines == self._shown:
            return
        self._shown, text = lines, Text("\n", no_wrap=True, overflow="crop").join(lines)
        text.plain = self._out.fitted(text.plain)
        self._live.update(text, refresh=True)

    def erase(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


class Footer(Pinned):
    def __init__(self, out: Stream, state: SessionState, log: EventLog, secrets: Secrets) -> None:
        super().__init__(out)
        self._state, self._log, self._secrets = state, log, secrets
        self._started = parse_time(state.session.get("created_at")) or time.time()
        self._drawn_at = 0.0

    def draw(self) -> None:
        if time.monotonic() - self._drawn_at < _SECONDS_BETWEEN_REDRAWS:
            return
        self._drawn_at = time.monotonic()
        self.show([*self._previews(), self._vitals()])

    def _previews(self) -> Iterator[Text]:
        typing = [(thread, preview.text) for thread, preview in self._state.previews.items() if preview.text]
        for thread, text in typing[:_MOST_PREVIEWS]:
            margin = self._log.margin(thread)
            wrapped = Text(printable(" ".join(self._secrets.scrub(text).split()))).wrap(
                self._out, max(self._out.width - margin.cell_len, 10)
            )
            for line in list(wrapped)[-_PREVIEW_LINES:]:
                yield margin + line
                margin = Text(" " * (margin.cell_len - 3)) + margin[-3:]

    def _vitals(self) -> Text:
        state = self._state
        threads = Counter(thread.status in WORKING for thread in state.threads)
        waiting = sum(not call.is_for_worker for call in state.calls.waiting)
        parts = (
            f"{threads[True]} of {count(threads.total(), 'thread')} working",
            f"{count(waiting, 'call')} waiting" if waiting else "",
            "workflow open" if state.has_open_run else "",
            duration(max(time.time() - self._started, 0)),
            money(state.cents),
        )
        return Text.assemble(
            ("● ", "green" if threads[True] else "yellow"), (" · ".join(filter(None, parts)), "dim")
        )
