"""The two output streams: results on stdout, and everything said about them on stderr."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ant_cli.ops.checkout import Counted
from ant_cli.problems import Location, Problem, Severity, in_reading_order
from ant_cli.quantities import count
from ant_cli.redaction import Secrets
from ant_cli.values import Json, JsonObject, json_lines
from ant_cli.views.output import Output
from ant_cli.views.text import display_path, printable

_SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTICE: "bold cyan"}
# One character for one, so that styles keep their places.
_ASCII = str.maketrans("→←✗✓…·│├┤└─━●◆▸▇▒≥×", "><x*~-|||`-=**>#=>x")
# Until the first report of progress, and between reports.
_SECONDS_AT_A_TERMINAL = 0.4
_SECONDS_IN_A_LOG = 10
_CLEAR_LINE = "\r\x1b[K"
_WORD_OR_COMMAND = re.compile(r"(?:`ant [^`]*`|\S)+")


class Stream(Console):
    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        self.before_writing: Callable[[], None] = lambda: None

    def lines(self, lines: Iterable[Text]) -> None:
        """At a terminal, a long line wraps under its own indentation. In a pipe, it stays whole."""
        parts = [part for line in lines for part in self._wrapped(line)]
        if not parts:
            return None
        if not self.is_terminal:
            # Rendering is slow, and there is nothing to render.
            return self.write(self.fitted("".join(f"{part.plain}\n" for part in parts)))
        self.before_writing()
        text = Text("\n").join(parts)
        text.plain = self.fitted(text.plain)
        self.print(text, soft_wrap=True)
        return self._flush()

    def say(self, text: str = "", style: str = "") -> None:
        self.lines([Text(printable(text), style)])

    def prompt(self, question: str) -> None:
        self.before_writing()
        self.print(Text(f"{printable(question)} ", "bold"), end="", soft_wrap=True)

    def write(self, text: str) -> None:
        """Text that is already safe and needs no styling, flushed at once."""
        self.before_writing()
        self.file.write(text)
        self._flush()

    def json(self, value: Json) -> None:
        # ASCII alone, so that no control character reaches a terminal.
        self.write(json.dumps(value, indent=2) + "\n")

    def json_lines(self, values: Iterable[Json]) -> None:
        self.write(json_lines(values))

    def fitted(self, text: str) -> str:
        return text if self.encoding.startswith("utf") else text.translate(_ASCII)

    def _flush(self) -> None:
        """`quiet` says that nothing more will be seen: the reader has gone, or the disk is full."""
        self.file.flush()
        file: object = self.file
        self.quiet = isinstance(file, Output) and file.error is not None

    def _wrapped(self, line: Text) -> list[Text]:
        if not self.is_terminal or line.no_wrap or line.cell_len <= self.width:
            return [line]
        indent = len(line.plain) - len(line.plain.lstrip(" "))
        # A mark such as a plan's `~` stays with what it marks.
        start = indent + 2 * (line.plain[indent + 1 : indent + 2] == " ")
        rest, width = line[start:], max(self.width - indent - 2, 20)
        parts = rest.divide(_breaks(rest.plain, width)) if "`ant " in rest.plain else rest.wrap(self, width)
        for part in parts:
            part.rstrip()
        return [line[:start] + parts[0], *(Text(" " * (indent + 2)) + part for part in parts[1:])]


def _breaks(text: str, width: int) -> Iterator[int]:
    """Where each further line starts. A command that is to be copied must not get a line break of ours."""
    start = 0
    for word in _WORD_OR_COMMAND.finditer(text):
        # One that fits no line gains nothing from a line of its own.
        if cell_len(word[0]) <= width < cell_len(text[start : word.end()]):
            start = word.start()
            yield start


class Progress:
    """A running count of long work: at a terminal one line that is rewritten, in a log one now and then."""

    def __init__(self, err: Stream) -> None:
        self._err, self._shown_at, self._is_drawn = err, 0.0, False

    def show(self, counted: Counted) -> None:
        now, is_redrawn = time.monotonic(), self._err.is_interactive
        if not counted.done:
            self._shown_at = now
        if now - self._shown_at < (_SECONDS_AT_A_TERMINAL if is_redrawn else _SECONDS_IN_A_LOG):
            return
        amount = count(counted.done, counted.noun)
        if counted.total is not None:
            amount = f"{counted.done:,} of {count(counted.total, counted.noun)}"
        line = self._err.fitted(f"{counted.verb} {amount}…")
        self._is_drawn = False
        self._err.write(f"{_CLEAR_LINE}{line}" if is_redrawn else f"{line}\n")
        self._shown_at, self._is_drawn = now, is_redrawn

    def erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._err.write(_CLEAR_LINE)


class Screen:
    def __init__(self, output_format: str = "text", secrets: Callable[[], Secrets] = Secrets) -> None:
        """`secrets` reads the project, so it is called only if a result could hold one."""
        self.secrets = secrets
        self.format = output_format
        self.out = Stream(stderr=False)
        self.err = Stream(stderr=True)
        self.progress = Progress(self.err)
        self.out.before_writing = self.err.before_writing = self.progress.erase

    @property
    def wants_text(self) -> bool:
        """Some requests only add detail for a person, and are not worth making for a program."""
        return self.format == "text"

    def show(self, data: Json, as_text: Callable[[], object]) -> None:
        """A command's result, in the format that was asked for."""
        if self.format == "json":
            self.out.json(self.secrets().mask(data))
        elif self.format == "jsonl":
            self.out.json_lines(self.secrets().mask(data))
        else:
            as_text()

    def listing(self, items: list[JsonObject], noun: str, as_text: Callable[[], object]) -> None:
        self.show(items, as_text if items else lambda: self.err.say(f"There are no {noun}."))

    def report(self, response: JsonObject, words: str) -> None:
        """An action's result: a sentence for a person, or the API's object for a program."""
        self.show(response, lambda: self.err.say(words))

    def problems(self, problems: Iterable[Problem]) -> None:
        ordered = in_reading_order(problems)
        lines = [line for problem in ordered for line in problem_lines(problem)]
        errors = sum(problem.severity is Severity.ERROR for problem in ordered)
        if errors > 1:
            lines.append(Text(count(errors, "error"), "bold red"))
        self.err.lines(lines)


def _format_location(location: Location) -> str:
    return ":".join(
        str(part) for part in (display_path(location.file), location.line, location.column) if part
    )


def problem_lines(problem: Problem, label: str = "") -> list[Text]:
    where = f"{printable(_format_location(problem.location))}: " if problem.location else ""
    severity = (f"{label or problem.severity}: ", _SEVERITY_STYLES[problem.severity])
    headline = Text.assemble((where, "bold"), severity, printable(problem.message))
    if not problem.remedy:
        return [headline]
    return [headline, Text.assemble(("  hint: ", "cyan"), printable(problem.remedy))]
