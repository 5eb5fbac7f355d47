"""The `ant` command, and the one place where failures become messages and exit codes."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import click

from ant_cli import __version__
from ant_cli.cli.completion import completion_script, install_completion
from ant_cli.cli.exits import ExitCode
from ant_cli.cli.official import hand_off, official_command
from ant_cli.cli.parsing import GLOBAL_FLAGS, Group, usage_message
from ant_cli.problems import Failure, Problem, failure
from ant_cli.views.output import guarded_output

# Each command's module in `cli`, and its summary. That is here so that the help imports none of them.
_SECTIONS = {
    "Edit": {
        "init": ("edit", "Start a project here from a sample, overwriting nothing."),
        "import": ("edit", "Write files for what is on the server, or for Claude Code subagents."),
        "pull": ("edit", "Bring edits made on the server into the files."),
        "mv": ("edit", "Move a file or a skill, keeping its id and references."),
        "migrate": ("edit", "Rewrite older multiagent blocks as multiagent_20261001."),
        "validate": ("offline", "Check the files, with no network and no key."),
        "access": ("offline", "Show what each agent may do and reach, from the files alone."),
        "schema": ("offline", "Print a JSON Schema, for an editor to check files with."),
    },
    "Try": {
        "run": ("sessions.run", "Start a session, follow it on stderr, and print its answer."),
        "eval": ("evals", "Run test cases against your agents, and check what they did."),
        "drafts": ("drafts", "Store your edits as copies, to try or preview them."),
        "emulator": ("emulator", "Run a local stand-in for the API."),
    },
    "Release": {
        "plan": ("deploy", "Show what apply would change, and write nothing."),
        "apply": ("deploy", "Make the server match the files: plan, confirm, write."),
        "status": ("offline", "Show the tracked files, and which of them you have edited."),
        "id": ("offline", "Print the id of a tracked resource, for scripts."),
        "destroy": ("deploy", "Remove everything that a target, or a lockfile, tracks."),
    },
    "Operate": {
        "sessions": ("sessions.sessions", "Start, follow and steer sessions."),
        "threads": ("sessions.threads", "Look at and steer the threads of a session."),
        "usage": ("sessions.usage", "Show the sessions, tokens and cost of each agent, or each day."),
        "deployments": ("deployments", "List, pause and check on deployments."),
        "agents": ("agents", "Look at stored agents and their history."),
        "memories": ("memories", "Read, seed and back up a memory store."),
        "vaults": ("vaults", "Manage the credentials in a vault."),
    },
}
_COMMANDS = {name: listed for section in _SECTIONS.values() for name, listed in section.items()}


@cache
def _load(name: str) -> click.Command:
    """A module's `commands` is either the group of that name, or holds a command of that name."""
    module, summary = _COMMANDS[name]
    group: Group = import_module(f"ant_cli.cli.{module}").commands
    command = group if group.name == name else group.commands[name]
    command.help = "\n\n".join(filter(None, (summary, command.help)))
    return command


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, listed in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:{width}}", summary) for name, (_, summary) in listed.items()])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            groups = (name for name in _COMMANDS if args[0] in getattr(_load(name), "commands", ()))
            if meant := " or ".join(f"`ant {group} {args[0]}`" for group in groups):
                raise failure(f"there is no command `ant {args[0]}`", f"did you mean {meant}?")
        return super().resolve_command(ctx, args)


def _answering(flag: str, answer: Callable[[click.Context], str], help: str) -> click.Option:
    """A flag that prints its answer in place of running a command."""

    def callback(context: click.Context, _: click.Parameter, is_given: bool) -> None:
        if is_given and not context.resilient_parsing:
            click.echo(answer(context))
            context.exit()

    return click.Option([flag], is_flag=True, is_eager=True, expose_value=False, callback=callback, help=help)


root = _Root(
    help="Keep Claude Managed Agents as files: edit them, try the change, release it, and watch them run.\n\n"
    "The official program's other commands, such as `auth` and `beta:agents`, are handed to it.",
    params=[
        _answering("--version", lambda _: f"ant {__version__}", "Print the version."),
        click.Option(["--format"], metavar="FORMAT", help="The command's output format."),
        *GLOBAL_FLAGS,
        _answering("--install-completion", install_completion, "Make Tab complete commands in your shell."),
        _answering("--show-completion", completion_script, "Print the script that does so."),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="To start, with no key: ant init && ant apply --local .",
)


def main(arguments: Sequence[str]) -> int:
    with guarded_output() as outputs:
        code = _run(arguments)
        for output in outputs:
            output.flush()
        if problems := [output.problem for output in outputs if output.problem]:
            _report(problems)
            return code if code == ExitCode.INTERRUPTED else ExitCode.ERROR
        return code


def _run(arguments: Sequence[str]) -> int:
    try:
        if command := official_command(arguments, _COMMANDS):
            hand_off(command, arguments)
        if not arguments or arguments[0] == "help":
            arguments = [*(word for word in arguments[1:] if not word.startswith("-")), "--help"]
        return int(root.main(list(arguments), standalone_mode=False) or ExitCode.DONE)
    except Failure as error:
        problems = error.problems
    except click.UsageError as error:
        # Click would exit with 2, which is for `plan --exit-code`.
        remedy = f"see `{error.ctx.command_path if error.ctx else 'ant'} --help`"
        problems = (Problem(usage_message(error), remedy),)
    except click.Abort:
        return ExitCode.INTERRUPTED

    _report(problems)
    return ExitCode.ERROR


def _report(problems: Sequence[Problem]) -> None:
    from ant_cli.views.screen import Screen

    Screen().problems(problems)
