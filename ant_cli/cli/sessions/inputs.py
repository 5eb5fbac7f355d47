"""The flags of `run`, `sessions create` and `sessions resume`, and the checked values that they make."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ant_cli.cli import flags
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.parsing import Flag, argument, bundle, number, option, switch
from ant_cli.cli.stdin import given_or_piped, is_data_waiting, piped_text
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.starting import SessionOptions
from ant_cli.problems import Location, failure, notice, warning
from ant_cli.project.text_files import read_text
from ant_cli.quantities import parse_seconds
from ant_cli.sessions.driver.answers import Rules
from ant_cli.sessions.driver.request import MAX_RUBRIC_CHARACTERS, Message
from ant_cli.sessions.driver.tools import DEFAULT_SECONDS, ToolCommand
from ant_cli.views.screen import Screen

_TOOL_NAME = re.compile(r"[\w-]+", re.ASCII)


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
        if self.max_iterations and self.rubric is None:
            raise failure("--max-iterations is for an outcome, and there is none", "add --rubric FILE")
        rubric = None if self.rubric is None else _read_rubric(Path(self.rubric))
        text = given_or_piped("-" if self.stdin and self.text is None else self.text, "message")
        if self.text not in (None, "-"):
            if os.path.isfile(text):
                said = f"the message looks like a path, and is sent as just these words: {text}"
                screen.problems([warning(said, "to send the file's text, pipe it in")])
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
        return None if self.timeout is None else parse_seconds(self.timeout)

    def rules(self, checkout: Checkout) -> Rules:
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
            commands[name] = ToolCommand(argv, seconds, checkout.layout.cwd, checkout.environ)
        return Rules([it.strip() for patterns in self.allow for it in patterns.split(",")], commands)


agent_or_deployment = argument(
    "agent",
    help="An agent or a deployment: its path, name or id.",
    shell_complete=tracked_names("agent", "deployment"),
)


def message_flags(help: str) -> Flag:
    return bundle(
        "message",
        MessageFlags,
        argument("text", metavar="[MESSAGE]", required=False, help=help),
        switch("--stdin", help="Add stdin after the message."),
        option("--rubric", metavar="FILE", help="Have the agent revise its work until it meets this rubric."),
        number("--max-iterations", most=20, help="How many times --rubric is graded at most; 3 by default."),
    )


session_flags = bundle(
    "settings",
    SessionOptions,
    switch("--draft", help="Run the files as they are now, without applying them."),
    flags.draft_name,
    flags.environment,
    flags.tracked_option("--vault", "vaults", kind="vault", multiple=True, help="Attach a vault."),
    flags.tracked_option(
        "--memory",
        kind="memory_store",
        metavar="NAME[:ro|:rw]",
        multiple=True,
        help="Attach a memory store, read-write unless :ro.",
    ),
    option("--file", "files", metavar="PATH", multiple=True, help="Upload and mount a file, or a file id."),
    option("--budget", metavar="DOLLARS", help="Pause the session at this cost."),
    option("--title", metavar="TEXT", may_be_blank=True, help="The session's title."),
    option("--model", metavar="ID", help="Override the agent's model."),
    option("--system", metavar="TEXT", may_be_blank=True, help="Override the agent's system prompt."),
    option(
        "--repo",
        "repos",
        metavar="URL[#REF]",
        multiple=True,
        help="Mount a GitHub repository, at a branch or a commit.",
    ),
    option(
        "--repo-token-env",
        metavar="NAME",
        help="The variable that holds a token for --repo. Else none is sent.",
    ),
)

answer_flags = (
    option(
        "--allow",
        metavar="TOOL",
        multiple=True,
        may_be_blank=True,
        help="Approve this tool's calls: bash, github.* or *.",
    ),
    option(
        "--tool",
        "tools",
        metavar="NAME=COMMAND",
        multiple=True,
        help="Answer a custom tool: JSON on the command's stdin, the result from its stdout.",
    ),
    option("--tool-timeout", metavar="TIME", help="How long each --tool call may take; 60s by default."),
)

run_flags = bundle(
    "options",
    RunFlags,
    *answer_flags,
    option("--save", metavar="FILE", help="Export the session to this file as it goes."),
    flags.timeout,
    flags.every_event,
)
