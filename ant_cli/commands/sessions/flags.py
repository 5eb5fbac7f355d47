"""The flags of `run`, `sessions create` and `sessions resume`, checked and turned into plain values."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ant_cli.commands.options import refuse_blanks
from ant_cli.commands.typed_input import given_or_piped, is_data_waiting, piped_text
from ant_cli.driver.request import MAX_RUBRIC_CHARACTERS, Message, Repository
from ant_cli.driver.tools import DEFAULT_SECONDS, ToolCommand
from ant_cli.problems import Location, Problem, failure, notice, warning
from ant_cli.project.text_files import read_text
from ant_cli.quantities import parse_seconds
from ant_cli.views.screen import Screen

_TOOL_NAME = re.compile(r"[\w-]+", re.ASCII)
_REPOSITORY = re.compile(r"https://[^/@\s]+/[^\s?]+/[^\s?]+")
_TEXT_FILE = re.compile(r"\S+\.(md|txt|ya?ml)")


@dataclass(frozen=True)
class MessageFlags:
    text: str | None = None
    stdin: bool = False
    rubric: str | None = None
    max_iterations: int | None = None

    @property
    def any_given(self) -> bool:
        return self != MessageFlags()

    def read(self, screen: Screen) -> Message:
        """With no text, stdin is the message."""
        refuse_blanks(rubric=self.rubric)
        if self.max_iterations and self.rubric is None:
            raise failure("--max-iterations is for an outcome, and there is none", "add --rubric FILE")
        rubric = None if self.rubric is None else _read_rubric(Path(self.rubric))
        text = given_or_piped("-" if self.stdin and self.text is None else self.text, "message")
        if self.text not in (None, "-"):
            screen.problems(_if_a_path("the message", text, "to send the file's text, pipe it in"))
            if not self.stdin:
                notice_unread_stdin(screen)
            elif (piped := piped_text().strip("\n")).strip():
                text = f"{text}\n\n{piped}"
            else:
                screen.problems([warning("--stdin added nothing to the message, since stdin is empty")])
        return Message(text, rubric, self.max_iterations)


def notice_unread_stdin(screen: Screen) -> None:
    if is_data_waiting():
        screen.problems([notice("stdin has data, which is left unread", "--stdin adds it to the message")])


def _read_rubric(path: Path) -> str:
    rubric = read_text(path)
    if not rubric.strip():
        raise failure("the rubric is empty", "write what the work must meet", Location(path))
    if len(rubric) > MAX_RUBRIC_CHARACTERS:
        raise failure(
            f"the rubric is over {MAX_RUBRIC_CHARACTERS:,} characters", "shorten it", Location(path)
        )
    return rubric


def doubts_about_system(system: str | None) -> Iterator[Problem]:
    if system == "":
        yield warning("--system is empty, so the agent runs with no system prompt")
    yield from _if_a_path("--system", system or "", 'for the file\'s text, write --system "$(cat FILE)"')


def _if_a_path(what: str, text: str, remedy: str) -> Iterator[Problem]:
    if os.path.isfile(text) or (what == "--system" and _TEXT_FILE.fullmatch(text)):
        yield warning(f"{what} looks like a path, and is sent as just these words: {text}", remedy)


def repositories(specs: Sequence[str], token_variable: str | None) -> list[Repository]:
    refuse_blanks(repo_token_env=token_variable)
    token = os.environ.get(token_variable or "", "").strip()
    if token_variable and not specs:
        raise failure("--repo-token-env is for a repository, and there is none", "add --repo URL")
    if token_variable and not token:
        # It is not repeated, in case it is the token itself.
        remedy = "give the name of a variable that holds the token, without `$`, and export that variable"
        raise failure("the variable that --repo-token-env names is not set", remedy)
    found = []
    for spec in specs:
        url, mark, ref = spec.partition("#")
        if not _REPOSITORY.fullmatch(url) or (mark and not ref.strip()):
            remedy = "write https://github.com/OWNER/NAME, or that and #REF; a token goes in --repo-token-env"
            raise failure("--repo is not a repository's URL", remedy)
        found.append(Repository(url, ref, token))
    return found


@dataclass(frozen=True)
class RunFlags:
    allow: Sequence[str] = ()
    tools: Sequence[str] = ()
    tool_timeout: str | None = None
    timeout: str | None = None
    verbose: bool = False
    save: str | None = None

    @property
    def seconds(self) -> float | None:
        refuse_blanks(timeout=self.timeout)
        return None if self.timeout is None else parse_seconds(self.timeout)

    @property
    def allowed(self) -> list[str]:
        return [pattern.strip() for patterns in self.allow for pattern in patterns.split(",")]

    @property
    def commands(self) -> dict[str, ToolCommand]:
        refuse_blanks(tool_timeout=self.tool_timeout)
        seconds = parse_seconds(self.tool_timeout) if self.tool_timeout else DEFAULT_SECONDS
        commands: dict[str, ToolCommand] = {}
        for spec in self.tools:
            name, _, command = spec.partition("=")
            if not _TOOL_NAME.fullmatch(name) or not command.strip():
                raise failure("--tool takes NAME=COMMAND", 'as in --tool lookup_order="python3 lookup.py"')
            if name in commands:
                raise failure(f"--tool gives {name} two commands", "keep one")
            try:
                # Quotes group words. On Windows a backslash is part of a path, not an escape.
                argv = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
            except ValueError as error:
                raise failure(f"the command for {name} cannot be read: {error}", "check its quotes") from None
            commands[name] = ToolCommand(argv, seconds)
        return commands
