"""The `ant` command, and the one place where failures become messages and exit codes."""

import copy
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer

from ant_cli import __version__
from ant_cli.cli.options import with_options
from ant_cli.cli.plain_values import pass_plain_values
from ant_cli.cli.typos import Group, usage_message
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.official import hand_off, official_command
from ant_cli.commands.options import Options
from ant_cli.problems import Failure, Problem, failure
from ant_cli.views.output import guarded_output

# The help's sections, with each command's module in `cli`. Building them all takes longer than most runs.
_SECTIONS = {
    "Edit": {
        **dict.fromkeys(("init", "import", "pull", "mv", "migrate"), "edit"),
        **dict.fromkeys(("validate", "schema"), "deploy"),
    },
    "Try": {"run": "running", "eval": "evals", "drafts": "drafts", "emulator": "emulator"},
    "Release": dict.fromkeys(("plan", "apply", "status", "id", "destroy"), "deploy"),
    "Operate": {
        name: name for name in ("sessions", "threads", "usage", "deployments", "agents", "memories", "vaults")
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}
_SETTINGS: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": None}


@cache
def _build(name: str) -> Any:
    """A module's `app` is either the group of that name, or holds a command of that name."""
    app, holder = copy.copy(import_module(f"ant_cli.cli.{_MODULES[name]}").app), typer.Typer(**_SETTINGS)
    if app.info.name != name:
        app.registered_commands = [
            info for info in app.registered_commands if (info.name or info.callback.__name__) == name
        ]
    holder.add_typer(app, cls=Group)
    return typer.main.get_group(holder).commands[name]


class _LazyGroup(Group):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # The names alone serve for listing, and for "did you mean".
        self.commands.update(dict.fromkeys(_MODULES, self))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _build(cmd_name) if cmd_name in _MODULES else None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{n:{width}}", _build(n).help.partition("\n")[0]) for n in names])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            groups = (name for name in _MODULES if args[0] in getattr(_build(name), "commands", ()))
            if meant := " or ".join(f"`ant {group} {args[0]}`" for group in groups):
                raise failure(f"there is no command `ant {args[0]}`", f"did you mean {meant}?")
        return super().resolve_command(ctx, args)


pass_plain_values()
app = typer.Typer(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="To start, with no key: ant init && ant apply --local .",
    **_SETTINGS,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ant {__version__}")
        raise typer.Exit


@app.callback()
@with_options(before_command=True)
def root(
    options: Options,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep Claude Managed Agents as files: edit them, try the change, release it, and watch them run.

    The official program's other commands, such as `auth` and `beta:agents`, are handed to it.
    """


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
        if command := official_command(arguments, _MODULES):
            hand_off(command, arguments)
        if not arguments or arguments[0] == "help":
            arguments = [*(word for word in arguments[1:] if not word.startswith("-")), "--help"]
        return int(app(args=list(arguments), standalone_mode=False) or ExitCode.DONE)
    except Failure as error:
        problems = error.problems
    except typer.TyperException as error:
        # Typer would exit with 2, which is for `plan --exit-code`.
        context = getattr(error, "ctx", None)
        remedy = f"see `{context.command_path if context else 'ant'} --help`"
        problems = (Problem(usage_message(error), remedy),)
    except typer.Abort:
        return ExitCode.ERROR

    _report(problems)
    return ExitCode.ERROR


def _report(problems: Sequence[Problem]) -> None:
    from ant_cli.views.screen import Screen

    Screen().problems(problems)
