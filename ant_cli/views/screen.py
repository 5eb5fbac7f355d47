"""The two output streams: results on stdout, and everything said about them on stderr."""

import json
import sys
from collections.abc import Callable, Iterable

from rich.console import Console
from rich.text import Text

from ant_cli.problems import Location, Problem, Severity, failure
from ant_cli.redaction import Secrets
from ant_cli.values import Json, JsonObject, json_lines
from ant_cli.views.output import Output
from ant_cli.views.text import count, display_path, printable

_SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTICE: "bold cyan"}
# One character for one, so that styles keep their places.
_ASCII = str.maketrans("→←✗✓…·│├┤└─━●◆▸▇▒≥×", "><x*~-|||`-=**>#=>x")


class Stream(Console):
    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    @property
    def has_colour(self) -> bool:
        return self.color_system is not None and not self.no_color

    def lines(self, lines: Iterable[Text]) -> None:
        """At a terminal, a long line wraps under its own indentation. In a pipe, it stays whole."""
        parts = [part for line in lines for part in self._wrapped(line)]
        if not parts:
            return None
        if not self.is_terminal:
            # Rendering is slow, and there is nothing to render.
            return self.write(self.fitted("".join(f"{part.plain}\n" for part in parts)))
        text = Text("\n").join(parts)
        text.plain = self.fitted(text.plain)
        self.print(text, soft_wrap=True)
        return self._flush()

    def say(self, text: str = "", style: str = "") -> None:
        self.lines([Text(printable(text), style)])

    def prompt(self, question: str) -> None:
        self.print(Text(f"{printable(question)} ", "bold"), end="", soft_wrap=True)

    def write(self, text: str) -> None:
        """Text that is already safe and needs no styling, flushed at once."""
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
        parts = line[start:].wrap(self, max(self.width - indent - 2, 20))
        for part in parts:
            part.rstrip()
        return [line[:start] + parts[0], *(Text(" " * (indent + 2)) + part for part in parts[1:])]


class Screen:
    def __init__(self, output_format: str = "text", secrets: Callable[[], Secrets] = Secrets) -> None:
        """`secrets` reads the project, so it is called only if a result could hold one."""
        self.secrets = secrets
        self.format = output_format
        self.out = Stream(stderr=False)
        self.err = Stream(stderr=True)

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

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())

    def ask(self, question: str) -> str | None:
        """The answer in lower case, or None at the end of input."""
        try:
            self.out.prompt(question)
            return input().strip().lower()
        except EOFError:
            self.out.say()
            return None

    def confirm(self, question: str, word: str = "") -> None:
        """Returns only if the user agrees, or types the `word` that the question asks for."""
        if not self.can_ask:
            raise failure(f"there is no terminal to ask at: {question}", "add --yes to go ahead")
        if self.ask(question if word else f"{question} [y/N]") not in (
            (word.lower(),) if word else ("y", "yes")
        ):
            raise failure("nothing was done")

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


def in_reading_order(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=_reading_order)


def _reading_order(problem: Problem) -> tuple[bool, str, int]:
    """Errors come last, where the eye lands."""
    where = problem.location
    return (
        problem.severity is Severity.ERROR,
        str(where.file) if where else "",
        (where.line or 0) if where else 0,
    )


def problem_lines(problem: Problem, label: str = "") -> list[Text]:
    where = f"{printable(_format_location(problem.location))}: " if problem.location else ""
    severity = (f"{label or problem.severity}: ", _SEVERITY_STYLES[problem.severity])
    headline = Text.assemble((where, "bold"), severity, printable(problem.message))
    if not problem.remedy:
        return [headline]
    # A command that is to be copied must not get a line break of ours.
    return [
        headline,
        Text.assemble(("  hint: ", "cyan"), printable(problem.remedy), no_wrap="`ant " in problem.remedy),
    ]
